//! Finds a fabric that should be one and is in parts.

use schema::keys::{device, node};

use super::fabric::{Fabric, Island, Shape, xgmi_links_to_all};
use super::oddity::{Fault, Oddity, Split};
use super::pairs::{Pairs, each_two};

/// Bridged pairs and small hives are apart by design. GPUs on NVSwitches, or with an XGMI link for each other, are not.
pub fn find(pairs: &Pairs, fabric: &Fabric) -> Vec<Oddity> {
    let should_reach_all = |island: &&Island| {
        let has_links_to_all = |gpu: &usize| xgmi_links_to_all(pairs, *gpu).is_some();
        island.shape == Shape::Switched || island.gpus().iter().any(has_links_to_all)
    };
    let mut parts: Vec<Vec<usize>> = fabric
        .islands
        .iter()
        .filter(should_reach_all)
        .map(Island::gpus)
        .chain(fabric.cut_off.iter().map(|member| vec![member.gpu]))
        .collect();
    let mut oddities = Vec::new();
    while let Some(first) = parts.first().map(|part| part[0]) {
        let of_model = parts.extract_if(.., |part| pairs.is_same_model(first, part[0]));
        oddities.extend(of_parts(pairs, of_model.collect()));
    }
    oddities
}

fn of_parts(pairs: &Pairs, mut parts: Vec<Vec<usize>>) -> Option<Oddity> {
    let are_told_apart = |[ours, theirs]: &[usize; 2]| {
        let is_reported = |a: &usize| parts[*theirs].iter().any(|b| pairs.is_reported(*a, *b));
        parts[*ours].iter().any(is_reported)
    };
    let is_certain = each_two(&Vec::from_iter(0..parts.len()))
        .iter()
        .all(are_told_apart);
    let is_split = parts.len() > 1;
    let alone = parts.extract_if(.., |part| part.len() == 1);
    let cut_off = alone.map(|part| part[0]).collect();
    let split = Split {
        islands: parts,
        is_certain,
    };
    let keys = [node::DIRECT_LINK_PAIRS, device::PEER_LINKS];
    is_split.then(|| Oddity::note(Fault::Split(split), cut_off, &keys))
}
