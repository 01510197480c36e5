//! The verdict on one group of like nodes.

use itertools::Itertools;
use schema::keys::{device, host};
use schema::{Key, Value};
use serde::{Serialize, Serializer};

use super::coverage::FleetNode;
use super::departure::{Departure, Style};
use super::groups::{Hardware, HardwareGroup, Models};
use super::options::Options;
use super::peers::{self, GroupDifferences};
use super::readings;
use crate::check::{Freshness, finding_id};
use crate::compare::{Comparer, Difference, Impact};
use crate::findings::{Finding, Severity};
use crate::hosts::HostSet;
use crate::keys;
use crate::node::{Node, Selection};

/// What an admin asks of a group first.
const MAJORITY_KEYS: [Key; 3] = [device::DRIVER_VERSION, device::VBIOS_VERSION, host::KERNEL];

const AGAINST_BASELINE: Style = Style {
    severity: |impact| finding_id(impact).severity(),
    text: Difference::as_departure,
};

/// Peers were meant to be alike, so a difference that is neither better nor worse is still worth a look.
const AGAINST_PEERS: Style = Style {
    severity: |impact| match impact {
        Impact::Changed => Severity::Warning,
        _ => finding_id(impact).severity(),
    },
    ..AGAINST_BASELINE
};

const SPLIT: Style = Style {
    text: Difference::as_value,
    ..AGAINST_PEERS
};

#[derive(Debug, Serialize)]
pub struct Group {
    /// What a node of it has if it has lost nothing.
    #[serde(flatten, serialize_with = "hardware_with_models")]
    pub hardware: Hardware,
    /// `rack=r1`
    pub label: Option<String>,
    pub hosts: HostSet,
    /// How many nodes are current and no outliers.
    pub matching: usize,
    pub has_baseline: bool,
    pub majority: Vec<Majority>,
    pub departures: Vec<Departure>,
    /// The sides, where no value has a majority and none is better.
    pub splits: Vec<Departure>,
    /// Positions in the fleet's nodes.
    #[serde(skip)]
    pub nodes: Vec<usize>,
}

/// The commonest value of a key in a group.
#[derive(Debug, Serialize)]
pub struct Majority {
    pub key: Key,
    pub value: Value,
    pub node_count: usize,
    /// Some node has another value.
    #[serde(skip)]
    pub has_exceptions: bool,
}

fn hardware_with_models<S: Serializer>(
    models: &Hardware,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Fields<'a> {
        hardware: String,
        models: &'a Hardware,
    }
    Fields {
        hardware: models.to_string(),
        models,
    }
    .serialize(serializer)
}

/// Judges the groups of one fleet.
pub struct GroupJudge<'a> {
    nodes: &'a [FleetNode],
    models: &'a Models,
    options: &'a Options,
    comparer: Comparer,
}

impl<'a> GroupJudge<'a> {
    pub fn new(nodes: &'a [FleetNode], models: &'a Models, options: &'a Options) -> Self {
        Self {
            nodes,
            models,
            options,
            comparer: Comparer::new(options.rules.memory_tolerance()),
        }
    }

