//! The lasting facts of a GPU or a MIG slice.

use nvml_wrapper_sys::bindings::*;
use schema::{PciAddress, Reason, Value};

use super::Gpu;
use super::api::{call, get, get_pair, get_text};
use crate::probes::support::returned;
use crate::probes::support::wire::{self, Buffer};

pub const GRAPHICS_CLOCK: (&str, u32) = ("graphics", nvmlClockType_enum_NVML_CLOCK_GRAPHICS);
pub const SM_CLOCK: (&str, u32) = ("sm", nvmlClockType_enum_NVML_CLOCK_SM);
pub const MEMORY_CLOCK: (&str, u32) = ("mem", nvmlClockType_enum_NVML_CLOCK_MEM);
const VIDEO_CLOCK: (&str, u32) = ("video", nvmlClockType_enum_NVML_CLOCK_VIDEO);

pub fn bus_id(pci: &nvmlPciInfo_t) -> String {
    wire::text(&pci.busId.map(|character| character.to_ne_bytes()[0])).unwrap_or_default()
}

impl Gpu<'_> {
    pub fn identity(&self) -> Option<PciAddress> {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        let pci = get!(nvml, nvmlDeviceGetPciInfo_v3(handle));
        let address = pci.as_ref().ok().and_then(|pci| bus_id(pci).parse().ok());
        self.members(
            "pci_info",
            pci,
            &[
                ("bus_id", |pci| bus_id(pci).into()),
                ("pci_device_id", |pci| pci.pciDeviceId.into()),
                ("pci_sub_system_id", |pci| pci.pciSubSystemId.into()),
            ],
        );
        session.ask("uuid", || get_text!(nvml, nvmlDeviceGetUUID(handle)));
        session.ask("name", || get_text!(nvml, nvmlDeviceGetName(handle)));
        session.ask("brand", || get!(nvml, nvmlDeviceGetBrand(handle)));
        session.ask("architecture", || {
            get!(nvml, nvmlDeviceGetArchitecture(handle))
        });
        self.members(
            "cuda_compute_capability",
            get_pair!(nvml, nvmlDeviceGetCudaComputeCapability(handle)),
            &[
                ("major", |version| version.0.into()),
                ("minor", |version| version.1.into()),
            ],
        );
        session.ask("num_gpu_cores", || {
            get!(nvml, nvmlDeviceGetNumGpuCores(handle))
        });
        session.ask("serial", || get_text!(nvml, nvmlDeviceGetSerial(handle)));
        session.ask("pdi", || {
            Ok(get!(nvml, nvmlDeviceGetPdi(handle), nvmlPdi_v1_t version 1)?.value)
        });
        session.ask("board_part_number", || {
            get_text!(nvml, nvmlDeviceGetBoardPartNumber(handle))
        });
        session.ask("board_id", || get!(nvml, nvmlDeviceGetBoardId(handle)));
        session.ask("multi_gpu_board", || {
            Ok(get!(nvml, nvmlDeviceGetMultiGpuBoard(handle))? != 0)
        });
        session.ask("minor_number", || {
            get!(nvml, nvmlDeviceGetMinorNumber(handle))
        });
        session.ask("module_id", || get!(nvml, nvmlDeviceGetModuleId(handle)));
        // Outside a rack-scale system the call succeeds too, with made-up positions.
        let platform =
            get!(nvml, nvmlDeviceGetPlatformInfo(handle), nvmlPlatformInfo_v2_t version 2)
                .and_then(|info| {
                    (info.chassisSerialNumber[0] != 0)
                        .then_some(info)
                        .ok_or_else(|| Reason::Unsupported.because("there is no chassis"))
                });
        self.members(
            "platform_info",
            platform,
            &[
                ("chassis_serial_number", |info| {
                    wire::text(&info.chassisSerialNumber)
                        .unwrap_or_default()
                        .into()
                }),
                ("slot_number", |info| info.slotNumber.into()),
                ("tray_index", |info| info.trayIndex.into()),
                ("host_id", |info| info.hostId.into()),
            ],
        );
        address
    }

    pub fn firmware(&self) {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        session.ask("vbios_version", || {
            get_text!(nvml, nvmlDeviceGetVbiosVersion(handle))
        });
        session.ask("gsp_firmware_version", || {
            let mut version = Buffer::default();
            call!(
                nvml,
                nvmlDeviceGetGspFirmwareVersion(handle, version.0.as_mut_ptr().cast())
            )?;
            version.text()
        });
        session.ask("gsp_firmware_mode.is_enabled", || {
            Ok(get_pair!(nvml, nvmlDeviceGetGspFirmwareMode(handle))?.0)
        });
        session.ask("inforom_image_version", || {
            get_text!(nvml, nvmlDeviceGetInforomImageVersion(handle))
        });
        for (name, object) in [
            (
                "inforom_version.oem",
                nvmlInforomObject_enum_NVML_INFOROM_OEM,
            ),
            (
                "inforom_version.ecc",
                nvmlInforomObject_enum_NVML_INFOROM_ECC,
            ),
            (
                "inforom_version.power",
                nvmlInforomObject_enum_NVML_INFOROM_POWER,
            ),
        ] {
            session.ask(name, || {
                get_text!(nvml, nvmlDeviceGetInforomVersion(handle, object))
            });
        }
    }

    pub fn memory(&self) {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        self.memory_info();
        self.count_processes();
        session.ask("memory_bus_width", || {
            get!(nvml, nvmlDeviceGetMemoryBusWidth(handle))
        });
        session.ask("bar1_memory_info.bar1_total", || {
            Ok(get!(nvml, nvmlDeviceGetBAR1MemoryInfo(handle))?.bar1Total)
        });
        self.members(
            "ecc_mode",
            get_pair!(nvml, nvmlDeviceGetEccMode(handle)),
            &[
                ("current", |modes| modes.0.into()),
                ("pending", |modes| modes.1.into()),
            ],
        );
        session.ask("default_ecc_mode", || {
            get!(nvml, nvmlDeviceGetDefaultEccMode(handle))
        });
        session.ask("dram_encryption_mode.current", || {
            let version = size_of::<nvmlDramEncryptionInfo_v1_t>() as u32 | 1 << 24;
            let mut current = nvmlDramEncryptionInfo_v1_t { version, encryptionState: 0 };
            get!(nvml, nvmlDeviceGetDramEncryptionMode(handle, &raw mut current), nvmlDramEncryptionInfo_v1_t version 1)?;
            Ok(current.encryptionState)
        });
        session.ask("addressing_mode", || {
            Ok(get!(nvml, nvmlDeviceGetAddressingMode(handle), nvmlDeviceAddressingMode_v1_t version 1)?
                .value)
        });
    }

    /// With no room for a list, NVML gives only the length that it would need.
    fn count_processes(&self) {
        let Self { nvml, handle } = *self;
        nvml.session.ask("compute_running_processes", || {
            let mut count = 0_u32;
            let asked = call!(
                nvml,
                nvmlDeviceGetComputeRunningProcesses_v3(
                    handle,
                    &raw mut count,
                    std::ptr::null_mut()
                )
            );
            if returned(&asked, "NVML_ERROR_INSUFFICIENT_SIZE") {
                Ok(count)
            } else {
                asked.map(|()| count)
            }
        });
    }

    /// The first version of the call counts the reserve as used, so its figure has a key of its own.
    fn memory_info(&self) {
        let Self { nvml, handle } = *self;
        match get!(nvml, nvmlDeviceGetMemoryInfo_v2(handle), nvmlMemory_v2_t version 2) {
            Err(why) if why.reason == Reason::NeedsVersion => {
                nvml.session
                    .record::<Value>("memory_info.reserved", Err(why));
                self.members(
                    "memory_info",
                    get!(nvml, nvmlDeviceGetMemoryInfo(handle)),
                    &[
                        ("total", |memory| memory.total.into()),
                        ("free", |memory| memory.free.into()),
                        ("used_with_reserved", |memory| memory.used.into()),
                    ],
                );
            }
            memory => self.members(
                "memory_info",
                memory,
                &[
                    ("total", |memory| memory.total.into()),
                    ("reserved", |memory| memory.reserved.into()),
                    ("free", |memory| memory.free.into()),
                    ("used", |memory| memory.used.into()),
                ],
            ),
        }
    }

    pub fn clocks_and_power(&self) {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        for (name, clock) in [GRAPHICS_CLOCK, SM_CLOCK, MEMORY_CLOCK, VIDEO_CLOCK] {
            session.ask(&format!("max_clock_info.{name}"), || {
                get!(nvml, nvmlDeviceGetMaxClockInfo(handle, clock))
            });
        }
        for (name, clock) in [GRAPHICS_CLOCK, MEMORY_CLOCK] {
            let key = format!("applications_clock.{name}");
            session.ask(&key, || {
                get!(nvml, nvmlDeviceGetApplicationsClock(handle, clock))
            });
            session.ask(&format!("default_{key}"), || {
                get!(nvml, nvmlDeviceGetDefaultApplicationsClock(handle, clock))
            });
        }
        session.ask("max_customer_boost_clock.graphics", || {
            get!(
                nvml,
                nvmlDeviceGetMaxCustomerBoostClock(handle, GRAPHICS_CLOCK.1)
            )
        });
        session.ask("supported_memory_clocks", || {
            let (mut count, mut clocks) = (64, [0; 64]);
            call!(
                nvml,
                nvmlDeviceGetSupportedMemoryClocks(handle, &raw mut count, clocks.as_mut_ptr())
            )?;
            Ok(Value::numbers(clocks.into_iter().take(count as usize)))
        });
        session.ask("power_management_limit", || {
            get!(nvml, nvmlDeviceGetPowerManagementLimit(handle))
        });
        session.ask("enforced_power_limit", || {
            get!(nvml, nvmlDeviceGetEnforcedPowerLimit(handle))
        });
        session.ask("power_management_default_limit", || {
            get!(nvml, nvmlDeviceGetPowerManagementDefaultLimit(handle))
        });
        let constraints = get_pair!(nvml, nvmlDeviceGetPowerManagementLimitConstraints(handle));
        self.members(
            "power_management_limit_constraints",
            constraints,
            &[
                ("min_limit", |limits| limits.0.into()),
                ("max_limit", |limits| limits.1.into()),
            ],
        );
        for (name, threshold) in [
            (
                "temperature_threshold.shutdown",
                nvmlTemperatureThresholds_enum_NVML_TEMPERATURE_THRESHOLD_SHUTDOWN,
            ),
            (
                "temperature_threshold.slowdown",
                nvmlTemperatureThresholds_enum_NVML_TEMPERATURE_THRESHOLD_SLOWDOWN,
            ),
        ] {
            session.ask(name, || {
                get!(nvml, nvmlDeviceGetTemperatureThreshold(handle, threshold))
            });
        }
    }

    pub fn modes(&self) {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        session.ask("compute_mode", || {
            get!(nvml, nvmlDeviceGetComputeMode(handle))
        });
        session.ask("persistence_mode", || {
            get!(nvml, nvmlDeviceGetPersistenceMode(handle))
        });
        session.ask("accounting_mode", || {
            get!(nvml, nvmlDeviceGetAccountingMode(handle))
        });
        session.ask("display_active", || {
            get!(nvml, nvmlDeviceGetDisplayActive(handle))
        });
        session.ask("virtualization_mode", || {
            get!(nvml, nvmlDeviceGetVirtualizationMode(handle))
        });
        session.ask("gpu_operation_mode.current", || {
            Ok(get_pair!(nvml, nvmlDeviceGetGpuOperationMode(handle))?.0)
        });
        self.members(
            "mig_mode",
            get_pair!(nvml, nvmlDeviceGetMigMode(handle)),
            &[
                ("current", |modes| modes.0.into()),
                ("pending", |modes| modes.1.into()),
            ],
        );
    }

    pub fn slice(&self) {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        session.ask("uuid", || get_text!(nvml, nvmlDeviceGetUUID(handle)));
        session.ask("name", || get_text!(nvml, nvmlDeviceGetName(handle)));
        session.ask("gpu_instance_id", || {
            get!(nvml, nvmlDeviceGetGpuInstanceId(handle))
        });
        session.ask("compute_instance_id", || {
            get!(nvml, nvmlDeviceGetComputeInstanceId(handle))
        });
        self.memory_info();
        self.count_processes();
        self.members(
            "attributes",
            get!(nvml, nvmlDeviceGetAttributes_v2(handle)),
            &[
                ("multiprocessor_count", |slice| {
                    slice.multiprocessorCount.into()
                }),
                ("gpu_instance_slice_count", |slice| {
                    slice.gpuInstanceSliceCount.into()
                }),
                ("compute_instance_slice_count", |slice| {
                    slice.computeInstanceSliceCount.into()
                }),
                ("shared_copy_engine_count", |slice| {
                    slice.sharedCopyEngineCount.into()
                }),
                ("shared_decoder_count", |slice| {
                    slice.sharedDecoderCount.into()
                }),
                ("shared_encoder_count", |slice| {
                    slice.sharedEncoderCount.into()
                }),
                ("shared_jpeg_count", |slice| slice.sharedJpegCount.into()),
                ("shared_ofa_count", |slice| slice.sharedOfaCount.into()),
            ],
        );
    }
}
