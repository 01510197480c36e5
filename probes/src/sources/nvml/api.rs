//! NVML's functions, as methods that take no pointer and return their outputs.

#![allow(non_snake_case)]

use std::ffi::c_ulong;
use std::path::Path;
use std::ptr::null_mut;

use nvml_wrapper_sys::bindings::*;
use schema::Answer;

use super::call::{
    Padded, call, count_only, number_getters, read_text, struct_version, text_getters,
    value_getters,
};
use super::status::STATUSES;
use crate::driver::status::or_older;
use crate::protocol::Failure;
use crate::session::Session;

#[derive(Clone, Copy)]
pub struct Nvml<'a> {
    pub session: &'a Session,
    functions: &'static NvmlLib,
}

/// A GPU or a MIG slice.
#[derive(Clone, Copy)]
pub struct Gpu<'a> {
    pub session: &'a Session,
    pub(super) functions: &'static NvmlLib,
    pub(super) handle: nvmlDevice_t,
}

#[derive(Default)]
pub struct ComputeCapability {
    pub major: i32,
    pub minor: i32,
}

#[derive(Default)]
pub struct Mode {
    pub current: u32,
    pub pending: u32,
}

#[derive(Default)]
pub struct GspMode {
    pub is_enabled: u32,
    default: u32,
}

#[derive(Default)]
pub struct PowerLimits {
    pub min: u32,
    pub max: u32,
}

#[derive(Default)]
pub struct RemappedRows {
    pub corrected: u32,
    pub uncorrected: u32,
    pub is_pending: u32,
    pub has_failed: u32,
}

/// The layouts of `nvmlGpuFabricInfoV_t`.
#[derive(Clone, Copy)]
pub enum FabricInfoVersion {
    /// It lacks only the last member, which then stays 0.
    V2,
    V3,
}

impl<'a> Nvml<'a> {
    /// The library must be loaded already.
    pub fn new(session: &'a Session, library: &Path) -> Result<Self, Failure> {
        // SAFETY: the library's constructors have run, so this only looks up its symbols.
        let functions = unsafe { NvmlLib::new(library) }.map_err(Failure::failed)?;
        let functions = Box::leak(Box::new(functions));
        Ok(Self { session, functions })
    }

    pub fn nvmlInit_v2(&self) -> Answer<()> {
        // SAFETY: it takes no argument.
        unsafe { call!(self.nvmlInit_v2()) }
    }

    pub fn nvmlSystemGetDriverVersion(&self) -> Answer<String> {
        // SAFETY: `read_text` gives room for `length` bytes.
        read_text(|text, length| unsafe { call!(self.nvmlSystemGetDriverVersion(text, length)) })
    }

    pub fn nvmlSystemGetNVMLVersion(&self) -> Answer<String> {
        // SAFETY: `read_text` gives room for `length` bytes.
        read_text(|text, length| unsafe { call!(self.nvmlSystemGetNVMLVersion(text, length)) })
    }

    pub fn nvmlSystemGetCudaDriverVersion(&self) -> Answer<i32> {
        let mut version = 0;
        // SAFETY: the output is one number.
        unsafe { call!(self.nvmlSystemGetCudaDriverVersion(&raw mut version)) }?;
        Ok(version)
    }

    pub fn nvmlSystemGetConfComputeState(&self) -> Answer<nvmlConfComputeSystemState_t> {
        // SAFETY: the output is a struct of numbers.
        unsafe {
            let mut state = Padded::zeroed();
            call!(self.nvmlSystemGetConfComputeState(state.as_mut_ptr()))?;
            Ok(state.value)
        }
    }

    pub fn nvmlDeviceGetCount_v2(&self) -> Answer<u32> {
        let mut count = 0;
        // SAFETY: the output is one number.
        unsafe { call!(self.nvmlDeviceGetCount_v2(&raw mut count)) }?;
        Ok(count)
    }

    pub fn nvmlDeviceGetHandleByIndex_v2(&self, index: u32) -> Answer<Gpu<'a>> {
        let mut handle = null_mut();
        // SAFETY: the output is one handle.
        unsafe { call!(self.nvmlDeviceGetHandleByIndex_v2(index, &raw mut handle)) }?;
        Ok(Gpu {
            session: self.session,
            functions: self.functions,
            handle,
        })
    }
}

