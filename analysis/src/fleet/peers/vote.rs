//! Which peer's value of a key is expected of the others.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;
use schema::catalogue::Better;
use schema::keys::node;
use schema::{Key, SourceId, Value};

use super::basis::depends_on_server;
use super::holder::Holder;
use crate::compare::{Change, change};
use crate::findings::FindingId;

/// A runner-up with this share of the leader's votes makes it a split, and no majority.
const EVEN: f64 = 0.9;

/// The peers that have one value.
struct Candidate<'h, 'a> {
    /// The one of them with the most seats.
    holder: &'h Holder<'a>,
    votes: usize,
    /// The votes of nodes with no known error.
    healthy_votes: usize,
}

/// OpenCL drivers come with many packages, so one node that has another does not put all the rest in the wrong.
pub fn expects_the_best(key: Key) -> bool {
    if node::source::STATUS.matches(key) {
        return key.instance().map(SourceId::parse) != Some(SourceId::Opencl);
    }
    key.better() != Better::Neither && key != node::OPENCL_DRIVERS
}

/// The best value that can be believed. Of values that have no order among them, the commonest.
pub fn best<'h, 'a>(key: Key, peers: &[&'h Holder<'a>]) -> Option<&'h Holder<'a>> {
    let credible = peers
        .iter()
        .copied()
        .filter(|holder| sets_the_standard(key, holder))
        .collect_vec();
    let ranked = candidates(key, &credible, &HashSet::default());
    let holders = ranked.into_iter().map(|candidate| candidate.holder);
    let best = holders.reduce(|best, holder| {
        if is_better(key, holder, best) {
            holder
        } else {
            best
        }
    })?;
    // A limit that was raised past the board's default is not what the others lack, unless most of them have it.
    let usual =
        majority(key, peers, &HashSet::default()).filter(|usual| is_above_default(key, usual));
    usual.or(Some(best))
}

fn is_better(key: Key, holder: &Holder, other: &Holder) -> bool {
    let facts = other.facts.get(key).zip(holder.facts.get(key));
    facts.is_some_and(|(other, own)| change(key, other, own) == Some(Change::Better))
}

fn sets_the_standard(key: Key, holder: &Holder) -> bool {
    let is_doubted = holder.member.findings.iter().any(|finding| {
        matches!(
            finding.id,
            FindingId::ValueImplausible | FindingId::ValueShiftedIds | FindingId::ArchMismatch
        ) && finding.keys.contains(&key)
    });
    let is_other_hardware =
        depends_on_server(key) && (holder.is_lone_server || holder.has_stray_gpu);
    !is_doubted && !is_other_hardware && !is_above_default(key, holder)
}

fn is_above_default(key: Key, holder: &Holder) -> bool {
    let amount = |key| holder.facts.value(key).and_then(Value::as_f64);
    key.default_setting()
        .and_then(amount)
        .is_some_and(|default| amount(key) > Some(default))
}

/// The value of the majority, if some healthy node has it, and otherwise that of the healthy nodes' majority. Where
/// they are even, a value that is better than the other decides.
pub fn majority<'h, 'a>(
    key: Key,
    peers: &[&'h Holder<'a>],
    faulty: &HashSet<usize>,
) -> Option<&'h Holder<'a>> {
    let all = candidates(key, peers, faulty);
    let leader = |votes: fn(&Candidate) -> usize| {
        let ranked = all
            .iter()
            .sorted_by_key(|candidate| Reverse(votes(candidate)))
            .collect_vec();
        let (first, others) = ranked.split_first()?;
        let total: usize = all.iter().map(votes).sum();
        let runner_up = others.first().map_or(0, |second| votes(second));
        (2 * votes(first) > total && (runner_up as f64) < EVEN * votes(first) as f64)
            .then_some(*first)
    };
    let of_all = leader(|candidate| candidate.votes);
    let has_healthy_node = all.iter().any(|candidate| candidate.healthy_votes > 0);
    let chosen = match of_all {
        Some(leader) if leader.healthy_votes > 0 || !has_healthy_node => Some(leader),
        _ => leader(|candidate| candidate.healthy_votes),
    };
    let better_of_two = || match &all[..] {
        [first, second] if is_better(key, first.holder, second.holder) => Some(first),
        [first, second] if is_better(key, second.holder, first.holder) => Some(second),
        _ => None,
    };
    chosen
        .or_else(better_of_two)
        .map(|candidate| candidate.holder)
}

/// The commonest first. Values that agree within their rounding are one candidate.
fn candidates<'h, 'a>(
    key: Key,
    peers: &[&'h Holder<'a>],
    faulty: &HashSet<usize>,
) -> Vec<Candidate<'h, 'a>> {
    let by_value = peers
        .iter()
        .copied()
        .into_group_map_by(|holder| holder.facts.value(key));
    let mut distinct = Vec::new();
    for mut holders in by_value.into_values() {
        holders.sort_by_key(|holder| Reverse(holder.seats.len()));
        let seats = holders.iter().flat_map(|holder| &holder.seats);
        let healthy_votes = seats
            .clone()
            .filter(|seat| !faulty.contains(&seat.node))
            .count();
        distinct.push(Candidate {
            holder: holders[0],
            votes: seats.count(),
            healthy_votes,
        });
    }
    distinct.sort_by_key(|candidate| (Reverse(candidate.votes), candidate.holder.seats[0].node));

    let mut merged: Vec<Candidate> = Vec::new();
    for candidate in distinct {
        let agrees = |leader: &&mut Candidate| {
            let facts = leader
                .holder
                .facts
                .get(key)
                .zip(candidate.holder.facts.get(key));
            facts.is_some_and(|(theirs, own)| theirs.agrees_with(own))
        };
        match merged.first_mut().filter(agrees) {
            Some(leader) => {
                leader.votes += candidate.votes;
                leader.healthy_votes += candidate.healthy_votes;
            }
            None => merged.push(candidate),
        }
    }
    merged
}
