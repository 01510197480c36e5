//! Where each common row comes from. A source that would mislead is left out, with the reason.

use schema::Value;

use super::Rows;
use crate::DeviceView;

/// The maker of a device, with the key that tells.
pub fn vendor(device: DeviceView<'_>) -> Option<(&'static str, &str)> {
    let by_id =
        ["pci.vendor", "opencl.vendor_id"].into_iter().find_map(|key| match device.raw(key)?.as_u64()? {
            0x10de => Some((key, "NVIDIA")),
            0x1002 | 0x1022 => Some((key, "AMD")),
            0x8086 => Some((key, "Intel")),
            _ => None,
        });
    let by_api =
        || ["cuda", "nvml"].into_iter().find(|api| device.is_seen_by(api)).map(|api| (api, "NVIDIA"));
    by_id.or_else(by_api).or_else(|| Some(("opencl.vendor", device.raw("opencl.vendor")?.as_text()?)))
}

pub(super) fn fill(rows: &mut Rows) {
    let device = rows.device;
    let (vendor_origin, vendor) = vendor(device).unzip();
    // NVIDIA's OpenCL reports 48 KiB of local memory whatever the GPU has.
    let nvidia = vendor == Some("NVIDIA");
    rows.row("device.name").keys(&["cuda.name", "nvml.name", "opencl.name", "pci.device_name"]);
    rows.row("device.vendor").value(vendor_origin.unwrap_or_default(), vendor);
    rows.row("device.kind").value("the device's type", Some(device.kind().to_string()));
    let part = |key| device.raw(key).and_then(Value::as_u64);
    let capability = part("cuda.compute_capability_major").zip(part("cuda.compute_capability_minor"));
    rows.row("device.architecture").value(
        "cuda.compute_capability_major and cuda.compute_capability_minor",
        capability.map(|(major, minor)| format!("sm_{major}{minor}")),
    );
    rows.row("device.compute_units").keys(&["cuda.multiprocessor_count", "opencl.max_compute_units"]);
    rows.row("device.warp_size").keys(&[
        "cuda.warp_size",
        "opencl.warp_size_nv",
        "opencl.wavefront_width_amd",
    ]);
    rows.row("device.memory").keys(&["cuda.total_mem", "opencl.global_mem_size"]);
    rows.row("device.memory_installed").keys(&["nvml.memory_info.total"]);
    rows.row("device.l2_cache").keys(&["cuda.l2_cache_size"]);
    rows.row("device.shared_memory_per_block")
        .keys(&["cuda.max_shared_memory_per_block_optin"])
        .keys_if(!nvidia, &["opencl.local_mem_size"]);
    rows.row("device.shared_memory_per_block_default")
        .keys(&["cuda.max_shared_memory_per_block", "opencl.local_mem_size"]);
    rows.row("device.shared_memory_per_unit").keys(&["cuda.max_shared_memory_per_multiprocessor"]);
    let double = device.raw("opencl.double_fp_config").and_then(Value::as_names);
    rows.row("device.fp64")
        .value("opencl.double_fp_config is not empty", double.map(|config| !config.is_empty()));
    rows.row("device.max_threads_per_block")
        .keys(&["cuda.max_threads_per_block", "opencl.max_work_group_size"]);
    rows.row("device.driver_version").keys(&["nvml.driver_version", "opencl.driver_version"]);
}
