//! The rows that are worked out on reading: `device.*`, with one meaning and unit for every vendor, and `arch.*`.
//!
//! Each row lists its sources in order of preference. A source that would mislead is left out, with the reason.

mod accelerator;
pub mod architecture;
mod compute;
mod features;
mod identity;
mod memory;
pub mod plausible;
mod rows;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;

use schema::{Unavailable, Value, catalogue};

pub use self::identity::vendor;
use self::rows::Rows;
use crate::{DeviceView, sheet};

#[derive(Debug, Default)]
pub struct Facts {
    /// For each row, the answer of every source that has one, the best first.
    pub known: BTreeMap<&'static str, Vec<Fact>>,
    /// Rows that are left empty on purpose.
    pub missing: BTreeMap<&'static str, Unavailable>,
    /// The drivers' values that no row rests on.
    pub doubts: plausible::Doubts,
}

/// One source's answer for a row.
#[derive(Clone, Debug)]
pub struct Fact {
    pub value: Value,
    /// The key or table that it comes from, with any conversion.
    pub origin: Cow<'static, str>,
    /// How far it may be from the true value.
    pub step: f64,
    /// It will do where there is no other, but a healthy machine's better sources may disagree with it.
    pub is_fallback: bool,
}

impl Fact {
    /// The keys that the origin names.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.origin
            .split([' ', ',', '(', ')'])
            .filter(|word| word.contains('.') && catalogue::find(word).is_some())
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
    let mut rows = Rows::new(device);
    // Each step may use the rows of those before it.
    for step in [
        identity::fill,
        architecture::fill,
        identity::fill_kin,
        compute::fill,
        memory::fill,
        features::fill,
        accelerator::fill,
    ] {
        step(&mut rows);
    }
    rows.facts
}
