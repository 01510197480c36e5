//! Groups of like nodes, and the ones that stand out.

mod changes;
mod departure;
mod digest;
mod groups;
pub mod hosts;
mod norm;
mod profile;
mod roll;
mod survey;

use std::collections::BTreeSet;

pub use changes::Changes;
pub use departure::{Departure, Difference};
pub use digest::{Digest, Digester, Member};
use itertools::Itertools;
pub use roll::{Intake, Roll};
use serde::Serialize;
pub use survey::{Bar, Survey};

use self::departure::Ledger;
use self::norm::Norm;
use self::profile::Strictness;
use crate::check::{Finding, Rules};
use crate::keys::{self, KeyPatterns};

#[derive(Default)]
pub struct Options {
    pub expected: Vec<String>,
    /// Stands in for the majority, in the group of its hardware.
    pub baseline: Option<Digest>,
    pub ignore: Vec<String>,
    /// Groups by this label as well.
    pub by: Option<String>,
    pub rules: Rules,
}

#[derive(Debug, Serialize)]
pub struct Fleet {
    pub node_count: usize,
    pub gpu_count: usize,
    pub groups: Vec<Group>,
    pub findings: Vec<Rollup>,
    /// The hosts that depart from their group or have an error, as a host list.
    pub outliers: String,
    #[serde(flatten)]
    pub roll: Roll,
    #[serde(skip)]
    pub nodes: Vec<Digest>,
    /// Positions in `nodes`.
    #[serde(skip)]
    pub outlying: BTreeSet<usize>,
}

#[derive(Debug, Serialize)]
pub struct Group {
    /// "8× NVIDIA H100 80GB HBM3"
    pub hardware: String,
    pub label: Option<String>,
    pub hosts: String,
    /// How many nodes have no departure and no error.
    pub matching: usize,
    pub has_baseline: bool,
    pub departures: Vec<Departure>,
    /// The sides, where no value has a majority.
    pub splits: Vec<Departure>,
    /// Positions in the fleet's nodes.
    #[serde(skip)]
    pub nodes: Vec<usize>,
}

/// One kind of finding, on all the hosts that have it. The evidence is the first host's.
#[derive(Debug, Serialize)]
pub struct Rollup {
    pub hosts: String,
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(skip)]
    pub nodes: Vec<usize>,
}

impl Fleet {
    pub fn new(intake: Intake, options: &Options) -> Self {
        let (nodes, roll) = intake.call_roll(&options.expected);
        let findings = roll_up(&nodes, options);
        let mut groups =
            groups::by_hardware(&nodes, options.by.as_deref(), options.baseline.is_some())
                .into_iter()
                .map(|(label, members)| Group::new(&nodes, members, label, options))
                .collect_vec();
        let departing = groups
            .iter()
            .flat_map(|group| &group.departures)
            .flat_map(|departure| &departure.nodes);
        let failing = findings
            .iter()
            .filter(|rollup| rollup.finding.fails())
            .flat_map(|rollup| &rollup.nodes);
        let outlying: BTreeSet<_> = departing.chain(failing).copied().collect();
        groups.iter_mut().for_each(|group| {
            group.matching = group
                .nodes
                .iter()
                .filter(|node| !outlying.contains(node))
                .count()
        });
        Self {
            node_count: nodes.len(),
            gpu_count: nodes.iter().map(|node| node.gpus().count()).sum(),
            groups,
            findings,
            outliers: hosts::fold(outlying.iter().map(|node| nodes[*node].title())),
            roll,
            nodes,
            outlying,
        }
    }

    pub fn is_uniform(&self) -> bool {
        self.outlying.is_empty()
            && self.roll.silent.is_empty()
            && self.groups.iter().all(|group| group.splits.is_empty())
    }

    /// The hosts to keep jobs away from: the outliers, and the silent ones.
    pub fn suspects(&self) -> String {
        hosts::fold(
            self.outlying
                .iter()
                .filter_map(|node| self.nodes[*node].host.as_deref())
                .chain(self.roll.silent_hosts.iter().map(String::as_str)),
        )
    }

