//! The means by which a row states its sources.

use std::borrow::Cow;

use itertools::Itertools;
use schema::catalogue::{self, Unit};
use schema::{DeviceKind, Reason, Value};

use super::plausible::Doubts;
use super::{Fact, Facts};
use crate::DeviceView;

/// The rows of one device, while they are worked out.
pub struct Rows<'a> {
    pub device: DeviceView<'a>,
    pub facts: Facts,
    /// The maker, for a GPU. CPUs and other accelerators follow no vendor's special rules.
    gpu_vendor: Option<&'a str>,
}

impl<'a> Rows<'a> {
    pub fn new(device: DeviceView<'a>) -> Self {
        let gpu_vendor = device.vendor().filter(|_| device.kind() == DeviceKind::Gpu);
        Self {
            device,
            facts: Facts {
                doubts: Doubts::of(&device),
                ..Facts::default()
            },
            gpu_vendor,
        }
    }

    pub fn row(&mut self, key: &'static str) -> Row<'_, 'a> {
        debug_assert!(
            catalogue::find(key).is_some(),
            "{key} is not in the catalogue"
        );
        Row {
            rows: self,
            key,
            is_fallback: false,
        }
    }

    pub fn is(&self, vendor: &str) -> bool {
        self.gpu_vendor == Some(vendor)
    }

