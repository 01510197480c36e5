//! One thing that is wrong, with its evidence.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use schema::order::Order;
use schema::{Device, Key, Value};
use serde::{Serialize, Serializer};

use super::id::{FindingId, Severity};
use crate::units;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    pub id: FindingId,
    pub severity: Severity,
    pub evidence: String,
    /// The ids of the devices that it concerns. None for the machine as a whole.
    pub devices: Vec<String>,
    /// The keys that it concerns.
    pub keys: Vec<Key>,
    /// Why it is accepted, if a rules file waives it.
    pub waived: Option<String>,
    /// The requirement that is not met, if that is what it is about.
    pub requirement: Option<String>,
}

impl Finding {
    /// An error or a warning.
    pub fn is_alarm(&self) -> bool {
        self.severity <= Severity::Warning
    }

    pub(crate) fn new(id: FindingId, evidence: impl ToString) -> Self {
        Self {
            id,
            severity: id.severity(),
            evidence: evidence.to_string(),
            devices: Vec::new(),
            keys: Vec::new(),
            waived: None,
            requirement: None,
        }
    }

    /// A finding whose whole evidence is one value.
    pub(super) fn of_value(id: FindingId, key: Key, value: &Value) -> Self {
        Self::new(id, quote(key, value)).about([key])
    }

    /// A finding whose evidence is two of a device's values.
    pub(super) fn of_pair(
        id: FindingId,
        device: &Device,
        [first, second]: [Key; 2],
    ) -> Option<Self> {
        let evidence = format!(
            "{}, and {}",
            quote(first, device.get(first)?),
            quote(second, device.get(second)?)
        );
        Some(Self::new(id, evidence).about([first, second]))
    }

    pub(crate) fn on(mut self, device_id: &str) -> Self {
        self.devices.push(device_id.into());
        self
    }

    pub(crate) fn about(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.keys.extend(keys);
        self
    }

    /// Whether it is at least this severe, and not waived.
    pub(crate) fn counts_as(&self, severity: Severity) -> bool {
        self.waived.is_none() && self.severity <= severity
    }

    /// Lowers the severity, for where a healthy machine can show the same.
    pub(crate) fn at_most(mut self, severity: Severity) -> Self {
        self.severity = self.severity.max(severity);
        self
    }

    pub(super) fn at_most_if(self, condition: bool, severity: Severity) -> Self {
        if condition {
            self.at_most(severity)
        } else {
            self
        }
    }
}

/// "cuda.warp_size is 1"
pub(super) fn quote(key: Key, value: &Value) -> String {
    format!("{key} is {}", units::of_key(key, value))
}

/// A finding with the texts of its id, so that a reader of the JSON needs no table.
#[derive(Serialize)]
struct FindingJson<'a> {
    id: FindingId,
    severity: Severity,
    title: &'a str,
    evidence: &'a str,
    advice: &'a str,
    devices: &'a [String],
    keys: &'a [Key],
    #[serde(skip_serializing_if = "Option::is_none")]
    waived: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requirement: Option<&'a str>,
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = FindingJson {
            id: self.id,
            severity: self.severity,
            title: self.id.title(),
            evidence: &self.evidence,
            advice: self.id.advice(),
            devices: &self.devices,
            keys: &self.keys,
            waived: self.waived.as_deref(),
            requirement: self.requirement.as_deref(),
        };
        json.serialize(serializer)
    }
}

/// Tells what holds for several devices once, and puts the worst first.
pub fn merge(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut merged: Vec<Finding> = Vec::new();
    let mut positions: HashMap<Finding, usize> = HashMap::default();
    for mut finding in findings {
        let devices = std::mem::take(&mut finding.devices);
        let keys = std::mem::take(&mut finding.keys);
        match positions.entry(finding) {
            Entry::Occupied(entry) => merged[*entry.get()].devices.extend(devices),
            Entry::Vacant(entry) => {
                let first = Finding {
                    devices,
                    keys,
                    ..entry.key().clone()
                };
                entry.insert(merged.len());
                merged.push(first);
            }
        }
    }
    for finding in &mut merged {
        let mut seen = HashSet::default();
        finding.devices.retain(|id| seen.insert(id.clone()));
    }
    merged.order_by_key(|finding| finding.severity);
    merged
}