    pub fn judge(&mut self, group: HardwareGroup) -> Group {
        let (nodes, options) = (self.nodes, self.options);
        let with = |keep: fn(&FleetNode) -> bool| {
            group
                .nodes
                .iter()
                .copied()
                .filter(|position| keep(&nodes[*position]))
                .collect_vec()
        };
        let (current, comparable) = (
            with(|node| node.freshness == Freshness::Current),
            with(FleetNode::is_comparable),
        );
        let baseline = options
            .baseline
            .as_ref()
            .filter(|baseline| !self.models.of_node(baseline).is_disjoint(&group.models));
        let (found, style) = match baseline {
            Some(baseline) => (
                self.against_baseline(baseline, &comparable),
                AGAINST_BASELINE,
            ),
            None => (self.against_peers(&group, &comparable), AGAINST_PEERS),
        };
        let departures = found
            .departures
            .into_departures(nodes, &current, &style, |position| {
                errors_and_warnings(&nodes[position])
            });
        let failing = departures
            .iter()
            .filter(|departure| departure.severity <= options.rules.fail_on);
        let complete =
            baseline.or_else(|| peers::most_complete(nodes, &group.nodes, &group, self.models));
        Group {
            hardware: complete.map(Hardware::of).unwrap_or_default(),
            label: options
                .by
                .as_ref()
                .zip(group.label)
                .map(|(name, value)| format!("{name}={value}")),
            hosts: group
                .nodes
                .iter()
                .map(|position| &nodes[*position].name)
                .collect(),
            matching: current.len()
                - failing
                    .map(|departure| departure.nodes.len())
                    .sum::<usize>(),
            has_baseline: baseline.is_some(),
            majority: MAJORITY_KEYS
                .into_iter()
                .filter_map(|key| majority(key, nodes, &comparable))
                .collect(),
            splits: found
                .splits
                .into_departures(nodes, &current, &SPLIT, |_| Vec::new()),
            departures,
            nodes: group.nodes,
        }
    }

    /// The very comparison of `check --baseline`.
    fn against_baseline(&mut self, baseline: &Node, positions: &[usize]) -> GroupDifferences {
        let baseline = Selection::whole(baseline);
        let mut found = GroupDifferences::default();
        for &position in positions {
            let mut changes = self
                .comparer
                .changes(&baseline, &Selection::whole(self.nodes[position].node()));
            changes.retain(|change| {
                change.difference.impact != Impact::Tolerated
                    && !self.is_accepted(position, &change.difference, &change.devices)
            });
            found.departures.add_all(position, changes);
        }
        found
    }

    fn against_peers(&self, group: &HardwareGroup, positions: &[usize]) -> GroupDifferences {
        let is_accepted = |position, difference: &Difference, device: Option<&str>| {
            self.is_accepted(position, difference, device.map(String::from).as_slice())
        };
        let mut found = peers::compare(
            self.nodes,
            positions,
            group,
            self.models,
            self.options.rules.memory_tolerance(),
            &is_accepted,
        );
        for odd in readings::odd_readings(self.nodes, positions, self.models) {
            if !is_accepted(odd.node, &odd.difference, Some(odd.device)) {
                found
                    .departures
                    .add(odd.node, &odd.difference, [odd.device]);
            }
        }
        found
    }

    fn is_accepted(&self, position: usize, difference: &Difference, devices: &[String]) -> bool {
        let (keys, rules) = (&difference.covering_keys, &self.options.rules);
        let waiver = || {
            rules.waiver(
                &Selection::whole(self.nodes[position].node()),
                finding_id(difference.impact),
                keys,
                devices,
            )
        };
        self.options.ignore.matches_any(keys) || (rules.has_waivers() && waiver().is_some())
    }
}

fn errors_and_warnings(node: &FleetNode) -> Vec<Finding> {
    let is_notable = |finding: &&Finding| finding.counts_as(Severity::Warning);
    node.checked
        .findings
        .iter()
        .filter(is_notable)
        .cloned()
        .collect()
}

fn majority(key: Key, nodes: &[FleetNode], positions: &[usize]) -> Option<Majority> {
    let value_of = |position: &usize| {
        let node = nodes[*position].node();
        if keys::is_of_machine(key) {
            node.get(key)
        } else {
            node.gpus().find_map(|gpu| gpu.get(key))
        }
    };
    let counts = positions.iter().filter_map(value_of).counts();
    let has_exceptions = counts.len() > 1;
    let (value, node_count) = counts
        .into_iter()
        .max_by_key(|(value, count)| (*count, value.to_string()))?;
    Some(Majority {
        key,
        value: value.clone(),
        node_count,
        has_exceptions,
    })
}
