//! A group's machines and devices, with like ones taken together so that each distinct one is judged once.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use schema::keys::host;
use schema::{DeviceKind, Value};

use crate::compare::Facts;
use crate::fleet::coverage::{FleetNode, Freshness};
use crate::fleet::groups::{HardwareGroup, Models};
use crate::fleet::member::Member;
use crate::node::{DeviceView, Node, TypeId};

/// What is compared with its counterpart on other nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Machine,
    /// A physical device's slot, and for a partition its number there.
    Device {
        slot: usize,
        partition: Option<usize>,
    },
}

/// One machine or device of the fleet.
pub struct Seat<'a> {
    /// A position in the fleet's nodes.
    pub node: usize,
    pub device: Option<&'a str>,
}

/// The machines, or the devices in one place, that have the same facts.
pub struct Holder<'a> {
    /// Holders with one number share their facts.
    pub sample: usize,
    pub facts: &'a Facts<'a>,
    pub place: Place,
    pub model: Option<&'a str>,
    /// The first of their nodes.
    pub member: &'a Member,
    /// The CPU that stands for their kind of server.
    pub server: Option<&'a Value>,
    /// Their node is the only one with its CPU, and so is held against the commonest kind of server.
    pub is_lone_server: bool,
    /// Their node has a GPU of a model that the group does not.
    pub has_stray_gpu: bool,
    pub seats: Vec<Seat<'a>>,
}

/// What like machines or devices have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SampleKey<'a> {
    Machine(TypeId, Option<&'a Value>),
    Device(TypeId),
}

/// The current nodes of one group.
pub struct Population<'a> {
    nodes: &'a [FleetNode],
    group: &'a HardwareGroup<'a>,
    models: &'a Models,
    positions: Vec<usize>,
    samples: Vec<Facts<'a>>,
    sample_numbers: HashMap<SampleKey<'a>, usize>,
}

impl<'a> Population<'a> {
    pub fn new(nodes: &'a [FleetNode], group: &'a HardwareGroup<'a>, models: &'a Models) -> Self {
        let is_current = |position: &usize| nodes[*position].freshness == Freshness::Current;
        let positions = group.nodes.iter().copied().filter(is_current).collect_vec();
        let mut samples = Vec::new();
        let mut sample_numbers = HashMap::default();
        for node in positions.iter().map(|position| nodes[*position].node()) {
            let mut add = |key, facts: &dyn Fn() -> Facts<'a>| {
                sample_numbers.entry(key).or_insert_with(|| {
                    samples.push(facts());
                    samples.len() - 1
                });
            };
            add(machine_key(node), &|| Facts::of_machine(node));
            for device in node.devices() {
                add(SampleKey::Device(device.device_type().id), &|| {
                    Facts::of_type(device.device_type())
                });
            }
        }
        Facts::align_opencl_drivers(&mut samples);
        Self {
            nodes,
            group,
            models,
            positions,
            samples,
            sample_numbers,
        }
    }

    pub fn holders(&self) -> Vec<Holder<'_>> {
        let Some(complete) = most_complete(self.nodes, &self.positions, self.group, self.models)
        else {
            return Vec::new();
        };
        let addresses = complete.gpus().map(DeviceView::address).collect_vec();
        let servers = self
            .positions
            .iter()
            .counts_by(|position| self.nodes[*position].node().get(host::CPU_MODEL));
        let by_count = servers
            .iter()
            .max_by_key(|(cpu, count)| (**count, cpu.map(ToString::to_string)));
        let (commonest_server, commonest_count) =
            by_count.map_or((None, 0), |(cpu, count)| (*cpu, *count));

        let mut holders: Vec<Holder> = Vec::new();
        let mut holder_numbers = HashMap::default();
        let by_type = self
            .positions
            .iter()
            .into_group_map_by(|position| machine_key(self.nodes[**position].node()));
        for like in by_type.into_values().sorted() {
            let member = &*self.nodes[*like[0]].member;
            let cpu = member.node.get(host::CPU_MODEL);
            let is_alone = servers[&cpu] == 1;
            let has_stray_gpu = !self
                .models
                .of_node(&member.node)
                .is_subset(&self.group.models);
            for (place, device) in places(&member.node, &addresses) {
                let key = device.map_or(machine_key(&member.node), |device| {
                    SampleKey::Device(device.device_type().id)
                });
                let sample = self.sample_numbers[&key];
                let number = *holder_numbers
                    .entry((sample, place, has_stray_gpu))
                    .or_insert(holders.len());
                if number == holders.len() {
                    holders.push(Holder {
                        sample,
                        facts: &self.samples[sample],
                        place,
                        model: device.map(|device| self.models.of(device)),
                        member,
                        server: if is_alone { commonest_server } else { cpu },
                        is_lone_server: is_alone && commonest_count > 1,
                        has_stray_gpu,
                        seats: Vec::new(),
                    });
                }
                let id = device.map(|device| &*device.device().id);
                holders[number].seats.extend(like.iter().map(|node| Seat {
                    node: **node,
                    device: id,
                }));
            }
        }
        holders
    }
}

fn machine_key(node: &Node) -> SampleKey<'_> {
    SampleKey::Machine(node.node_type().id, node.get(host::MEMORY))
}

/// A node that has lost none of the group's GPUs, with the commonest addresses among such nodes.
pub fn most_complete<'a>(
    nodes: &'a [FleetNode],
    positions: &[usize],
    group: &HardwareGroup,
    models: &Models,
) -> Option<&'a Node> {
    let by_type = positions
        .iter()
        .into_group_map_by(|position| nodes[**position].node().node_type().id);
    let mut layouts: HashMap<Vec<Option<&str>>, (usize, &Node)> = HashMap::default();
    for like in by_type.into_values().sorted() {
        let node = nodes[*like[0]].node();
        let (count, _) = layouts
            .entry(node.gpus().map(DeviceView::address).collect())
            .or_insert((0, node));
        *count += like.len();
    }
    let rank = |(layout, (count, node)): &(Vec<Option<&'a str>>, (usize, &Node))| {
        (
            models.of_node(node) == group.models,
            layout.len(),
            *count,
            Reverse(layout.clone()),
        )
    };
    layouts
        .into_iter()
        .max_by_key(rank)
        .map(|(_, (_, node))| node)
}

/// A GPU's slot goes by its address, so that one lost GPU does not shift the others. Where nodes do not share
/// addresses, as virtual machines do not, it goes by position. Other accelerators follow the GPUs.
fn places<'a>(node: &'a Node, addresses: &[Option<&str>]) -> Vec<(Place, Option<DeviceView<'a>>)> {
    let slot_of = |gpu: DeviceView| {
        addresses
            .iter()
            .position(|address| address.is_some() && *address == gpu.address())
    };
    let slots = node
        .gpus()
        .map(slot_of)
        .collect::<Option<Vec<_>>>()
        .unwrap_or_else(|| (0..node.gpus().len()).collect());
    let accelerators = node
        .devices()
        .filter(|device| device.kind() == DeviceKind::Accelerator && !device.is_partition());

    let mut places = vec![(Place::Machine, None)];
    for (slot, physical) in slots
        .into_iter()
        .zip(node.gpus())
        .chain((0..usize::MAX).rev().zip(accelerators))
    {
        places.push((
            Place::Device {
                slot,
                partition: None,
            },
            Some(physical),
        ));
        for (number, partition) in physical.partitions().enumerate() {
            places.push((
                Place::Device {
                    slot,
                    partition: Some(number),
                },
                Some(partition),
            ));
        }
    }
    places
}
