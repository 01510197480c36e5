//! Values that no GPU can have. They become findings, and never common rows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use schema::catalogue::{Column, Kind, Unit};
use schema::{DeviceKind, Key, Role, SourceId, Value, keys};

use super::placeholders::why_placeholder;
use super::spec::DeviceSpec;

include!(concat!(env!("OUT_DIR"), "/plausible.rs"));

/// The APIs whose attribute ids are an enum, which a program and a driver of different releases can number differently.
const NUMBERED_APIS: [SourceId; 2] = [SourceId::Cuda, SourceId::Hip];

/// This many impossible attributes of one API are not a coincidence.
const MIN_SHIFTED_ATTRIBUTES: usize = 4;

/// A row of `data/plausible.tsv`. The bounds are far outside any GPU so far, in the key's own unit.
struct Range {
    bounds: RangeInclusive<f64>,
    zero_is_unknown: bool,
}

/// Which of a device's values cannot be trusted.
#[derive(Debug, Default)]
pub struct Doubts {
    pub impossible: BTreeSet<Key>,
    /// The values that a healthy driver makes up, each with the reason.
    pub placeholders: BTreeMap<Key, &'static str>,
    /// The API whose attribute ids are off, so that even its plausible values mean something else.
    pub shifted: Option<SourceId>,
}

impl Doubts {
    pub(super) fn of(spec: &DeviceSpec) -> Self {
        let mut doubts = Self::default();
        if spec.kind != DeviceKind::Gpu {
            return doubts;
        }
        for (key, value) in spec.device.properties.iter() {
            if let Some(why) = why_placeholder(&spec.device, key) {
                doubts.placeholders.insert(key, why);
            } else if !is_plausible(key, value) {
                doubts.impossible.insert(key);
            }
        }
        doubts.shifted = NUMBERED_APIS
            .into_iter()
            .find(|api| doubts.impossible_attributes(*api).count() >= MIN_SHIFTED_ATTRIBUTES);
        doubts
    }

    pub fn impossible_attributes(&self, api: SourceId) -> impl Iterator<Item = Key> {
        self.impossible
            .iter()
            .copied()
            .filter(move |key| is_attribute(*key, api))
    }

    pub fn cover(&self, key: Key) -> bool {
        self.impossible.contains(&key)
            || self.placeholders.contains_key(&key)
            || self.shifted.is_some_and(|api| is_attribute(key, api))
    }
}

/// Whether a key is one that the API is asked for by number.
fn is_attribute(key: Key, api: SourceId) -> bool {
    let Some(property) = key.property() else {
        return false;
    };
    property.source == api
        && (property.column(Column::Id).is_some() || property.column(Column::Ids).is_some())
}

fn is_plausible(key: Key, value: &Value) -> bool {
    let Some(property) = key.property() else {
        return true;
    };
    if property.kind == Kind::Bool {
        return value.as_bool().is_some() || matches!(value.as_u64(), Some(0 | 1));
    }
    let Some(range) = plausible_range(key) else {
        // Other APIs give -1 for a size that they do not know or cannot fit.
        let is_cuda_size = property.source == SourceId::Cuda && property.unit == Unit::Bytes;
        return !is_cuda_size || value.as_f64().is_none_or(|bytes| bytes >= 0.0);
    };
    let Some(number) = value.as_f64() else {
        return false;
    };
    if number == 0.0 && range.zero_is_unknown {
        return true;
    }
    range.bounds.contains(&number)
        && (!key.has(Role::WarpSize) || (number as u64).is_power_of_two())
}
