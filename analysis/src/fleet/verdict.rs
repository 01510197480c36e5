//! The verdict on a fleet.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use schema::keys::{device, host};
use schema::{Key, Problem, Value};
use serde::{Serialize, Serializer};

use super::checked_node::CheckedNode;
use super::coverage::{Coverage, FleetNode};
use super::departure::{Departure, Style};
use super::groups::{self, Hardware, HardwareGroup, Models};
use super::peers::{self, GroupDifferences};
use super::readings;
use crate::check::{Freshness, Rules, finding_id};
use crate::compare::{Comparer, Difference, Impact};
use crate::findings::{Finding, FindingId, Severity};
use crate::hosts::{self, HostSet};
use crate::keys::{self, KeyPatterns};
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

#[derive(Default)]
pub struct Options {
    pub expected: HostSet,
    /// Stands in for the peers, in the group of its hardware.
    pub baseline: Option<Node>,
    /// Accepts differences, and never a finding.
    pub ignore: KeyPatterns,
    /// Groups by this label as well.
    pub by: Option<String>,
    pub rules: Rules,
    /// Shows reports that are dated in the future.
    pub now: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct Fleet {
    pub passed: bool,
    pub node_count: usize,
    pub gpu_count: usize,
    pub groups: Vec<Group>,
    pub findings: Vec<FleetFinding>,
    /// The hosts whose departure or finding fails.
    pub outliers: HostSet,
    #[serde(flatten)]
    pub coverage: Coverage,
    #[serde(skip)]
    pub nodes: Vec<FleetNode>,
    /// Positions in `nodes`.
    #[serde(skip)]
    pub outlying: BTreeSet<usize>,
}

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

/// One kind of finding, on all the hosts that have it. The evidence is the first host's.
#[derive(Debug, Serialize)]
pub struct FleetFinding {
    pub hosts: HostSet,
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(skip)]
    pub nodes: Vec<usize>,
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

impl Fleet {
    pub fn new(
        checked_nodes: Vec<Arc<CheckedNode>>,
        problems: &[Problem],
        options: &Options,
    ) -> Self {
        let (nodes, coverage) =
            Coverage::new(checked_nodes, problems, &options.expected, options.now);
        let models = Models::new(nodes.iter().map(FleetNode::node).chain(&options.baseline));
        let mut judge = GroupJudge {
            nodes: &nodes,
            models: &models,
            options,
            comparer: Comparer::new(options.rules.memory_tolerance()),
        };
        let groups = groups::by_hardware(&nodes, &models, options.by.as_deref())
            .into_iter()
            .map(|group| judge.judge(group))
            .collect_vec();

        let fails = |departure: &&Departure| departure.severity <= options.rules.fail_on;
        let failing = groups
            .iter()
            .flat_map(|group| &group.departures)
            .filter(fails);
        let outlying: BTreeSet<usize> = failing
            .flat_map(|departure| &departure.nodes)
            .copied()
            .collect();
        let has_failing_split = groups
            .iter()
            .flat_map(|group| &group.splits)
            .any(|side| fails(&side));
        Self {
            passed: !nodes.is_empty()
                && outlying.is_empty()
                && !has_failing_split
                && coverage.is_complete(),
            node_count: nodes.len(),
            gpu_count: nodes.iter().map(|node| node.node().gpus().len()).sum(),
            groups,
            findings: findings_by_kind(&nodes),
            outliers: outlying
                .iter()
                .map(|position| &nodes[*position].name)
                .collect(),
            coverage,
            nodes,
            outlying,
        }
    }

    /// The hosts to keep jobs away from: the outliers, and those that no report vouches for.
    pub fn hosts_to_exclude(&self) -> HostSet {
        self.suspects().filter(|name| self.is_host(name)).collect()
    }

    /// Those that would be excluded too, if they had a name that a scheduler could know.
    pub fn unnamed_suspects(&self) -> Vec<&str> {
        let tasks = self.coverage.silence.tasks.iter().map(String::as_str);
        self.suspects()
            .filter(|name| !self.is_host(name))
            .chain(tasks)
            .collect()
    }

    fn suspects(&self) -> impl Iterator<Item = &str> {
        self.outliers.iter().chain(self.coverage.unvouched())
    }

    /// A report that names no host goes by its path.
    fn is_host(&self, name: &str) -> bool {
        let named = self
            .nodes
            .binary_search_by_key(&hosts::natural_order(name), |node| {
                hosts::natural_order(&node.name)
            });
        hosts::is_host_name(name)
            && !named.is_ok_and(|position| self.nodes[position].node().location.path == name)
    }

    /// Whether some machine could not be collected, which is no verdict on it.
    pub fn has_uncollected(&self) -> bool {
        self.findings
            .iter()
            .any(|found| found.finding.id == FindingId::CollectFailed)
    }

    pub fn group_of(&self, node: usize) -> Option<&Group> {
        self.groups
            .iter()
            .find(|group| group.nodes.binary_search(&node).is_ok())
    }

    /// Whether a node's worst departure is in its host or its totals, and not in a device.
    pub fn departs_as_a_whole(&self, node: usize) -> bool {
        let departures = self
            .group_of(node)
            .into_iter()
            .flat_map(|group| group.departures.iter().chain(&group.splits));
        let mut values = departures
            .filter(|departure| departure.nodes.contains(&node))
            .flat_map(|departure| &departure.differences);
        values
            .next()
            .is_some_and(|worst| keys::is_of_machine(worst.key))
    }

    /// Another node of the same group: one that is no outlier, if there is any.
    pub fn typical_for(&self, node: usize) -> Option<usize> {
        let others = self
            .group_of(node)?
            .nodes
            .iter()
            .copied()
            .filter(|other| *other != node);
        others.min_by_key(|other| self.outlying.contains(other))
    }
}

struct GroupJudge<'a> {
    nodes: &'a [FleetNode],
    models: &'a Models,
    options: &'a Options,
    comparer: Comparer,
}

impl GroupJudge<'_> {
    fn judge(&mut self, group: HardwareGroup) -> Group {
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
    let is_notable =
        |finding: &&Finding| finding.severity <= Severity::Warning && finding.waived.is_none();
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

/// The worst first, and the waived last.
fn findings_by_kind(nodes: &[FleetNode]) -> Vec<FleetFinding> {
    let current = nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| node.freshness == Freshness::Current);
    let all = current.flat_map(|(position, node)| {
        node.checked
            .findings
            .iter()
            .map(move |finding| (finding, position))
    });
    let kinds = all.into_group_map_by(|&(finding, _)| {
        (
            &finding.waived,
            finding.severity,
            finding.id,
            &finding.keys,
            &finding.requirement,
        )
    });
    let mut findings = Vec::new();
    for (_, found) in kinds.into_iter().sorted_by_key(|(kind, _)| *kind) {
        let positions = found
            .iter()
            .map(|(_, position)| *position)
            .dedup()
            .collect_vec();
        let hosts = positions
            .iter()
            .map(|position| &nodes[*position].name)
            .collect();
        findings.push(FleetFinding {
            hosts,
            finding: found[0].0.clone(),
            nodes: positions,
        });
    }
    findings
}
