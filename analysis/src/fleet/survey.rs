//! One key across a fleet.

use std::collections::BTreeSet;

use foldhash::HashMap;
use itertools::Itertools;
use schema::Value;

use super::departure::{Departure, Difference};
use super::profile::address;
use super::{Digest, Member};
use crate::check::Requirement;
use crate::{measured, units};

/// More distinct numbers than this are put into ranges.
const MAX_BARS: usize = 12;

/// A value or a range of them, and who has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    pub text: String,
    /// Devices, or nodes for a key of the host.
    pub count: usize,
    /// Positions in the fleet's nodes.
    pub nodes: Vec<usize>,
}

/// Looks one key up on every node. Like devices share the answer, so each distinct profile is searched once.
pub struct Survey<'a> {
    key: &'a str,
    known: HashMap<usize, Option<&'a Value>>,
}

impl<'a> Survey<'a> {
    pub fn new(key: &'a str) -> Self {
        Self { key, known: HashMap::default() }
    }

    /// Every key that some node has.
    pub fn keys(nodes: &[Digest]) -> BTreeSet<&str> {
        let devices = nodes
            .iter()
            .flat_map(|node| &node.devices)
            .unique_by(|device| (address(&device.kind), device.readings.len()));
        let of_hosts =
            nodes.iter().flat_map(|node| [&node.machine, &node.totals]).unique_by(|profile| profile.len());
        devices
            .flat_map(|device| [&device.kind.profile, &device.readings])
            .chain(of_hosts)
            .flat_map(|profile| profile.iter())
            .map(|entry| entry.key.as_str())
            .collect()
    }

    /// The value on each of a node's GPUs, or the node's own.
    fn values(&mut self, node: &'a Digest) -> Vec<Option<&'a Value>> {
        let key = self.key;
        if key.starts_with("host.") || key.starts_with("node.") {
            return vec![node.get(key)];
        }
        let is_reading = schema::catalogue::find(key).is_none_or(|property| !property.class.is_compared());
        let of_gpu = |gpu: &'a Member| {
            if is_reading {
                gpu.get(key)
            } else {
                *self.known.entry(address(&gpu.kind)).or_insert_with(|| gpu.get(key))
            }
        };
        node.gpus().map(of_gpu).collect()
    }

    /// The commonest values first, or ranges in their order.
    pub fn distribution(mut self, nodes: &'a [Digest]) -> Vec<Bar> {
        let mut holders: HashMap<Option<&Value>, Vec<usize>> = HashMap::default();
        for (position, node) in nodes.iter().enumerate() {
            self.values(node).into_iter().dedup_with_count().for_each(|(count, value)| {
                holders.entry(value).or_default().extend(std::iter::repeat_n(position, count))
            });
        }
        let show =
            |value: Option<&Value>| value.map_or("no value".into(), |value| units::of_key(self.key, value));
        let bar = |text, holders: Vec<usize>| Bar {
            text,
            count: holders.len(),
            nodes: holders.into_iter().sorted().dedup().collect(),
        };
        let range = holders.keys().filter_map(|value| (*value)?.as_f64()).minmax().into_option();
        let Some((least, most)) = range.filter(|(least, most)| holders.len() > MAX_BARS && least < most)
        else {
            let bars = holders.into_iter().map(|(value, holders)| bar(show(value), holders));
            return bars.sorted_by(|a, b| (b.count, &a.text).cmp(&(a.count, &b.text))).collect();
        };
        let width = (most - least) / MAX_BARS as f64;
        let mut ranges = vec![Vec::new(); MAX_BARS + 1];
        for (value, holders) in holders {
            ranges[value
                .and_then(Value::as_f64)
                .map_or(MAX_BARS, |amount| (((amount - least) / width) as usize).min(MAX_BARS - 1))]
            .extend(holders);
        }
        let edge = |index: usize| show(Value::float(least + width * index as f64).as_ref());
        let bars = ranges
            .into_iter()
            .enumerate()
            .filter(|(index, holders)| *index < MAX_BARS || !holders.is_empty());
        bars.map(|(index, holders)| {
            bar(
                if index < MAX_BARS { format!("{} to {}", edge(index), edge(index + 1)) } else { show(None) },
                holders,
            )
        })
        .collect()
    }

    /// The positions of the nodes that meet a requirement on every GPU. Missing data never passes.
    pub fn meeting(requirement: &'a Requirement, nodes: &'a [Digest]) -> Vec<usize> {
        let (mut survey, mut verdicts) = (Self::new(requirement.key()), HashMap::default());
        let mut meets = |value: &'a Value| {
            *verdicts.entry(std::ptr::from_ref(value)).or_insert_with(|| requirement.accepts(value))
        };
        let passes = |node: &'a Digest| {
            Some(survey.values(node))
                .filter(|values| !values.is_empty())
                .is_some_and(|values| values.into_iter().all(|value| value.is_some_and(&mut meets)))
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
        nodes[*node].gpus().filter(|gpu| !gpu.readings.is_empty()).map(move |gpu| (*node, gpu))
    });
    let mut departures = Vec::new();
    for gpus in measured_gpus.into_group_map_by(|(_, gpu)| gpu.name()).into_values() {
        for (key, tolerance) in measured::tolerances().filter(|(key, _)| !is_ignored(key)) {
            let amounts = gpus
                .iter()
                .filter_map(|(node, gpu)| Some((gpu.get(key)?.as_f64()?, *node, gpu.id.as_str())))
                .sorted_by(|a, b| a.0.total_cmp(&b.0))
                .collect_vec();
            let Some((median, ..)) = amounts.get(amounts.len() / 2) else { continue };
            let slow = amounts.iter().take_while(|(amount, ..)| *amount < median * (1.0 - tolerance));
            let places = slow
                .map(|(_, node, id)| (*node, *id))
                .sorted()
                .into_group_map()
                .into_iter()
                .sorted()
                .collect_vec();
            let values = Value::float(amounts[0].0).zip(Value::float(*median)).filter(|_| !places.is_empty());
            departures.extend(values.map(|(worst, median)| {
                Departure::new(nodes, places, vec![Difference::measured(key, worst, median)])
            }));
        }
    }
    departures
}
