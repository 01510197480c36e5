//! What a finding is. The kinds are the rows of `data/findings.tsv`.

use std::sync::LazyLock;

use itertools::Itertools;
use serde::Serialize;

use crate::DeviceView;

/// The worst first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    pub id: &'static str,
    pub severity: Severity,
    pub title: &'static str,
    pub evidence: String,
    /// What to do next.
    pub advice: &'static str,
    /// The ids of the devices that it concerns. None for the machine as a whole.
    pub devices: Vec<String>,
    /// The keys that it concerns.
    pub keys: Vec<String>,
    /// Why it is accepted, if a rules file waives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waived: Option<String>,
}

impl Finding {
    /// One finding of each kind, with its usual severity and no evidence.
    pub fn kinds() -> &'static [Self] {
        static KINDS: LazyLock<Vec<Finding>> = LazyLock::new(|| {
            let parse = |row: &'static str| {
                let (id, severity, title, advice) = row.split('\t').collect_tuple()?;
                let (evidence, devices, keys, waived) = Default::default();
                Some(Finding {
                    id,
                    severity: severity.parse().ok()?,
                    title,
                    evidence,
                    advice,
                    devices,
                    keys,
                    waived,
                })
            };
            include_str!("../../data/findings.tsv")
                .lines()
                .skip(1)
                .map(|row| parse(row).expect("a finding's row"))
                .collect()
        });
        &KINDS
    }

    pub(crate) fn new(id: &str, evidence: impl ToString) -> Self {
        let kind = Self::kinds()
            .iter()
            .find(|kind| kind.id == id)
            .unwrap_or_else(|| panic!("{id} is not in findings.tsv"));
        Self {
            evidence: evidence.to_string(),
            ..kind.clone()
        }
    }

    pub(crate) fn on(mut self, device: DeviceView) -> Self {
        self.devices.push(device.id.clone());
        self
    }

    pub(crate) fn about<S: ToString>(mut self, keys: impl IntoIterator<Item = S>) -> Self {
        self.keys
            .extend(keys.into_iter().map(|key| key.to_string()));
        self
    }

    /// Lowers the severity where a healthy machine can show the same.
    pub(crate) fn only(self, severity: Severity, condition: bool) -> Self {
        if condition {
            Self {
                severity: severity.max(self.severity),
                ..self
            }
        } else {
            self
        }
    }

    pub fn fails(&self) -> bool {
        self.severity == Severity::Error && self.waived.is_none()
    }
}

/// Tells what holds for several devices once, and puts the worst first.
pub(crate) fn merge(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut merged: Vec<Finding> = Vec::new();
    let mut positions = std::collections::HashMap::new();
    for finding in findings {
        let position = *positions
            .entry((finding.id, finding.severity, finding.evidence.clone()))
            .or_insert(merged.len());
        match merged.get_mut(position) {
            Some(earlier) => {
                earlier.devices = earlier
                    .devices
                    .drain(..)
                    .chain(finding.devices)
                    .unique()
                    .collect()
            }
            None => merged.push(finding),
        }
    }
    merged.sort_by_key(|finding| finding.severity);
    merged
}
