//! Clocks, power limits and modes.

use nvml_wrapper_sys::bindings::field_id::{
    NVML_FI_DEV_POWER_CURRENT_LIMIT, NVML_FI_DEV_POWER_DEFAULT_LIMIT,
};
use nvml_wrapper_sys::bindings::{
    NVML_POWER_SCOPE_MODULE, nvmlClockType_enum_NVML_CLOCK_GRAPHICS as GRAPHICS_CLOCK,
    nvmlClockType_enum_NVML_CLOCK_MEM as MEMORY_CLOCK,
    nvmlClockType_enum_NVML_CLOCK_SM as SM_CLOCK,
    nvmlClockType_enum_NVML_CLOCK_VIDEO as VIDEO_CLOCK,
    nvmlGpuVirtualizationMode_NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH as PASSTHROUGH,
    nvmlGpuVirtualizationMode_NVML_GPU_VIRTUALIZATION_MODE_VGPU as VGPU,
    nvmlTemperatureThresholds_enum_NVML_TEMPERATURE_THRESHOLD_SHUTDOWN as SHUTDOWN_THRESHOLD,
    nvmlTemperatureThresholds_enum_NVML_TEMPERATURE_THRESHOLD_SLOWDOWN as SLOWDOWN_THRESHOLD,
};
use schema::Value;
use schema::keys::nvml;

use super::api::Gpu;
use super::call::member_text;

pub fn record_clocks(gpu: Gpu) {
    let session = gpu.session;
    for (key, clock) in [
        (nvml::max_clock_info::GRAPHICS, GRAPHICS_CLOCK),
        (nvml::max_clock_info::SM, SM_CLOCK),
        (nvml::max_clock_info::MEM, MEMORY_CLOCK),
        (nvml::max_clock_info::VIDEO, VIDEO_CLOCK),
    ] {
        session.ask(key, || gpu.nvmlDeviceGetMaxClockInfo(clock));
    }
    for (key, clock) in [
        (nvml::applications_clock::GRAPHICS, GRAPHICS_CLOCK),
        (nvml::applications_clock::MEM, MEMORY_CLOCK),
    ] {
        session.ask(key, || gpu.nvmlDeviceGetApplicationsClock(clock));
    }
    for (key, clock) in [
        (nvml::default_applications_clock::GRAPHICS, GRAPHICS_CLOCK),
        (nvml::default_applications_clock::MEM, MEMORY_CLOCK),
    ] {
        session.ask(key, || gpu.nvmlDeviceGetDefaultApplicationsClock(clock));
    }
    session.ask(nvml::max_customer_boost_clock::GRAPHICS, || {
        gpu.nvmlDeviceGetMaxCustomerBoostClock(GRAPHICS_CLOCK)
    });
    session.ask(nvml::SUPPORTED_MEMORY_CLOCKS, || {
        gpu.nvmlDeviceGetSupportedMemoryClocks().map(Value::numbers)
    });
}

pub fn record_limits(gpu: Gpu) {
    use nvml::power_management_limit_constraints::{MAX_LIMIT, MIN_LIMIT};
    let session = gpu.session;
    session.ask(nvml::POWER_MANAGEMENT_LIMIT, || {
        gpu.nvmlDeviceGetPowerManagementLimit()
    });
    session.ask(nvml::ENFORCED_POWER_LIMIT, || {
        gpu.nvmlDeviceGetEnforcedPowerLimit()
    });
    session.ask(nvml::POWER_MANAGEMENT_DEFAULT_LIMIT, || {
        gpu.nvmlDeviceGetPowerManagementDefaultLimit()
    });
    let limits = gpu.nvmlDeviceGetPowerManagementLimitConstraints();
    session.record_member(MIN_LIMIT, &limits, |limits| limits.min);
    session.record_member(MAX_LIMIT, &limits, |limits| limits.max);
    for (key, field) in [
        (
            nvml::module_power::CURRENT_LIMIT,
            NVML_FI_DEV_POWER_CURRENT_LIMIT,
        ),
        (
            nvml::module_power::DEFAULT_LIMIT,
            NVML_FI_DEV_POWER_DEFAULT_LIMIT,
        ),
    ] {
        session.ask(key, || gpu.scoped_field(field, NVML_POWER_SCOPE_MODULE));
    }
    for (key, threshold) in [
        (nvml::temperature_threshold::SHUTDOWN, SHUTDOWN_THRESHOLD),
        (nvml::temperature_threshold::SLOWDOWN, SLOWDOWN_THRESHOLD),
    ] {
        session.ask(key, || gpu.nvmlDeviceGetTemperatureThreshold(threshold));
    }
}

pub fn record_modes(gpu: Gpu) {
    let session = gpu.session;
    session.ask(nvml::COMPUTE_MODE, || gpu.nvmlDeviceGetComputeMode());
    session.ask(nvml::PERSISTENCE_MODE, || {
        gpu.nvmlDeviceGetPersistenceMode()
    });
    session.ask(nvml::ACCOUNTING_MODE, || gpu.nvmlDeviceGetAccountingMode());
    session.ask(nvml::DISPLAY_ACTIVE, || gpu.nvmlDeviceGetDisplayActive());
    session.ask(nvml::gpu_operation_mode::CURRENT, || {
        Ok(gpu.nvmlDeviceGetGpuOperationMode()?.current)
    });
    let mig = gpu.nvmlDeviceGetMigMode();
    session.record_member(nvml::mig_mode::CURRENT, &mig, |mig| mig.current);
    session.record_member(nvml::mig_mode::PENDING, &mig, |mig| mig.pending);
}

pub fn record_virtualization(gpu: Gpu) {
    let mode = gpu.nvmlDeviceGetVirtualizationMode();
    gpu.session.record(nvml::VIRTUALIZATION_MODE, mode.clone());
    if matches!(mode, Ok(VGPU | PASSTHROUGH)) {
        record_licence(gpu);
    }
}

/// The driver lists every product that the guest could run as. Only an enabled one needs its licence.
fn record_licence(gpu: Gpu) {
    use nvml::grid_license::{IS_LICENSED, PRODUCT_NAME};
    let session = gpu.session;
    let all = match gpu.nvmlDeviceGetGridLicensableFeatures_v4() {
        Ok(all) if all.isGridLicenseSupported != 0 => all,
        Err(why) if !why.reason.is_absence() => {
            return session.record::<Value>(IS_LICENSED, Err(why));
        }
        _ => return,
    };
    let features = all.gridLicensableFeatures.iter();
    let listed = features.take(all.licensableFeaturesCount as usize);
    let enabled = listed.filter(|feature| feature.featureEnabled != 0);
    if let Some(feature) = enabled.max_by_key(|feature| feature.featureState != 0) {
        session.set(IS_LICENSED, feature.featureState != 0);
        session.set(PRODUCT_NAME, member_text(&feature.productName));
    }
}
