//! Sorts nodes into groups of like hardware.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use foldhash::HashMap;
use itertools::Itertools;
use schema::keys::{host, pci};
use schema::{SourceKind, Value};
use serde::Serialize;

use super::coverage::FleetNode;
use crate::compare::model_name;
use crate::node::{DeviceView, Node, TypeId};

/// A set of models that is this many times rarer than one which it overlaps is a fault, not a kind of node.
const RARITY: usize = 4;

/// A node's GPUs by model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Hardware(pub Vec<ModelCount>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ModelCount {
    pub name: String,
    pub count: usize,
}

impl Hardware {
    pub fn of(node: &Node) -> Self {
        let names = node
            .gpus()
            .map(|gpu| &gpu.device().name)
            .sorted()
            .dedup_with_count();
        Self(
            names
                .map(|(count, name)| ModelCount {
                    name: name.clone(),
                    count,
                })
                .collect(),
        )
    }
}

/// "8× NVIDIA H100 80GB HBM3"
impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("no GPU");
        }
        self.0
            .iter()
            .map(|model| format!("{}× {}", model.count, model.name))
            .format(" + ")
            .fmt(f)
    }
}

/// Tells each GPU's model. One whose driver failed is known by its PCI id alone, and other nodes tell what that is.
pub struct Models(HashMap<TypeId, String>);

impl Models {
    pub fn new<'a>(nodes: impl Iterator<Item = &'a Node>) -> Self {
        let distinct_nodes = nodes.unique_by(|node| node.node_type().id);
        let devices = distinct_nodes
            .flat_map(Node::devices)
            .unique_by(|device| device.device_type().id)
            .collect_vec();
        let chip = |device: DeviceView<'a>| device.get(pci::VENDOR).zip(device.get(pci::DEVICE));
        let named = devices
            .iter()
            .filter(|device| is_named_by_an_api(**device) && !device.is_partition());
        let names: HashMap<_, _> = named
            .filter_map(|device| Some((chip(*device)?, &device.device().name)))
            .collect();
        let model = |device: &DeviceView<'a>| {
            let of_chip = chip(*device)
                .and_then(|chip| names.get(&chip))
                .filter(|_| !is_named_by_an_api(*device));
            (
                device.device_type().id,
                model_name(of_chip.copied().unwrap_or(&device.name)),
            )
        };
        Self(devices.iter().map(model).collect())
    }

    pub fn of(&self, device: DeviceView) -> &str {
        &self.0[&device.device_type().id]
    }

    pub fn of_node(&self, node: &Node) -> BTreeSet<&str> {
        node.gpus().map(|gpu| self.of(gpu)).dedup().collect()
    }
}

fn is_named_by_an_api(device: DeviceView) -> bool {
    device
        .device_type()
        .spec
        .seen_by
        .iter()
        .any(|source| source.id.descriptor().kind == SourceKind::Api)
}

pub struct HardwareGroup<'a> {
    /// The value of the label that the nodes are also grouped by.
    pub label: Option<&'a str>,
    pub models: BTreeSet<&'a str>,
    /// Positions in the fleet's nodes.
    pub nodes: Vec<usize>,
}

impl HardwareGroup<'_> {
    fn cpu<'a>(&self, nodes: &'a [FleetNode]) -> Option<&'a Value> {
        nodes[self.nodes[0]].node().get(host::CPU_MODEL)
    }
}

/// The largest first.
pub fn by_hardware<'a>(
    nodes: &'a [FleetNode],
    models: &'a Models,
    label: Option<&str>,
) -> Vec<HardwareGroup<'a>> {
    let sort_of = |position: &usize| {
        let node = nodes[*position].node();
        let value = label.map(|label| {
            node.report()
                .host
                .labels
                .get(label)
                .map_or("", String::as_str)
        });
        let models = models.of_node(node);
        // Nodes that show no GPU at all are known by their CPUs.
        let cpu = if models.is_empty() {
            node.get(host::CPU_MODEL)
        } else {
            None
        };
        (value, models, cpu)
    };
    let sorts = (0..nodes.len()).into_group_map_by(sort_of).into_iter();
    let sorts = sorts.map(|((label, models, _), nodes)| HardwareGroup {
        label,
        models,
        nodes,
    });

    let mut groups = Vec::new();
    for same_label in sorts.into_group_map_by(|sort| sort.label).into_values() {
        groups.extend(merge_faulty(same_label, nodes));
    }
    for group in &mut groups {
        group.nodes.sort();
    }
    groups.sort_by_key(|group| {
        (
            group.models.is_empty(),
            Reverse(group.nodes.len()),
            group.nodes[0],
        )
    });
    groups
}

/// Puts nodes that have a stray GPU, or have lost all of one model, into the group of their like.
fn merge_faulty<'a>(
    mut sorts: Vec<HardwareGroup<'a>>,
    nodes: &[FleetNode],
) -> Vec<HardwareGroup<'a>> {
    sorts.sort_by_key(|sort| (Reverse(sort.nodes.len()), sort.nodes[0]));
    let mut kept = merge(sorts, |group, sort| {
        !group.models.is_disjoint(&sort.models) && group.nodes.len() >= RARITY * sort.nodes.len()
    });
    kept.sort_by_key(|sort| Reverse(sort.models.len()));
    merge(kept, |group, sort| {
        sort.models.is_subset(&group.models) && group.cpu(nodes) == sort.cpu(nodes)
    })
}

/// Each sort joins the first one before it that it belongs to.
fn merge<'a>(
    sorts: Vec<HardwareGroup<'a>>,
    belongs: impl Fn(&HardwareGroup, &HardwareGroup) -> bool,
) -> Vec<HardwareGroup<'a>> {
    let mut groups: Vec<HardwareGroup> = Vec::new();
    for sort in sorts {
        match groups.iter_mut().find(|group| belongs(group, &sort)) {
            Some(group) => group.nodes.extend(sort.nodes),
            None => groups.push(sort),
        }
    }
    groups
}
