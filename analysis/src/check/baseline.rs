//! Gates an upgrade: what the machine could do before, it must still do.

use itertools::Itertools;
use schema::catalogue::{self, Better, Class, Group, Unit};
use schema::{Status, Value};

use super::{Finding, is_imported};
use crate::compare::{Change, Diff, Row, Table, Verdict};
use crate::keys::KeyPatterns;
use crate::{Selection, units};

/// Whether two amounts of memory differ by no more than drivers' reserves do. Caches and limits must be exact.
pub fn is_within_tolerance(key: &str, a: &Value, b: &Value, tolerance: f64) -> bool {
    const SMALLEST_MEMORY: f64 = (1 << 30) as f64;
    let Some(((Unit::Bytes, factor), Group::Memory | Group::Host | Group::Features)) =
        catalogue::find(key).map(|property| (property.unit.base(), property.group))
    else {
        return false;
    };
    let is_close = |(a, b): (f64, f64)| {
        a.max(b) * factor >= SMALLEST_MEMORY && (a - b).abs() <= tolerance * a.max(b)
    };
    // The reserve is what moves, and the memory that is left is judged instead.
    key == "nvml.memory_info.reserved" || a.as_f64().zip(b.as_f64()).is_some_and(is_close)
}

pub fn compare(before: &Selection, after: &Selection, tolerance: f64) -> Vec<Finding> {
    let works = |selection: &Selection, title: &str| {
        selection
            .node
            .report
            .sources
            .iter()
            .any(|source| source.title() == title && source.status == Status::Ok)
    };
    let lost = before.node.report.sources.iter().filter(|source| {
        source.status == Status::Ok && source.name != "measured" && !works(after, &source.title())
    });
    // An import names no driver, and says nothing of the sources that its tool does not use.
    let is_import = after
        .node
        .report
        .sources
        .iter()
        .all(|source| source.imported_from.is_some());
    let lost = lost
        .filter(|source| {
            let works_unnamed = source.imported_from.is_some()
                && after
                    .node
                    .sources(&source.name)
                    .any(|now| now.status == Status::Ok);
            !is_import && !works_unnamed
        })
        .collect_vec();
    let mut findings = Vec::new();
    for source in &lost {
        let now = after
            .node
            .report
            .sources
            .iter()
            .find(|now| now.title() == source.title())
            .map_or("not there".into(), |now| now.status.to_string());
        findings.push(
            Finding::new(
                "baseline.source_lost",
                format!("{} is {now}", source.title()),
            )
            .about([format!("node.source.{}.status", source.name)]),
        );
    }

    let count = |selection: &Selection| {
        let devices = if selection.is_whole {
            selection
                .node
                .gpus()
                .into_iter()
                .chain(
                    selection
                        .devices
                        .iter()
                        .copied()
                        .filter(|device| device.parent.is_some()),
                )
                .collect()
        } else {
            selection.devices.clone()
        };
        devices.iter().counts_by(|device| device.name.clone())
    };
    let now = count(after);
    for (name, had) in count(before).into_iter().sorted() {
        let has = now.get(&name).copied().unwrap_or(0);
        findings.extend((has < had).then(|| {
            Finding::new(
                "baseline.device_lost",
                format!("{has} of {had} {name} are left"),
            )
            .about(["node.gpu_count"])
        }));
    }

    let is_excused = |key: &str| {
        let source = catalogue::source_of(key);
        lost.iter().any(|lost| lost.name == source)
            || is_imported(after.node, source)
            || is_imported(before.node, source)
            || after.node.sources(source).next().is_none()
    };
    let diff = Diff::new(&[before.clone(), after.clone()], &KeyPatterns::default());
    for table in diff.tables() {
        let rows = table
            .rows
            .iter()
            .filter(|row| row.class.is_compared() && row.told_by.is_none());
        findings.extend(rows.filter_map(|row| judge(table, row, tolerance, is_excused(&row.key))));
    }
    findings
}

/// `is_excused` is whether a value may have gone without that being this row's fault.
fn judge(table: &Table, row: &Row, tolerance: f64, is_excused: bool) -> Option<Finding> {
    let [before, after] = &row.cells[..] else {
        return None;
    };
    let has_vanished =
        row.verdict == Verdict::NotCollected && before.value.is_some() && !is_excused;
    let is_told_otherwise = (row.key.starts_with("node.source.")
        && (row.key.ends_with(".status") || after.value.is_none()))
        || [
            "node.gpu_count",
            "node.opencl_drivers",
            "node.partition_count",
        ]
        .contains(&&*row.key);
    if !(row.verdict == Verdict::Differs || has_vanished)
        || (is_told_otherwise && (after.change != Some(Change::Better)))
    {
        return None;
    }
    let better = row.property.map(|property| property.better);
    let is_worse = after.change == Some(Change::Worse)
        || (better == Some(Better::Higher) && !after.lost.is_empty())
        || (has_vanished
            && crate::compare::change(row.property, before.value.as_ref(), None) == Change::Worse)
        || (["node.links", "node.peer_access"].contains(&&*row.key)
            && !after.lost.is_empty()
            && table
                .rows
                .iter()
                .all(|row| row.key != "node.gpu_count" || !row.is_difference()));
    let is_tolerated = before
        .value
        .as_ref()
        .zip(after.value.as_ref())
        .is_some_and(|(a, b)| is_within_tolerance(&row.key, a, b, tolerance));
    let id = match row.class {
        _ if !is_worse || is_tolerated => "baseline.changed",
        Class::Software if after.value.is_some() => "baseline.downgraded",
        Class::Software => "baseline.changed",
        _ => "baseline.regressed",
    };
    let change = match (&after.lost[..], &after.gained[..]) {
        ([], []) => format!(
            "{} → {}{}",
            before.text,
            after.text,
            after
                .ratio
                .map(|ratio| format!(" ({})", units::ratio(ratio)))
                .unwrap_or_default()
        ),
        (lost, gained) => lost
            .iter()
            .map(|name| format!("−{name}"))
            .chain(gained.iter().map(|name| format!("+{name}")))
            .join(" "),
    };
    // A waiver of a driver's own key covers the common row that repeats it.
    let repeated = table
        .rows
        .iter()
        .filter(|other| other.told_by.as_ref() == Some(&row.key))
        .map(|other| &other.key);
    let inputs = after
        .origin
        .iter()
        .flat_map(|origin| origin.split([' ', ',']))
        .filter(|word| catalogue::find(word).is_some());
    let finding = Finding::new(id, format!("{}: {change}", row.key))
        .about([&row.key])
        .about(repeated)
        .about(inputs);
    Some(Finding {
        devices: table.columns[1].devices.clone(),
        keys: finding.keys.iter().unique().cloned().collect(),
        ..finding
    })
}
