//! Picks devices of a node, as `INPUT#SELECTOR` does.

use itertools::Itertools;
use schema::{DeviceKind, PciAddress, Value};

use crate::{DeviceView, Node, keys};

/// A whole node, or some of its devices.
#[derive(Clone)]
pub struct Selection<'a> {
    pub node: &'a Node,
    pub devices: Vec<DeviceView<'a>>,
    pub is_whole: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("no device matches \"{selector}\". The choices are:{}", choices.iter().map(|line| format!("\n  {line}")).join(""))]
pub struct SelectError {
    selector: String,
    choices: Vec<String>,
}

impl<'a> Selection<'a> {
    pub fn whole(node: &'a Node) -> Self {
        Self {
            node,
            devices: node.main_devices(),
            is_whole: !node.is_architecture(),
        }
    }

    /// The selector is a position, an id, a UUID or its start, a PCI address, an HSA path, `default`, or a part
    /// of the name. Several are joined by commas.
    pub fn new(node: &'a Node, selector: Option<&str>) -> Result<Self, SelectError> {
        let Some(selectors) = selector else {
            return Ok(Self::whole(node));
        };
        let mut devices = Vec::new();
        for selector in selectors.split(',').map(str::trim) {
            let found = matches(node, selector);
            if found.is_empty() {
                return Err(SelectError {
                    selector: selector.into(),
                    choices: choices(node),
                });
            }
            devices.extend(found);
        }
        Ok(Self {
            node,
            devices: devices
                .into_iter()
                .unique_by(|device| device.index)
                .collect(),
            is_whole: false,
        })
    }
}

/// The devices that match in the most exact way.
fn matches<'a>(node: &'a Node, selector: &str) -> Vec<DeviceView<'a>> {
    let wholes = || node.devices().filter(|device| device.parent.is_none());
    // A small number is never a part of a name, or a missing GPU 1 would pick every H100.
    if let Ok(position @ ..64) = selector.parse::<usize>() {
        return wholes().nth(position).into_iter().collect();
    }
    if selector == "default" {
        return default_device(node).into_iter().collect();
    }
    let wanted = selector.to_lowercase();
    let address = selector.parse::<PciAddress>().ok();
    let is_at = |device: DeviceView| {
        address?
            .may_equal(device.address()?.parse().ok()?)
            .then_some(())
    };
    let tests: [&dyn Fn(DeviceView) -> bool; 4] = [
        &|device| device.id == wanted || device.text("device.hsa_path") == Some(selector),
        &|device| device.parent.is_none() && is_at(device).is_some(),
        &|device| has_uuid(device, &wanted),
        &|device| !wanted.is_empty() && device.name.to_lowercase().contains(&wanted),
    ];
    let mut found = tests
        .iter()
        .map(|test| node.devices().filter(|device| test(*device)).collect_vec());
    found
        .find(|devices| !devices.is_empty())
        .unwrap_or_default()
}

fn has_uuid(device: DeviceView, wanted: &str) -> bool {
    fn bare(uuid: &str) -> &str {
        uuid.trim_start_matches("gpu-").trim_start_matches("mig-")
    }
    // Without its prefix, a short start of a UUID could as well be a model such as A100.
    let is_uuid = !bare(wanted).is_empty() && (bare(wanted) != wanted || wanted.len() >= 8);
    is_uuid
        && keys::UUIDS
            .iter()
            .filter_map(|key| device.text(key))
            .any(|uuid| bare(&uuid.to_lowercase()).starts_with(bare(wanted)))
}

/// The device that a program gets when it does not choose: number 0 of the vendor's own API.
pub fn default_device(node: &Node) -> Option<DeviceView<'_>> {
    let gpus = || {
        node.devices()
            .filter(|device| device.kind() == DeviceKind::Gpu)
    };
    let first_of = |key: &&str| {
        gpus()
            .filter(|gpu| gpu.raw(key).is_some())
            .min_by_key(|gpu| gpu.raw(key).and_then(Value::as_u64))
    };
    let by_api = [
        "cuda.index",
        "hip.index",
        "hsa.index",
        "level_zero.index",
        "kfd.node",
        "opencl.index",
    ]
    .iter()
    .find_map(first_of);
    by_api.or_else(|| node.main_devices().first().copied())
}

fn choices(node: &Node) -> Vec<String> {
    let mut positions = 0..;
    let describe = |device: DeviceView| {
        let position = device
            .parent
            .is_none()
            .then(|| positions.next().unwrap_or_default().to_string());
        let names = [
            position.as_deref(),
            Some(&device.id),
            device.address(),
            device.text("device.hsa_path"),
            Some(&device.name),
        ];
        crate::render::printable(&names.into_iter().flatten().join("  ")).into_owned()
    };
    let choices = node.devices().map(describe).collect_vec();
    if choices.is_empty() {
        vec!["none: the report has no device".into()]
    } else {
        choices
    }
}
