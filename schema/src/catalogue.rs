//! The catalogue: one row for each property, kept in `catalogue/<source>.tsv`.
//!
//! The first eight columns are the same in every table. Any further ones tell the source's probe how to ask.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::Serialize;
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use crate::Value;
use crate::value::parse_unsigned;

/// In the order in which rows of one group are shown.
const TABLES: &[&str] = &[
    include_str!("../catalogue/device.tsv"),
    include_str!("../catalogue/node.tsv"),
    include_str!("../catalogue/arch.tsv"),
    include_str!("../catalogue/measured.tsv"),
    include_str!("../catalogue/host.tsv"),
    include_str!("../catalogue/cuda.tsv"),
    include_str!("../catalogue/nvml.tsv"),
    include_str!("../catalogue/hip.tsv"),
    include_str!("../catalogue/hsa.tsv"),
    include_str!("../catalogue/level_zero.tsv"),
    include_str!("../catalogue/opencl.tsv"),
    include_str!("../catalogue/kfd.tsv"),
    include_str!("../catalogue/drm.tsv"),
    include_str!("../catalogue/pci.tsv"),
];

/// What a property is, and how to ask a driver for it.
#[derive(Debug, PartialEq)]
pub struct Property {
    /// A `*` stands for the role of a sub-object, as in `hsa.pool.*.size`.
    pub key: &'static str,
    pub kind: Kind,
    pub unit: Unit,
    pub class: Class,
    pub better: Better,
    pub group: Group,
    pub label: &'static str,
    pub meaning: &'static str,
    /// The row's place in the catalogue. Within a group, earlier rows matter more.
    pub position: usize,
    header: &'static str,
    row: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Bool,
    Int,
    Float,
    Text,
    /// Text that is ordered by the numbers in it.
    Version,
    /// An opaque id.
    Hex,
    Numbers,
    Names,
    /// One name for a number.
    Enum(Names),
    /// A name for each number in a list.
    Enums(Names),
    /// A name for each bit that is set.
    Flags(Names),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Unit {
    None,
    Count,
    Bits,
    Bytes,
    Kib,
    Mib,
    Hz,
    Khz,
    Mhz,
    Watts,
    Milliwatts,
    Microwatts,
    Celsius,
    Percent,
    Seconds,
    Nanoseconds,
    Pixels,
    Flops,
    BytesPerSecond,
    MegabytesPerSecond,
    Gigatransfers,
}

impl Unit {
    /// The base unit, and how many of those one of this unit is.
    pub fn base(self) -> (Self, f64) {
        match self {
            Self::Kib => (Self::Bytes, 1024.0),
            Self::Mib => (Self::Bytes, 1024.0 * 1024.0),
            Self::Khz => (Self::Hz, 1e3),
            Self::Mhz => (Self::Hz, 1e6),
            Self::Milliwatts => (Self::Watts, 1e-3),
            Self::Microwatts => (Self::Watts, 1e-6),
            Self::Nanoseconds => (Self::Seconds, 1e-9),
            Self::MegabytesPerSecond => (Self::BytesPerSecond, 1e6),
            base => (base, 1.0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display, EnumString)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
    Neither,
}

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

/// A row of `catalogue/names.tsv`: the names of an enum's numbers or of a bit field's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Names(&'static str);

impl Names {
    fn table(name: &str) -> Option<Self> {
        static ROWS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
            include_str!("../catalogue/names.tsv")
                .lines()
                .filter_map(|row| row.split_once('\t'))
                .collect()
        });
        ROWS.get(name).copied().map(Self)
    }

    pub fn entries(self) -> impl Iterator<Item = (u64, &'static str)> {
        let entries = self.0.split(' ').filter_map(|entry| entry.split_once('='));
        entries.filter_map(|(number, name)| Some((parse_unsigned(number)?, name)))
    }

    /// The name of `number`, or else `<unknown>_<number>`, which a later release can map to a name.
    fn name(self, number: u64, unknown: &str) -> String {
        let known = self.entries().find(|entry| entry.0 == number);
        known.map_or_else(|| format!("{unknown}_{number}"), |entry| entry.1.into())
    }

