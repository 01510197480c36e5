//! Columns of devices or machines, with a row for every key that any of them has.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use schema::catalogue::{self, Group};
use serde::Serialize;

use super::Column;
use super::row::Row;
use crate::keys::KeyPatterns;
use crate::sheet::{self, Sheet};
use crate::{DeviceView, Node, check};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Table {
    pub columns: Vec<Column>,
    /// The most important first: common rows, and then the drivers' own by group.
    pub rows: Vec<Row>,
    /// The columns are of different makers, whose own values mean different things.
    pub across_vendors: bool,
    /// Drivers' figures that would mislead if they were compared as they are.
    pub caveats: Vec<String>,
}

/// Which rows to show.
#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub differences_only: bool,
    pub common_only: bool,
    pub groups: Vec<Group>,
    pub search: String,
}

pub struct Section<'a> {
    pub title: &'static str,
    pub rows: Vec<&'a Row>,
}

impl Table {
    /// One column for each device, in their order. Identical devices of one machine share a column.
    pub fn of_devices(devices: &[DeviceView], ignore: &KeyPatterns) -> Self {
        Self::of_columns(&super::fold(devices), ignore)
    }

    /// Each column is one or more identical devices.
    pub fn of_columns(columns: &[Vec<DeviceView>], ignore: &KeyPatterns) -> Self {
        let leaders = columns.iter().map(|column| column[0]).collect_vec();
        let across_vendors = !leaders
            .iter()
            .filter_map(|device| device.vendor())
            .all_equal();
        let mut sheets = leaders
            .iter()
            .map(|device| sheet::of_device(*device))
            .collect_vec();
        if !across_vendors {
            pair_opencl_drivers(&leaders, &mut sheets);
        }
        let mut rows = rows(&sheets, ignore);
        for (index, column) in columns
            .iter()
            .enumerate()
            .filter(|(_, column)| column.len() > 1)
        {
            for row in rows.iter_mut().filter(|row| !row.class.is_compared()) {
                if !column.iter().map(|device| device.get(&row.key)).all_equal() {
                    let each = column
                        .iter()
                        .map(|device| (device.id.clone(), device.get(&row.key).cloned()))
                        .collect();
                    row.cells[index] = super::Cell {
                        text: "varies".into(),
                        each,
                        ..Default::default()
                    };
                }
            }
        }
        // A figure that misleads is told of where it is used, as well as by `check`.
        let caveats = leaders.iter().flat_map(|device| {
            check::lasting(*device)
                .into_iter()
                .filter(|finding| finding.id == "value.misleading")
                .map(|finding| {
                    format!(
                        "{}: {}. {} corrects for it.",
                        device.name, finding.evidence, finding.keys[1]
                    )
                })
        });
        Self {
            columns: Column::of(columns),
            rows,
            across_vendors,
            caveats: caveats.unique().collect(),
        }
    }

    /// Adds what holds in every column to each row.
    pub fn add_floor(&mut self) {
        self.rows.iter_mut().for_each(Row::add_floor);
    }

    /// The hosts, sources and totals of whole machines.
    pub fn of_nodes(nodes: &[&Node], ignore: &KeyPatterns) -> Self {
        let column = |title: String| Column {
            node: title.clone(),
            title,
            devices: Vec::new(),
        };
        let sheets = nodes.iter().map(|node| sheet::of_node(node)).collect_vec();
        Self {
            columns: Node::distinct_titles(nodes)
                .into_iter()
                .map(column)
                .collect(),
            rows: rows(&sheets, ignore),
            across_vendors: false,
            caveats: Vec::new(),
        }
    }

    /// The few differences that matter most: those of the figures that people choose a GPU by, and then the first others.
    pub fn highlights(&self) -> impl Iterator<Item = &Row> {
        const MOST: usize = 6;
        const HEADLINES: [&str; 8] = [
            "device.memory",
            "device.memory_bandwidth",
            "device.fp32_flops",
            "device.fp64_flops",
            "device.shared_memory_per_block",
            "device.l2_cache",
            "device.compute_units",
            "device.warp_size",
        ];
        let is_clear = |row: &&Row| {
            row.cells
                .iter()
                .filter_map(|cell| cell.ratio)
                .any(|ratio| (ratio - 1.0).abs() > 0.01)
        };
        let headlines = HEADLINES
            .iter()
            .filter_map(|key| self.rows.iter().find(|row| row.key == *key))
            .filter(is_clear)
            .collect_vec();
        let is_plain = |row: &&Row| {
            row.is_difference()
                && row.told_by.is_none()
                && row.names().0.is_empty()
                && !["device.name", "device.vendor"].contains(&&*row.key)
        };
        let others = self
            .rows
            .iter()
            .filter(is_plain)
            .take(if headlines.len() < 3 { 3 } else { 0 });
        headlines
            .into_iter()
            .chain(others)
            .unique_by(|row| &row.key)
            .take(MOST)
    }

    /// The shortest name that tells a column from the others.
    pub fn short_title(&self, index: usize) -> String {
        fn model(column: &Column) -> &str {
            let name = column.title.rsplit("× ").next().unwrap_or_default();
            ["NVIDIA ", "AMD ", "Intel(R) ", "GeForce ", "Instinct "]
                .iter()
                .fold(name, |name, maker| name.strip_prefix(maker).unwrap_or(name))
        }
        let column = &self.columns[index];
        if self
            .columns
            .iter()
            .filter(|other| model(other) == model(column))
            .count()
            > 1
        {
            column.place()
        } else {
            model(column).into()
        }
    }

