//! One key across the columns of a table.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use itertools::Itertools;
use schema::catalogue::{self, Better, Class, Group, Kind, Property, Unit};
use schema::{Unavailable, Value};
use serde::Serialize;

use crate::sheet::Entry;
use crate::{keys, units};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Same,
    Differs,
    /// The columns that know agree, and some column does not know. That is not a difference.
    NotCollected,
}

/// How a cell stands to the first column's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Better,
    Worse,
    Different,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub key: String,
    pub label: String,
    pub group: Group,
    pub class: Class,
    pub unit: Unit,
    pub verdict: Verdict,
    pub cells: Vec<Cell>,
    /// What holds in every column, where that was asked for and is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floor: Option<Cell>,
    /// The common row that already tells this difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub told_by: Option<String>,
    #[serde(skip)]
    pub property: Option<&'static Property>,
    /// What a search looks in. It is made once, since a search goes on letter by letter.
    #[serde(skip)]
    words: OnceLock<String>,
}

/// A cell with neither a value nor a reason was not collected.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Cell {
    pub value: Option<Value>,
    /// The value as people read it, or why there is none.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable: Option<Unavailable>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratio: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gained: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
    /// Where a folded column's devices disagree, as they do on identities and readings: each one's id and value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub each: Vec<(String, Option<Value>)>,
}

impl Row {
    pub(crate) fn new(key: &str, entries: &[Option<&Entry>]) -> Self {
        let property = catalogue::find(key);
        let unit = property.map_or(Unit::None, |property| property.unit);
        let class = entries
            .iter()
            .flatten()
            .next()
            .map_or(Class::Capability, |entry| entry.class(key));
        let group = property.map_or(Group::Other, |property| property.group);
        let cells = entries
            .iter()
            .map(|entry| Cell::new(*entry, unit))
            .collect();
        let mut row = Self {
            key: key.into(),
            label: keys::label(key),
            group,
            class,
            unit,
            verdict: verdict(entries),
            cells,
            floor: None,
            told_by: None,
            words: OnceLock::new(),
            property,
        };
        if row.verdict == Verdict::Differs {
            row.mark_changes(entries);
        }
        row
    }

    /// Whether it makes its columns different. Identities and readings never do.
    pub fn is_difference(&self) -> bool {
        self.verdict == Verdict::Differs && self.class.is_compared()
    }

    /// Whether it is worked out on reading, with one meaning for every vendor.
    pub fn is_common(&self) -> bool {
        ["device", "arch", "node"].contains(&catalogue::source_of(&self.key))
    }

    pub fn has_value(&self) -> bool {
        self.cells
            .iter()
            .any(|cell| cell.value.is_some() || !cell.each.is_empty())
    }

    /// Whether every word of a lower-case search is in the label, key, vendor's constant or a value.
    pub fn matches(&self, search: &str) -> bool {
        let words = self.words.get_or_init(|| {
            let constant = self.property.and_then(Property::constant);
            let cells = || {
                self.cells
                    .iter()
                    .dedup_by(|a, b| a.value == b.value && a.each == b.each)
            };
            let values = cells().flat_map(|cell| {
                cell.value
                    .iter()
                    .chain(cell.each.iter().flat_map(|each| &each.1))
            });
            let texts = cells()
                .filter(|cell| cell.value.is_some())
                .map(|cell| &cell.text);
            let names = [&self.label, &self.key]
                .into_iter()
                .chain(&constant)
                .chain(texts)
                .join(" ");
            format!("{names} {}", values.format(" ")).to_lowercase()
        });
        search.split_whitespace().all(|word| words.contains(word))
    }

    /// The names that any of the row's sets holds, and those that all of them do.
    pub fn names(&self) -> (BTreeSet<&str>, BTreeSet<&str>) {
        let sets = self
            .cells
            .iter()
            .filter_map(|cell| cell.value.as_ref()?.as_names())
            .dedup()
            .collect_vec();
        let all: BTreeSet<_> = sets.iter().copied().flatten().map(String::as_str).collect();
        let shared = all
            .iter()
            .copied()
            .filter(|name| sets.iter().all(|set| set.contains(*name)))
            .collect();
        (all, shared)
    }

    pub(super) fn add_floor(&mut self) {
        let values: Option<Vec<&Value>> =
            self.cells.iter().map(|cell| cell.value.as_ref()).collect();
        let lesser = |a: Value, b: &Value| match (
            self.property
                .map(|property| (property.better, property.kind))?,
            &a,
            b,
        ) {
            _ if a == *b => Some(a),
            ((Better::Higher, _), Value::Names(a), Value::Names(b)) => {
                Some(Value::names(a.intersection(b)))
            }
            ((Better::Higher, _), Value::Numbers(a), Value::Numbers(b)) if a.len() == b.len() => {
                Some(Value::numbers(
                    a.iter()
                        .zip(b)
                        .map(|(a, b)| if a.as_f64() < b.as_f64() { a } else { b })
                        .cloned(),
                ))
            }
            ((Better::Neither, _), Value::Numbers(a), Value::Numbers(b)) => Some(Value::numbers(
                a.iter().filter(|size| b.contains(size)).cloned(),
            )),
            ((Better::Higher, kind), ..) => Some(if order(kind, &a, b)?.is_le() {
                a
            } else {
                b.clone()
            }),
            ((Better::Lower, kind), ..) => Some(if order(kind, &a, b)?.is_ge() {
                a
            } else {
                b.clone()
            }),
            _ => None,
        };
        // Two vendors' version numbers have nothing to do with each other.
        let values = values.filter(|values| {
            self.class.is_compared()
                && (self.class != Class::Software
                    || self.key.ends_with("opencl_version")
                    || values.iter().all_equal())
        });
        let floor = values.and_then(|values| {
            values[1..]
                .iter()
                .try_fold(values[0].clone(), |floor, value| lesser(floor, value))
        });
        self.floor = floor.map(|value| Cell {
            text: units::human(&value, self.unit),
            value: Some(value),
            ..Cell::default()
        });
    }