    /// A row that was worked out earlier, or a driver's value.
    pub fn get(&self, key: &str) -> Option<&Value> {
        debug_assert!(
            catalogue::find(key).is_some(),
            "{key} is not in the catalogue"
        );
        match catalogue::source_of(key) {
            "device" | "arch" => self.facts.known.get(key).map(|facts| &facts[0].value),
            _ => self
                .device
                .raw(key)
                .filter(|_| !self.facts.doubts.cover(key)),
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_text()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.as_bool()
    }

    pub fn integer(&self, key: &str) -> Option<u64> {
        self.get(key)?.as_u64()
    }

    /// Whether a set is known and holds a name.
    pub fn has(&self, key: &str, name: &str) -> Option<bool> {
        Some(self.get(key)?.as_names()?.contains(name))
    }

    /// A number in its base unit. Drivers give zero or -1 for what they do not know.
    pub fn amount(&self, key: &str) -> Option<f64> {
        Some(self.get(key)?.as_f64()? * factor(key)).filter(|amount| *amount > 0.0)
    }

    /// How far the number under a key may be off, in its base unit.
    fn step(&self, key: &str) -> f64 {
        let imported = || {
            self.device
                .precision
                .get(key)
                .map_or(0.0, |step| step * factor(key))
        };
        self.facts
            .known
            .get(key)
            .map_or_else(imported, |facts| facts[0].step)
    }

    /// Whether the plain `opencl.*` keys come from a driver that serves other makers' hardware.
    pub fn has_third_party_opencl(&self) -> bool {
        schema::join::is_third_party(&self.device)
    }
}

fn factor(key: &str) -> f64 {
    catalogue::find(key).map_or(1.0, |property| property.unit.base().1)
}

/// Adds answers to one row, in their order of preference.
pub struct Row<'r, 'a> {
    rows: &'r mut Rows<'a>,
    key: &'static str,
    is_fallback: bool,
}

impl Row<'_, '_> {
    /// Takes the value of each key that has one of the right type.
    pub fn keys(mut self, keys: &[&'static str]) -> Self {
        let is_flag = catalogue::find(self.key)
            .is_some_and(|property| property.kind == catalogue::Kind::Bool);
        for key in keys {
            let Some(given) = self
                .rows
                .get(key)
                .filter(|value| is_flag == value.as_bool().is_some())
            else {
                continue;
            };
            let (value, step) = match given {
                Value::Number(_) => (
                    self.rows.amount(key).and_then(Value::float),
                    self.rows.step(key),
                ),
                other => (
                    Some(other.clone()).filter(|value| value.as_text() != Some("")),
                    0.0,
                ),
            };
            let origin = match catalogue::find(key).map_or(Unit::None, |property| property.unit) {
                unit if unit.base().0 != unit => format!("{key}, from {unit}").into(),
                _ => Cow::Borrowed(*key),
            };
            self = self.add(origin, value, step);
        }
        self
    }

    pub fn keys_if(self, condition: bool, keys: &[&'static str]) -> Self {
        self.keys(if condition { keys } else { &[] })
    }

    /// Marks the answers that follow as fallbacks.
    pub fn fallbacks(self) -> Self {
        Self {
            is_fallback: true,
            ..self
        }
    }

    pub fn value(
        self,
        origin: impl Into<Cow<'static, str>>,
        value: Option<impl Into<Value>>,
    ) -> Self {
        self.add(origin.into(), value.map(Into::into), 0.0)
    }

    /// Works a whole number out from the amounts under some keys, if all have one. `{}` in the origin stands for each key.
    pub fn formula<const N: usize>(
        self,
        origin: &str,
        keys: [&str; N],
        formula: impl Fn([f64; N]) -> f64,
    ) -> Self {
        let Some(amounts) = keys
            .iter()
            .filter_map(|key| self.rows.amount(key))
            .collect_array::<N>()
        else {
            return self;
        };
        let result = formula(amounts).round();
        // A rounded input makes the result uncertain by as much as it can move it.
        let moved = |index: usize| {
            let mut nudged = amounts;
            nudged[index] += self.rows.step(keys[index]);
            (formula(nudged).round() - result).abs()
        };
        let step = (0..N).map(moved).sum();
        let origin: String = origin.split("{}").interleave(keys).collect();
        self.add(
            origin.into(),
            Value::float(result).filter(|_| result > 0.0),
            step,
        )
    }

    pub fn formula_if<const N: usize>(
        self,
        condition: bool,
        origin: &str,
        keys: [&str; N],
        formula: impl Fn([f64; N]) -> f64,
    ) -> Self {
        if condition {
            self.formula(origin, keys, formula)
        } else {
            self
        }
    }

    /// Adds up those of the keys that have an amount.
    pub fn sum(self, keys: &[&'static str]) -> Self {
        let present = keys
            .iter()
            .filter(|key| self.rows.amount(key).is_some())
            .collect_vec();
        let total = present
            .iter()
            .filter_map(|key| self.rows.amount(key))
            .reduce(|a, b| a + b);
        self.add(
            present.iter().join(" + ").into(),
            total.and_then(Value::float),
            0.0,
        )
    }

    /// A list with one number from each key.
    pub fn list(self, keys: &[&'static str]) -> Self {
        let numbers: Option<Vec<u64>> = keys
            .iter()
            .map(|key| self.rows.integer(key).filter(|number| *number > 0))
            .collect();
        self.add(keys.join(", ").into(), numbers.map(Value::numbers), 0.0)
    }

    /// Widens the uncertainty of the answer whose origin starts like this.
    pub fn within(self, origin: &str, step: f64) -> Self {
        let facts = self
            .rows
            .facts
            .known
            .get_mut(self.key)
            .into_iter()
            .flatten();
        facts
            .filter(|fact| fact.origin.starts_with(origin))
            .for_each(|fact| fact.step += step);
        self
    }

    /// Says why the row is empty, if it is.
    pub fn or_missing(self, reason: Reason, detail: &str) {
        if !self.rows.facts.known.contains_key(self.key) {
            self.rows
                .facts
                .missing
                .insert(self.key, reason.because(detail));
        }
    }

    /// As [`Self::or_missing`], for a value that exists but cannot be had reliably.
    pub fn or_unknown(self, detail: &str) {
        self.or_missing(Reason::Other("unknown".into()), detail);
    }

    fn add(self, origin: Cow<'static, str>, value: Option<Value>, step: f64) -> Self {
        if let Some(value) = value {
            self.rows
                .facts
                .known
                .entry(self.key)
                .or_default()
                .push(Fact {
                    value,
                    origin,
                    step,
                    is_fallback: self.is_fallback,
                });
        }
        self
    }
}
