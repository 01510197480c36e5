//! Findings and verdicts as documents, CSV and JUnit.

use itertools::Itertools;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Document, Tone, printable};
use crate::check::{Check, Finding, Severity};
use crate::compare::id_range;
use crate::units;

impl Severity {
    pub(super) fn tone(self) -> Tone {
        match self {
            Self::Error => Tone::Bad,
            Self::Warning => Tone::Notable,
            Self::Note => Tone::Quiet,
        }
    }
}

impl Finding {
    /// The evidence, after the devices that it is about.
    pub fn located_evidence(&self) -> String {
        if self.devices.is_empty() {
            self.evidence.clone()
        } else {
            format!("{}: {}", id_range(&self.devices), self.evidence)
        }
    }
}

impl Document {
    /// Findings of one kind share a paragraph, so that their title and advice are given once.
    pub fn findings(&mut self, findings: &[Finding]) {
        let kind = |finding: &Finding| (finding.id, finding.severity, finding.waived.clone());
        for first in findings.iter().unique_by(|finding| kind(finding)) {
            let evidence = findings
                .iter()
                .filter(|finding| kind(finding) == kind(first))
                .map(Finding::located_evidence);
            let (tone, label, next) = match &first.waived {
                Some(reason) => (Tone::Quiet, "waived".into(), format!("Reason: {reason}")),
                None => (
                    first.severity.tone(),
                    first.severity.to_string(),
                    format!("Next: {}", first.advice),
                ),
            };
            self.item(
                tone.text(format!("{label}: {} [{}]", first.title, first.id)),
                evidence.chain([next]),
            );
        }
    }
}

impl Check {
    pub fn to_document(&self) -> Document {
        let mut document = Document::default();
        let counts = self
            .findings
            .iter()
            .counts_by(|finding| finding.waived.is_none().then_some(finding.severity));
        let tally = [Severity::Error, Severity::Warning, Severity::Note]
            .into_iter()
            .filter_map(|severity| {
                Some(units::count(
                    *counts.get(&Some(severity))?,
                    &severity.to_string(),
                ))
            });
        let met = (!self.requirements_met.is_empty()).then(|| {
            format!(
                "{} met",
                units::count(self.requirements_met.len(), "requirement")
            )
        });
        let tally = tally
            .chain(counts.get(&None).map(|count| format!("{count} waived")))
            .chain(met)
            .join(", ");
        let (tone, verdict) = if self.passed {
            (Tone::Good, "passed")
        } else {
            (Tone::Bad, "FAILED")
        };
        document.paragraph(tone.text(format!(
            "{}: {verdict}, with {}",
            self.host,
            if tally.is_empty() {
                "no findings"
            } else {
                &tally
            }
        )));
        document.findings(&self.findings);
        document
    }

    pub fn to_csv(checks: &[Self]) -> String {
        let header = [
            "host", "severity", "id", "devices", "title", "evidence", "advice", "waived",
        ]
        .map(String::from);
        let records = checks.iter().flat_map(|check| {
            check.findings.iter().map(|finding| {
                let Finding {
                    id,
                    severity,
                    title,
                    evidence,
                    advice,
                    devices,
                    waived,
                    ..
                } = finding;
                [
                    &check.host,
                    &severity.to_string(),
                    *id,
                    &devices.join(" "),
                    title,
                    evidence,
                    advice,
                    waived.as_deref().unwrap_or(""),
                ]
                .map(String::from)
            })
        });
        super::csv::write([header].into_iter().chain(records))
    }

    /// A suite for each machine. Errors fail, waived findings are skipped, and the rest pass with their text as output.
    pub fn to_junit(checks: &[Self]) -> String {
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        let declared = xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)));
        let written = declared.and_then(|()| {
            xml.create_element("testsuites")
                .write_inner_content(|xml| {
                    checks.iter().try_for_each(|check| check.write_suite(xml))
                })
                .map(drop)
        });
        written.expect("writing to memory cannot fail");
        String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n"
    }

    fn write_suite(&self, xml: &mut Writer<Vec<u8>>) -> std::io::Result<()> {
        let passed = std::iter::once("the report was read")
            .chain(self.requirements_met.iter().map(String::as_str))
            .collect_vec();
        let count = |matches: fn(&&Finding) -> bool| {
            self.findings.iter().filter(matches).count().to_string()
        };
        let (host, tests) = (
            printable(&self.host),
            (passed.len() + self.findings.len()).to_string(),
        );
        let totals = [
            ("name", &*host),
            ("tests", &tests),
            ("failures", &count(|finding| finding.fails())),
            ("skipped", &count(|finding| finding.waived.is_some())),
        ];
        let cases = |xml: &mut Writer<Vec<u8>>| {
            for name in &passed {
                xml.create_element("testcase")
                    .with_attributes([("classname", &*host), ("name", &printable(name))])
                    .write_empty()?;
            }
            for finding in &self.findings {
                let name = format!("{}: {}", finding.id, printable(&finding.located_evidence()));
                let text = format!(
                    "{}: {}. {}",
                    finding.severity, finding.title, finding.advice
                );
                xml.create_element("testcase")
                    .with_attributes([("classname", &*host), ("name", &name)])
                    .write_inner_content(|xml| {
                        match &finding.waived {
                            Some(reason) => xml
                                .create_element("skipped")
                                .with_attribute(("message", &*printable(reason)))
                                .write_empty(),
                            None if finding.fails() => xml
                                .create_element("failure")
                                .with_attributes([("type", finding.id), ("message", &name)])
                                .write_text_content(BytesText::new(&text)),
                            None => xml
                                .create_element("system-out")
                                .write_text_content(BytesText::new(&text)),
                        }
                        .map(drop)
                    })?;
            }
            Ok(())
        };
        xml.create_element("testsuite")
            .with_attributes(totals)
            .write_inner_content(cases)
            .map(drop)
    }
}
