//! What a report says of each two GPUs.

use schema::Value;
use schema::keys::drm::gpu_metrics::XGMI_LINKS_UP;
use schema::keys::{device, nvml};
use schema::order::Order;

use crate::derived::health::SwitchedModels;
use crate::node::topology::{LinkKind, MAX_GPUS, Path, Topology};
use crate::node::{DeviceView, Node};

/// The topology, with the GPUs too that it leaves out for having no address.
pub struct Pairs<'a> {
    pub gpus: Vec<DeviceView<'a>>,
    pub switched: SwitchedModels<'a>,
    topology: &'a Topology,
    /// Each GPU's position in the topology.
    rows: Vec<Option<usize>>,
    unknown: Path,
}

impl<'a> Pairs<'a> {
    pub fn new(node: &'a Node) -> Self {
        let topology = node.node_type().topology();
        let gpus: Vec<DeviceView> = node.gpus().take(MAX_GPUS).collect();
        let row = |gpu: &DeviceView| topology.gpus.iter().position(|id| *id == gpu.id);
        Self {
            rows: gpus.iter().map(row).collect(),
            switched: SwitchedModels::among(gpus.iter().map(|gpu| gpu.device())),
            gpus,
            topology,
            unknown: Path::default(),
        }
    }

    pub fn everyone(&self) -> std::ops::Range<usize> {
        0..self.gpus.len()
    }

    pub fn path(&self, from: usize, to: usize) -> &Path {
        match (self.rows[from], self.rows[to]) {
            (Some(from), Some(to)) => &self.topology.paths[from][to],
            _ => &self.unknown,
        }
    }

    /// Whether the report would show NVLink or XGMI between the two, if there were any.
    pub fn is_collected(&self, a: usize, b: usize) -> bool {
        let has_every_kfd_link =
            |gpu: usize| self.gpus[gpu].device_type().spec.xgmi_peers.is_some();
        let path = self.path(a, b);
        (path.link.is_some() && !path.may_be_faster)
            || (has_every_kfd_link(a) && has_every_kfd_link(b))
    }

    /// Whether the way from one to the other is NVLink or XGMI, over any number of hops.
    pub fn uses_fabric(&self, from: usize, to: usize) -> bool {
        matches!(
            self.path(from, to).link,
            Some(LinkKind::NvLink(_) | LinkKind::Xgmi)
        )
    }

    /// Whether a source speaks of the way between the two, in either direction.
    pub fn is_reported(&self, a: usize, b: usize) -> bool {
        self.path(a, b).is_reported || self.path(b, a).is_reported
    }

    /// How many NVLinks or XGMI links are up, wherever they lead.
    pub fn active_links(&self, gpu: usize) -> Option<u64> {
        let device = self.gpus[gpu];
        let count = device.get(XGMI_LINKS_UP).or(device.get(device::PEER_LINKS));
        count
            .and_then(Value::as_u64)
            .filter(|_| !self.is_in_mig_mode(gpu))
    }

    /// `None` unless the GPU is of a model that is on NVSwitches here.
    pub fn links_to_switches(&self, gpu: usize) -> Option<u64> {
        let device = self.gpus[gpu];
        let count = device.integer(nvml::nvlink::SWITCH_COUNT);
        let count = count.filter(|_| self.switched.has(&device))?;
        Some(if self.has_no_nvlink_up(gpu) { 0 } else { count })
    }

    pub fn has_no_nvlink_up(&self, gpu: usize) -> bool {
        self.gpus[gpu].integer(nvml::nvlink::ACTIVE_COUNT) == Some(0)
    }

    pub fn is_same_model(&self, a: usize, b: usize) -> bool {
        self.gpus[a].name == self.gpus[b].name
    }

    pub fn others_of_model(&self, gpu: usize) -> impl Iterator<Item = usize> {
        self.everyone()
            .filter(move |other| *other != gpu && self.is_same_model(gpu, *other))
    }

    /// MIG turns NVLink and peer access off.
    pub fn is_in_mig_mode(&self, gpu: usize) -> bool {
        self.gpus[gpu].flag(nvml::mig_mode::CURRENT) == Some(true)
    }
}

/// Each two of some GPUs, once.
pub fn each_two(gpus: &[usize]) -> Vec<[usize; 2]> {
    let mut pairs = Vec::new();
    for (position, a) in gpus.iter().enumerate() {
        pairs.extend(gpus[position + 1..].iter().map(|b| [*a, *b]));
    }
    pairs
}

/// Sorts GPUs into the sets that are joined over any number of hops. Each is in order.
pub fn connected_sets(gpus: &[usize], is_joined: &dyn Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let mut left = gpus.to_vec();
    let mut sets = Vec::new();
    while !left.is_empty() {
        let mut set = vec![left.remove(0)];
        let mut visited = 0;
        while let Some(&gpu) = set.get(visited) {
            set.extend(left.extract_if(.., |other| is_joined(gpu, *other)));
            visited += 1;
        }
        set.order_by(Ord::cmp);
        sets.push(set);
    }
    sets
}

/// Whether so few of a kind differ that they are exceptions to a design, and not part of it. In a cube mesh, a ring
/// and any part of one that a job is given, more than a quarter of the pairs differ from the best.
pub fn are_exceptions(differing: usize, all: usize) -> bool {
    differing * 4 <= all
}
