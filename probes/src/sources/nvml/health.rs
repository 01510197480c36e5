//! Error counters and present readings.

use nvml_wrapper_sys::bindings::field_id::{
    NVML_FI_DEV_DRAIN_AND_RESET_STATUS, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION,
    NVML_FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER, NVML_FI_DEV_RESET_STATUS,
    NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT,
};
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

use super::api::{Gpu, RemappedRows};
use super::newer_api::{ROWS_COR_INACTIVE_FIELD, ROWS_UNC_INACTIVE_FIELD, RemappedRowsInfo};
use crate::driver::status::or_older;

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

pub fn record_remapped_rows(gpu: Gpu) {
    use nvml::remapped_rows::*;
    let session = gpu.session;
    let newer = gpu.nvmlDeviceGetRemappedRows_v2();
    let inactive = |member: fn(&RemappedRowsInfo) -> u32, field| {
        or_older(newer.as_ref().map(member).map_err(Clone::clone), || {
            gpu.field(field)
        })
    };
    session.ask(CORR_INACTIVE_ROWS, || {
        inactive(|rows| rows.corrected_inactive, ROWS_COR_INACTIVE_FIELD)
    });
    session.ask(UNC_INACTIVE_ROWS, || {
        inactive(|rows| rows.uncorrected_inactive, ROWS_UNC_INACTIVE_FIELD)
    });
    let active = newer.map(|rows| RemappedRows {
        corrected: rows.corrected_active,
        uncorrected: rows.uncorrected_active,
        is_pending: rows.is_pending,
        has_failed: rows.has_failed,
    });
    let rows = or_older(active, || gpu.nvmlDeviceGetRemappedRows());
    session.record_member(CORR_ROWS, &rows, |rows| rows.corrected);
    session.record_member(UNC_ROWS, &rows, |rows| rows.uncorrected);
    session.record_member(IS_PENDING, &rows, |rows| rows.is_pending);
    session.record_member(FAILURE_OCCURRED, &rows, |rows| rows.has_failed);
    session.ask(nvml::row_remapper_histogram::NONE, || {
        Ok(gpu.nvmlDeviceGetRowRemapperHistogram()?.none)
    });
}

/// The memory that has been taken out of use, and the repairs that wait for a reset.
pub fn record_repairs(gpu: Gpu) {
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

    let status = gpu.nvmlDeviceGetRepairStatus();
    session.record_member(CHANNEL_REPAIR_PENDING, &status, |status| {
        status.bChannelRepairPending
    });
    session.record_member(TPC_REPAIR_PENDING, &status, |status| {
        status.bTpcRepairPending
    });
    session.ask(nvml::UNREPAIRABLE_MEMORY, || {
        gpu.nvmlDeviceGetUnrepairableMemoryFlag_v1()
    });
}

/// The recovery action has replaced two flags. A driver that lacks a field calls it invalid or unsupported.
pub fn record_recovery(gpu: Gpu) {
    use nvml::reset_status::{DRAIN_AND_RESET_RECOMMENDED, RESET_REQUIRED};
    let session = gpu.session;
    let action = gpu.field(NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
    session.record(nvml::GPU_RECOVERY_ACTION, action.clone());
    if action.is_err_and(|why| why.reason.is_absence()) {
        session.ask(RESET_REQUIRED, || gpu.field(NVML_FI_DEV_RESET_STATUS));
        session.ask(DRAIN_AND_RESET_RECOMMENDED, || {
            gpu.field(NVML_FI_DEV_DRAIN_AND_RESET_STATUS)
        });
    }
}

/// PCIe throughput is left out, since its call sleeps for 20 ms.
pub fn record_readings(gpu: Gpu) {
    let session = gpu.session;
    session.ask(nvml::TEMPERATURE, || {
        or_older(gpu.nvmlDeviceGetTemperatureV(GPU_SENSOR), || {
            Ok(gpu.nvmlDeviceGetTemperature(GPU_SENSOR)?.cast_signed())
        })
    });
    session.ask(nvml::MARGIN_TEMPERATURE, || {
        Ok(gpu.nvmlDeviceGetMarginTemperature()?.marginTemperature)
    });
    session.ask(nvml::SLOWDOWN_MARGIN_TEMPERATURE, || {
        Ok(gpu
            .field(NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT)?
            .cast_signed())
    });
    session.ask(nvml::PCIE_REPLAY_ROLLOVER_COUNTER, || {
        gpu.field(NVML_FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER)
    });
    let rates = gpu.nvmlDeviceGetUtilizationRates();
    session.record_member(nvml::utilization_rates::GPU, &rates, |rates| rates.gpu);
    session.record_member(nvml::utilization_rates::MEMORY, &rates, |rates| {
        rates.memory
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
