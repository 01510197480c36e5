//! Whether a GPU has all the NVLinks that its board is wired for.

use schema::Device;
use schema::keys::nvml::{mig_mode, nvlink};

/// These chips have 18 links, and the cards' three bridges carry 12 of them.
const BRIDGED_CARDS: [&str; 2] = ["H100 PCIe", "H100 NVL"];
const BRIDGED_LINKS: u64 = 12;

pub struct Nvlinks {
    pub up: u64,
    pub wired: u64,
}

impl Nvlinks {
    /// `None` if that is not known, or under MIG, which turns NVLink off.
    pub fn of(gpu: &Device) -> Option<Self> {
        if gpu.flag(mig_mode::CURRENT) == Some(true) {
            return None;
        }
        let mut wired = gpu.integer(nvlink::COUNT)?;
        if BRIDGED_CARDS.iter().any(|card| gpu.name.contains(card)) {
            wired = wired.min(BRIDGED_LINKS);
        }
        let up = gpu.integer(nvlink::ACTIVE_COUNT)?;
        Some(Self { up, wired })
    }
}
