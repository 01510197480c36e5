//! What a table's columns stand for.

use itertools::Itertools;
use serde::Serialize;

use crate::{DeviceView, Node};

/// A machine, or identical devices of one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Column {
    /// "8× NVIDIA H100 80GB HBM3", or the machine's name.
    pub title: String,
    pub node: String,
    pub devices: Vec<String>,
}

impl Column {
    /// A column for each group of identical devices.
    pub fn of(groups: &[Vec<DeviceView>]) -> Vec<Self> {
        let nodes = Node::distinct_titles(&groups.iter().map(|group| group[0].node).collect_vec());
        let column = |(group, node): (&Vec<DeviceView>, String)| Self {
            title: if group.len() == 1 {
                group[0].name.clone()
            } else {
                format!("{}× {}", group.len(), group[0].name)
            },
            node,
            devices: group
                .iter()
                .filter(|device| !device.node.is_architecture())
                .map(|device| device.id.clone())
                .collect(),
        };
        groups.iter().zip(nodes).map(column).collect()
    }

    /// Which machine and devices these are: "node017 gpu0–gpu7". Empty for a machine or a bare architecture.
    pub fn place(&self) -> String {
        if self.devices.is_empty() {
            String::new()
        } else {
            format!("{} {}", self.node, id_range(&self.devices))
        }
    }
}

/// Groups the identical devices of each machine, in their order.
pub fn fold<'a>(devices: &[DeviceView<'a>]) -> Vec<Vec<DeviceView<'a>>> {
    let mut groups: Vec<Vec<DeviceView>> = Vec::new();
    for device in devices {
        let fits = |group: &&mut Vec<DeviceView>| {
            std::ptr::eq(group[0].node, device.node) && group[0].is_identical_to(*device)
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(*device),
            None => groups.push(vec![*device]),
        }
    }
    groups
}

/// Device ids with their runs shortened: "gpu0–gpu2, gpu4".
pub fn id_range(ids: &[String]) -> String {
    let split = |id: &'_ str| {
        let stem = id.trim_end_matches(|character: char| character.is_ascii_digit());
        Some((stem.to_string(), id[stem.len()..].parse::<u32>().ok()?))
    };
    let follows = |a: &String, b: &String| {
        split(a)
            .zip(split(b))
            .is_some_and(|(a, b)| a.0 == b.0 && a.1.checked_add(1) == Some(b.1))
    };
    let runs = ids.chunk_by(follows).map(|run| match run {
        [first, _, .., last] => format!("{first}–{last}"),
        short => short.join(", "),
    });
    match &runs.collect_vec()[..] {
        [first, second, _, _, _, .., last] => format!("{first}, {second} … {last}"),
        runs => runs.join(", "),
    }
}
