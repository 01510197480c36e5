//! Modes and limits that hold a GPU back.

use schema::keys::{device, drm, nvml, pci};
use schema::{Device, Key, Role};

use super::finding::{Finding, quote};
use super::id::FindingId;
use crate::node::DeviceType;

/// Each mode, and what it becomes at the next reset.
const PENDING_MODES: [[Key; 2]; 2] = [
    [nvml::ecc_mode::CURRENT, nvml::ecc_mode::PENDING],
    [nvml::mig_mode::CURRENT, nvml::mig_mode::PENDING],
];

/// Each width, and what it could be. Speed is no evidence, since an idle link slows down.
const LINK_WIDTHS: [[Key; 2]; 4] = [
    [nvml::CURR_PCIE_LINK_WIDTH, nvml::MAX_PCIE_LINK_WIDTH],
    [pci::narrowest_link::WIDTH, pci::narrowest_link::MAX_WIDTH],
    [pci::narrowest_link::WIDTH, nvml::MAX_PCIE_LINK_WIDTH],
    [pci::CURRENT_LINK_WIDTH, pci::MAX_LINK_WIDTH],
];

const POWER_LIMITS: [Key; 3] = [
    nvml::ENFORCED_POWER_LIMIT,
    nvml::POWER_MANAGEMENT_LIMIT,
    drm::POWER1_CAP,
];

/// A figure that is at least this share of another differs from it only by rounding.
const FULL_SHARE: f64 = 0.99;

pub fn findings(device_type: &DeviceType) -> Vec<Finding> {
    let gpu = &device_type.spec.device;
    let mut findings = Vec::from_iter(prohibited(device_type));
    for keys in PENDING_MODES {
        findings.extend(pending_mode(gpu, keys));
    }
    findings.extend(narrow_link(gpu));
    findings.extend(lowered_power_limit(gpu));
    findings
}

fn prohibited(device_type: &DeviceType) -> Option<Finding> {
    let modes = device_type.spec.device.with_role(Role::ComputeMode);
    let mut prohibited = modes.filter(|(key, mode)| {
        mode.as_text() == Some("prohibited") && !device_type.derived().doubts.cover(*key)
    });
    let (key, mode) = prohibited.next()?;
    Some(
        Finding::of_value(FindingId::GpuProhibited, key, mode)
            .about(prohibited.map(|(key, _)| key)),
    )
}

fn pending_mode(gpu: &Device, keys: [Key; 2]) -> Option<Finding> {
    let [current, pending] = keys;
    if gpu.get(current)? == gpu.get(pending)? {
        return None;
    }
    of_pair(FindingId::ModePending, gpu, keys)
}

fn narrow_link(gpu: &Device) -> Option<Finding> {
    let keys = LINK_WIDTHS
        .into_iter()
        .find(|keys| falls_short(gpu, *keys))?;
    Some(of_pair(FindingId::PcieNarrow, gpu, keys)?.about([device::PCIE_WIDTH]))
}

fn lowered_power_limit(gpu: &Device) -> Option<Finding> {
    let mut with_defaults = POWER_LIMITS
        .into_iter()
        .filter_map(|limit| Some([limit, limit.default_setting()?]));
    let keys = with_defaults.find(|keys| falls_short(gpu, *keys))?;
    Some(of_pair(FindingId::PowerLimitLowered, gpu, keys)?.about([device::POWER_LIMIT]))
}

/// Whether the first number is below the second. Zero stands for unknown.
fn falls_short(gpu: &Device, keys: [Key; 2]) -> bool {
    match keys.map(|key| gpu.get(key)?.as_f64()) {
        [Some(actual), Some(possible)] => 0.0 < actual && actual < FULL_SHARE * possible,
        _ => false,
    }
}

fn of_pair(id: FindingId, gpu: &Device, [first, second]: [Key; 2]) -> Option<Finding> {
    let evidence = format!(
        "{}, and {}",
        quote(first, gpu.get(first)?),
        quote(second, gpu.get(second)?)
    );
    Some(Finding::new(id, evidence).about([first, second]))
}
