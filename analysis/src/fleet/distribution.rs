//! One key across a fleet.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;
use itertools::Itertools;
use schema::{Key, Value};

use super::coverage::FleetNode;
use crate::compare::Facts;
use crate::{keys, units};

/// More distinct numbers than this are put into ranges.
const MAX_BARS: usize = 12;

/// A value or a range of them, and who has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bar {
    pub text: String,
    /// GPUs, or nodes for a key of the host.
    pub count: usize,
    /// Positions in the fleet's nodes, in no order and perhaps repeated.
    pub nodes: Vec<usize>,
}

impl Bar {
    fn absorb(&mut self, other: Bar) {
        self.count += other.count;
        self.nodes.extend(other.nodes);
    }
}

/// The keys that have a value on some node.
pub fn keys_of(nodes: &[FleetNode]) -> BTreeSet<Key> {
    let distinct = nodes
        .iter()
        .map(FleetNode::node)
        .unique_by(|node| node.node_type().id);
    let gpus = distinct
        .clone()
        .flat_map(|node| node.gpus())
        .unique_by(|gpu| gpu.device_type().id);
    let mut keys = BTreeSet::new();
    for facts in distinct
        .map(Facts::of_machine)
        .chain(gpus.map(Facts::of_device))
    {
        keys.extend(
            facts
                .iter()
                .filter(|(_, fact)| fact.value().is_some())
                .map(|(key, _)| key),
        );
    }
    keys
}

/// The commonest values first, or ranges in their order.
pub fn distribution(key: Key, nodes: &[FleetNode]) -> Vec<Bar> {
    let mut bars: HashMap<Option<&Value>, Bar> = HashMap::default();
    for (position, node) in nodes.iter().map(FleetNode::node).enumerate() {
        let mut add = |count, value| {
            let bar = bars.entry(value).or_default();
            bar.count += count;
            bar.nodes.push(position);
        };
        if keys::is_of_machine(key) {
            add(1, node.get(key));
        } else if key.class().is_some_and(|class| class.is_compared()) {
            // Like GPUs share such a value, so it is looked up once for each run of them.
            let types = node.gpus().map(|gpu| gpu.device_type());
            for (count, device_type) in types.dedup_by_with_count(|a, b| a.id == b.id) {
                add(count, device_type.get(key));
            }
        } else {
            for gpu in node.gpus() {
                add(1, gpu.get(key));
            }
        }
    }
    match bars
        .keys()
        .filter_map(|value| (*value)?.as_f64())
        .minmax()
        .into_option()
    {
        Some((least, most)) if bars.len() > MAX_BARS && least < most => {
            in_ranges(key, bars, least, most)
        }
        _ => {
            let named = bars.into_iter().map(|(value, bar)| Bar {
                text: describe(key, value),
                ..bar
            });
            named
                .sorted_by_cached_key(|bar| (Reverse(bar.count), bar.text.clone()))
                .collect()
        }
    }
}

fn in_ranges(key: Key, bars: HashMap<Option<&Value>, Bar>, least: f64, most: f64) -> Vec<Bar> {
    let width = (most - least) / MAX_BARS as f64;
    let edge = |index: usize| describe(key, Value::float(least + width * index as f64).as_ref());
    let range = |index| Bar {
        text: format!("{} to {}", edge(index), edge(index + 1)),
        ..Bar::default()
    };
    let mut ranges = (0..MAX_BARS).map(range).collect_vec();
    let mut others = Bar {
        text: describe(key, None),
        ..Bar::default()
    };
    for (value, bar) in bars {
        match value.and_then(Value::as_f64) {
            Some(amount) => {
                ranges[(((amount - least) / width) as usize).min(MAX_BARS - 1)].absorb(bar)
            }
            None => others.absorb(bar),
        }
    }
    if others.count > 0 {
        ranges.push(others);
    }
    ranges
}

fn describe(key: Key, value: Option<&Value>) -> String {
    value.map_or("no value".into(), |value| units::of_key(key, value))
}
