//! Error counters and present readings.

use nvml_wrapper_sys::bindings::field_id::NVML_FI_DEV_GET_GPU_RECOVERY_ACTION;
use nvml_wrapper_sys::bindings::{
    nvmlClockType_enum_NVML_CLOCK_MEM as MEMORY_CLOCK,
    nvmlClockType_enum_NVML_CLOCK_SM as SM_CLOCK,
    nvmlEccCounterType_enum_NVML_AGGREGATE_ECC as AGGREGATE,
    nvmlEccCounterType_enum_NVML_VOLATILE_ECC as VOLATILE,
    nvmlMemoryErrorType_enum_NVML_MEMORY_ERROR_TYPE_CORRECTED as CORRECTED,
    nvmlMemoryErrorType_enum_NVML_MEMORY_ERROR_TYPE_UNCORRECTED as UNCORRECTED,
    nvmlPageRetirementCause_enum_NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR as DOUBLE_BIT,
    nvmlPageRetirementCause_enum_NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS as SINGLE_BITS,
    nvmlTemperatureSensors_enum_NVML_TEMPERATURE_GPU as GPU_SENSOR,
};
use schema::keys::nvml;

use super::api::Gpu;

pub fn record_ecc_errors(gpu: Gpu) {
    use nvml::total_ecc_errors::{corrected, uncorrected};
    let session = gpu.session;
    for (key, error_type, counter_type) in [
        (corrected::VOLATILE, CORRECTED, VOLATILE),
        (corrected::AGGREGATE, CORRECTED, AGGREGATE),
        (uncorrected::VOLATILE, UNCORRECTED, VOLATILE),
        (uncorrected::AGGREGATE, UNCORRECTED, AGGREGATE),
    ] {
        session.ask(key, || {
            gpu.nvmlDeviceGetTotalEccErrors(error_type, counter_type)
        });
    }
    session.ask(nvml::sram_ecc_error_status::THRESHOLD_EXCEEDED, || {
        Ok(gpu.nvmlDeviceGetSramEccErrorStatus()?.bThresholdExceeded)
    });
}

/// The memory that has been taken out of use, and the repairs that wait for a reset.
pub fn record_repairs(gpu: Gpu) {
    use nvml::remapped_rows::{CORR_ROWS, FAILURE_OCCURRED, IS_PENDING, UNC_ROWS};
    use nvml::repair_status::{CHANNEL_REPAIR_PENDING, TPC_REPAIR_PENDING};
    use nvml::retired_pages::{DOUBLE_BIT_ECC_ERROR, MULTIPLE_SINGLE_BIT_ECC_ERRORS};
    let session = gpu.session;
    session.ask(MULTIPLE_SINGLE_BIT_ECC_ERRORS, || {
        gpu.count_retired_pages(SINGLE_BITS)
    });
    session.ask(DOUBLE_BIT_ECC_ERROR, || gpu.count_retired_pages(DOUBLE_BIT));
    session.ask(nvml::RETIRED_PAGES_PENDING_STATUS, || {
        gpu.nvmlDeviceGetRetiredPagesPendingStatus()
    });

    let rows = gpu.nvmlDeviceGetRemappedRows();
    session.record_member(CORR_ROWS, &rows, |rows| rows.corrected);
    session.record_member(UNC_ROWS, &rows, |rows| rows.uncorrected);
    session.record_member(IS_PENDING, &rows, |rows| rows.is_pending);
    session.record_member(FAILURE_OCCURRED, &rows, |rows| rows.has_failed);

    let status = gpu.nvmlDeviceGetRepairStatus();
    session.record_member(CHANNEL_REPAIR_PENDING, &status, |status| {
        status.bChannelRepairPending
    });
    session.record_member(TPC_REPAIR_PENDING, &status, |status| {
        status.bTpcRepairPending
    });
    session.ask(nvml::GPU_RECOVERY_ACTION, || {
        gpu.enum_field(NVML_FI_DEV_GET_GPU_RECOVERY_ACTION)
    });
}

/// PCIe throughput and utilisation are left out: they are samples over time, and the first sleeps 20 ms.
pub fn record_readings(gpu: Gpu) {
    let session = gpu.session;
    session.ask(nvml::TEMPERATURE, || {
        gpu.nvmlDeviceGetTemperature(GPU_SENSOR)
    });
    session.ask(nvml::POWER_USAGE, || gpu.nvmlDeviceGetPowerUsage());
    session.ask(nvml::FAN_SPEED, || gpu.nvmlDeviceGetFanSpeed());
    session.ask(nvml::PERFORMANCE_STATE, || {
        gpu.nvmlDeviceGetPerformanceState()
    });
    session.ask(nvml::clock_info::SM, || {
        gpu.nvmlDeviceGetClockInfo(SM_CLOCK)
    });
    session.ask(nvml::clock_info::MEM, || {
        gpu.nvmlDeviceGetClockInfo(MEMORY_CLOCK)
    });
    // Drivers before 535 have the call under its older name only.
    session.ask(nvml::CURRENT_CLOCKS_EVENT_REASONS, || {
        gpu.nvmlDeviceGetCurrentClocksEventReasons()
            .or_else(|why| gpu.nvmlDeviceGetCurrentClocksThrottleReasons().or(Err(why)))
    });
}