    /// Whether a node's worst departure is in its host or its totals, and not in a device.
    pub fn departs_as_a_whole(&self, node: usize) -> bool {
        let mut own = self
            .groups
            .iter()
            .flat_map(|group| group.departures.iter().chain(&group.splits))
            .filter(|departure| departure.nodes.contains(&node));
        own.next()
            .is_some_and(|worst| keys::is_of_machine(&worst.differences[0].key))
    }

    /// A node of the same group that does not stand out.
    pub fn typical_for(&self, node: usize) -> Option<usize> {
        let group = self
            .groups
            .iter()
            .find(|group| group.nodes.binary_search(&node).is_ok())?;
        group
            .nodes
            .iter()
            .copied()
            .filter(|other| *other != node)
            .min_by_key(|other| self.outlying.contains(other))
    }
}

impl Group {
    fn new(nodes: &[Digest], members: Vec<usize>, label: Option<&str>, options: &Options) -> Self {
        let strictness = Strictness::Peers(options.rules.memory_tolerance());
        let ignore = KeyPatterns::new(options.ignore.iter().chain(options.rules.waived_keys()));
        let digests = members.iter().map(|node| &nodes[*node]).collect_vec();
        let kinds = digests.iter().map(|node| node.hardware()).counts();
        let hardware = kinds
            .into_iter()
            .max_by_key(|(hardware, count)| (*count, hardware.clone()))
            .unwrap_or_default()
            .0;
        let models = digests
            .iter()
            .flat_map(|node| node.gpus().map(Member::name))
            .dedup()
            .unique()
            .collect_vec();
        let baseline = options
            .baseline
            .as_ref()
            .filter(|baseline| baseline.gpus().any(|gpu| models.contains(&gpu.name())));
        let norm = baseline.map_or_else(|| Norm::of_majority(&digests, strictness), Norm::of_one);

        let mut ledger = Ledger::new(nodes, strictness, &ignore);
        members.iter().for_each(|node| ledger.compare(*node, &norm));
        let (departures, splits) = ledger.close();

        Self {
            hardware,
            label: options
                .by
                .as_ref()
                .zip(label)
                .map(|(key, value)| format!("{key}={value}")),
            hosts: hosts::fold(digests.iter().map(|node| node.title())),
            matching: 0,
            has_baseline: baseline.is_some(),
            departures: departure::sorted(departures.into_iter().chain(survey::laggards(
                nodes,
                &members,
                |key| ignore.matches(key),
            ))),
            splits,
            nodes: members,
        }
    }
}

/// The reports' own findings and the unmet requirements, the worst first.
fn roll_up(nodes: &[Digest], options: &Options) -> Vec<Rollup> {
    let ignore = KeyPatterns::new(&options.ignore);
    let own = nodes
        .iter()
        .enumerate()
        .flat_map(|(position, node)| node.findings.iter().map(move |finding| (finding, position)));
    // An unmet requirement's evidence starts with the requirement.
    let kinds = own.into_group_map_by(|&(finding, _)| {
        (
            finding.severity,
            finding.id,
            &finding.keys,
            finding
                .evidence
                .split(':')
                .next()
                .filter(|_| finding.id == "requirement.unmet"),
        )
    });
    let kinds = kinds
        .into_iter()
        .sorted_by_key(|(kind, _)| *kind)
        .map(|(_, found)| {
            (
                found[0].0.clone(),
                found.iter().map(|(_, node)| *node).dedup().collect_vec(),
            )
        });
    let kept = kinds.filter(|(finding, _)| {
        finding.id == "requirement.unmet" || !finding.keys.iter().any(|key| ignore.matches(key))
    });
    let rollups = kept.map(|(mut finding, members)| {
        options.rules.waive(&mut finding);
        Rollup {
            hosts: hosts::fold(members.iter().map(|node| nodes[*node].title())),
            finding,
            nodes: members,
        }
    });
    rollups
        .sorted_by_key(|rollup| (rollup.finding.waived.is_some(), rollup.finding.severity))
        .collect()
}
