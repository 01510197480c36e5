//! The shape of the NVLinks or XGMI links between the GPUs.

use schema::keys::drm::gpu_metrics::XGMI_LINKS_UP;

use super::pairs::{Pairs, are_exceptions, connected_sets, each_two};
use crate::node::topology::LinkKind;

#[derive(Debug, Default)]
pub struct Fabric {
    /// No GPU is in two.
    pub islands: Vec<Island>,
    /// The GPUs whose links are up and should lead to the others, but are joined to none.
    pub cut_off: Vec<Member>,
    /// The GPUs of which the report does not tell what they are joined to.
    pub uncollected: Vec<usize>,
    /// Of the pairs whose peer access is known, those that have it both ways.
    pub pairs_with_access: usize,
    pub pairs_without_access: usize,
    /// The GPUs whose peer access is known with no other.
    pub access_unknown: Vec<usize>,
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
        let (mut on_switches, mut direct) = (Vec::new(), Vec::new());
        for gpu in pairs.everyone() {
            if has_links_to_unknown_peers(pairs, gpu) {
                fabric.uncollected.push(gpu);
            } else if pairs.links_to_switches(gpu) > Some(0) {
                on_switches.push(gpu);
            } else {
                direct.push(gpu);
            }
        }
        fabric.add_switched(pairs, &on_switches);
        fabric.add_direct(pairs, &direct);
        fabric.count_access(pairs);
        fabric
    }

    pub fn island_of(&self, gpu: usize) -> Option<&Island> {
        self.islands.iter().find(|island| island.has(gpu))
    }

    /// Links that are up do not show that the switches route between them: only the pairs do.
    fn add_switched(&mut self, pairs: &Pairs, gpus: &[usize]) {
        let member = |gpu: &usize| Member {
            gpu: *gpu,
            link_count: pairs.links_to_switches(*gpu).unwrap_or_default(),
        };
        let is_joined =
            |a, b| pairs.is_reported(a, b) && pairs.uses_fabric(a, b) && pairs.uses_fabric(b, a);
        let active = gpus
            .iter()
            .filter(|gpu| !pairs.is_in_mig_mode(**gpu))
            .count();
        for set in connected_sets(gpus, &is_joined) {
            match set[..] {
                [gpu] if pairs.is_in_mig_mode(gpu) => {}
                [gpu] if active > 1 => self.cut_off.push(member(&gpu)),
                _ => self.islands.push(Island {
                    technology: Technology::NvLink,
                    shape: Shape::Switched,
                    members: set.iter().map(member).collect(),
                    links: Vec::new(),
                }),
            }
        }
    }

    fn add_direct(&mut self, pairs: &Pairs, gpus: &[usize]) {
        let is_joined = |a, b| {
            (pairs.uses_fabric(a, b) || pairs.uses_fabric(b, a))
                && !pairs.has_no_nvlink_up(a)
                && !pairs.has_no_nvlink_up(b)
        };
        for set in connected_sets(gpus, &is_joined) {
            let gpu = set[0];
            if set.len() > 1 {
                self.islands.push(Island::of_direct_links(pairs, &set));
            } else if pairs.links_to_switches(gpu).is_none() && is_uncollected(pairs, gpu) {
                self.uncollected.push(gpu);
            } else if let Some(link_count) = xgmi_links_to_all(pairs, gpu) {
                self.cut_off.push(Member { gpu, link_count });
            }
        }
    }

    fn count_access(&mut self, pairs: &Pairs) {
        let mut is_known = vec![false; pairs.gpus.len()];
        for [a, b] in each_two(&Vec::from_iter(pairs.everyone())) {
            match [pairs.path(a, b).peer_access, pairs.path(b, a).peer_access] {
                [Some(true), Some(true)] => self.pairs_with_access += 1,
                [Some(false), _] | [_, Some(false)] => self.pairs_without_access += 1,
                _ => continue,
            }
            is_known[a] = true;
            is_known[b] = true;
        }
        self.access_unknown = pairs.everyone().filter(|gpu| !is_known[*gpu]).collect();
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

/// The GPU's XGMI links that are up, if they are enough for one to each other GPU of its model.
pub(super) fn xgmi_links_to_all(pairs: &Pairs, gpu: usize) -> Option<u64> {
    let others = pairs.others_of_model(gpu).count() as u64;
    let count = pairs.gpus[gpu].integer(XGMI_LINKS_UP);
    count.filter(|count| others > 0 && *count >= others)
}

/// The GPU says that links are up, and no source says whether they join it to another that has some.
fn has_links_to_unknown_peers(pairs: &Pairs, gpu: usize) -> bool {
    let has_links = |gpu: &usize| pairs.active_links(*gpu) > Some(0);
    let mut others = pairs.others_of_model(gpu).filter(has_links).peekable();
    has_links(&gpu) && others.peek().is_some() && !others.any(|other| pairs.is_reported(gpu, other))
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
