//! Error counters and present readings.

use nvml_wrapper_sys::bindings::*;

use super::Gpu;
use super::api::{CODES, Padded, call, get};
use super::gpu::{MEMORY_CLOCK, SM_CLOCK};
use crate::probes::support::returned;

impl Gpu<'_> {
    pub fn health(&self) {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        let errors = [
            (
                "corrected",
                nvmlMemoryErrorType_enum_NVML_MEMORY_ERROR_TYPE_CORRECTED,
            ),
            (
                "uncorrected",
                nvmlMemoryErrorType_enum_NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
            ),
        ];
        let spans = [
            ("volatile", nvmlEccCounterType_enum_NVML_VOLATILE_ECC),
            ("aggregate", nvmlEccCounterType_enum_NVML_AGGREGATE_ECC),
        ];
        for ((error_name, error), (span_name, span)) in itertools::iproduct!(errors, spans) {
            session.ask(
                &format!("total_ecc_errors.{error_name}.{span_name}"),
                || get!(nvml, nvmlDeviceGetTotalEccErrors(handle, error, span)),
            );
        }
        session.ask("sram_ecc_error_status.threshold_exceeded", || {
            let status =
                get!(nvml, nvmlDeviceGetSramEccErrorStatus(handle), nvmlEccSramErrorStatus_v1_t version 1)?;
            Ok(status.bThresholdExceeded)
        });

        for (name, cause) in [
            (
                "retired_pages.multiple_single_bit_ecc_errors",
                nvmlPageRetirementCause_enum_NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS,
            ),
            (
                "retired_pages.double_bit_ecc_error",
                nvmlPageRetirementCause_enum_NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR,
            ),
        ] {
            session.ask(name, || {
                // Given no room for addresses, the call tells how many there are.
                let mut count = 0;
                let asked = get!(nvml, nvmlDeviceGetRetiredPages(handle, cause, &raw mut count));
                if returned(&asked, "NVML_ERROR_INSUFFICIENT_SIZE") {
                    Ok(count)
                } else {
                    asked.map(|_| count)
                }
            });
        }
        session.ask("retired_pages_pending_status", || {
            get!(nvml, nvmlDeviceGetRetiredPagesPendingStatus(handle))
        });

        let mut rows = [0; 4];
        let [corrected, uncorrected, pending, failed] = rows.each_mut();
        let asked = call!(
            nvml,
            nvmlDeviceGetRemappedRows(handle, corrected, uncorrected, pending, failed)
        );
        self.members(
            "remapped_rows",
            asked.map(|()| rows),
            &[
                ("corr_rows", |rows| rows[0].into()),
                ("unc_rows", |rows| rows[1].into()),
                ("is_pending", |rows| rows[2].into()),
                ("failure_occurred", |rows| rows[3].into()),
            ],
        );
        self.members(
            "repair_status",
            get!(nvml, nvmlDeviceGetRepairStatus(handle), nvmlRepairStatus_v1_t version 1),
            &[
                ("channel_repair_pending", |status| {
                    status.bChannelRepairPending.into()
                }),
                ("tpc_repair_pending", |status| {
                    status.bTpcRepairPending.into()
                }),
            ],
        );
        session.ask("gpu_recovery_action", || {
            let mut field = Padded::<nvmlFieldValue_t>::zeroed();
            field.value.fieldId = field_id::NVML_FI_DEV_GET_GPU_RECOVERY_ACTION;
            call!(nvml, nvmlDeviceGetFieldValues(handle, 1, field.pointer()))?;
            CODES.check("nvmlDeviceGetFieldValues", field.value.nvmlReturn as i32)?;
            // SAFETY: every member of the union is a number, and an enum fits the low 32 bits of any of them.
            Ok(unsafe { field.value.value.uiVal })
        });
    }

    /// PCIe throughput and utilisation are left out: they are samples over time, and the first sleeps 20 ms.
    pub fn readings(&self) {
        let (Self { nvml, handle }, session) = (*self, self.nvml.session);
        session.ask("temperature", || {
            get!(
                nvml,
                nvmlDeviceGetTemperature(handle, nvmlTemperatureSensors_enum_NVML_TEMPERATURE_GPU)
            )
        });
        session.ask("power_usage", || {
            get!(nvml, nvmlDeviceGetPowerUsage(handle))
        });
        session.ask("fan_speed", || get!(nvml, nvmlDeviceGetFanSpeed(handle)));
        session.ask("performance_state", || {
            get!(nvml, nvmlDeviceGetPerformanceState(handle))
        });
        for (name, clock) in [SM_CLOCK, MEMORY_CLOCK] {
            session.ask(&format!("clock_info.{name}"), || {
                get!(nvml, nvmlDeviceGetClockInfo(handle, clock))
            });
        }
        // Drivers before 535 have the call under its older name only.
        session.ask("current_clocks_event_reasons", || {
            get!(nvml, nvmlDeviceGetCurrentClocksEventReasons(handle)).or_else(|why| {
                get!(nvml, nvmlDeviceGetCurrentClocksThrottleReasons(handle)).map_err(|_| why)
            })
        });
    }
}
