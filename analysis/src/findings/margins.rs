//! Readings that show a GPU at the edge of a fault, which its driver has not reported yet.

use schema::Device;
use schema::keys::nvml::{self, row_remapper_histogram, temperature_threshold};

use super::finding::Finding;
use super::id::FindingId;

/// GPUs from Ada and Hopper on give their threshold as a margin, which falls as they warm.
pub fn too_hot(gpu: &Device) -> Option<Finding> {
    let degrees = |keys: [_; 2]| keys.map(|key| gpu.get(key)?.as_f64());
    let margins = [nvml::MARGIN_TEMPERATURE, nvml::SLOWDOWN_MARGIN_TEMPERATURE];
    let temperatures = [nvml::TEMPERATURE, temperature_threshold::SLOWDOWN];
    let keys = match (degrees(margins), degrees(temperatures)) {
        ([Some(margin), Some(least)], _) if margin < least => margins,
        // Zero stands for unknown.
        (_, [Some(present), Some(most)]) if 0.0 < most && most < present => temperatures,
        _ => return None,
    };
    Finding::of_pair(FindingId::GpuHot, gpu, keys)
}

/// NVIDIA replaces a board only once a remapping has failed, which the next one in such a bank will.
pub fn no_spare_rows(gpu: &Device) -> Option<Finding> {
    let key = row_remapper_histogram::NONE;
    let banks = gpu.get(key).filter(|banks| banks.as_u64() > Some(0))?;
    Some(Finding::of_value(FindingId::MemoryNoSpares, key, banks))
}
