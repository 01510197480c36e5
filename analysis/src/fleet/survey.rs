//! One key across a fleet.

use std::collections::BTreeSet;

use foldhash::HashMap;
use itertools::Itertools;
use schema::{Value, catalogue};

use super::Digest;
use super::departure::{Departure, Difference};
use super::profile::address;
use crate::check::Requirement;
use crate::{keys, measured, units};

/// More distinct numbers than this are put into ranges.
const MAX_BARS: usize = 12;

/// A value or a range of them, and who has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bar {
    pub text: String,
    /// Devices, or nodes for a key of the host.
    pub count: usize,
    /// Positions in the fleet's nodes, in no order and perhaps repeated.
    pub nodes: Vec<usize>,
}

/// Looks one key up on every node. Like devices share the answer, so each distinct profile is searched once.
pub struct Survey<'a> {
    key: &'a str,
    is_of_node: bool,
    is_reading: bool,
    known: HashMap<usize, Option<&'a Value>>,
}

impl<'a> Survey<'a> {
    pub fn new(key: &'a str) -> Self {
        let is_of_node = keys::is_of_machine(key);
        let is_reading = catalogue::find(key).is_none_or(|property| !property.class.is_compared());
        Self {
            key,
            is_of_node,
            is_reading,
            known: HashMap::default(),
        }
    }

    /// Every key that some node has.
    pub fn keys(nodes: &[Digest]) -> BTreeSet<&str> {
        let devices = nodes
            .iter()
            .flat_map(|node| &node.devices)
            .unique_by(|device| (address(&device.kind), device.readings.len()));
        let of_hosts = nodes
            .iter()
            .flat_map(|node| [&node.machine, &node.totals])
            .unique_by(|profile| profile.len());
        devices
            .flat_map(|device| [&device.kind.profile, &device.readings])
            .chain(of_hosts)
            .flat_map(|profile| profile.iter())
            .map(|entry| entry.key.as_str())
            .collect()
    }

    /// The node's own value, or that of each run of like GPUs with its length.
    fn values(&mut self, node: &'a Digest) -> impl Iterator<Item = (usize, Option<&'a Value>)> {
        let (key, is_of_node, is_reading) = (self.key, self.is_of_node, self.is_reading);
        let runs = node
            .devices
            .chunk_by(move |a, b| !is_reading && address(&a.kind) == address(&b.kind));
        let of_gpus = runs
            .filter(move |run| !is_of_node && !run[0].is_partition)
            .map(move |run| {
                let look = || run[0].get(key);
                (
                    run.len(),
                    if is_reading {
                        look()
                    } else {
                        *self.known.entry(address(&run[0].kind)).or_insert_with(look)
                    },
                )
            });
        is_of_node
            .then(|| (1, node.get(key)))
            .into_iter()
            .chain(of_gpus)
    }

    /// The commonest values first, or ranges in their order.
    pub fn distribution(mut self, nodes: &'a [Digest]) -> Vec<Bar> {
        // Equal values mostly share an address, which is cheaper to hash.
        let mut holders: HashMap<_, (Option<&Value>, Bar)> = HashMap::default();
        for (position, node) in nodes.iter().enumerate() {
            for (count, value) in self.values(node) {
                let (_, bar) = holders
                    .entry(value.map(std::ptr::from_ref))
                    .or_insert_with(|| (value, Bar::default()));
                bar.count += count;
                bar.nodes.push(position);
            }
        }
        let holders = holders.into_values().into_group_map();
        let show = |value: Option<&Value>| {
            value.map_or("no value".into(), |value| units::of_key(self.key, value))
        };
        let bar = |text, parts: Vec<Bar>| Bar {
            text,
            count: parts.iter().map(|part| part.count).sum(),
            nodes: parts.into_iter().flat_map(|part| part.nodes).collect(),
        };
        let range = holders
            .keys()
            .filter_map(|value| (*value)?.as_f64())
            .minmax()
            .into_option();
        let Some((least, most)) =
            range.filter(|(least, most)| holders.len() > MAX_BARS && least < most)
        else {
            let bars = holders
                .into_iter()
                .map(|(value, holders)| bar(show(value), holders));
            return bars
                .sorted_by(|a, b| (b.count, &a.text).cmp(&(a.count, &b.text)))
                .collect();
        };
        let width = (most - least) / MAX_BARS as f64;
        let mut ranges = vec![Vec::new(); MAX_BARS + 1];
        for (value, holders) in holders {
            ranges[value.and_then(Value::as_f64).map_or(MAX_BARS, |amount| {
                (((amount - least) / width) as usize).min(MAX_BARS - 1)
            })]
            .extend(holders);
        }
        let edge = |index: usize| show(Value::float(least + width * index as f64).as_ref());
        let bars = ranges
            .into_iter()
            .enumerate()
            .filter(|(index, holders)| *index < MAX_BARS || !holders.is_empty());
        bars.map(|(index, holders)| {
            bar(
                if index < MAX_BARS {
                    format!("{} to {}", edge(index), edge(index + 1))
                } else {
                    show(None)
                },
                holders,
            )
        })
        .collect()
    }

    /// The positions of the nodes that meet a requirement on every GPU. Missing data never passes.
    pub fn meeting(requirement: &'a Requirement, nodes: &'a [Digest]) -> Vec<usize> {
        let (mut survey, mut verdicts) = (Self::new(requirement.key()), HashMap::default());
        let mut meets = |value: &'a Value| {
            *verdicts
                .entry(std::ptr::from_ref(value))
                .or_insert_with(|| requirement.accepts(value))
        };
        let passes = |node: &'a Digest| {
            survey
                .values(node)
                .map(|(_, value)| value.is_some_and(&mut meets))
                .min()
                == Some(true)
        };
        nodes.iter().positions(passes).collect()
    }
}

/// The devices of a group whose measurements are well below the median of their model.
pub(super) fn laggards(
    nodes: &[Digest],
    members: &[usize],
    is_ignored: impl Fn(&str) -> bool,
) -> Vec<Departure> {
    let measured_gpus = members.iter().flat_map(|node| {
        nodes[*node]
            .gpus()
            .filter(|gpu| !gpu.readings.is_empty())
            .map(move |gpu| (*node, gpu))
    });
    let mut departures = Vec::new();
    for gpus in measured_gpus
        .into_group_map_by(|(_, gpu)| gpu.name())
        .into_values()
    {
        for (key, tolerance) in measured::tolerances().filter(|(key, _)| !is_ignored(key)) {
            let amounts = gpus
                .iter()
                .filter_map(|(node, gpu)| Some((gpu.get(key)?.as_f64()?, *node, gpu.id.as_str())))
                .sorted_by(|a, b| a.0.total_cmp(&b.0))
                .collect_vec();
            let Some((median, ..)) = amounts.get(amounts.len() / 2) else {
                continue;
            };
            let slow = amounts
                .iter()
                .take_while(|(amount, ..)| *amount < median * (1.0 - tolerance));
            let places = slow
                .map(|(_, node, id)| (*node, *id))
                .sorted()
                .into_group_map()
                .into_iter()
                .sorted()
                .collect_vec();
            let values = Value::float(amounts[0].0)
                .zip(Value::float(*median))
                .filter(|_| !places.is_empty());
            departures.extend(values.map(|(worst, median)| {
                Departure::new(
                    nodes,
                    places,
                    vec![Difference::measured(key, worst, median)],
                )
            }));
        }
    }
    departures
}
