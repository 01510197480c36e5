//! The headings that rows are shown under.

use serde::Serialize;
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// In the order in which groups are shown.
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
    Display,
    EnumString,
    EnumIter,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Group {
    Device,
    Compute,
    Memory,
    DataTypes,
    Launch,
    Interconnect,
    Links,
    Power,
    Software,
    Features,
    Execution,
    Interop,
    Images,
    Host,
    Health,
    Identity,
    /// Keys that the catalogue lacks.
    Other,
}

impl Group {
    pub fn title(self) -> &'static str {
        match self {
            Self::Device => "Device",
            Self::Compute => "Compute",
            Self::Memory => "Memory",
            Self::DataTypes => "Data types",
            Self::Launch => "Launch limits",
            Self::Interconnect => "Interconnect",
            Self::Links => "Links",
            Self::Power => "Clocks and power",
            Self::Software => "Software",
            Self::Features => "Features",
            Self::Execution => "Execution",
            Self::Interop => "Sharing and interop",
            Self::Images => "Images",
            Self::Host => "Host",
            Self::Health => "Health",
            Self::Identity => "Identity",
            Self::Other => "Other",
        }
    }
}
