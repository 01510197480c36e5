//! Finds the pairs of GPUs that are joined worse than the rest.

use schema::keys::{device, node};
use schema::order::Order;

use super::fabric::{Fabric, Island, Shape};
use super::oddity::{Fault, Oddity, PairFault};
use super::pairs::{Pairs, are_exceptions, each_two};

type FaultyPair = (PairFault, [usize; 2]);

/// One oddity for each kind of fault.
pub fn find(pairs: &Pairs, fabric: &Fabric) -> Vec<Oddity> {
    let mut faulty = access_faults(pairs, fabric);
    for island in &fabric.islands {
        faulty.extend(link_faults(pairs, island));
    }
    let mut oddities = Vec::new();
    let access_keys = [device::PEERS, node::PEER_ACCESS_PAIRS, node::PEER_ACCESS];
    for (fault, keys) in [
        (
            PairFault::OverPcie,
            &[node::DIRECT_LINK_PAIRS, device::PEER_LINKS][..],
        ),
        (PairFault::Relayed, &[device::PEER_LINKS]),
        (
            PairFault::Weaker,
            &[node::LEAST_LINK_BANDWIDTH, device::PEER_LINKS],
        ),
        (PairFault::OneWayAccess, &access_keys),
        (PairFault::NoAccess, &access_keys),
    ] {
        let of_kind = faulty.iter().filter(|(kind, _)| *kind == fault);
        let ends: Vec<[usize; 2]> = of_kind.map(|(_, ends)| *ends).collect();
        if !ends.is_empty() {
            let gpus = suspects(&ends);
            oddities.push(Oddity::note(Fault::Between(fault, ends), gpus, keys));
        }
    }
    oddities
}

/// The GPU that all the pairs have in common, or else all of their GPUs.
fn suspects(pairs: &[[usize; 2]]) -> Vec<usize> {
    let mut gpus = pairs.concat();
    gpus.order_by(Ord::cmp);
    gpus.dedup();
    let is_in_all = |gpu: &usize| pairs.iter().all(|ends| ends.contains(gpu));
    if gpus.iter().any(is_in_all) {
        gpus.retain(is_in_all);
    }
    gpus
}

fn link_faults(pairs: &Pairs, island: &Island) -> Vec<FaultyPair> {
    if island.shape == Shape::Irregular {
        return Vec::new();
    }
    // That a GPU has no link up at all is told once, and not for each of its pairs.
    let mut gpus = Vec::new();
    for member in &island.members {
        if member.link_count > 0 && !pairs.is_in_mig_mode(member.gpu) {
            gpus.push(member.gpu);
        }
    }
    let is_off_fabric = |from, to| {
        !pairs.uses_fabric(from, to)
            && (island.shape == Shape::Switched || pairs.is_collected(from, to))
    };
    let mut faulty = Vec::new();
    for [a, b] in each_two(&gpus) {
        let have_paths = pairs.gpus[a]
            .address()
            .and(pairs.gpus[b].address())
            .is_some();
        if have_paths && (is_off_fabric(a, b) || is_off_fabric(b, a)) {
            faulty.push((PairFault::OverPcie, [a, b]));
        } else if pairs.path(a, b).is_relayed || pairs.path(b, a).is_relayed {
            faulty.push((PairFault::Relayed, [a, b]));
        }
    }
    for ends in island.weaker_links() {
        faulty.push((PairFault::Weaker, ends));
    }
    faulty
}

fn access_faults(pairs: &Pairs, fabric: &Fabric) -> Vec<FaultyPair> {
    let mut gpus = Vec::from_iter(pairs.everyone());
    gpus.retain(|gpu| !pairs.is_in_mig_mode(*gpu));
    let (mut faulty, mut refused_over_pcie, mut allowed_over_pcie) =
        (Vec::new(), Vec::new(), Vec::new());
    for [a, b] in each_two(&gpus) {
        let is_on_fabric = pairs.uses_fabric(a, b) || pairs.uses_fabric(b, a);
        let is_plain = fabric.island_of(a).is_none_or(|island| !island.has(b));
        match [pairs.path(a, b).peer_access, pairs.path(b, a).peer_access] {
            [Some(false), Some(true)] => faulty.push((PairFault::OneWayAccess, [a, b])),
            [Some(true), Some(false)] => faulty.push((PairFault::OneWayAccess, [b, a])),
            [Some(false), _] | [_, Some(false)] if is_on_fabric => {
                faulty.push((PairFault::NoAccess, [a, b]))
            }
            _ if !is_plain || !pairs.is_same_model(a, b) => {}
            [Some(false), _] | [_, Some(false)] => refused_over_pcie.push([a, b]),
            [Some(true), Some(true)] => allowed_over_pcie.push([a, b]),
            _ => {}
        }
    }
    // Many boards allow none over PCIe, or none across sockets.
    let is_like_an_allowed_pair = |[a, b]: &[usize; 2]| {
        let distance = pairs.path(*a, *b).pcie;
        allowed_over_pcie
            .iter()
            .any(|[c, d]| pairs.path(*c, *d).pcie == distance)
    };
    if are_exceptions(
        refused_over_pcie.len(),
        refused_over_pcie.len() + allowed_over_pcie.len(),
    ) {
        refused_over_pcie.retain(is_like_an_allowed_pair);
        faulty.extend(
            refused_over_pcie
                .into_iter()
                .map(|ends| (PairFault::NoAccess, ends)),
        );
    }
    faulty
}
