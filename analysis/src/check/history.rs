//! The verdict of `diff`: its tables, and what a baseline would fail for that no table shows as a difference.

use schema::order::Ordered;
use schema::{Problem, Role};
use serde::Serialize;

use super::baseline;
use super::rules::Rules;
use super::silent::is_incomplete;
use crate::compare::{Comparer, Diff, Impact, LocatedDifference};
use crate::findings::{Finding, Inspector, Severity};
use crate::keys::KeyPatterns;
use crate::node::Selection;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DiffVerdict {
    #[serde(flatten)]
    pub diff: Diff,
    /// Values that a working source has lost, and for one host at two times, what happened to it in between.
    pub findings: Vec<Finding>,
}

impl DiffVerdict {
    /// Inputs with problems are never the same, since what is missing might differ.
    pub fn new(selections: &[Selection], problems: &[Problem], ignore: &KeyPatterns) -> Self {
        let mut diff = Diff::new(selections, ignore);
        let findings = match selections {
            [before, after] => beyond_tables(before, after, ignore),
            _ => Vec::new(),
        };
        diff.differs |= !findings.is_empty()
            || is_incomplete(selections.iter().map(|side| side.node), problems);
        Self { diff, findings }
    }
}

fn beyond_tables(before: &Selection, after: &Selection, ignore: &KeyPatterns) -> Vec<Finding> {
    let rules = Rules::default();
    let mut changes = Comparer::new(rules.memory_tolerance()).changes(before, after);
    // Another model lacks values and is slower for reasons of its own.
    if changes
        .iter()
        .any(|change| change.difference.impact == Impact::DifferentModel)
    {
        return Vec::new();
    }
    let is_history = before.is_whole
        && after.is_whole
        && before.node.is_same_host(after.node)
        && before.node.report().collected_at != after.node.report().collected_at;
    changes.retain(|LocatedDifference { difference, .. }| {
        let is_beyond_tables = match difference.impact {
            Impact::ValueLost => true,
            // A table has no value to show for a variable that is not set.
            Impact::Reconfigured => {
                difference.key.has(Role::Environment)
                    && (difference.before.is_none() || difference.after.is_none())
            }
            Impact::Replaced | Impact::Moved | Impact::CounterGrew | Impact::Slower => is_history,
            _ => false,
        };
        is_beyond_tables && !ignore.matches_any(&difference.covering_keys)
    });
    let mut findings = baseline::findings(&changes, after, &rules);
    if is_history {
        let mut inspector = Inspector::default();
        findings
            .extend(new_errors(&inspector.findings(before), &inspector.findings(after)).cloned());
    }
    findings
        .into_iter()
        .ordered_by_key(|finding| finding.severity)
        .collect()
}

/// The errors that a machine has, and did not have on those devices before.
pub fn new_errors<'a>(
    before: &[Finding],
    after: &'a [Finding],
) -> impl Iterator<Item = &'a Finding> {
    let is_error = |finding: &&Finding| finding.counts_as(Severity::Error);
    after.iter().filter(is_error).filter(move |finding| {
        let mut earlier = before
            .iter()
            .filter(is_error)
            .filter(|old| old.id == finding.id && old.keys == finding.keys);
        let had_it = |id: &String| earlier.clone().any(|old| old.devices.contains(id));
        !finding.devices.iter().all(had_it) || earlier.next().is_none()
    })
}
