//! Gates an upgrade: the differences from a baseline, as findings.

use foldhash::HashSet;
use itertools::Itertools;

use super::rules::Rules;
use crate::compare::{Impact, LocatedDifference};
use crate::findings::{Finding, FindingId};
use crate::node::Selection;

/// The finding that a difference is. Its severity is the difference's in every command.
pub fn finding_id(impact: Impact) -> FindingId {
    match impact {
        Impact::DeviceLost => FindingId::BaselineDeviceLost,
        Impact::SourceLost => FindingId::BaselineSourceLost,
        Impact::DifferentModel => FindingId::BaselineDifferentModel,
        Impact::Regressed => FindingId::BaselineRegressed,
        Impact::Downgraded => FindingId::BaselineDowngraded,
        Impact::Slower => FindingId::BaselineSlower,
        Impact::Reconfigured => FindingId::BaselineReconfigured,
        Impact::ValueLost => FindingId::BaselineValueLost,
        Impact::Replaced | Impact::Moved => FindingId::BaselineReplaced,
        Impact::CounterGrew | Impact::FarFromPeers => FindingId::BaselineCounterGrew,
        Impact::Changed | Impact::Improved | Impact::Tolerated => FindingId::BaselineChanged,
    }
}

/// `changes` has the most telling first. One that a common row tells is left out, unless its verdict is graver.
pub fn findings(
    changes: &[LocatedDifference],
    selection: &Selection,
    rules: &Rules,
) -> Vec<Finding> {
    let mut findings = changes.iter().map(finding).collect_vec();
    for finding in &mut findings {
        rules.waive(selection, finding);
    }
    let verdicts: HashSet<_> = changes
        .iter()
        .zip(&findings)
        .map(|(change, finding)| {
            (
                change.difference.key,
                &change.devices,
                finding.severity,
                finding.waived.is_some(),
            )
        })
        .collect();
    let is_told = |change: &LocatedDifference, finding: &Finding| {
        let Some(common) = change.difference.common_row else {
            return false;
        };
        let is_waived = finding.waived.is_some();
        let mut as_grave = [finding.severity, crate::findings::Severity::Error].into_iter();
        as_grave.any(|severity| verdicts.contains(&(common, &change.devices, severity, is_waived)))
    };
    let untold = changes
        .iter()
        .zip(&findings)
        .filter(|(change, finding)| !is_told(change, finding));
    untold.map(|(_, finding)| finding.clone()).collect()
}

fn finding(
    LocatedDifference {
        difference,
        devices,
    }: &LocatedDifference,
) -> Finding {
    let evidence = format!("{}: {}", difference.key, difference.as_change());
    let finding = Finding::new(finding_id(difference.impact), evidence)
        .about(difference.covering_keys.iter().copied().unique());
    Finding {
        devices: devices.clone(),
        ..finding
    }
}
