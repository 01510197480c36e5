//! Everything known of one device or machine, flattened to one entry for each key.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schema::catalogue::{self, Class};
use schema::{Unavailable, Value, Values};

use crate::common::Fact;
use crate::{DeviceView, Node};

/// The kernel's share of memory moves from boot to boot. A lost module is far more than this.
const HOST_MEMORY_TOLERANCE: f64 = 0.005;

pub type Sheet<'a> = BTreeMap<Cow<'a, str>, Entry<'a>>;

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub answer: Result<&'a Value, &'a Unavailable>,
    /// The class that the entry's block implies. It counts only for a key that the catalogue lacks.
    pub block: Class,
    /// Numbers no further apart than this are equal.
    pub step: f64,
    /// For a common row, each source's answer.
    pub facts: &'a [Fact],
}

impl<'a> Entry<'a> {
    fn new(answer: Result<&'a Value, &'a Unavailable>, block: Class) -> Self {
        Self {
            answer,
            block,
            step: 0.0,
            facts: &[],
        }
    }

    pub fn class(&self, key: &str) -> Class {
        catalogue::find(key).map_or(self.block, |property| property.class)
    }

    /// Whether the entry says anything of the device: a value, or that it is known to have none.
    pub fn is_known(&self) -> bool {
        self.answer
            .map_or_else(|why| why.reason.is_absence(), |_| true)
    }

    /// Compares two known entries. Common rows are compared by the best source that both sides have.
    pub fn agrees_with(&self, other: &Entry) -> bool {
        let like = |ours: &'a Fact| {
            Some((
                ours,
                other
                    .facts
                    .iter()
                    .find(|theirs| theirs.origin == ours.origin)?,
            ))
        };
        match (self.facts.iter().find_map(like), self.answer, other.answer) {
            (Some((ours, theirs)), ..) => ours.agrees_with(theirs),
            (None, Ok(ours), Ok(theirs)) => equal(ours, theirs, self.step.max(other.step)),
            (None, ours, theirs) => ours.is_err() && theirs.is_err(),
        }
    }
}

pub fn equal(a: &Value, b: &Value, step: f64) -> bool {
    a == b
        || a.as_f64()
            .zip(b.as_f64())
            .is_some_and(|(a, b)| (a - b).abs() <= step)
}

fn entries(values: &Values, block: Class) -> impl Iterator<Item = (Cow<'_, str>, Entry<'_>)> {
    values
        .iter()
        .map(move |(key, value)| (key.into(), Entry::new(Ok(value), block)))
}

pub fn of_device(view: DeviceView<'_>) -> Sheet<'_> {
    let device = view.device();
    let unavailable = device
        .unavailable
        .iter()
        .map(|(key, why)| (key.into(), Entry::new(Err(why), Class::Capability)));
    let worked_out = view.facts().known.iter().map(|(key, facts)| {
        (
            (*key).into(),
            Entry {
                step: facts[0].step,
                facts,
                ..Entry::new(Ok(&facts[0].value), Class::Capability)
            },
        )
    });
    let mut sheet: Sheet = view
        .serving_sources()
        .flat_map(|source| entries(&source.properties, Class::Software))
        .chain(unavailable)
        .chain(entries(&device.readings, Class::Reading))
        .chain(entries(&device.identity, Class::Identity))
        .chain(entries(&device.properties, Class::Capability))
        .chain(
            view.facts()
                .missing
                .iter()
                .map(|(key, why)| ((*key).into(), Entry::new(Err(why), Class::Capability))),
        )
        .chain(worked_out)
        .collect();
    for (key, value) in device
        .readings
        .iter()
        .filter(|(key, _)| key.starts_with("measured."))
    {
        sheet.entry(key.into()).and_modify(|entry| {
            entry.step = crate::measured::noise(key, value.as_f64().unwrap_or(0.0))
        });
    }
    for (key, step) in &device.precision {
        sheet
            .entry(key.into())
            .and_modify(|entry| entry.step = *step);
    }
    sheet
}

/// The host, the totals, and the system-wide values that no device shows.
pub fn of_node(node: &Node) -> Sheet<'_> {
    of_sources(node).into_iter().chain(of_host(node)).collect()
}

pub fn of_sources(node: &Node) -> Sheet<'_> {
    let is_shown = |name: &str| {
        node.devices()
            .flat_map(DeviceView::serving_sources)
            .any(|source| source.name == name)
    };
    let mut sheet: Sheet = entries(node.totals(), Class::Capability).collect();

    for source in node
        .report
        .sources
        .iter()
        .filter(|source| !is_shown(&source.name))
    {
        // Two drivers can each have an empty platform.
        let keyed = |(key, entry): (Cow<'_, str>, _)| match key.strip_prefix("opencl.platform_") {
            Some(name) => (format!("{}.platform_{name}", source.title()).into(), entry),
            None => (Cow::Owned(key.into_owned()), entry),
        };
        sheet.extend(entries(&source.properties, Class::Software).map(keyed));
    }
    sheet
}

pub fn of_host(node: &Node) -> Sheet<'_> {
    let mut sheet: Sheet = entries(&node.report.host.properties, Class::Capability).collect();
    if let Some(memory) = sheet.get_mut("host.memory") {
        memory.step =
            memory.answer.ok().and_then(Value::as_f64).unwrap_or(0.0) * HOST_MEMORY_TOLERANCE;
    }
    sheet
}
