//! How the kernel's drivers and the APIs are set up.

use itertools::Itertools;
use schema::keys::{device, hip, host, hsa, opencl, pci};
use schema::{SourceId, Value, Vendor};

use super::finding::Finding;
use super::id::{FindingId, Severity};
use super::sources;
use crate::derived::{DeviceSpec, kfd_target};
use crate::node::{InstalledDevice, NodeType};

/// These keep a device for a virtual machine.
const PASSTHROUGH_DRIVERS: [&str; 2] = ["vfio-pci", "pci-stub"];

/// The vendors' compute APIs do not work with these.
const GRAPHICS_DRIVERS: [&str; 4] = ["nouveau", "nova", "NovaCore", "radeon"];

pub fn findings(node: &NodeType) -> Vec<Finding> {
    let mut findings = Vec::from_iter(node.inventory.gpus().filter_map(kernel_driver));
    for source in node.sources() {
        findings.extend(sources::findings(node, source));
    }
    findings.extend(unregistered_opencl_drivers(node));
    for device in &node.inventory.devices {
        let spec = device.spec();
        let found = [duplicate_platform(spec), overridden_target(spec)];
        findings.extend(
            found
                .into_iter()
                .flatten()
                .map(|finding| finding.on(&device.id)),
        );
    }
    findings
}

/// A finding if no kernel driver holds a GPU, or one that keeps it from its vendor's compute APIs.
pub fn kernel_driver(gpu: &InstalledDevice) -> Option<Finding> {
    let key = pci::DRIVER;
    let value = gpu.spec().raw(key)?;
    let driver = value.as_text()?;
    let finding = if driver == "none" {
        // A server can well leave a processor's own graphics without a driver.
        let may_be_unused = !matches!(gpu.device_type.vendor, Some(Vendor::Nvidia | Vendor::Amd));
        Finding::of_value(FindingId::DriverNotBound, key, value)
            .at_most_if(may_be_unused, Severity::Warning)
    } else if PASSTHROUGH_DRIVERS.contains(&driver) {
        Finding::of_value(FindingId::DriverOther, key, value).at_most(Severity::Note)
    } else if GRAPHICS_DRIVERS.contains(&driver) {
        Finding::of_value(FindingId::DriverOther, key, value)
    } else {
        return None;
    };
    Some(finding.on(&gpu.id))
}

fn unregistered_opencl_drivers(node: &NodeType) -> Vec<Finding> {
    let key = opencl::UNREGISTERED_DRIVERS;
    let Some(libraries) = node.get(key).and_then(Value::as_names) else {
        return Vec::new();
    };
    let missed = node
        .inventory
        .gpus()
        .filter(|gpu| !node.inventory.family_is_seen_by(gpu, SourceId::Opencl));
    let vendors = missed
        .filter_map(|gpu| gpu.device_type.vendor)
        .unique()
        .collect_vec();
    let mut findings = Vec::new();
    for library in libraries {
        if vendors
            .iter()
            .any(|vendor| library.contains(vendor.descriptor().opencl_library))
        {
            findings.push(
                Finding::new(
                    FindingId::OpenclUnregistered,
                    format!("no .icd file names {library}"),
                )
                .about([key]),
            );
        }
    }
    findings
}

fn duplicate_platform(spec: &DeviceSpec) -> Option<Finding> {
    let platforms = spec
        .device
        .properties
        .iter()
        .filter(|(key, _)| key.listed() == Some(opencl::PLATFORM_NAME));
    let platform = platforms.map(|(_, name)| name).duplicates().next()?;
    Some(Finding::new(
        FindingId::OpenclDuplicate,
        format!("two platforms named {platform} list it"),
    ))
}

fn overridden_target(spec: &DeviceSpec) -> Option<Finding> {
    let name = spec
        .device
        .text(hsa::NAME)
        .or(spec.device.text(hip::properties::GCN_ARCH_NAME))?;
    let reported = name
        .split(':')
        .next()
        .filter(|target| target.starts_with("gfx"))?;
    let variable = spec.host.get(host::env::HSA_OVERRIDE_GFX_VERSION);
    let mut evidence = format!("ROCm reports {reported}");
    match kfd_target(&spec.device) {
        Some(real) if real == reported => return None,
        Some(real) => evidence += &format!("; the kernel says {real}"),
        None if variable.is_none() => return None,
        None => {}
    }
    if let Some(value) = variable {
        evidence += &format!("; HSA_OVERRIDE_GFX_VERSION={value}");
    }
    Some(Finding::new(FindingId::ArchOverride, evidence).about([device::ARCHITECTURE, hsa::NAME]))
}