    pub fn differs(&self) -> bool {
        self.rows.iter().any(Row::is_difference)
    }

    pub fn visible(&self, filter: &Filter) -> impl Iterator<Item = &Row> {
        let search = filter.search.to_lowercase();
        // A real device's traits would bury its summary, but they are all that a bare architecture has.
        let is_bare = !self.across_vendors && self.rows.iter().all(Row::is_common);
        let is_asked_for = !search.is_empty() || !filter.groups.is_empty();
        // A driver's own row says little across vendors, and nothing new where a common row tells it.
        let is_worth_showing = move |row: &Row| {
            is_asked_for
                || !(row.told_by.is_some()
                    || (self.across_vendors && !row.key.starts_with("device.")))
        };
        self.rows.iter().filter(move |row| {
            (!filter.differences_only || (row.is_difference() && is_worth_showing(row)))
                && (!filter.common_only
                    || (row.is_common()
                        && row.class.is_compared()
                        && row.has_value()
                        && (is_bare || !row.key.starts_with("arch."))))
                && (filter.groups.is_empty() || filter.groups.contains(&row.group))
                && (search.is_empty() || row.matches(&search))
        })
    }

    pub fn sections(&self, filter: &Filter) -> Vec<Section<'_>> {
        let title = |row: &&Row| match catalogue::source_of(&row.key) {
            "device" | "node" => "Overview",
            "arch" => "Architecture",
            _ => row.group.title(),
        };
        let sections = self.visible(filter).chunk_by(title);
        sections
            .into_iter()
            .map(|(title, rows)| Section {
                title,
                rows: rows.collect(),
            })
            .collect()
    }
}

fn rows(sheets: &[Sheet], ignore: &KeyPatterns) -> Vec<Row> {
    let keys: BTreeSet<&str> = sheets
        .iter()
        .flat_map(|sheet| sheet.keys().map(|key| &**key))
        .collect();
    let ignored = ignored(sheets, ignore);
    let row = |key: &&str| {
        Row::new(
            key,
            &sheets.iter().map(|sheet| sheet.get(*key)).collect_vec(),
        )
    };
    let mut rows = keys
        .iter()
        .filter(|key| !ignore.matches(key) && !ignored.contains(**key))
        .map(row)
        .collect_vec();

    let mut told_by = HashMap::new();
    for common in rows.iter().filter(|row| row.is_difference()) {
        let facts = sheets
            .iter()
            .filter_map(|sheet| sheet.get(&*common.key))
            .flat_map(|entry| entry.facts);
        told_by.extend(facts.filter_map(|fact| Some((fact.repeats()?, common.key.clone()))));
    }
    for row in rows.iter_mut().filter(|row| {
        row.is_difference()
            && !row.key.starts_with("device.")
            && row.cells.iter().all(|cell| cell.value.is_some())
    }) {
        row.told_by = told_by.get(&*row.key).cloned();
    }
    rows.sort_by_key(|row| {
        let position = row
            .property
            .map_or(usize::MAX, |property| property.position);
        if row.is_common() {
            (None, position)
        } else {
            (Some(row.group), position)
        }
    });
    rows
}

/// The keys that go with the ignored ones: common rows that rest on them, and keys that they repeat.
pub(crate) fn ignored(sheets: &[Sheet], ignore: &KeyPatterns) -> BTreeSet<String> {
    let mut ignored = BTreeSet::new();
    let worked_out = sheets
        .iter()
        .flatten()
        .filter(|(_, entry)| !entry.facts.is_empty() && !ignore.is_empty());
    // Rows rest on earlier rows only, so one pass in catalogue order reaches them all.
    for (key, entry) in
        worked_out.sorted_by_key(|(key, _)| catalogue::find(key).map(|property| property.position))
    {
        if ignore.matches(key) {
            ignored.extend(
                entry
                    .facts
                    .iter()
                    .filter_map(|fact| fact.repeats().map(String::from)),
            );
        } else if entry.facts[0]
            .inputs()
            .any(|input| ignore.matches(input) || ignored.contains(input))
        {
            ignored.insert(key.to_string());
        }
    }
    ignored
}

/// Gives each OpenCL platform one prefix in every sheet, so that one driver is never compared with another.
fn pair_opencl_drivers(devices: &[DeviceView], sheets: &mut [Sheet]) {
    let mut prefixes: BTreeMap<&str, String> = BTreeMap::new();
    for (device, sheet) in devices.iter().zip(sheets) {
        let mut renamed = BTreeMap::new();
        for (own, platform) in device
            .opencl_prefixes()
            .into_iter()
            .unique_by(|(_, platform)| *platform)
        {
            let taken = prefixes.values().any(|prefix| prefix == own);
            let spare = || {
                format!(
                    "opencl@{}",
                    platform
                        .to_lowercase()
                        .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
                )
            };
            let shared = prefixes
                .entry(platform)
                .or_insert_with(|| if taken { spare() } else { own.into() });
            renamed.extend((shared != own).then(|| (own, shared.clone())));
        }
        if !renamed.is_empty() {
            let rename = |key: &str| {
                key.split_once('.')
                    .and_then(|(own, name)| Some(format!("{}.{name}", renamed.get(own)?)))
            };
            *sheet = std::mem::take(sheet)
                .into_iter()
                .map(|(key, entry)| (rename(&key).map_or(key, Into::into), entry))
                .collect();
        }
    }
}
