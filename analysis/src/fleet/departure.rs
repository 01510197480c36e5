//! Where nodes depart from their norm. Departures that go together are told as one.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};
use schema::Value;
use schema::catalogue::{self, Class};
use serde::Serialize;

use super::digest::Digest;
use super::groups::{Slot, slots};
use super::hosts;
use super::norm::Norm;
use super::profile::{Entry, Profile, Strictness, address};
use crate::check::Severity;
use crate::compare::{self, Change};
use crate::keys::{self, KeyPatterns};
use crate::units;

/// What the same devices of the same hosts have, and the rest do not.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Departure {
    pub severity: Severity,
    /// As a host list.
    pub hosts: String,
    /// The devices, for each host on which it is not all of them.
    pub devices: BTreeMap<String, Vec<String>>,
    /// The most telling first.
    pub differences: Vec<Difference>,
    /// Positions in the fleet's nodes.
    #[serde(skip)]
    pub nodes: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub key: String,
    pub label: String,
    pub found: Option<Value>,
    /// `None` on one side of a split, and where the others have no such value.
    pub expected: Option<Value>,
    /// "96.00.74, not 96.00.DA"
    pub text: String,
    #[serde(skip)]
    severity: Severity,
    #[serde(skip)]
    rank: usize,
}

/// A value that is found, and the one that was expected if there is a majority.
type Pair<'a> = (&'a Entry, Option<&'a Entry>);

/// Each node, with the ids of its devices unless it is all of them.
type Places<'a> = Vec<(usize, Vec<&'a str>)>;

/// Gathers the places of each differing value.
pub struct Ledger<'a> {
    nodes: &'a [Digest],
    strictness: Strictness,
    ignore: &'a KeyPatterns,
    compared: HashMap<[usize; 2], Vec<Pair<'a>>>,
    places: HashMap<Pair<'a>, Places<'a>>,
}

impl<'a> Ledger<'a> {
    pub fn new(nodes: &'a [Digest], strictness: Strictness, ignore: &'a KeyPatterns) -> Self {
        Self {
            nodes,
            strictness,
            ignore,
            compared: HashMap::default(),
            places: HashMap::default(),
        }
    }

    pub fn compare(&mut self, position: usize, norm: &'a Norm) {
        let node = &self.nodes[position];
        let mut found = Vec::new();
        for (slot, member, profile) in slots(node, &norm.layout) {
            // An extra GPU has no slot of its own in a baseline.
            let expected = norm.expected.get(&slot).or_else(|| {
                norm.expected
                    .get(&Slot::Device(0, 0))
                    .filter(|_| matches!(slot, Slot::Device(_, 0)))
            });
            for (other, is_split) in [(expected, false), (norm.splits.get(&slot), true)] {
                let pairs = other
                    .filter(|other| !other.is_empty())
                    .map(|other| self.pairs(profile, other, is_split));
                found.extend(
                    pairs
                        .into_iter()
                        .flatten()
                        .map(|pair| (*pair, member.map(|member| member.id.as_str()))),
                );
            }
        }
        for (pair, ids) in found.into_iter().into_group_map() {
            let has_key = node
                .devices
                .iter()
                .filter(|device| super::profile::find(&device.kind.profile, &pair.0.key).is_some());
            let ids = if ids.len() >= has_key.count() {
                Vec::new()
            } else {
                ids.into_iter().flatten().collect()
            };
            self.places.entry(pair).or_default().push((position, ids));
        }
    }

    fn pairs(&mut self, found: &'a Profile, other: &'a Profile, is_split: bool) -> &[Pair<'a>] {
        self.compared
            .entry([address(found), address(other)])
            .or_insert_with(|| {
                // A machine whose board was swapped has changed in all that came with it.
                let is_exact = matches!(self.strictness, Strictness::Exact);
                let both = found
                    .iter()
                    .merge_join_by(other.iter(), |a, b| {
                        if is_exact {
                            a.key.cmp(&b.key)
                        } else {
                            a.subject().cmp(&b.subject())
                        }
                    })
                    .filter_map(EitherOrBoth::both);
                let differing = both.filter(|(own, other)| {
                    own.is_judged
                        && (is_split || !own.agrees_with(other, self.strictness))
                        && !own.is_ignored(self.ignore)
                });
                differing
                    .map(|(own, other)| (&**own, (!is_split).then_some(&**other)))
                    .collect()
            })
    }

    /// The departures from a majority or baseline, and the sides of the splits. Each has the worst first.
    pub fn close(self) -> (Vec<Departure>, Vec<Departure>) {
        // A node's links follow from its GPUs', so they join a departure of some GPUs on the same nodes.
        let nodes_of = |places: &Places| places.iter().map(|(node, _)| *node).collect_vec();
        let of_links = self.places.iter().filter(|((found, _), _)| {
            found.key.contains("link") && !found.key.starts_with("node.")
        });
        let of_links: HashMap<_, _> = of_links
            .sorted_by_key(|(_, places)| *places)
            .map(|(_, places)| (nodes_of(places), places.clone()))
            .collect();
        let entry = |(pair, places): (Pair, Places<'a>)| {
            let cause = (pair.0.key == "node.links")
                .then(|| of_links.get(&nodes_of(&places)).cloned())
                .flatten();
            (
                (cause.unwrap_or(places), pair.1.is_some()),
                Difference::new(pair),
            )
        };
        let together = self.places.into_iter().map(entry).into_group_map();
        let (departures, splits): (Vec<_>, Vec<_>) = together
            .into_iter()
            .partition(|((_, has_majority), _)| *has_majority);
        let tell =
            |all: Vec<((Places, bool), Vec<Difference>)>| {
                sorted(all.into_iter().map(|((places, _), differences)| {
                    Departure::new(self.nodes, places, differences)
                }))
            };
        (tell(departures), tell(splits))
    }
}

