//! What the device is.

use schema::{DeviceKind, Value};

use super::{Rows, architecture};
use crate::DeviceView;

/// The maker of a device, with the key or API that tells.
pub fn vendor(device: DeviceView<'_>) -> Option<(&'static str, &str)> {
    let own = |device: DeviceView<'_>| {
        let ids = [
            "pci.vendor",
            "drm.vendor",
            "kfd.vendor_id",
            "level_zero.properties.vendor_id",
            "opencl.vendor_id",
        ];
        let by_id = ids
            .into_iter()
            .find_map(|key| match device.device().get(key)?.as_u64()? {
                0x10de => Some((key, "NVIDIA")),
                0x1002 => Some((key, "AMD")),
                0x8086 => Some((key, "Intel")),
                _ => None,
            });
        let apis = [("cuda", "NVIDIA"), ("nvml", "NVIDIA"), ("hip", "AMD")];
        by_id.or_else(|| apis.into_iter().find(|(api, _)| device.is_seen_by(api)))
    };
    let named = || {
        let (key, name) = ["opencl.vendor", "hsa.vendor_name"]
            .into_iter()
            .find_map(|key| Some((key, device.device().get(key)?.as_text()?)))?;
        let short = [
            ("NVIDIA", "NVIDIA"),
            ("AMD", "AMD"),
            ("Advanced Micro", "AMD"),
            ("Intel", "Intel"),
        ];
        Some((
            key,
            short
                .iter()
                .find(|(part, _)| name.contains(part))
                .map_or(name, |(_, short)| short),
        ))
        .filter(|(_, name)| *name != "CPU")
    };
    let bare = || {
        Some((
            "arch.target",
            architecture::find(device.device().get("arch.target")?.as_text()?)?.vendor,
        ))
    };
    // For a CPU, the id is often that of whoever wrote the driver.
    let by_id = || (device.kind() != DeviceKind::Cpu).then(|| own(device))?;
    by_id()
        .or_else(named)
        .or_else(bare)
        .or_else(|| device.parts().find_map(own))
}

pub(super) fn fill(rows: &mut Rows) {
    let device = rows.device;
    let (vendor_origin, vendor) = vendor(device).unzip();
    rows.row("device.name")
        .fallbacks()
        .keys(schema::join::NAME_KEYS)
        .value(
            "the report's name for it",
            (schema::join::name(&device).is_none() && device.name != schema::join::UNNAMED)
                .then_some(device.name.as_str()),
        );
    rows.row("device.vendor")
        .value(vendor_origin.unwrap_or_default(), vendor);
    rows.row("device.kind")
        .value("the device's type", Some(device.kind().to_string()));
}

/// The rows that say more of what the device is, once its architecture is known.
pub(super) fn fill_kin(rows: &mut Rows) {
    let nvml_family = rows
        .text("nvml.architecture")
        .filter(|name| *name != "unknown" && !name.starts_with("value_"));
    let nvml_family =
        nvml_family.and_then(|name| Some(name.get(..1)?.to_uppercase() + name.get(1..)?));
    rows.row("device.family")
        .keys(&["arch.family"])
        .fallbacks()
        .value("nvml.architecture", nvml_family);
    let digits = rows
        .text("device.architecture")
        .and_then(|target| target.strip_prefix("sm_")?.parse::<u32>().ok());
    rows.row("device.compute_capability").value(
        "device.architecture",
        digits.map(|digits| format!("{}.{}", digits / 10, digits % 10)),
    );

    // HIP calls every GPU with coherent access to the host integrated, so it comes after the better witnesses.
    let is_apu = rows
        .has("hsa.memory_properties", "agent_is_apu")
        .filter(|is_apu| *is_apu);
    let is_integrated = rows.has("level_zero.properties.flags", "integrated");
    let own_driver = !rows.has_third_party_opencl() || rows.device.kind() != DeviceKind::Gpu;
    let is_cpu = (rows.device.kind() == DeviceKind::Cpu).then_some(Value::Bool(true));
    rows.row("device.integrated")
        .fallbacks()
        .keys(&["cuda.integrated", "opencl.integrated_memory_nv"])
        .value("hsa.memory_properties has agent_is_apu", is_apu)
        .keys(&["arch.apu", "hip.integrated", "hip.properties.integrated"])
        .value("level_zero.properties.flags has integrated", is_integrated)
        .keys_if(own_driver, &["opencl.host_unified_memory"])
        .value("it is a CPU", is_cpu);
}
