//! Findings in a document.

use analysis::compare::id_range;
use analysis::findings::{Finding, Severity};
use itertools::Itertools;

use crate::document::{Document, Tone};

pub fn tone(severity: Severity) -> Tone {
    match severity {
        Severity::Error => Tone::Bad,
        Severity::Warning => Tone::Notable,
        Severity::Note => Tone::Quiet,
    }
}

/// A text after the devices that it is about, if any.
pub fn on_devices(devices: &[String], text: &str) -> String {
    if devices.is_empty() {
        text.into()
    } else {
        format!("{}: {text}", id_range(devices))
    }
}

pub fn located_evidence(finding: &Finding) -> String {
    on_devices(&finding.devices, &finding.evidence)
}

/// Findings of one kind share a paragraph, so that their title and advice are given once.
pub fn document(findings: &[Finding]) -> Document {
    fn kind(finding: &Finding) -> impl Eq + std::hash::Hash {
        (finding.id, finding.severity, &finding.waived)
    }
    let by_kind = findings.iter().into_group_map_by(|finding| kind(finding));
    let mut document = Document::default();
    for first in findings.iter().unique_by(|finding| kind(finding)) {
        let name = format!("{} [{}]", first.id.title(), first.id);
        let mut points = by_kind[&kind(first)]
            .iter()
            .map(|finding| located_evidence(finding))
            .collect_vec();
        let lead = match &first.waived {
            Some(reason) => {
                points.push(format!("Reason: {reason}"));
                Tone::Quiet.text(format!("waived: {name}"))
            }
            None => {
                points.push(format!("Next: {}", first.id.advice()));
                tone(first.severity).text(format!("{}: {name}", first.severity))
            }
        };
        document.item(lead, points);
    }
    document
}
