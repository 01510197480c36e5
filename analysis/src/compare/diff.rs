//! How machines, or devices chosen from them, differ.

use itertools::Itertools;
use serde::Serialize;

use super::pairing;
use super::{Column, Table};
use crate::keys::KeyPatterns;
use crate::{DeviceView, Selection};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    pub differs: bool,
    /// One table for each distinct pairing of devices.
    pub devices: Vec<Table>,
    /// Devices that no other side has a counterpart for.
    pub unpaired: Vec<Column>,
    /// Hosts, sources and totals, where whole machines are compared.
    pub machines: Option<Table>,
}

impl Diff {
    /// Compares the selections with each other, or the devices of a single one among themselves.
    pub fn new(selections: &[Selection], ignore: &KeyPatterns) -> Self {
        let (devices, unpaired) = match selections {
            [only] => (vec![Table::of_devices(&only.devices, ignore)], Vec::new()),
            _ => paired_tables(selections, ignore),
        };
        let are_machines =
            selections.len() > 1 && selections.iter().all(|selection| selection.is_whole);
        let nodes = selections
            .iter()
            .map(|selection| selection.node)
            .collect_vec();
        let machines = are_machines.then(|| Table::of_nodes(&nodes, ignore));
        let differs = !unpaired.is_empty() || devices.iter().chain(&machines).any(Table::differs);
        Self {
            differs,
            devices,
            unpaired,
            machines,
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.devices.iter().chain(&self.machines)
    }

    pub fn add_floor(&mut self) {
        self.devices.iter_mut().for_each(Table::add_floor);
    }

    /// Drops the rows that are the same in every column, and the identities and readings.
    pub fn keep_differences(&mut self) {
        for table in self.devices.iter_mut().chain(&mut self.machines) {
            table
                .rows
                .retain(|row| row.class.is_compared() && row.verdict != super::Verdict::Same);
        }
    }
}

fn paired_tables(selections: &[Selection], ignore: &KeyPatterns) -> (Vec<Table>, Vec<Column>) {
    let sides = selections
        .iter()
        .map(|selection| selection.devices.clone())
        .collect_vec();
    let titles = crate::Node::distinct_titles(
        &selections
            .iter()
            .map(|selection| selection.node)
            .collect_vec(),
    );
    let (mut tables, mut unpaired) = (Vec::new(), Vec::new());
    for group in pairing::fold(&pairing::pair(&sides)) {
        let present = group
            .into_iter()
            .zip(&titles)
            .filter(|(members, _)| !members.is_empty());
        let (columns, titles): (Vec<Vec<DeviceView>>, Vec<_>) = present.unzip();
        let mut table = Table::of_columns(&columns, ignore);
        table
            .columns
            .iter_mut()
            .zip(titles)
            .for_each(|(column, title)| column.node.clone_from(title));
        if columns.len() > 1 {
            tables.push(table)
        } else {
            unpaired.extend(table.columns)
        }
    }
    (tables, unpaired)
}
