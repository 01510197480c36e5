//! What the nodes of a group should have: the majority's values, or those of a report that is known to be good.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::digest::Digest;
use super::groups::{Layout, Slot, layout, slots};
use super::profile::{Entry, Profile, Strictness, address};

/// A runner-up with this share of the leader's nodes makes it a split, and no majority.
const EVEN: f64 = 0.9;

pub struct Norm<'a> {
    pub layout: Layout<'a>,
    pub expected: HashMap<Slot, Profile>,
    /// For each slot, a value of each subject on which there is no majority. Every node's own value is then told.
    pub splits: HashMap<Slot, Profile>,
}

impl<'a> Norm<'a> {
    pub fn of_one(node: &'a Digest) -> Self {
        let layout = layout(node);
        let expected = slots(node, &layout)
            .into_iter()
            .map(|(slot, _, profile)| (slot, profile.clone()))
            .collect();
        Self {
            layout,
            expected,
            splits: HashMap::default(),
        }
    }

    pub fn of_majority(nodes: &[&'a Digest], strictness: Strictness) -> Self {
        let layouts = nodes.iter().map(|node| layout(node)).counts();
        let layout = layouts
            .into_iter()
            .max_by_key(|(layout, count)| (*count, layout.len(), layout.clone()))
            .unwrap_or_default()
            .0;

        // Shared profiles and entries are counted by their address, so each distinct one is looked into once.
        let mut profiles: HashMap<Slot, HashMap<usize, (&Profile, usize)>> = HashMap::default();
        for (slot, _, profile) in nodes.iter().flat_map(|node| slots(node, &layout)) {
            profiles
                .entry(slot)
                .or_default()
                .entry(address(profile))
                .or_insert((profile, 0))
                .1 += 1;
        }
        let mut norm = Self {
            layout,
            expected: HashMap::default(),
            splits: HashMap::default(),
        };
        for (slot, profiles) in profiles {
            let mut entries: HashMap<usize, (&Arc<Entry>, usize)> = HashMap::default();
            for (profile, count) in profiles.into_values() {
                profile.iter().for_each(|entry| {
                    entries.entry(address(entry)).or_insert((entry, 0)).1 += count
                });
            }
            let mut subjects: BTreeMap<_, HashMap<&Entry, (&Arc<Entry>, usize)>> = BTreeMap::new();
            for (entry, count) in entries.into_values().filter(|(entry, _)| entry.is_judged) {
                subjects
                    .entry(entry.subject())
                    .or_default()
                    .entry(entry)
                    .or_insert((entry, 0))
                    .1 += count;
            }
            let votes = subjects
                .into_values()
                .map(|votes| vote(votes.into_values().collect(), strictness));
            let (expected, splits): (Vec<_>, Vec<_>) = votes.partition_result();
            norm.expected.insert(slot, expected.into());
            norm.splits.insert(slot, splits.into());
        }
        norm
    }
}

/// The value that most nodes agree with, or else the commonest as an error.
fn vote(
    mut votes: Vec<(&Arc<Entry>, usize)>,
    strictness: Strictness,
) -> Result<Arc<Entry>, Arc<Entry>> {
    // Nearly equal amounts may each be rare, so the middle one stands beside the commonest.
    let amount = |entry: &Entry| {
        entry
            .value
            .as_ref()
            .and_then(schema::Value::as_f64)
            .unwrap_or(0.0)
            .to_bits()
    };
    votes.sort_by_cached_key(|(entry, _)| {
        (amount(entry), entry.value.as_ref().map(ToString::to_string))
    });
    let total: usize = votes.iter().map(|(_, count)| count).sum();
    let commonest = votes
        .iter()
        .max_by_key(|(_, count)| *count)
        .expect("a subject has a value")
        .0;
    let middle = votes
        .iter()
        .flat_map(|(entry, count)| std::iter::repeat_n(*entry, *count))
        .nth(total / 2)
        .unwrap_or(commonest);
    let support = |candidate: &Arc<Entry>| -> usize {
        votes
            .iter()
            .filter(|(entry, _)| entry.agrees_with(candidate, strictness))
            .map(|(_, count)| count)
            .sum()
    };
    let leader = [middle, commonest]
        .into_iter()
        .max_by_key(|candidate| support(candidate))
        .unwrap_or(commonest);
    let others = votes
        .iter()
        .filter(|(entry, _)| !entry.agrees_with(leader, strictness));
    let runner_up = others
        .max_by_key(|(_, count)| *count)
        .map_or(0, |(entry, _)| support(entry));
    let is_majority =
        2 * support(leader) > total && (runner_up as f64) < EVEN * support(leader) as f64;
    if is_majority {
        Ok(leader.clone())
    } else {
        Err(leader.clone())
    }
}
