//! How the kernel's drivers and the APIs are set up.

use itertools::Itertools;
use schema::keys::{device, hsa, opencl, pci};
use schema::{DeviceKind, SourceId, Value, Vendor};

use super::finding::Finding;
use super::id::{FindingId, Severity};
use super::sources;
use crate::derived::{DeviceSpec, GfxOverride, is_amd_apu, override_settings};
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
        let found = [
            duplicate_platform(spec),
            unavailable_device(spec),
            overridden_target(spec),
        ];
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
        let may_be_unused = !matches!(gpu.device_type.vendor, Some(Vendor::Nvidia | Vendor::Amd))
            || is_amd_apu(&gpu.spec().device);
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
    let GfxOverride { reported, real } = GfxOverride::of(&spec.device, &spec.host)?;
    let mut facts = vec![format!("ROCm reports {reported}")];
    // A table of chips is weaker evidence than the kernel or the variable.
    let is_inferred = real.as_ref().is_some_and(|real| real.chip_id.is_some())
        && override_settings(&spec.host).into_iter().next().is_none();
    facts.extend(real.map(|real| match real.chip_id {
        Some(id) => format!("chip {id:#06x} is a {}", real.name),
        None => format!("the kernel says {}", real.name),
    }));
    facts.extend(override_settings(&spec.host));
    let finding = Finding::new(FindingId::ArchOverride, facts.join("; "));
    Some(
        finding
            .about([device::ARCHITECTURE, hsa::NAME])
            .at_most_if(is_inferred, Severity::Note),
    )
}

/// A GPU that OpenCL lists, and says cannot run commands.
fn unavailable_device(spec: &DeviceSpec) -> Option<Finding> {
    let mut values = spec.device.properties.iter();
    let (key, value) = values.find(|(key, value)| {
        key.listed() == Some(opencl::AVAILABLE) && value.as_bool() == Some(false)
    })?;
    let finding = Finding::of_value(FindingId::OpenclUnavailable, key, value);
    (spec.kind == DeviceKind::Gpu).then_some(finding)
}