    fn mark_changes(&mut self, entries: &[Option<&Entry>]) {
        let known = || {
            entries
                .iter()
                .enumerate()
                .filter_map(|(index, entry)| Some((index, entry.filter(|entry| entry.is_known())?)))
        };
        let Some((first, base)) = known().next() else {
            return;
        };
        let mut reads_the_same = false;
        for (index, entry) in known().filter(|(_, entry)| !base.agrees_with(entry)) {
            reads_the_same |= self.cells[index].text == self.cells[first].text;
            let cell = &mut self.cells[index];
            cell.change = Some(change(self.property, base.answer.ok(), entry.answer.ok()));
            match (base.answer, entry.answer) {
                (Ok(Value::Names(before)), Ok(Value::Names(after))) => {
                    cell.gained = after.difference(before).cloned().collect();
                    cell.lost = before.difference(after).cloned().collect();
                }
                (Ok(before), Ok(after)) if ![Unit::None, Unit::Celsius].contains(&self.unit) => {
                    let amounts = before
                        .as_f64()
                        .zip(after.as_f64())
                        .filter(|(before, after)| *before > 0.0 && *after > 0.0);
                    cell.ratio = amounts.map(|(before, after)| after / before);
                }
                _ => {}
            }
        }
        for cell in self.cells.iter_mut().filter(|_| reads_the_same) {
            cell.text = cell
                .value
                .as_ref()
                .map_or_else(|| cell.text.clone(), |value| units::exact(value, self.unit));
        }
    }
}

impl Cell {
    fn new(entry: Option<&Entry>, unit: Unit) -> Self {
        let origin = entry
            .and_then(|entry| entry.facts.first())
            .map(|fact| fact.origin.to_string());
        match entry.map(|entry| entry.answer) {
            Some(Ok(value)) => Self {
                value: Some(value.clone()),
                text: units::human(value, unit),
                origin,
                ..Self::default()
            },
            Some(Err(why)) => Self {
                text: why.reason.to_string(),
                unavailable: Some(why.clone()),
                ..Self::default()
            },
            None => Self {
                text: "not collected".into(),
                ..Self::default()
            },
        }
    }
}

pub(crate) fn verdict(entries: &[Option<&Entry>]) -> Verdict {
    let known = entries
        .iter()
        .flatten()
        .filter(|entry| entry.is_known())
        .collect_vec();
    // A rounded value can equal two that differ, so the most exact one is the yardstick.
    let yardstick = known.iter().min_by(|a, b| a.step.total_cmp(&b.step));
    if yardstick.is_some_and(|yardstick| !known.iter().all(|entry| yardstick.agrees_with(entry))) {
        Verdict::Differs
    } else if known.len() < entries.len() && known.iter().any(|entry| entry.answer.is_ok()) {
        Verdict::NotCollected
    } else {
        Verdict::Same
    }
}

/// Judges a change by the property's better direction. A missing value is less than any other.
pub(crate) fn change(
    property: Option<&Property>,
    before: Option<&Value>,
    after: Option<&Value>,
) -> Change {
    let Some(property) = property else {
        return Change::Different;
    };
    let is_something = |value: &Value| {
        *value != Value::Bool(false) && value.as_names().is_none_or(|names| !names.is_empty())
    };
    let order = match (before, after) {
        (Some(before), Some(after)) => order(property.kind, after, before),
        (Some(before), None) if property.better == Better::Higher && is_something(before) => {
            Some(Ordering::Less)
        }
        (None, Some(after)) if property.better == Better::Higher && is_something(after) => {
            Some(Ordering::Greater)
        }
        _ => None,
    };
    match (property.better, order) {
        (Better::Higher, Some(Ordering::Greater)) | (Better::Lower, Some(Ordering::Less)) => {
            Change::Better
        }
        (Better::Higher, Some(Ordering::Less)) | (Better::Lower, Some(Ordering::Greater)) => {
            Change::Worse
        }
        _ => Change::Different,
    }
}

/// Orders two values where they can be: sets by inclusion, and lists where every place agrees.
pub(crate) fn order(kind: Kind, a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        (Value::Text(a), Value::Text(b)) if kind == Kind::Version => units::compare_versions(a, b),
        (Value::Names(a), Value::Names(b)) if a.is_subset(b) || b.is_subset(a) => {
            Some(a.len().cmp(&b.len()))
        }
        (Value::Numbers(a), Value::Numbers(b)) if a.len() == b.len() => {
            let orders = a
                .iter()
                .zip(b)
                .map(|(a, b)| a.as_f64().partial_cmp(&b.as_f64()));
            let mut unequal = orders
                .filter(|order| *order != Some(Ordering::Equal))
                .dedup();
            unequal
                .next()
                .unwrap_or(Some(Ordering::Equal))
                .filter(|_| unequal.next().is_none())
        }
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}
