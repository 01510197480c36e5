//! Nodes that each lost a different GPU, so that none of them is complete.

use itertools::Itertools;
use schema::Value;
use schema::keys::node;

use super::like_set::LikeSet;
use crate::compare::{Difference, Impact, Slot};

/// As on HGX and OAM baseboards.
const GPUS_ON_A_BASEBOARD: usize = 8;

/// The lost GPU of each of these machines, if they have the most GPUs among their peers and still are one short.
///
/// Servers can also be filled in different slots. So they must together fill whole baseboards, which are never
/// sold with a GPU missing.
pub fn lost_gpus<'h, 'a>(peers: &[&'h LikeSet<'a>]) -> Vec<(&'h LikeSet<'a>, Difference)> {
    let fullest = peers
        .iter()
        .max_set_by_key(|set| set.example.node.gpus().len());
    let count = fullest
        .first()
        .map_or(0, |set| set.example.node.gpus().len());
    let gpus = fullest.iter().flat_map(|set| set.example.node.gpus());
    let slots = gpus
        .unique_by(|gpu| gpu.address())
        .map(Slot::of)
        .collect_vec();
    if slots.len() != count + 1 || slots.len() % GPUS_ON_A_BASEBOARD != 0 {
        return Vec::new();
    }
    let (expected, found) = (Value::from(slots.len()), Value::from(count));
    let mut lost = Vec::new();
    for set in fullest {
        let is_empty = |slot: &&Slot| {
            set.example
                .node
                .gpus()
                .all(|gpu| gpu.address() != slot.address.as_deref())
        };
        let difference = Difference {
            lost_slots: slots.iter().filter(is_empty).cloned().collect(),
            ..Difference::new(
                node::GPU_COUNT,
                Impact::DeviceLost,
                Some(&expected),
                Some(&found),
            )
        };
        lost.push((*set, difference));
    }
    lost
}
