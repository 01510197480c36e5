//! Whether a GPU has all the NVLinks that its board is wired for.

use foldhash::HashSet;
use schema::Device;
use schema::keys::nvml::{mig_mode, nvlink};

use crate::derived::spec::is_in_guest;

/// These chips have 18 links, and the cards' three bridges carry 12 of them.
const BRIDGED_CARDS: [&str; 2] = ["H100 PCIe", "H100 NVL"];
const BRIDGED_LINKS: u64 = 12;

/// The models that reach an NVSwitch in one node. A GPU whose links are all down shows none, so the others of its
/// model tell that it should.
#[derive(Default)]
pub struct SwitchedModels<'a>(HashSet<&'a str>);

impl<'a> SwitchedModels<'a> {
    pub fn among(gpus: impl Iterator<Item = &'a Device>) -> Self {
        let switched = gpus.filter(|gpu| gpu.integer(nvlink::SWITCH_COUNT) > Some(0));
        Self(switched.map(|gpu| gpu.name.as_str()).collect())
    }

    pub fn has(&self, gpu: &Device) -> bool {
        self.0.contains(gpu.name.as_str())
    }
}

pub struct Nvlinks {
    pub up: u64,
    pub wired: u64,
    pub state: NvlinkState,
}

#[derive(Clone, Copy)]
pub enum NvlinkState {
    AllUp,
    /// Every link of such a GPU leads to a switch, so any that is down has failed.
    DownToSwitch,
    /// Some have failed, or the card has fewer bridges than it could take.
    DownToPeers,
    /// The links that are down may lead to the GPUs of another virtual machine.
    DownInGuest,
}

impl Nvlinks {
    /// `None` if that is not known, for a card with no bridge, and under MIG, which turns NVLink off.
    pub fn of(gpu: &Device, switched: &SwitchedModels) -> Option<Self> {
        if gpu.flag(mig_mode::CURRENT) == Some(true) {
            return None;
        }
        let mut wired = gpu.integer(nvlink::COUNT).filter(|count| *count > 0)?;
        if BRIDGED_CARDS.iter().any(|card| gpu.name.contains(card)) {
            wired = wired.min(BRIDGED_LINKS);
        }
        let up = gpu.integer(nvlink::ACTIVE_COUNT)?;
        let state = if up >= wired {
            NvlinkState::AllUp
        } else if switched.has(gpu) {
            NvlinkState::DownToSwitch
        } else if up == 0 {
            return None;
        } else if is_in_guest(gpu) {
            NvlinkState::DownInGuest
        } else {
            NvlinkState::DownToPeers
        };
        Some(Self { up, wired, state })
    }
}
