//! One machine at a glance.

use itertools::Itertools;
use schema::Source;
use serde::Serialize;

use crate::check::{self, Finding};
use crate::compare::{Filter, Table};
use crate::keys::KeyPatterns;
use crate::topology::Topology;
use crate::{DeviceView, Selection};

#[derive(Serialize)]
pub struct Summary<'a> {
    pub host: &'a str,
    pub collected_at: Option<&'a str>,
    pub sources: &'a [Source],
    pub devices: Vec<Listed<'a>>,
    pub findings: Vec<Finding>,
    /// How the GPUs are joined, where the whole machine is shown and it has several.
    pub topology: Option<&'a Topology>,
    /// The selected devices' values.
    pub properties: Table,
    /// The host's values and the totals.
    pub machine: Table,
}

/// A line of the device list.
#[derive(Serialize)]
pub struct Listed<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub parent: Option<&'a str>,
    pub address: Option<&'a str>,
    /// Each source that sees the device, with the device's number there.
    pub seen_by: Vec<(&'a str, Option<u64>)>,
}

impl<'a> Summary<'a> {
    pub fn new(selection: &Selection<'a>, filter: &Filter) -> Self {
        let (node, nothing) = (selection.node, KeyPatterns::default());
        let listed = if selection.is_whole {
            node.devices().collect()
        } else {
            selection.devices.clone()
        };
        let filtered = |mut table: Table| {
            table.rows = table.visible(filter).cloned().collect();
            table
        };
        Self {
            host: node.title(),
            collected_at: node.report.collected_at.as_deref(),
            sources: &node.report.sources,
            devices: listed.into_iter().map(Listed::new).collect_vec(),
            findings: check::findings(selection),
            topology: Some(node.topology())
                .filter(|topology| selection.is_whole && topology.gpus.len() > 1),
            properties: filtered(Table::of_devices(&selection.devices, &nothing)),
            machine: filtered(Table::of_nodes(&[node], &nothing)),
        }
    }
}

impl<'a> Listed<'a> {
    fn new(view: DeviceView<'a>) -> Self {
        let device = view.device();
        let index = |source| {
            device
                .get(&format!("{source}.index"))
                .or(device.get(&format!("{source}.node")))?
                .as_u64()
        };
        let seen_by = view
            .seen_by()
            .map(|source| (source, index(source)))
            .collect();
        Self {
            id: &device.id,
            name: &device.name,
            parent: device.parent.as_deref(),
            address: view.address(),
            seen_by,
        }
    }
}
