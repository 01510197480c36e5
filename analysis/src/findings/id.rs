//! The kinds of finding, from `data/findings.tsv`.

use std::fmt;

use serde::{Serialize, Serializer};

include!(concat!(env!("OUT_DIR"), "/finding_ids.rs"));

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

struct Descriptor {
    name: &'static str,
    severity: Severity,
    title: &'static str,
    advice: &'static str,
}

impl FindingId {
    /// For names from outside the program, such as a waiver's.
    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|id| id.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.descriptor().name
    }

    /// The usual severity. The evidence can make one finding of this kind more or less severe.
    pub fn severity(self) -> Severity {
        self.descriptor().severity
    }

    pub fn title(self) -> &'static str {
        self.descriptor().title
    }

    /// What to do next.
    pub fn advice(self) -> &'static str {
        self.descriptor().advice
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for FindingId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
