//! The verdicts of `check`, as a document and as CSV.

use analysis::check::Check;
use analysis::findings::Severity;
use analysis::hosts::HostSet;
use analysis::units::count;
use itertools::Itertools;
use schema::order::Ordered;

use crate::document::{Document, Tone};
use crate::{csv, findings};

/// Machines with the same verdict and findings are told once. Those that pass come first, so that the failures are
/// left on the screen.
pub fn document(checks: &[Check]) -> Document {
    let alike = checks
        .iter()
        .enumerate()
        .into_group_map_by(|(_, check)| (check.passed, &check.findings, &check.requirements_met));
    let mut document = Document::default();
    for group in alike
        .into_values()
        .ordered_by_key(|group| (!group[0].1.passed, group[0].0))
    {
        let (_, check) = group[0];
        let hosts: HostSet = group.iter().map(|(_, check)| &check.host).collect();
        let (tone, verdict) = if check.passed {
            (Tone::Good, "passed")
        } else {
            (Tone::Bad, "FAILED")
        };
        document.paragraph(tone.text(format!("{hosts}: {verdict}, with {}", tally(check))));
        document.append(findings::document(&check.findings));
    }
    if checks.len() > 1 {
        let failed = checks.iter().filter(|check| !check.passed).count();
        document.paragraph(format!(
            "{}: {} passed, {failed} failed.",
            count(checks.len(), "check"),
            checks.len() - failed
        ));
    }
    document
}

/// "1 error, 2 notes, 3 requirements met"
fn tally(check: &Check) -> String {
    let (waived, open): (Vec<_>, Vec<_>) = check
        .findings
        .iter()
        .partition(|finding| finding.waived.is_some());
    let mut parts = Vec::new();
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        let number = open
            .iter()
            .filter(|finding| finding.severity == severity)
            .count();
        if number > 0 {
            parts.push(count(number, &severity.to_string()));
        }
    }
    if !waived.is_empty() {
        parts.push(format!("{} waived", waived.len()));
    }
    if !check.requirements_met.is_empty() {
        parts.push(format!(
            "{} met",
            count(check.requirements_met.len(), "requirement")
        ));
    }
    if parts.is_empty() {
        "no findings".into()
    } else {
        parts.join(", ")
    }
}

/// A record for each finding.
pub fn csv(checks: &[Check]) -> String {
    let mut writer = csv::Writer::with_header([
        "host", "severity", "id", "devices", "title", "evidence", "advice", "waived",
    ]);
    for check in checks {
        for finding in &check.findings {
            writer.record([
                &check.host,
                &finding.severity.to_string(),
                finding.id.name(),
                &finding.devices.join(" "),
                finding.id.title(),
                &finding.evidence,
                finding.id.advice(),
                finding.waived.as_deref().unwrap_or(""),
            ]);
        }
    }
    writer.finish()
}
