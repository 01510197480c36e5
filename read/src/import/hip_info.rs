//! The HIP samples' hipInfo, which prints the members of `hipDeviceProp_t`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schema::catalogue::{Column, Kind};
use schema::join::{DeviceIndex, Listing};
use schema::keys::hip;
use schema::{SourceId, Value, Values};

use super::device_list::DeviceList;
use super::importer::{Importer, starts_with_any};
use super::table::{self, Table};
use super::values;
use crate::error::ReadError;

pub const IMPORTER: Importer = Importer {
    tool: "hipInfo",
    is_first_line: |line| heading(line) == Some(0),
    is_own_line: |line| {
        starts_with_any(
            line,
            &["pciBusID:", "multiProcessorCount:", "totalGlobalMem:"],
        )
    },
    read,
};

/// The rows with a wire type are the struct's members, and their constant is the member's name.
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table::new(SourceId::Hip, &table::HIP_INFO).with_catalogue(|_, row| {
        row.column(Column::Wire)?;
        row.constant()
    })
});

/// The index in `device#   0`.
fn heading(line: &str) -> Option<u32> {
    line.strip_prefix("device#")?.trim().parse().ok()
}

struct Parser {
    devices: DeviceList,
    links: BTreeMap<(DeviceIndex, DeviceIndex), Values>,
    /// The `arch.has…` lines that said 1, while such lines are being read.
    arch_features: Option<Vec<&'static str>>,
    /// The last device has had its peers, after which nothing is kept.
    has_ended: bool,
}

fn read(text: &str) -> Result<Vec<Listing>, ReadError> {
    let mut parser = Parser {
        devices: DeviceList::new(&TABLE),
        links: BTreeMap::new(),
        arch_features: None,
        has_ended: false,
    };
    for line in text.lines() {
        parser.add_line(line.trim());
    }
    let mut listing = parser.devices.into_listing(!parser.has_ended);
    listing.links = parser.links;
    Ok(vec![listing])
}

impl Parser {
    fn add_line(&mut self, line: &str) {
        if let Some(index) = heading(line) {
            self.devices.begin().set(hip::INDEX, index);
            self.arch_features = None;
            self.has_ended = false;
            return;
        }
        let Some((field_name, value)) = line.split_once(':') else {
            return;
        };
        if field_name.contains(' ') {
            return;
        }
        let may_be_member = field_name.starts_with(char::is_lowercase)
            && !self.devices.is_empty()
            && !self.has_ended;
        if let Some(feature) = field_name.strip_prefix("arch.has") {
            self.add_arch_feature(feature, value.trim());
        } else if TABLE.has(field_name) || may_be_member {
            self.add_member(field_name, value);
        }
    }

    fn add_arch_feature(&mut self, feature: &str, value: &str) {
        let features = self.arch_features.get_or_insert_default();
        let kind = hip::properties::ARCH.property().map(|row| row.kind);
        if value == "1"
            && let Some(Kind::Flags(names)) = kind
            && let Some(name) = values::name(names, feature)
        {
            features.push(name);
        }
    }

    fn add_member(&mut self, field_name: &str, value: &str) {
        let device = self.devices.current();
        device.add_line(field_name, value);
        // The set is known to be whole only once a line follows it.
        if let Some(features) = self.arch_features.take() {
            device.set(hip::properties::ARCH, Value::names(features));
        }
        match field_name {
            "peers" => self.add_links(value, true),
            "non-peers" => self.add_links(value, false),
            _ => {}
        }
    }

    /// From `device#1 device#2`.
    fn add_links(&mut self, others: &str, has_access: bool) {
        let own = self.devices.len() as u32 - 1;
        for other in others.split("device#") {
            if let Ok(other) = other.trim().parse::<u32>()
                && other != own
            {
                let access = vec![(hip::ACCESS_SUPPORTED, has_access.into())];
                self.links.insert((own.into(), other.into()), access.into());
            }
        }
        self.has_ended = true;
    }
}
