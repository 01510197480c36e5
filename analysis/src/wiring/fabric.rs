//! The shape of the NVLinks or XGMI links between the GPUs.

use schema::keys::drm::gpu_metrics::XGMI_LINKS_UP;
use schema::keys::nvml::nvlink::SWITCH_COUNT;

use super::pairs::{Pairs, are_exceptions, each_two};
use crate::node::topology::LinkKind;

#[derive(Debug, Default)]
pub struct Fabric {
    /// No GPU is in two.
    pub islands: Vec<Island>,
    /// The GPUs whose links the report does not tell.
    pub uncollected: Vec<usize>,
    /// Of the pairs whose peer access is known, those that have it both ways.
    pub pairs_with_access: usize,
    pub pairs_without_access: usize,
}

/// GPUs that reach each other without PCIe.
#[derive(Debug)]
pub struct Island {
    pub technology: Technology,
    pub shape: Shape,
    pub members: Vec<Member>,
    /// None behind switches.
    pub links: Vec<DirectLink>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Technology {
    #[strum(to_string = "NVLink")]
    NvLink,
    #[strum(to_string = "XGMI")]
    Xgmi,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Switched,
    Pair,
    /// Each GPU is joined to each other alike, but for a few faults.
    Mesh,
    /// The pairs differ by design, as in a cube mesh or a ring.
    Irregular,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Member {
    pub gpu: usize,
    /// Its working links into the island.
    pub link_count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DirectLink {
    pub ends: [usize; 2],
    /// The number of NVLinks, or XGMI's rate in MB/s where that is known.
    pub capacity: Option<u64>,
}

impl Fabric {
    pub(super) fn new(pairs: &Pairs) -> Self {
        let mut fabric = Self::default();
        fabric.islands.extend(switched_island(pairs));
        for gpu in pairs.everyone() {
            if fabric.island_of(gpu).is_none() {
                let gpus = fabric.reachable_from(pairs, gpu);
                if gpus.len() > 1 {
                    fabric.islands.push(Island::of_direct_links(pairs, &gpus));
                } else if is_uncollected(pairs, gpu) {
                    fabric.uncollected.push(gpu);
                }
            }
        }
        for [a, b] in each_two(&Vec::from_iter(pairs.everyone())) {
            match [pairs.path(a, b).peer_access, pairs.path(b, a).peer_access] {
                [Some(true), Some(true)] => fabric.pairs_with_access += 1,
                [Some(false), _] | [_, Some(false)] => fabric.pairs_without_access += 1,
                _ => {}
            }
        }
        fabric
    }

    pub fn island_of(&self, gpu: usize) -> Option<&Island> {
        self.islands.iter().find(|island| island.has(gpu))
    }

    /// A GPU, and those that its links lead to and that are in no island yet, in order.
    fn reachable_from(&self, pairs: &Pairs, start: usize) -> Vec<usize> {
        let mut is_reached = vec![false; pairs.gpus.len()];
        let mut waiting = vec![start];
        is_reached[start] = true;
        while let Some(gpu) = waiting.pop() {
            for other in pairs.everyone() {
                let is_joined = pairs.uses_fabric(gpu, other) || pairs.uses_fabric(other, gpu);
                if is_joined && !is_reached[other] && self.island_of(other).is_none() {
                    is_reached[other] = true;
                    waiting.push(other);
                }
            }
        }
        pairs.everyone().filter(|gpu| is_reached[*gpu]).collect()
    }
}

impl Island {
    fn of_direct_links(pairs: &Pairs, gpus: &[usize]) -> Self {
        let all = each_two(gpus);
        let is_xgmi = |[a, b]: &[usize; 2]| {
            [pairs.path(*a, *b).link, pairs.path(*b, *a).link].contains(&Some(LinkKind::Xgmi))
        };
        let mut island = Self {
            technology: if all.iter().any(is_xgmi) {
                Technology::Xgmi
            } else {
                Technology::NvLink
            },
            shape: Shape::Irregular,
            members: Vec::new(),
            links: all
                .iter()
                .filter_map(|ends| direct_link(pairs, *ends))
                .collect(),
        };
        for &gpu in gpus {
            let own = island.links.iter().filter(|link| link.ends.contains(&gpu));
            let link_count = match island.technology {
                Technology::NvLink => own
                    .filter_map(|link| link.capacity)
                    .fold(0, u64::saturating_add),
                // KFD's links are those that it found at boot.
                Technology::Xgmi => pairs.gpus[gpu]
                    .integer(XGMI_LINKS_UP)
                    .unwrap_or(own.count() as u64),
            };
            island.members.push(Member { gpu, link_count });
        }
        let differing = all.len() - island.links.len() + island.weaker_links().len();
        if gpus.len() == 2 && differing == 0 {
            island.shape = Shape::Pair;
        } else if are_exceptions(differing, all.len()) {
            island.shape = Shape::Mesh;
        }
        island
    }

    pub fn has(&self, gpu: usize) -> bool {
        self.members.iter().any(|member| member.gpu == gpu)
    }

    pub fn gpus(&self) -> Vec<usize> {
        self.members.iter().map(|member| member.gpu).collect()
    }

    /// The ends of the links that carry less than the island's best.
    pub fn weaker_links(&self) -> Vec<[usize; 2]> {
        let best = self.links.iter().filter_map(|link| link.capacity).max();
        let is_weaker = |link: &&DirectLink| link.capacity.is_some() && link.capacity < best;
        self.links
            .iter()
            .filter(is_weaker)
            .map(|link| link.ends)
            .collect()
    }
}

fn switched_island(pairs: &Pairs) -> Option<Island> {
    let mut members = Vec::new();
    for (gpu, device) in pairs.gpus.iter().enumerate() {
        if let Some(link_count) = device.integer(SWITCH_COUNT)
            && pairs.switched.has(device)
            && (link_count > 0 || !pairs.is_in_mig_mode(gpu))
        {
            members.push(Member { gpu, link_count });
        }
    }
    (!members.is_empty()).then_some(Island {
        technology: Technology::NvLink,
        shape: Shape::Switched,
        members,
        links: Vec::new(),
    })
}

/// Where the two directions differ, the worse one counts.
fn direct_link(pairs: &Pairs, [a, b]: [usize; 2]) -> Option<DirectLink> {
    let mut capacities = Vec::new();
    for (from, to) in [(a, b), (b, a)] {
        let path = pairs.path(from, to);
        if pairs.uses_fabric(from, to) && !path.is_relayed {
            capacities.push(path.nvlinks.or(path.bandwidth));
        } else if pairs.is_collected(from, to) {
            return None;
        }
    }
    let capacity = capacities.iter().flatten().min().copied();
    (!capacities.is_empty()).then_some(DirectLink {
        ends: [a, b],
        capacity,
    })
}

/// No fabric joins two makers' GPUs, so nothing is missing for a maker's only GPU.
fn is_uncollected(pairs: &Pairs, gpu: usize) -> bool {
    let vendor = pairs.gpus[gpu].vendor();
    let is_of_maker = |other: &usize| *other != gpu && pairs.gpus[*other].vendor() == vendor;
    let mut others = pairs.everyone().filter(is_of_maker).peekable();
    others.peek().is_some() && !others.any(|other| pairs.is_collected(gpu, other))
}
