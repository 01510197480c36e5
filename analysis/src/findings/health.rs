//! What the signals behind the `health.*` rows show of failing hardware, whoever made it.

use schema::Values;
use schema::keys::health;

use super::finding::Finding;
use super::id::{FindingId, Severity};
use crate::derived::health::{LinkState, Meaning, Signal, Throttling, signals};

/// Each quotes the driver's own value, which says more than the row.
pub fn findings(readings: &Values) -> Vec<Finding> {
    let mut findings = Vec::new();
    for signal in signals(readings).filter(|signal| signal.holds) {
        if let Some(id) = alarm(signal.meaning) {
            findings.push(quoting(id, signal));
        } else if signal.meaning == Meaning::Count(health::LIFETIME_UNCORRECTED_ERRORS) {
            findings.extend(earlier_errors(signal, readings));
        }
    }
    if findings
        .iter()
        .any(|finding| finding.id == FindingId::GpuSlowdown)
    {
        findings.retain(|finding| finding.id != FindingId::GpuThrottled);
    }
    findings
}

fn alarm(meaning: Meaning) -> Option<FindingId> {
    Some(match meaning {
        Meaning::Flag(health::RESET_NEEDED) => FindingId::GpuRecovery,
        Meaning::Flag(health::REPAIR_PENDING) => FindingId::MemoryRepairPending,
        Meaning::Flag(health::REPAIR_FAILED) => FindingId::MemoryRepairFailed,
        Meaning::Count(health::UNCORRECTED_ERRORS) => FindingId::EccUncorrected,
        Meaning::Count(health::DEFERRED_ERRORS) => FindingId::EccDeferred,
        Meaning::Throttling(Throttling::Overheating | Throttling::PowerBrake) => {
            FindingId::GpuSlowdown
        }
        Meaning::Throttling(Throttling::ThermalLimit | Throttling::Slowdown) => {
            FindingId::GpuThrottled
        }
        Meaning::Links(LinkState::Degraded) => FindingId::LinkDegraded,
        Meaning::Links(LinkState::Down) => FindingId::LinkDown,
        _ => return None,
    })
}

fn quoting(id: FindingId, signal: Signal) -> Finding {
    Finding::of_value(id, signal.key, signal.value).about([signal.meaning.row()])
}

fn earlier_errors(lifetime: Signal, readings: &Values) -> Option<Finding> {
    let is_recent = |signal: &Signal| signal.meaning == Meaning::Count(health::UNCORRECTED_ERRORS);
    match signals(readings).find(is_recent) {
        Some(recent) if recent.holds => None,
        Some(_) => Some(quoting(FindingId::EccEarlier, lifetime)),
        None => {
            let mut finding = quoting(FindingId::EccUncorrected, lifetime);
            finding.evidence += ", and it is not known how many are recent";
            Some(finding.at_most(Severity::Warning))
        }
    }
}
