//! How the GPUs of a node are joined, in the words of `nvidia-smi topo -m`.

use std::collections::HashMap;

use itertools::Itertools;
use schema::{Value, Values};
use serde::Serialize;

use crate::{DeviceView, Node};

/// The matrix grows with the square of this, which is far more than one machine holds.
const MAX_GPUS: usize = 256;

/// The words for a path, the fastest first, with what each means.
pub const LEGEND: [(&str, &str); 7] = [
    ("NV", "that many NVLinks"),
    ("XGMI", "AMD Infinity Fabric"),
    ("PIX", "one PCIe switch"),
    ("PXB", "several PCIe switches"),
    ("PHB", "a PCIe host bridge"),
    ("NODE", "host bridges of one NUMA node"),
    ("SYS", "across NUMA nodes"),
];

/// The way from one physical GPU to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Path {
    /// The fastest way: `NV18`, `XGMI`, or else the PCIe path.
    pub link: Option<String>,
    pub pcie: Option<&'static str>,
    /// Whether the first GPU can address the second's memory.
    pub peer_access: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Topology {
    /// The ids of the GPUs that have a PCI address.
    pub gpus: Vec<String>,
    /// From each GPU to each, in that order. The diagonal is empty.
    pub paths: Vec<Vec<Path>>,
}

impl Topology {
    pub fn of(node: &Node) -> Self {
        let gpus = node
            .gpus()
            .into_iter()
            .filter(|gpu| gpu.address().is_some())
            .take(MAX_GPUS)
            .collect_vec();
        // A partition's links are those of its GPU.
        let owners: HashMap<&str, usize> = gpus
            .iter()
            .enumerate()
            .flat_map(|(position, gpu)| {
                gpu.family().map(move |part| (&*part.device().id, position))
            })
            .collect();
        let ends = |link: &schema::Link| Some((*owners.get(&*link.from)?, *owners.get(&*link.to)?));
        let said = node
            .report
            .links
            .iter()
            .filter_map(|link| Some((ends(link)?, &*link.properties)))
            .into_group_map();
        let path = |from: usize, to: usize| match said.get(&(from, to)) {
            _ if from == to => Path::default(),
            said => Path::new(gpus[from], gpus[to], said.map_or(&[], Vec::as_slice)),
        };
        Self {
            paths: (0..gpus.len())
                .map(|from| (0..gpus.len()).map(|to| path(from, to)).collect())
                .collect(),
            gpus: gpus.iter().map(|gpu| gpu.id.clone()).collect(),
        }
    }

    /// The paths from one GPU to the others.
    pub fn from(&self, id: &str) -> impl Iterator<Item = (&str, &Path)> {
        let row = self
            .gpus
            .iter()
            .position(|gpu| gpu == id)
            .map_or(&[][..], |position| &self.paths[position]);
        self.gpus
            .iter()
            .map(String::as_str)
            .zip(row)
            .filter(move |(other, _)| *other != id)
    }

    /// How many ordered pairs have each word, as in `56× NV18`. `None` unless every pair has one.
    pub fn tally<'a>(&'a self, word: impl Fn(&'a Path) -> Option<&'a str>) -> Option<Value> {
        let words: Option<Vec<_>> = self
            .gpus
            .iter()
            .flat_map(|id| self.from(id))
            .map(|(_, path)| word(path))
            .collect();
        let counts = words
            .filter(|words| !words.is_empty())?
            .into_iter()
            .counts();
        Some(Value::names(
            counts
                .into_iter()
                .map(|(word, count)| format!("{count}× {word}")),
        ))
    }
}

impl Path {
    fn new(from: DeviceView, to: DeviceView, said: &[&Values]) -> Self {
        let get = |key: &str| said.iter().find_map(|values| values.get(key));
        let text = |key: &str| get(key)?.as_text();
        let to_switch =
            |gpu: DeviceView| gpu.raw("nvml.nvlink.switch_count").and_then(Value::as_u64);
        let switched = to_switch(from)
            .min(to_switch(to))
            .filter(|_| text("nvml.p2p_status.nvlink").is_none_or(|status| status == "ok"));
        let nvlinks = get("nvml.nvlink_count")
            .and_then(Value::as_u64)
            .max(switched)
            .filter(|count| *count > 0);
        let is_xgmi = ["kfd.link.type", "hsa.link_info.link_type", "hip.link_type"]
            .into_iter()
            .find_map(text)
            == Some("xgmi");
        let pcie = pcie_path(from, to).or_else(|| match text("nvml.topology_common_ancestor")? {
            "internal" | "single" => Some("PIX"),
            "multiple" => Some("PXB"),
            "hostbridge" => Some("PHB"),
            "node" => Some("NODE"),
            "system" => Some("SYS"),
            _ => None,
        });
        let pcie = pcie.or((text("kfd.link.type") == Some("pcie")).then_some("PCIe"));
        let flags = [
            "cuda.access_supported",
            "hip.access_supported",
            "level_zero.can_access_peer",
        ];
        Self {
            link: nvlinks
                .map(|count| format!("NV{count}"))
                .or(is_xgmi.then(|| "XGMI".into()))
                .or(pcie.map(String::from)),
            pcie,
            peer_access: flags
                .into_iter()
                .find_map(|key| get(key)?.as_bool())
                .or(text("hsa.access").map(|access| access != "never_allowed")),
        }
    }
}

fn pcie_path(from: DeviceView, to: DeviceView) -> Option<&'static str> {
    let [ours, theirs] = [ports(from)?, ports(to)?];
    let shared = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    // Below one switch, each GPU is a downstream port and itself away.
    Some(match shared {
        0 if from.raw("pci.numa_node") == to.raw("pci.numa_node") => "NODE",
        0 => "SYS",
        1 => "PHB",
        _ if ours.len().max(theirs.len()) - shared <= 2 => "PIX",
        _ => "PXB",
    })
}

/// The host bridge and the ports down to the card. A switch on the card itself is not on the way.
fn ports(gpu: DeviceView<'_>) -> Option<Vec<&str>> {
    let mut ports = gpu.raw("pci.path")?.as_text()?.split('/').collect_vec();
    if gpu.raw("pci.has_own_switch") == Some(&Value::Bool(true)) {
        ports.truncate(ports.len().saturating_sub(2));
    }
    Some(ports)
}
