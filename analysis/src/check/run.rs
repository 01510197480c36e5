//! The verdict of `check` on all its inputs.

use foldhash::HashSet;
use itertools::Itertools;
use jiff::Timestamp;
use schema::Problem;

use super::freshness::{Freshness, freshness};
use super::rules::Rules;
use super::silent::Silence;
use super::verdict::Check;
use crate::findings::{Finding, FindingId};
use crate::hosts::HostSet;

pub struct CheckRun {
    /// One for each report, and then a failed one for each silent host and each unreadable input.
    pub checks: Vec<Check>,
}

impl CheckRun {
    /// `None` if the inputs name no machine at all.
    pub fn new(mut checks: Vec<Check>, problems: &[Problem]) -> Option<Self> {
        let reported = checks
            .iter()
            .flat_map(|check| &check.names)
            .map(String::as_str);
        let silence = Silence::new(reported, problems, &HostSet::default());
        if checks.is_empty() && silence.is_empty() {
            return None;
        }
        checks.extend(silence.to_checks(problems));
        checks.extend(problems.iter().filter_map(Check::of_unreadable));
        Some(Self { checks })
    }

    /// For the reports of one collection of a fleet: fails the hosts that `fleet` would call stale or future-dated,
    /// and drops the old reports of those that have a current one.
    pub fn require_current_reports(&mut self, rules: &Rules, now: Timestamp) {
        let times = self
            .checks
            .iter()
            .map(|check| check.collected_at.as_ref())
            .collect_vec();
        let judged = freshness(&times, Some(now))
            .into_iter()
            .zip(std::mem::take(&mut self.checks))
            .collect_vec();
        let hosts_with = |wanted: Freshness| -> HashSet<String> {
            let such = judged.iter().filter(|(freshness, _)| *freshness == wanted);
            such.map(|(_, check)| check.host.clone()).collect()
        };
        let (current_hosts, future_hosts) = (
            hosts_with(Freshness::Current),
            hosts_with(Freshness::FutureDated),
        );
        for (freshness, mut check) in judged {
            let evidence = match freshness {
                // The future-dated report may be the newer one.
                Freshness::Current if check.passed && future_hosts.contains(&check.host) => {
                    continue;
                }
                Freshness::Current => None,
                Freshness::Stale if current_hosts.contains(&check.host) => continue,
                Freshness::Stale => Some("it is hours older than the newest"),
                Freshness::FutureDated => Some("it is dated in the future"),
            };
            if let Some(evidence) = evidence {
                let finding = Finding::new(FindingId::HostStale, evidence);
                check.passed &= !rules.fails(&finding);
                check.findings.insert(0, finding);
            }
            self.checks.push(check);
        }
    }

    pub fn passed(&self) -> bool {
        self.checks.iter().all(|check| check.passed)
    }

    /// Whether some machine could not be collected, which is no verdict on it.
    pub fn has_uncollected(&self) -> bool {
        let mut findings = self.checks.iter().flat_map(|check| &check.findings);
        findings.any(|finding| finding.id == FindingId::CollectFailed)
    }
}
