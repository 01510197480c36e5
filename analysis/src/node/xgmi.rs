//! Which GPUs XGMI joins directly, by KFD's weights.

use foldhash::{HashMap, HashSet};
use schema::keys::kfd;
use schema::{SourceId, Status, Value};

use super::spec::NodeSpec;

/// The weights are those of `kfd_fill_gpu_xgmi_link_to_gpu` in Linux. Between whole GPUs, each hop costs this.
const HOP: u64 = 15;
/// The way between two partitions of one GPU.
const WITHIN_A_GPU: u64 = 13;
/// From a partition to its GPU's port, over one hop, and on to the other partition.
const BETWEEN_PARTITIONED_GPUS: u64 = WITHIN_A_GPU + HOP + WITHIN_A_GPU;

pub fn is_several_hops(weight: u64) -> bool {
    weight > HOP && weight.is_multiple_of(HOP)
}

/// Every `usize` is the position of a physical GPU in the report's devices.
#[derive(Default)]
pub struct XgmiPeers {
    direct: HashMap<usize, HashSet<usize>>,
    /// GPUs with a link whose weight does not tell its hops, as where the driver could not count them.
    in_doubt: HashSet<usize>,
    /// A link is recorded only if the nodes at both of its ends were read.
    has_every_node: bool,
}

impl XgmiPeers {
    pub fn new(node: &NodeSpec, physical: impl Fn(&str) -> Option<usize>) -> Self {
        let mut kfd = node
            .sources
            .iter()
            .filter(|source| source.name == SourceId::Kfd);
        let mut peers = Self {
            has_every_node: kfd.all(|source| {
                source.status == Status::Ok && !source.properties.contains(kfd::DENIED_NODES)
            }),
            ..Self::default()
        };
        for link in node.links.iter() {
            let values = &link.properties;
            if values.get(kfd::link::TYPE).and_then(Value::as_text) == Some("xgmi")
                && let (Some(from), Some(to)) = (physical(&link.from), physical(&link.to))
                && from != to
            {
                peers.add(
                    from,
                    to,
                    values.get(kfd::link::WEIGHT).and_then(Value::as_u64),
                );
            }
        }
        peers
    }

    fn add(&mut self, from: usize, to: usize, weight: Option<u64>) {
        match weight {
            Some(HOP | BETWEEN_PARTITIONED_GPUS) => {
                self.direct.entry(from).or_default().insert(to);
            }
            Some(weight) if is_several_hops(weight) => {}
            _ => {
                self.in_doubt.insert(from);
            }
        }
    }

    /// How many GPUs are one hop away, unless the count could be too low.
    pub fn count(&self, gpu: usize) -> Option<usize> {
        let is_known = self.has_every_node && !self.in_doubt.contains(&gpu);
        is_known.then(|| self.direct.get(&gpu).map_or(0, HashSet::len))
    }
}
