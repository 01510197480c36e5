//! The rows that HCC's `hc-info` had for an HSA device. Where it printed a constant, the row has a real source or none.

use itertools::Itertools;
use schema::{DeviceKind, Reason, Value};

use super::Rows;
use crate::select::default_device;

/// `HSA_CAP_TRAP_DEBUG_SUPPORT` in the kernel's `kfd_sysfs.h`.
const DEBUG_SUPPORT: u64 = 0x8000;

pub(super) fn fill(rows: &mut Rows) {
    let device = rows.device;
    if device.kind() == DeviceKind::Gpu {
        rows.row("device.is_default").value(
            "the first device of the vendor's API",
            Some(default_device(device.node) == Some(device)),
        );
    }
    if !device.is_seen_by("hsa") && !device.is_seen_by("kfd") {
        return;
    }
    let text = |key| device.raw(key).map(Value::to_string);
    let kernel_target = super::architecture::kfd_target(device);
    let named_nodes = [
        (
            "hsa.name and hsa.node",
            text("hsa.name").zip(text("hsa.node")),
        ),
        (
            "kfd.gfx_target_version and kfd.node",
            kernel_target.zip(text("kfd.node")),
        ),
    ];
    if let Some((origin, (name, node))) = named_nodes
        .into_iter()
        .find_map(|(origin, pair)| Some((origin, pair?)))
    {
        let is_cpu = device.kind() == DeviceKind::Cpu;
        rows.row("device.hsa_path").value(
            origin,
            Some(format!("{}{node}", if is_cpu { "cpu" } else { &name })),
        );
        rows.row("device.description").value(
            origin,
            Some(format!("{}: HSA agent {name} on node {node}", device.name)),
        );
    }
    let version = text("hsa.version_major").zip(text("hsa.version_minor"));
    rows.row("device.hsa_version").value(
        "hsa.version_major and hsa.version_minor",
        version.map(|(major, minor)| format!("{major}.{minor}")),
    );

    let cpu_cores = device.raw("kfd.cpu_cores_count").and_then(Value::as_u64);
    rows.row("device.hsa_profile").keys(&["hsa.profile"]).value(
        "kfd.cpu_cores_count",
        cpu_cores.map(|cores| if cores > 0 { "full" } else { "base" }),
    );
    let access = rows.get("device.hsa_profile").map(|profile| {
        if *profile == "full".into() {
            "read_write"
        } else {
            "none"
        }
    });
    rows.row("device.default_cpu_access")
        .value("what device.hsa_profile implies", access);

    let is_gpu = device.kind() == DeviceKind::Gpu;
    rows.row("device.memory_dedicated")
        .keys_if(is_gpu, &["hsa.pool.global_coarse.size"])
        .sum(&super::memory::KFD_BANKS);
    let capability = device.raw("kfd.capability").and_then(Value::as_u64);
    rows.row("device.debug_support")
        .value(
            "bit 15 of kfd.capability",
            capability.map(|bits| bits & DEBUG_SUPPORT != 0),
        )
        .or_missing(
            Reason::Unsupported,
            "HSA has no such query, and KFD was not read",
        );
    let displays = device
        .whole()
        .raw("drm.connected_displays")
        .and_then(Value::as_u64);
    rows.row("device.has_display")
        .value(
            "drm.connected_displays is not 0",
            displays.map(|count| count > 0),
        )
        .or_missing(
            Reason::Unsupported,
            "HSA has no such query, and DRM was not read",
        );
    rows.row("device.emulated").or_missing(
        Reason::Unsupported,
        "no AMD interface tells an emulated device from a real one",
    );

    // Who can reach this device's memory. KFD only knows that there is a link.
    let incoming = |key: &'static str| {
        let links = device
            .node
            .report
            .links
            .iter()
            .filter(move |link| link.to == device.id);
        links.filter_map(move |link| Some((link.from.as_str(), link.properties.get(key)?)))
    };
    let allowed = incoming("hsa.access")
        .filter(|(_, access)| **access != "never_allowed".into())
        .map(|(peer, _)| peer)
        .collect_vec();
    let linked = incoming("kfd.link.flags")
        .filter(|(_, flags)| !flags.has("no_peer_to_peer_dma"))
        .map(|(peer, _)| peer);
    rows.row("device.peers")
        .value(
            "hsa.access of the links to it",
            (is_gpu && device.is_seen_by("hsa")).then(|| Value::names(allowed)),
        )
        .value(
            "kfd.link.flags of the links to it",
            device.is_seen_by("kfd").then(|| Value::names(linked)),
        );
}
