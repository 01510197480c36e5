//! The `device.*` rows: one meaning and one unit for every vendor.

mod rows;

use std::borrow::Cow;
use std::collections::BTreeMap;

use schema::Value;
use schema::catalogue::{self, Unit};

pub use self::rows::vendor;
use crate::{DeviceView, sheet};

/// For each row, the answer of every source that has one, the best first.
pub type Facts = BTreeMap<&'static str, Vec<Fact>>;

/// One source's answer for a row.
#[derive(Clone, Debug)]
pub struct Fact {
    pub value: Value,
    /// The key or table that it comes from, with any conversion.
    pub origin: Cow<'static, str>,
    /// How far it may be from the true value.
    pub step: f64,
}

impl Fact {
    /// The keys that the origin names.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.origin.split([' ', ',', '(', ')']).filter(|word| catalogue::find(word).is_some())
    }

    /// The key that this fact only repeats, in another unit at most.
    pub fn repeats(&self) -> Option<&str> {
        let key = self.origin.split(", from ").next()?;
        catalogue::find(key).map(|_| key)
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        sheet::equal(&self.value, &other.value, self.step.max(other.step))
    }
}

pub fn work_out(device: DeviceView) -> Facts {
    let mut rows = Rows { device, facts: Facts::new() };
    rows::fill(&mut rows);
    rows.facts
}

/// The rows of one device, while they are worked out.
struct Rows<'a> {
    device: DeviceView<'a>,
    facts: Facts,
}

impl<'a> Rows<'a> {
    fn row(&mut self, key: &'static str) -> Row<'_, 'a> {
        debug_assert!(catalogue::find(key).is_some(), "{key} is not in the catalogue");
        Row { rows: self, key }
    }

    /// A driver's value, or a row that was worked out earlier.
    fn get(&self, key: &str) -> Option<&Value> {
        self.facts.get(key).map(|facts| &facts[0].value).or_else(|| self.device.raw(key))
    }

    /// A number in its base unit. Drivers give zero for what they do not know.
    fn amount(&self, key: &str) -> Option<f64> {
        Some(self.get(key)?.as_f64()? * factor(key)).filter(|amount| *amount > 0.0)
    }

    /// How far the number under a key may be off, in its base unit.
    fn step(&self, key: &str) -> f64 {
        let imported = || self.device.precision.get(key).map_or(0.0, |step| step * factor(key));
        self.facts.get(key).map_or_else(imported, |facts| facts[0].step)
    }
}

fn factor(key: &str) -> f64 {
    catalogue::find(key).map_or(1.0, |property| property.unit.base().1)
}

/// Adds answers to one row, in their order of preference.
struct Row<'r, 'a> {
    rows: &'r mut Rows<'a>,
    key: &'static str,
}

impl Row<'_, '_> {
    /// Takes the value of each key that has one.
    fn keys(mut self, keys: &[&'static str]) -> Self {
        for key in keys {
            let (value, step) = match self.rows.get(key) {
                Some(Value::Number(_)) => (self.rows.amount(key).and_then(Value::float), self.rows.step(key)),
                other => (other.filter(|value| value.as_text() != Some("")).cloned(), 0.0),
            };
            let origin = match catalogue::find(key).map_or(Unit::None, |property| property.unit) {
                unit if value.is_some() && unit.base().0 != unit => format!("{key}, from {unit}").into(),
                _ => Cow::Borrowed(*key),
            };
            self = self.add(origin, value, step);
        }
        self
    }

    fn keys_if(self, condition: bool, keys: &[&'static str]) -> Self {
        self.keys(if condition { keys } else { &[] })
    }

    fn value(self, origin: impl Into<Cow<'static, str>>, value: Option<impl Into<Value>>) -> Self {
        self.add(origin.into(), value.map(Into::into), 0.0)
    }

    fn add(self, origin: Cow<'static, str>, value: Option<Value>, step: f64) -> Self {
        if let Some(value) = value {
            self.rows.facts.entry(self.key).or_default().push(Fact { value, origin, step });
        }
        self
    }
}
