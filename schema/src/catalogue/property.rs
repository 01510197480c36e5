//! One row of the catalogue.

use serde::Serialize;
use strum::Display;

use super::group::Group;
use super::kind::{Kind, Names};
use super::role::Role;
use super::source_id::SourceId;
use super::unit::Unit;
use crate::value::parse_unsigned;

include!(concat!(env!("OUT_DIR"), "/properties.rs"));

/// What a key means, and how to ask a driver for it.
#[derive(Debug, PartialEq)]
pub struct Property {
    /// A `*` stands for the name of an instance, as in `hsa.pool.*.size`.
    pub key: &'static str,
    pub source: SourceId,
    pub kind: Kind,
    pub unit: Unit,
    pub class: Class,
    pub better: Better,
    pub group: Group,
    pub roles: &'static [Role],
    pub label: &'static str,
    pub meaning: &'static str,
    /// The row's place in the catalogue. Within a group, earlier rows matter more.
    pub position: usize,
    /// Other keys that the row names.
    pub(crate) related: &'static [(Relation, &'static str)],
    columns: &'static [(Column, &'static str)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    Capability,
    Configuration,
    Software,
    Identity,
    Reading,
}

impl Class {
    /// Whether like devices are expected to agree on it.
    pub fn is_compared(self) -> bool {
        !matches!(self, Self::Identity | Self::Reading)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    Higher,
    Lower,
    Neither,
}

/// How a row stands to another key that it names. `Key` has a function for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Alias,
    Default,
    Live,
}

/// The columns that only some tables have. Each table's probe explains its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Constant,
    Drivers,
    Equals,
    File,
    Id,
    Ids,
    Needs,
    Offset,
    R0000,
    R0600,
    Wire,
}

impl Property {
    /// The cell in one of the source's own columns, unless it is `-`.
    pub fn column(&self, column: Column) -> Option<&'static str> {
        let (_, cell) = self.columns.iter().find(|(own, _)| *own == column)?;
        Some(cell)
    }

    /// The number that the driver knows this property by.
    pub fn id(&self) -> Option<u32> {
        parse_unsigned(self.column(Column::Id)?)?.try_into().ok()
    }

    /// The vendor's name for the property, where its key is derived from a constant.
    pub fn constant(&self) -> Option<String> {
        if let Some(constant) = self.column(Column::Constant) {
            return Some(constant.into());
        }
        self.id()?;
        let (_, name) = self.key.split_once('.')?;
        let is_of_device = !self.roles.contains(&Role::Platform) && !name.starts_with("driver_");
        let prefix = match self.source {
            SourceId::Cuda => "CU_DEVICE_ATTRIBUTE_",
            SourceId::Opencl if is_of_device => "CL_DEVICE_",
            SourceId::Opencl => "CL_",
            _ => return None,
        };
        Some(format!(
            "{prefix}{}",
            name.to_ascii_uppercase().replace("4X8", "4x8")
        ))
    }
}
