//! A machine as an admin would draw it: the PCIe tree above the GPUs, the fabric below them, and what is odd in either.
//!
//! Throughout, a GPU is a position in `Wiring::gpus`.

mod fabric;
mod inspect;
mod odd_pairs;
mod oddity;
mod pairs;
mod split;
#[cfg(test)]
mod tests;
mod tree;

pub use fabric::{DirectLink, Fabric, Island, Member, Shape, Technology};
pub use oddity::{Fault, Oddity, PairFault, Shortfall, Split};
use schema::keys::{device, nvml, pci};
use schema::{Role, Value};
pub use tree::{Branch, BranchKind, Leaf, Tree};

use self::pairs::Pairs;
use crate::findings::Finding;
use crate::node::{DeviceView, Node};

#[derive(Debug, Default)]
pub struct Wiring {
    pub gpus: Vec<Gpu>,
    pub tree: Tree,
    pub fabric: Fabric,
    /// The worst first.
    pub oddities: Vec<Oddity>,
}

/// A physical GPU. Its partitions share its links.
#[derive(Debug, Default)]
pub struct Gpu {
    pub id: String,
    pub name: String,
    pub address: Option<String>,
    pub numa_node: Option<u64>,
    pub cpus: Option<String>,
    pub pcie_width: Option<u64>,
    pub partitions: usize,
    /// A vGPU or a virtual function, whose physical GPU is out of sight.
    pub is_virtual: bool,
}

impl Wiring {
    /// `findings` are those of `check`, which alone decide what is an error or a warning.
    pub fn new(node: &Node, findings: &[Finding]) -> Self {
        let pairs = Pairs::new(node);
        let gpus: Vec<Gpu> = pairs.gpus.iter().map(|gpu| Gpu::new(*gpu)).collect();
        let fabric = Fabric::new(&pairs);
        Self {
            tree: Tree::new(&pairs, &gpus),
            oddities: inspect::find(&pairs, &fabric, findings),
            gpus,
            fabric,
        }
    }
}

impl Gpu {
    fn new(gpu: DeviceView) -> Self {
        let with_role = |role| gpu.device().with_role(role).next().map(|(_, value)| value);
        let inventory = &gpu.node.node_type().inventory;
        Self {
            id: gpu.id.clone(),
            name: gpu.name.clone(),
            address: gpu.address().map(String::from),
            // The kernel gives -1 where there is no NUMA.
            numa_node: with_role(Role::NumaNode).and_then(Value::as_u64),
            cpus: with_role(Role::CpuAffinity).map(ToString::to_string),
            pcie_width: gpu.get(device::PCIE_WIDTH).and_then(Value::as_u64),
            partitions: inventory.partition_count_of(gpu.installed()),
            is_virtual: gpu.get(pci::PHYSFN).is_some()
                || gpu.text(nvml::VIRTUALIZATION_MODE) == Some("vgpu"),
        }
    }
}