impl Gpu<'_> {
    value_getters! {
        nvmlDeviceGetAccountingMode() -> nvmlEnableState_t;
        nvmlDeviceGetAddressingMode() -> nvmlDeviceAddressingMode_v1_t, version 1;
        nvmlDeviceGetApplicationsClock(clock) -> u32;
        nvmlDeviceGetArchitecture() -> nvmlDeviceArchitecture_t;
        nvmlDeviceGetAttributes_v2() -> nvmlDeviceAttributes_t;
        nvmlDeviceGetBAR1MemoryInfo() -> nvmlBAR1Memory_t;
        nvmlDeviceGetBoardId() -> u32;
        nvmlDeviceGetBrand() -> nvmlBrandType_t;
        nvmlDeviceGetC2cModeInfoV() -> nvmlC2cModeInfo_v1_t;
        nvmlDeviceGetClockInfo(clock) -> u32;
        nvmlDeviceGetComputeInstanceId() -> u32;
        nvmlDeviceGetComputeMode() -> nvmlComputeMode_t;
        nvmlDeviceGetCurrentClocksEventReasons() -> u64;
        nvmlDeviceGetCurrentClocksThrottleReasons() -> u64;
        nvmlDeviceGetCurrPcieLinkGeneration() -> u32;
        nvmlDeviceGetCurrPcieLinkWidth() -> u32;
        nvmlDeviceGetDefaultApplicationsClock(clock) -> u32;
        nvmlDeviceGetDefaultEccMode() -> nvmlEnableState_t;
        nvmlDeviceGetDisplayActive() -> nvmlEnableState_t;
        nvmlDeviceGetEnforcedPowerLimit() -> u32;
        nvmlDeviceGetFanSpeed() -> u32;
        nvmlDeviceGetGpuFabricInfo() -> nvmlGpuFabricInfo_t;
        nvmlDeviceGetGridLicensableFeatures_v4() -> nvmlGridLicensableFeatures_t;
        nvmlDeviceGetGpuInstanceId() -> u32;
        nvmlDeviceGetGpuMaxPcieLinkGeneration() -> u32;
        nvmlDeviceGetMarginTemperature() -> nvmlMarginTemperature_v1_t, version 1;
        nvmlDeviceGetMaxClockInfo(clock) -> u32;
        nvmlDeviceGetMaxCustomerBoostClock(clock) -> u32;
        nvmlDeviceGetMaxMigDeviceCount() -> u32;
        nvmlDeviceGetMaxPcieLinkGeneration() -> u32;
        nvmlDeviceGetMaxPcieLinkWidth() -> u32;
        nvmlDeviceGetMemoryBusWidth() -> u32;
        nvmlDeviceGetMemoryInfo() -> nvmlMemory_t;
        nvmlDeviceGetMemoryInfo_v2() -> nvmlMemory_v2_t, version 2;
        nvmlDeviceGetMinorNumber() -> u32;
        nvmlDeviceGetModuleId() -> u32;
        nvmlDeviceGetMultiGpuBoard() -> u32;
        nvmlDeviceGetNumGpuCores() -> u32;
        nvmlDeviceGetNvLinkRemoteDeviceType(link) -> nvmlIntNvLinkDeviceType_t;
        nvmlDeviceGetNvLinkRemotePciInfo_v2(link) -> nvmlPciInfo_t;
        nvmlDeviceGetNvLinkState(link) -> nvmlEnableState_t;
        nvmlDeviceGetNvLinkVersion(link) -> u32;
        nvmlDeviceGetPcieReplayCounter() -> u32;
        nvmlDeviceGetPciInfo_v3() -> nvmlPciInfo_t;
        nvmlDeviceGetPdi() -> nvmlPdi_v1_t, version 1;
        nvmlDeviceGetPerformanceState() -> nvmlPstates_t;
        nvmlDeviceGetPersistenceMode() -> nvmlEnableState_t;
        nvmlDeviceGetPlatformInfo() -> nvmlPlatformInfo_v2_t, version 2;
        nvmlDeviceGetPowerManagementDefaultLimit() -> u32;
        nvmlDeviceGetPowerManagementLimit() -> u32;
        nvmlDeviceGetPowerUsage() -> u32;
        nvmlDeviceGetRepairStatus() -> nvmlRepairStatus_v1_t, version 1;
        nvmlDeviceGetRetiredPagesPendingStatus() -> nvmlEnableState_t;
        nvmlDeviceGetRowRemapperHistogram() -> nvmlRowRemapperHistogramValues_t;
        nvmlDeviceGetSramEccErrorStatus() -> nvmlEccSramErrorStatus_v1_t, version 1;
        nvmlDeviceGetTemperature(sensor) -> u32;
        nvmlDeviceGetTemperatureThreshold(threshold) -> u32;
        nvmlDeviceGetTotalEccErrors(error_type, counter_type) -> u64;
        nvmlDeviceGetUtilizationRates() -> nvmlUtilization_t;
        nvmlDeviceGetVirtualizationMode() -> nvmlGpuVirtualizationMode_t;
    }

    number_getters! {
        nvmlDeviceGetCudaComputeCapability() -> ComputeCapability { major, minor };
        nvmlDeviceGetEccMode() -> Mode { current, pending };
        nvmlDeviceGetGpuOperationMode() -> Mode { current, pending };
        nvmlDeviceGetGspFirmwareMode() -> GspMode { is_enabled, default };
        nvmlDeviceGetMigMode() -> Mode { current, pending };
        nvmlDeviceGetPowerManagementLimitConstraints() -> PowerLimits { min, max };
        nvmlDeviceGetRemappedRows() -> RemappedRows { corrected, uncorrected, is_pending, has_failed };
    }

    text_getters! {
        nvmlDeviceGetBoardPartNumber();
        nvmlDeviceGetInforomImageVersion();
        nvmlDeviceGetInforomVersion(object);
        nvmlDeviceGetName();
        nvmlDeviceGetSerial();
        nvmlDeviceGetUUID();
        nvmlDeviceGetVbiosVersion();
    }

    pub fn nvmlDeviceGetGspFirmwareVersion(&self) -> Answer<String> {
        // SAFETY: the call takes no size, and writes at most NVML_GSP_FIRMWARE_VERSION_BUF_SIZE bytes.
        read_text(|text, _| unsafe {
            call!(self.nvmlDeviceGetGspFirmwareVersion(self.handle, text))
        })
    }

    pub fn nvmlDeviceGetMigDeviceHandleByIndex(&self, slot: u32) -> Answer<Self> {
        let mut handle = null_mut();
        // SAFETY: the output is one handle.
        unsafe {
            call!(self.nvmlDeviceGetMigDeviceHandleByIndex(self.handle, slot, &raw mut handle))
        }?;
        Ok(Self { handle, ..*self })
    }

    pub fn nvmlDeviceGetTopologyCommonAncestor(&self, other: &Self) -> Answer<u32> {
        let mut level = 0;
        // SAFETY: the output is one number.
        unsafe {
            call!(self.nvmlDeviceGetTopologyCommonAncestor(
                self.handle,
                other.handle,
                &raw mut level
            ))
        }?;
        Ok(level)
    }

    pub fn nvmlDeviceGetP2PStatus(&self, other: &Self, capability: u32) -> Answer<u32> {
        let mut status = 0;
        // SAFETY: the output is one number.
        unsafe {
            call!(self.nvmlDeviceGetP2PStatus(
                self.handle,
                other.handle,
                capability,
                &raw mut status
            ))
        }?;
        Ok(status)
    }

    pub fn nvmlDeviceGetCpuAffinity(&self) -> Answer<Vec<c_ulong>> {
        let mut mask = vec![0; 128];
        let size = mask.len() as u32;
        // SAFETY: the size is that of the array.
        unsafe { call!(self.nvmlDeviceGetCpuAffinity(self.handle, size, mask.as_mut_ptr())) }?;
        Ok(mask)
    }

    pub fn nvmlDeviceGetSupportedMemoryClocks(&self) -> Answer<Vec<u32>> {
        let mut clocks = vec![0; 64];
        let mut count = clocks.len() as u32;
        // SAFETY: the count is that of the array.
        unsafe {
            call!(self.nvmlDeviceGetSupportedMemoryClocks(
                self.handle,
                &raw mut count,
                clocks.as_mut_ptr()
            ))
        }?;
        clocks.truncate(count as usize);
        Ok(clocks)
    }

    pub fn nvmlDeviceGetTemperatureV(&self, sensor: nvmlTemperatureSensors_t) -> Answer<i32> {
        // SAFETY: the output is a struct of numbers.
        unsafe {
            let mut reading = Padded::<nvmlTemperature_v1_t>::zeroed();
            reading.value.version = struct_version::<nvmlTemperature_v1_t>(1);
            reading.value.sensorType = sensor;
            call!(self.nvmlDeviceGetTemperatureV(self.handle, reading.as_mut_ptr()))?;
            Ok(reading.value.temperature)
        }
    }

    pub fn nvmlDeviceGetGpuFabricInfoV(
        &self,
        version: FabricInfoVersion,
    ) -> Answer<nvmlGpuFabricInfo_v3_t> {
        let version = match version {
            FabricInfoVersion::V2 => struct_version::<nvmlGpuFabricInfo_v2_t>(2),
            FabricInfoVersion::V3 => struct_version::<nvmlGpuFabricInfo_v3_t>(3),
        };
        // SAFETY: the output is a struct of numbers, and as large as either version.
        unsafe {
            let mut info = Padded::<nvmlGpuFabricInfo_v3_t>::zeroed();
            info.value.version = version;
            call!(self.nvmlDeviceGetGpuFabricInfoV(self.handle, info.as_mut_ptr()))?;
            Ok(info.value)
        }
    }

    pub fn current_dram_encryption_mode(&self) -> Answer<nvmlEnableState_t> {
        type Info = nvmlDramEncryptionInfo_v1_t;
        // SAFETY: both outputs are structs of numbers.
        unsafe {
            let mut current = Padded::<Info>::zeroed();
            let mut pending = Padded::<Info>::zeroed();
            current.value.version = struct_version::<Info>(1);
            pending.value.version = struct_version::<Info>(1);
            call!(self.nvmlDeviceGetDramEncryptionMode(
                self.handle,
                current.as_mut_ptr(),
                pending.as_mut_ptr()
            ))?;
            Ok(current.value.encryptionState)
        }
    }

    /// A field whose value is an enum, a flag or a small count.
    pub fn field(&self, id: u32) -> Answer<u32> {
        self.scoped_field(id, 0)
    }

    /// The scope is the part that is asked about, such as the module for a power limit.
    pub fn scoped_field(&self, id: u32, scope: u32) -> Answer<u32> {
        // SAFETY: the output is one field. Every member of its union is a number, and such a value fits the low 32 bits
        // of any of them.
        unsafe {
            let mut field = Padded::<nvmlFieldValue_t>::zeroed();
            field.value.fieldId = id;
            field.value.scopeId = scope;
            call!(self.nvmlDeviceGetFieldValues(self.handle, 1, field.as_mut_ptr()))?;
            STATUSES.check("nvmlDeviceGetFieldValues", field.value.nvmlReturn as i32)?;
            Ok(field.value.value.uiVal)
        }
    }

    pub fn count_retired_pages(&self, cause: nvmlPageRetirementCause_t) -> Answer<u32> {
        // A null list would be an invalid argument.
        let mut unused = [0; 32];
        // SAFETY: the count says that the list has no room.
        count_only(|count| unsafe {
            call!(self.nvmlDeviceGetRetiredPages(self.handle, cause, count, unused.as_mut_ptr()))
        })
    }

    /// Drivers before 510 lack `_v3`. The versions differ only in the elements of the list.
    pub fn count_compute_processes(&self) -> Answer<u32> {
        let handle = self.handle;
        // SAFETY: the count says that the list has no room.
        count_only(|count| unsafe {
            or_older(
                call!(self.nvmlDeviceGetComputeRunningProcesses_v3(handle, count, null_mut())),
                || call!(self.nvmlDeviceGetComputeRunningProcesses(handle, count, null_mut())),
            )
        })
    }
}
