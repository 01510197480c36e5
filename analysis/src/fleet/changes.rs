//! What changed on which hosts between two collections of a fleet.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use schema::Problem;
use serde::Serialize;

use super::checked_node::CheckedNode;
use super::coverage::{Coverage, FleetNode};
use super::departure::{Departure, NodeDifferences, Style};
use crate::check::{Rules, finding_id, is_incomplete, new_errors};
use crate::compare::{Comparer, Difference};
use crate::hosts::HostSet;
use crate::keys::KeyPatterns;
use crate::node::{Node, Selection};

const OVER_TIME: Style = Style {
    severity: |impact| finding_id(impact).severity(),
    text: Difference::as_change,
};

#[derive(Debug, Serialize)]
pub struct FleetChanges {
    pub differs: bool,
    /// An error is what `check --baseline` would fail for.
    pub changed: Vec<Departure>,
    pub unchanged: HostSet,
    pub only_before: HostSet,
    pub only_after: HostSet,
    /// Their later report is no newer than the earlier one, while other hosts' are.
    pub stale: HostSet,
    pub unreadable: Vec<String>,
}

impl FleetChanges {
    pub fn new(
        before: Vec<Arc<CheckedNode>>,
        after: Vec<Arc<CheckedNode>>,
        problems: &[Problem],
        ignore: &KeyPatterns,
    ) -> Self {
        let is_incomplete = is_incomplete(
            before.iter().chain(&after).map(|checked| &checked.node),
            problems,
        );
        let (before, _) = Coverage::new(before, &[], &HostSet::default(), None);
        let (after, coverage) = Coverage::new(after, problems, &HostSet::default(), None);
        let earlier: HashMap<&str, &CheckedNode> = before
            .iter()
            .map(|node| (name(node), &*node.checked))
            .collect();
        let (matched, new): (Vec<usize>, Vec<usize>) =
            (0..after.len()).partition(|position| earlier.contains_key(name(&after[*position])));

        let changed = changed(&after, &matched, &earlier, ignore);

        let has_changed: HashSet<usize> = changed
            .iter()
            .flat_map(|change| &change.nodes)
            .copied()
            .collect();
        let unchanged = matched
            .iter()
            .filter(|position| !has_changed.contains(position));
        let remaining: HashSet<&str> = after.iter().map(name).collect();
        let only_before: HostSet = before
            .iter()
            .map(name)
            .filter(|host| !remaining.contains(host))
            .collect();
        let stale = left_over(&after, &earlier);
        Self {
            differs: is_incomplete
                || !(changed.is_empty()
                    && only_before.is_empty()
                    && new.is_empty()
                    && stale.is_empty()),
            unchanged: unchanged
                .map(|position| name(&after[*position]))
                .filter(|host| !stale.contains(host))
                .collect(),
            only_before,
            only_after: new.iter().map(|position| name(&after[*position])).collect(),
            stale,
            unreadable: coverage.unreadable,
            changed,
        }
    }
}

/// Whether two inputs are one fleet at two times. One report and a fleet are not: each node is held against it.
pub fn is_one_fleet(before: &[&Node], after: &[&Node]) -> bool {
    let hosts: HashSet<&str> = before.iter().filter_map(|node| node.host()).collect();
    before.len() > 1
        && after
            .iter()
            .filter_map(|node| node.host())
            .any(|host| hosts.contains(host))
}

/// A folder of one machine's outputs is named after its host or its time, so the names of two need not match.
pub fn is_one_nameless_machine(nodes: &[Arc<CheckedNode>]) -> bool {
    matches!(nodes, [only] if only.node.report().host.name.is_none())
}

/// Reports that name no host are matched by the names of their files.
fn name(node: &FleetNode) -> &str {
    node.name.rsplit('/').next().unwrap_or_default()
}

/// A folder that was copied and then collected into again keeps the old report of a host that has died.
fn left_over(after: &[FleetNode], earlier: &HashMap<&str, &CheckedNode>) -> HostSet {
    let is_renewed = |node: &FleetNode| {
        let (old, new) = (earlier.get(name(node))?.node.report(), node.node().report());
        Some(old.collected_at.as_ref()?.instant()? < new.collected_at.as_ref()?.instant()?)
    };
    if !after.iter().any(|node| is_renewed(node) == Some(true)) {
        return HostSet::default();
    }
    after
        .iter()
        .filter(|node| is_renewed(node) == Some(false))
        .map(name)
        .collect()
}

/// Each host against itself.
fn changed(
    after: &[FleetNode],
    matched: &[usize],
    earlier: &HashMap<&str, &CheckedNode>,
    ignore: &KeyPatterns,
) -> Vec<Departure> {
    let mut comparer = Comparer::new(Rules::default().memory_tolerance());
    let mut differences = NodeDifferences::default();
    for &position in matched {
        let (old, new) = (
            &earlier[name(&after[position])].node,
            after[position].node(),
        );
        let mut changes = comparer.changes(&Selection::whole(old), &Selection::whole(new));
        changes.retain(|change| !ignore.matches_any(&change.difference.covering_keys));
        differences.add_all(position, changes);
    }
    differences.into_departures(after, matched, &OVER_TIME, |position| {
        let node = &after[position];
        new_errors(&earlier[name(node)].findings, &node.checked.findings)
            .cloned()
            .collect()
    })
}