    fn refresh(self, name: &str, unknown: &str) -> String {
        let number = name
            .strip_prefix(unknown)
            .and_then(|rest| rest.strip_prefix('_')?.parse().ok());
        number.map_or_else(|| name.into(), |number| self.name(number, unknown))
    }
}

impl FromStr for Kind {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (kind, table) = text.split_once(':').unwrap_or((text, ""));
        let names = || Names::table(table).ok_or(());
        Ok(match kind {
            "bool" => Self::Bool,
            "int" => Self::Int,
            "float" => Self::Float,
            "text" => Self::Text,
            "version" => Self::Version,
            "hex" => Self::Hex,
            "numbers" => Self::Numbers,
            "names" => Self::Names,
            "enum" => Self::Enum(names()?),
            "enums" => Self::Enums(names()?),
            "flags" => Self::Flags(names()?),
            _ => return Err(()),
        })
    }
}

impl Property {
    fn parse(position: usize, header: &'static str, row: &'static str) -> Option<Self> {
        let (key, kind, unit, class, better, group, label, meaning) =
            row.split('\t').next_tuple()?;
        Some(Self {
            key,
            kind: kind.parse().ok()?,
            unit: unit.parse().ok()?,
            class: class.parse().ok()?,
            better: better.parse().ok()?,
            group: group.parse().ok()?,
            label,
            meaning,
            position,
            header,
            row,
        })
    }

    pub fn source(&self) -> &'static str {
        source_of(self.key)
    }

    /// The key without its source.
    pub fn name(&self) -> &'static str {
        &self.key[self.source().len() + 1..]
    }

    /// The cell in one of the source's own columns, unless it is `-`.
    pub fn column(&self, name: &str) -> Option<&'static str> {
        let index = self.header.split('\t').position(|column| column == name)?;
        self.row.split('\t').nth(index).filter(|cell| *cell != "-")
    }

    /// The number that the driver knows this property by.
    pub fn id(&self) -> Option<u32> {
        parse_unsigned(self.column("id")?)?.try_into().ok()
    }

    /// The vendor's name for the property, where its key is derived from a constant.
    pub fn constant(&self) -> Option<String> {
        if let Some(constant) = self.column("constant") {
            return Some(constant.into());
        }
        self.id()?;
        let (source, name) = self.key.split_once('.')?;
        let prefix = match source {
            "cuda" => "CU_DEVICE_ATTRIBUTE_",
            "opencl" if name.starts_with("platform_") || name.starts_with("driver_") => "CL_",
            "opencl" => "CL_DEVICE_",
            _ => return None,
        };
        Some(format!(
            "{prefix}{}",
            name.to_uppercase().replace("4X8", "4x8")
        ))
    }

    /// Gives a driver's number the form of this property. Any other value passes through.
    pub fn decode(&self, raw: Value) -> Value {
        if let (Kind::Enums(names), Value::Numbers(numbers)) = (self.kind, &raw) {
            // A zero ends such a list, or is all of an empty one.
            let numbers = numbers
                .iter()
                .map_while(|number| number.as_u64().filter(|number| *number != 0));
            return Value::names(numbers.map(|number| names.name(number, "value")));
        }
        match (self.kind, raw.as_u64()) {
            // Any other number is kept as it came: it is evidence of a wrong id.
            (Kind::Bool, Some(flag @ (0 | 1))) => Value::Bool(flag == 1),
            (Kind::Hex, Some(id)) => format!("{id:#x}").into(),
            (Kind::Enum(names), Some(number)) => names.name(number, "value").into(),
            (Kind::Flags(names), Some(bits)) => Value::names(
                (0..64)
                    .filter(|bit| bits >> bit & 1 == 1)
                    .map(|bit| names.name(bit, "bit")),
            ),
            _ => raw,
        }
    }

    /// Names the numbers and bits that an older release wrote as `value_N` and `bit_N`.
    pub(crate) fn refresh(&self, value: &Value) -> Value {
        match (self.kind, value) {
            (Kind::Enum(names), Value::Text(name)) => names.refresh(name, "value").into(),
            (Kind::Enums(names), Value::Names(set)) => {
                Value::names(set.iter().map(|name| names.refresh(name, "value")))
            }
            (Kind::Flags(names), Value::Names(set)) => {
                Value::names(set.iter().map(|name| names.refresh(name, "bit")))
            }
            _ => value.clone(),
        }
    }
}

/// Every property, in catalogue order.
pub fn all() -> &'static [Property] {
    static ALL: LazyLock<Vec<Property>> = LazyLock::new(|| {
        let rows = TABLES.iter().flat_map(|table| {
            let (header, rows) = table.split_once('\n').expect("a table has a header");
            rows.lines().map(move |row| (header, row))
        });
        let parse = |(position, (header, row))| {
            Property::parse(position, header, row)
                .unwrap_or_else(|| panic!("bad catalogue row: {row}"))
        };
        rows.enumerate().map(parse).collect()
    });
    &ALL
}

