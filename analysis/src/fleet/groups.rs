//! Sorts nodes into groups of like hardware, and their devices into slots.

use std::collections::BTreeSet;

use foldhash::HashMap;
use itertools::Itertools;

use super::digest::{Digest, Member};
use super::profile::Profile;

/// A set of models that is this many times rarer than one which it overlaps is a fault, not a kind of node.
const RARITY: usize = 4;

/// The positions of each group's nodes, with the group's label if they are also grouped by one. The largest is first.
pub fn by_hardware<'a>(
    nodes: &'a [Digest],
    label: Option<&str>,
    has_baseline: bool,
) -> Vec<(Option<&'a str>, Vec<usize>)> {
    // A GPU whose driver failed is known by its PCI id alone, and other nodes tell what model that is.
    let pci_id = |gpu: &'a Member| gpu.get("pci.vendor").zip(gpu.get("pci.device"));
    let kinds = nodes
        .iter()
        .flat_map(Digest::gpus)
        .unique_by(|gpu| super::profile::address(&gpu.kind));
    let names: HashMap<_, _> = kinds
        .filter(|gpu| !gpu.kind.is_unnamed)
        .filter_map(|gpu| Some((pci_id(gpu)?, gpu.name())))
        .collect();
    let model = |gpu: &'a Member| {
        gpu.kind
            .is_unnamed
            .then(|| names.get(&pci_id(gpu)?).copied())
            .flatten()
            .unwrap_or(gpu.name())
    };

    let kind = |position: &usize| {
        let node = &nodes[*position];
        (
            label.map(|label| node.labels.get(label).map_or("", String::as_str)),
            node.gpus().map(model).collect::<BTreeSet<_>>(),
        )
    };
    let kinds = (0..nodes.len())
        .into_group_map_by(kind)
        .into_iter()
        .sorted_by_key(|((_, models), members)| {
            (
                models.is_empty(),
                std::cmp::Reverse(members.len()),
                members[0],
            )
        });

    let mut groups: Vec<(Option<&str>, BTreeSet<&str>, Vec<usize>)> = Vec::new();
    for ((label, models), members) in kinds {
        // A node that shows no GPU at all is known by its CPU.
        let is_like = |group: &[usize]| {
            nodes[group[0]].get("host.cpu_model") == nodes[members[0]].get("host.cpu_model")
        };
        let belongs =
            |(own_label, own_models, group): &&mut (Option<&str>, BTreeSet<&str>, Vec<usize>)| {
                let has_lost = models.is_subset(own_models)
                    && (has_baseline || group.len() >= members.len())
                    && is_like(group);
                *own_label == label
                    && (has_lost
                        || (!models.is_disjoint(own_models)
                            && group.len() >= RARITY * members.len()))
            };
        match groups.iter_mut().find(belongs) {
            Some((.., group)) => group.extend(members),
            None => groups.push((label, models, members)),
        }
    }
    groups
        .into_iter()
        .map(|(label, _, members)| (label, members.into_iter().sorted().collect()))
        .collect()
}

/// What is compared with its counterpart on other nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    Host,
    Totals,
    /// A GPU's place in the layout, and 0 or the number of one of its partitions.
    Device(usize, usize),
}

/// The PCI addresses of a node's GPUs.
pub type Layout<'a> = Vec<Option<&'a str>>;

pub fn layout(node: &Digest) -> Layout<'_> {
    node.gpus().map(|gpu| gpu.address.as_deref()).collect()
}

/// A node's profiles by slot. A GPU's slot goes by its address, so that one lost GPU does not shift the others. Where
/// nodes do not share addresses, as virtual machines do not, it goes by position.
pub fn slots<'a>(node: &'a Digest, usual: &Layout) -> Vec<(Slot, Option<&'a Member>, &'a Profile)> {
    let by_address: Option<Vec<_>> = node
        .gpus()
        .map(|gpu| {
            usual
                .iter()
                .position(|address| address.is_some() && *address == gpu.address.as_deref())
        })
        .collect();
    let families = node
        .devices
        .chunk_by(|_, next| next.is_partition)
        .enumerate();
    let devices = families.flat_map(|(position, family)| {
        let place = by_address
            .as_ref()
            .and_then(|places| places.get(position).copied())
            .unwrap_or(position);
        family.iter().enumerate().map(move |(part, member)| {
            (
                Slot::Device(place, part),
                Some(member),
                &member.kind.profile,
            )
        })
    });
    [
        (Slot::Host, None, &node.machine),
        (Slot::Totals, None, &node.totals),
    ]
    .into_iter()
    .chain(devices)
    .collect()
}
