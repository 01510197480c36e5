//! PCIe links that give less than they could.

use schema::keys::{device, nvml, pci};
use schema::{Device, Key};

use super::board::is_for_pcs;
use super::finding::Finding;
use super::id::{FindingId, Severity};
use crate::derived::{LEAST_LOAD, has_c2c_link, is_in_guest, narrowest_real_link};
use crate::node::DeviceType;

/// Clouds give this many lanes to their smaller GPUs, which are those below this default power limit.
const LANES_IN_CLOUDS: u64 = 8;
const LARGE_GPU_MILLIWATTS: u64 = 400_000;
/// For a GPU whose limit is not known: the architectures whose cloud GPUs are all below it.
const SMALL_ARCHITECTURES: [&str; 6] = ["kepler", "maxwell", "pascal", "volta", "turing", "ada"];

/// NVIDIA names no limit, and healthy GPUs can show one.
const MANY_ROLLOVERS: u64 = 100;

/// The performance states up to this one are those of computing.
const LAST_WORKING_STATE: u64 = 2;

pub fn narrow_link(device_type: &DeviceType) -> Option<Finding> {
    let gpu = &device_type.spec.device;
    if has_c2c_link(gpu) {
        return None;
    }
    let [narrowest, narrowest_possible] = narrowest_real_link(gpu);
    // Each width, and what it could be.
    let widths = [
        [nvml::CURR_PCIE_LINK_WIDTH, nvml::MAX_PCIE_LINK_WIDTH],
        [narrowest, narrowest_possible],
        [narrowest, nvml::MAX_PCIE_LINK_WIDTH],
        [pci::CURRENT_LINK_WIDTH, pci::MAX_LINK_WIDTH],
    ];
    let keys = widths.into_iter().find(|keys| falls_short(gpu, *keys))?;
    let mut finding =
        Finding::of_pair(FindingId::PcieNarrow, gpu, keys)?.about([device::PCIE_WIDTH]);
    let is_idle = device_type.spec.host_link_is_idle;
    if is_idle {
        finding.evidence += ", while the link is idle";
    }
    let is_small_in_cloud =
        is_in_guest(gpu) && gpu.integer(keys[0]) >= Some(LANES_IN_CLOUDS) && is_small(gpu);
    Some(finding.at_most_if(
        is_idle || is_small_in_cloud || is_for_pcs(device_type),
        Severity::Note,
    ))
}

fn is_small(gpu: &Device) -> bool {
    match gpu.integer(nvml::POWER_MANAGEMENT_DEFAULT_LIMIT) {
        Some(limit) => limit < LARGE_GPU_MILLIWATTS,
        None => gpu
            .text(nvml::ARCHITECTURE)
            .is_some_and(|name| SMALL_ARCHITECTURES.contains(&name)),
    }
}

/// An idle link slows down, so its speed is evidence only under load.
pub fn slow_link(gpu: &Device) -> Option<Finding> {
    let keys = [
        nvml::CURR_PCIE_LINK_GENERATION,
        nvml::MAX_PCIE_LINK_GENERATION,
    ];
    let is_working = gpu.integer(nvml::utilization_rates::GPU) >= Some(LEAST_LOAD)
        && gpu.integer(nvml::PERFORMANCE_STATE)? <= LAST_WORKING_STATE;
    if !is_working || !falls_short(gpu, keys) || has_c2c_link(gpu) {
        return None;
    }
    let mut finding = Finding::of_pair(FindingId::PcieSlow, gpu, keys)?;
    finding.evidence += ", under load";
    Some(finding)
}

pub fn retrained_link(gpu: &Device) -> Option<Finding> {
    let key = nvml::PCIE_REPLAY_ROLLOVER_COUNTER;
    let count = gpu
        .get(key)
        .filter(|count| count.as_u64() >= Some(MANY_ROLLOVERS))?;
    Some(Finding::of_value(FindingId::PcieRetrained, key, count))
}

/// Zero stands for unknown.
fn falls_short(gpu: &Device, [actual, possible]: [Key; 2]) -> bool {
    gpu.integer(actual)
        .is_some_and(|actual| 0 < actual && Some(actual) < gpu.integer(possible))
}
