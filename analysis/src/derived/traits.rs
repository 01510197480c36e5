//! The `arch.*` rows: the traits of a device's architecture.

use itertools::Itertools;
use schema::keys::{arch, cuda, device};
use schema::{Key, Reason, SourceId, Vendor};

use super::derivation::Origin;
use super::rows::Rows;
use crate::architecture;

/// The families whose GPUs are built of several compute dies.
pub const MULTI_DIE_FAMILIES: [&str; 2] = ["CDNA3", "CDNA4"];

pub fn has_multi_die_family(rows: &Rows) -> bool {
    rows.text(arch::FAMILY)
        .is_some_and(|family| MULTI_DIE_FAMILIES.contains(&family))
}

pub fn has_listed_amd_target(rows: &Rows) -> bool {
    let listed = rows.text(device::ARCHITECTURE).and_then(architecture::find);
    listed.is_some_and(|listed| listed.vendor == Vendor::Amd)
}

pub fn fill(rows: &mut Rows) {
    let listed = rows.text(device::ARCHITECTURE).and_then(architecture::find);
    if let Some(listed) = listed {
        for (key, cell) in listed.traits {
            rows.row(*key)
                .value(Origin::Table(listed.target), cell.to_value())
                .or_missing(Reason::Unsupported, "the architecture has none");
        }
    } else {
        rows.row(arch::TARGET).keys(&[device::ARCHITECTURE]);
        rows.row(arch::MAX_WARPS_PER_MULTIPROCESSOR)
            .quotient(cuda::MAX_THREADS_PER_MULTIPROCESSOR, cuda::WARP_SIZE);
    }
    if rows.get(device::ARCHITECTURE).is_none() {
        return;
    }
    // What the table lacks comes from the driver where it can, and is otherwise left unknown.
    for key in Key::of_source(SourceId::Arch) {
        if listed.is_none_or(|listed| !listed.lists(key)) {
            rows.row(key).keys(&key.live_keys().collect_vec());
        }
    }
}