pub fn of_source(source: &str) -> impl Iterator<Item = &'static Property> {
    all()
        .iter()
        .filter(move |property| property.source() == source)
}

/// The row for a key as it appears in a report, whatever its driver (`opencl@pocl.name`) or role.
pub fn find(key: &str) -> Option<&'static Property> {
    static BY_KEY: LazyLock<HashMap<&str, &Property>> = LazyLock::new(|| {
        all()
            .iter()
            .map(|property| (property.key, property))
            .collect()
    });
    BY_KEY.get(key).copied().or_else(|| {
        let (source, name) = (source_of(key), key.split_once('.')?.1);
        let general = match name.splitn(3, '.').collect_tuple() {
            Some((object, _role, member)) => format!("{source}.{object}.*.{member}"),
            None => format!("{source}.{name}"),
        };
        BY_KEY.get(general.as_str()).copied()
    })
}

/// The source of a key, without any driver: `opencl` for `opencl@pocl.name`.
pub fn source_of(key: &str) -> &str {
    key.split(['.', '@']).next().unwrap_or(key)
}

/// The role that names an HSA memory pool in keys, from its segment and its global flags.
pub fn hsa_pool_role(segment: &str, flags: Option<&Value>) -> String {
    let kinds = [
        ("kernarg_init", "_kernarg"),
        ("coarse_grained", "_coarse"),
        ("extended_scope_fine_grained", "_extended_fine"),
        ("fine_grained", "_fine"),
    ];
    let kind = kinds
        .iter()
        .find(|(flag, _)| flags.is_some_and(|flags| flags.has(flag)));
    format!("{segment}{}", kind.map_or("", |(_, suffix)| suffix))
}

/// The role that names an HSA instruction set in keys: the chip's own, or one for its whole family.
pub fn hsa_isa_role(name: &str) -> &'static str {
    if name.contains("generic") {
        "generic"
    } else {
        "native"
    }
}

/// Numbers a role from its second use on, given how many objects had it before.
pub fn numbered_role(role: &str, earlier: usize) -> String {
    if earlier == 0 {
        role.into()
    } else {
        format!("{role}_{}", earlier + 1)
    }
}

/// Unpacks a `cl_version`.
pub fn opencl_version(packed: u32) -> String {
    format!(
        "{}.{}.{}",
        packed >> 22,
        packed >> 12 & 0x3ff,
        packed & 0xfff
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(key: &str, raw: impl Into<Value>) -> Value {
        find(key).unwrap().decode(raw.into())
    }

    #[test]
    fn every_row_is_complete_and_unique() {
        for property in all() {
            assert_eq!(
                property.row.split('\t').count(),
                property.header.split('\t').count(),
                "{}",
                property.key
            );
            assert!(
                !property.label.is_empty() && property.meaning.ends_with('.'),
                "{}",
                property.key
            );
        }
        assert_eq!(
            all()
                .iter()
                .map(|property| property.key)
                .duplicates()
                .collect_vec(),
            [""; 0]
        );
        let ids = ["cuda", "opencl"].map(|source| {
            of_source(source)
                .filter_map(Property::id)
                .duplicates()
                .count()
        });
        assert_eq!(ids, [0, 0]);
    }

    #[test]
    fn a_key_is_found_under_any_driver_or_role() {
        assert_eq!(find("opencl@rusticl.name").unwrap().key, "opencl.name");
        assert_eq!(
            find("host.device_node.kfd.mode").unwrap().key,
            "host.device_node.*.mode"
        );
        assert!(find("cuda.attribute_400").is_none());
    }

    #[test]
    fn numbers_take_the_form_of_their_property() {
        assert_eq!(decode("cuda.ecc_enabled", 1), Value::Bool(true));
        assert_eq!(decode("cuda.ecc_enabled", 1024), Value::from(1024));
        assert_eq!(
            decode("cuda.compute_mode", 3),
            Value::from("exclusive_process")
        );
        assert_eq!(decode("cuda.compute_mode", 9), Value::from("value_9"));
        assert_eq!(decode("opencl.vendor_id", 4318), Value::from("0x10de"));
        assert_eq!(
            decode("opencl.single_fp_config", 1 | 1 << 17),
            Value::names(["denorm", "bit_17"])
        );
        assert_eq!(
            decode("opencl.type", 4_u64 | 1 << 63),
            Value::names(["gpu", "bit_63"])
        );
        assert_eq!(
            decode("opencl.partition_properties", Value::numbers([0x1086, 0])),
            Value::names(["equally"])
        );
    }
}
