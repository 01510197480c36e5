//! Holds each node of a group against its peers.
//!
//! Where a key has a better direction, the best value among the peers is expected, however few have it. Where it has
//! none, the majority's is.

mod basis;
mod holder;
mod vote;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use schema::catalogue::Class;
use schema::keys::node;
use schema::{Key, Role};

use self::basis::Basis;
pub use self::holder::most_complete;
use self::holder::{Holder, Population};
use super::coverage::FleetNode;
use super::departure::NodeDifferences;
use super::groups::{HardwareGroup, Models};
use crate::check::finding_id;
use crate::compare::{Change, Difference, Fact, Impact, Relation, Slot, change};
use crate::findings::Severity;

#[derive(Default)]
pub struct PeerComparison {
    pub departures: NodeDifferences,
    /// Each node's own value of the keys on which there is no majority.
    pub splits: NodeDifferences,
}

/// `is_accepted` tells whether the user has ignored or waived a node's difference.
pub fn compare(
    nodes: &[FleetNode],
    group: &HardwareGroup,
    models: &Models,
    memory_tolerance: f64,
    is_accepted: &dyn Fn(usize, &Difference, Option<&str>) -> bool,
) -> PeerComparison {
    let population = Population::new(nodes, group, models);
    let holders = population.holders();
    let has_error = |position: &usize| {
        nodes[*position]
            .member
            .findings
            .iter()
            .any(|finding| finding.severity == Severity::Error && finding.waived.is_none())
    };
    let mut judge = Judge {
        relation: Relation {
            are_peers: true,
            memory_tolerance,
        },
        is_accepted,
        faulty: group.nodes.iter().copied().filter(has_error).collect(),
        found: PeerComparison::default(),
    };

    let mut without_direction = Vec::new();
    for key in varying_keys(&holders) {
        for peers in peer_sets(key, &holders) {
            if vote::expects_the_best(key) {
                judge.against_the_best(key, &peers);
            } else {
                without_direction.push((key, peers));
            }
        }
    }
    // These come last, since a fault's side effects must not outvote the healthy nodes.
    let faulty = judge.faulty.clone();
    for (key, peers) in without_direction {
        match vote::majority(key, &peers, &faulty) {
            Some(expected) => judge.against(key, expected, &peers),
            None => judge.split(key, &peers),
        }
    }
    judge.found
}

/// The drivers' own keys in which some holders differ. Derived rows only repeat those, and a key that the catalogue
/// lacks may be a reading.
fn varying_keys(holders: &[Holder]) -> Vec<Key> {
    let is_judged = |key: Key| {
        key.class().is_some_and(Class::is_compared)
            && (!key.source().is_derived() || key.source() == schema::SourceId::Node)
            && !key.has(Role::BoardVariant)
    };
    let mut first: HashMap<Key, &Fact> = HashMap::default();
    let mut varying = HashSet::default();
    for holder in holders.iter().unique_by(|holder| holder.sample) {
        for (key, fact) in holder.facts.iter().filter(|(_, fact)| fact.is_known()) {
            if first.entry(key).or_insert(fact).value() != fact.value() {
                varying.insert(key);
            }
        }
    }
    varying
        .into_iter()
        .filter(|key| is_judged(*key))
        .sorted()
        .collect()
}

/// The holders that know a key, in sets within which it is fair to compare it.
fn peer_sets<'h, 'a>(key: Key, holders: &'h [Holder<'a>]) -> Vec<Vec<&'h Holder<'a>>> {
    let knowing = holders
        .iter()
        .filter(|holder| holder.facts.get(key).is_some_and(Fact::is_known));
    knowing
        .into_group_map_by(|holder| Basis::new(key, holder))
        .into_values()
        .collect()
}

struct Judge<'a> {
    relation: Relation,
    is_accepted: &'a dyn Fn(usize, &Difference, Option<&str>) -> bool,
    /// The nodes that are known to have an error.
    faulty: HashSet<usize>,
    found: PeerComparison,
}

impl Judge<'_> {
    fn against_the_best(&mut self, key: Key, peers: &[&Holder]) {
        if let Some(best) = vote::best(key, peers) {
            self.against(key, best, peers);
        }
    }

    fn against(&mut self, key: Key, expected: &Holder, peers: &[&Holder]) {
        for holder in peers {
            let Some(difference) = self.difference(key, expected, holder) else {
                continue;
            };
            let is_error = finding_id(difference.impact).severity() == Severity::Error;
            for seat in holder
                .seats
                .iter()
                .filter(|seat| !(self.is_accepted)(seat.node, &difference, seat.device))
            {
                self.found
                    .departures
                    .add(seat.node, &difference, seat.device);
                if is_error {
                    self.faulty.insert(seat.node);
                }
            }
        }
    }

    fn difference(&self, key: Key, expected: &Holder, holder: &Holder) -> Option<Difference> {
        let mut difference = Difference::in_key(key, expected.facts, holder.facts, self.relation)?;
        let is_better =
            change(key, expected.facts.get(key)?, holder.facts.get(key)?) == Some(Change::Better);
        match difference.impact {
            Impact::Tolerated | Impact::Improved => return None,
            // No node is kept from jobs for being better.
            Impact::Reconfigured if is_better => difference.impact = Impact::Changed,
            _ => {}
        }
        if key == node::GPU_COUNT {
            difference.lost_slots = lost_slots(expected, holder);
        }
        Some(difference)
    }

    fn split(&mut self, key: Key, peers: &[&Holder]) {
        let impact = if key.class() == Some(Class::Configuration) {
            Impact::Reconfigured
        } else {
            Impact::Changed
        };
        for holder in peers {
            let difference = Difference::new(key, impact, None, holder.facts.value(key))
                .related_by(holder.facts);
            for seat in holder
                .seats
                .iter()
                .filter(|seat| !(self.is_accepted)(seat.node, &difference, seat.device))
            {
                self.found.splits.add(seat.node, &difference, seat.device);
            }
        }
    }
}

/// Where the expected node has a GPU and the other has none, if the two share their other addresses.
fn lost_slots(expected: &Holder, holder: &Holder) -> Vec<Slot> {
    let (complete, node) = (expected.member.node.gpus(), holder.member.node.gpus());
    let addresses: HashSet<_> = node.clone().map(|gpu| gpu.address()).collect();
    let lost = complete
        .clone()
        .filter(|gpu| !addresses.contains(&gpu.address()))
        .map(Slot::of)
        .collect_vec();
    if node.len() + lost.len() == complete.len() {
        lost
    } else {
        Vec::new()
    }
}
