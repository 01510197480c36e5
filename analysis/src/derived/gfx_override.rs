//! Whether AMD's runtimes were told to report another target than the GPU's own.

use schema::keys::{arch, hip, host, hsa, kfd, opencl, pci};
use schema::{Device, Key, Value, Values, Vendor};

use super::derivation::Origin;
use super::rows::worded;
use crate::architecture::{self, Cell};

static AMD_CHIPS: &[AmdChip] = include!(concat!(env!("OUT_DIR"), "/amd_chips.rs"));

/// A row of `data/amd-chips.tsv`.
struct AmdChip {
    target: &'static str,
    /// What some of AMD's releases call these chips with no override.
    other_names: &'static [&'static str],
    pci_ids: &'static [u64],
}

/// A target that no variable can change.
pub struct RealTarget {
    pub name: String,
    pub origin: Origin,
    /// The chip's PCI id, if the target follows from that and not from the kernel's word.
    pub chip_id: Option<u64>,
}

pub struct GfxOverride {
    pub reported: String,
    /// `None` if only a variable shows the override.
    pub real: Option<RealTarget>,
}

impl GfxOverride {
    pub fn of(device: &Device, host: &Values) -> Option<Self> {
        let reported = reported_target(device)?;
        let real = if let Some(name) = kfd_target(device) {
            if name == reported {
                return None;
            }
            Some(RealTarget {
                name,
                origin: Origin::Key(kfd::GFX_TARGET_VERSION),
                chip_id: None,
            })
        } else if let Some((key, id, chip)) = listed_chip(device) {
            if chip.target == reported || chip.other_names.contains(&reported.as_str()) {
                return None;
            }
            Some(RealTarget {
                name: chip.target.into(),
                origin: worded("the chip that {} names", &[key]),
                chip_id: Some(id),
            })
        } else if override_settings(host).is_empty() {
            return None;
        } else {
            None
        };
        Some(Self { reported, real })
    }
}

/// Each variable that overrides a target, as `NAME=value`.
pub fn override_settings(host: &Values) -> Vec<String> {
    let of_all = host.get(host::env::HSA_OVERRIDE_GFX_VERSION);
    let of_all = of_all.map(|version| format!("HSA_OVERRIDE_GFX_VERSION={version}"));
    let of_nodes = host.get(host::env::HSA_OVERRIDE_GFX_VERSION_N);
    let of_nodes = of_nodes.and_then(Value::as_names).into_iter().flatten();
    of_nodes.map(ToString::to_string).chain(of_all).collect()
}

/// The target according to the runtimes that obey an override.
fn reported_target(device: &Device) -> Option<String> {
    let by_rocm = gfx_target(device, hsa::NAME)
        .or_else(|| gfx_target(device, hip::properties::GCN_ARCH_NAME));
    if by_rocm.is_some() || schema::opencl::is_third_party(device) {
        return by_rocm;
    }
    gfx_target(device, opencl::NAME)
}

/// Whether the chip's id is that of an AMD processor's own graphics. It needs no driver to tell.
pub fn is_amd_apu(device: &Device) -> bool {
    let architecture = listed_chip(device).and_then(|(_, _, chip)| architecture::find(chip.target));
    let mut traits = architecture.into_iter().flat_map(|own| own.traits);
    traits.any(|(key, cell)| *key == arch::APU && matches!(cell, Cell::Bool(true)))
}

fn listed_chip(device: &Device) -> Option<(Key, u64, &'static AmdChip)> {
    // Other makers sell GPUs with gfx targets too, and number their chips as they like.
    let maker = device.integer(pci::VENDOR).map(Vendor::with_pci_id);
    if maker.is_some_and(|maker| maker != Some(Vendor::Amd)) {
        return None;
    }
    let keys = [hsa::CHIP_ID, opencl::PCIE_ID_AMD, pci::DEVICE];
    keys.into_iter().find_map(|key| {
        let id = device.integer(key)?;
        let chip = AMD_CHIPS.iter().find(|chip| chip.pci_ids.contains(&id))?;
        Some((key, id, chip))
    })
}

/// `gfx90a` for 90010: two decimal digits each for the major version, the minor version and the stepping.
pub fn kfd_target(device: &Device) -> Option<String> {
    let version = device
        .integer(kfd::GFX_TARGET_VERSION)
        .filter(|version| *version > 0)?;
    Some(format!(
        "gfx{}{:x}{:x}",
        version / 10_000 % 100,
        version / 100 % 100,
        version % 100
    ))
}

/// The target in a name such as `gfx942:sramecc+:xnack-` or "Radeon (radeonsi, gfx1150, LLVM 21)".
pub fn gfx_target(device: &Device, key: Key) -> Option<String> {
    let is_target = |word: &&str| {
        let digits = word.strip_prefix("gfx").unwrap_or("");
        digits.len() >= 3 && u32::from_str_radix(digits, 16).is_ok()
    };
    let mut words = device
        .text(key)?
        .split(|character: char| !character.is_ascii_alphanumeric());
    words.find(is_target).map(String::from)
}