pub fn sorted(departures: impl Iterator<Item = Departure>) -> Vec<Departure> {
    departures
        .sorted_by_cached_key(|departure| {
            (
                departure.severity,
                departure.differences[0].rank,
                std::cmp::Reverse(departure.nodes.len()),
                departure.hosts.clone(),
                departure.differences[0].text.clone(),
            )
        })
        .collect()
}

impl Departure {
    pub(super) fn new(nodes: &[Digest], places: Places, mut differences: Vec<Difference>) -> Self {
        differences.sort_by(|a, b| (a.severity, a.rank, &a.key).cmp(&(b.severity, b.rank, &b.key)));
        let partly = places.iter().filter(|(_, ids)| !ids.is_empty());
        Self {
            severity: differences[0].severity,
            hosts: hosts::fold(places.iter().map(|(node, _)| nodes[*node].title())),
            devices: partly
                .map(|(node, ids)| {
                    (
                        nodes[*node].title().into(),
                        ids.iter().map(ToString::to_string).collect(),
                    )
                })
                .collect(),
            differences,
            nodes: places.into_iter().map(|(node, _)| node).collect(),
        }
    }

    /// The differences that do not repeat an earlier one under another key.
    pub fn distinct(&self) -> impl Iterator<Item = &Difference> {
        self.differences
            .iter()
            .unique_by(|difference| &difference.label)
            .unique_by(|difference| {
                match &difference.found {
                    // Several keys can carry one count of GPUs, or one version.
                    Some(count) if difference.key.ends_with("gpu_count") => count.to_string(),
                    Some(Value::Text(version)) if version.contains('.') => version.clone(),
                    _ => difference.key.clone(),
                }
            })
    }
}

impl Difference {
    fn new((found, expected): Pair) -> Self {
        let (own, shown) = (catalogue::find(&found.key), found.property());
        let (value, wanted) = (
            found.value.as_ref(),
            expected.and_then(|expected| expected.value.as_ref()),
        );
        let is_fault =
            found.key.starts_with("node.source.") && wanted.and_then(Value::as_text) == Some("ok");
        let is_loss = compare::change(own, wanted, value) == Change::Worse;
        let severity = match own.map(|property| property.class) {
            _ if expected.is_none() => Severity::Warning,
            Some(Class::Capability | Class::Configuration) if is_loss || is_fault => {
                Severity::Error
            }
            _ => Severity::Warning,
        };
        // A lost GPU or source explains whatever else differs, and a common row says more than a driver's own.
        let rank = match shown {
            _ if found.key == "node.gpu_count" => 0,
            _ if found.key.starts_with("node.source.") => 1,
            shown => shown.map_or(usize::MAX, |property| property.position + 2),
        };
        let text = describe(&found.key, value, expected.map(|_| wanted));
        Self {
            key: found.key.clone(),
            label: keys::label(found.common.unwrap_or(&found.key)),
            found: value.cloned(),
            expected: wanted.cloned(),
            text,
            severity,
            rank,
        }
    }

    /// A measurement that is well below those of like devices.
    pub(super) fn measured(key: &str, found: Value, median: Value) -> Self {
        let text = format!(
            "{} at worst, where the median is {}",
            units::of_key(key, &found),
            units::of_key(key, &median)
        );
        Self {
            key: key.into(),
            label: keys::label(key),
            found: Some(found),
            expected: Some(median),
            text,
            severity: Severity::Error,
            rank: 2,
        }
    }
}

fn describe(key: &str, found: Option<&Value>, expected: Option<Option<&Value>>) -> String {
    let unit = catalogue::find(key).map_or(catalogue::Unit::None, |property| property.unit);
    let show = |value: Option<&Value>, form: fn(&Value, catalogue::Unit) -> String| match value {
        Some(Value::Names(names)) if names.len() > 6 => units::count(names.len(), "name"),
        value => value.map_or("none".into(), |value| form(value, unit)),
    };
    match (found, expected) {
        (_, None) => show(found, units::human),
        (Some(Value::Names(has)), Some(Some(Value::Names(wanted))))
            if !key.starts_with("node.") =>
        {
            let changes = wanted
                .difference(has)
                .map(|name| format!("−{name}"))
                .chain(has.difference(wanted).map(|name| format!("+{name}")));
            changes.collect_vec().join(" ")
        }
        (_, Some(wanted)) => {
            let form = if show(found, units::human) == show(wanted, units::human) {
                units::exact
            } else {
                units::human
            };
            format!(
                "{}, not {}",
                show(found, form).replace(", ", " and "),
                show(wanted, form).replace(", ", " and ")
            )
        }
    }
}
