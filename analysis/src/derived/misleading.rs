//! Drivers' figures that do not mean what their names say.

use schema::catalogue::Unit;
use schema::keys::{arch, device, hip, hsa};
use schema::{DeviceKind, Key, Value};

use super::derivation::DerivedRows;
use super::memory::{L2_BYTES_PER_DIE, amd_l2_keys, hsa_cache_level};
use super::plausible::Doubts;
use super::spec::DeviceSpec;
use super::traits::MULTI_DIE_FAMILIES;
use crate::units;

/// More shared memory than a compute unit of any listed architecture has.
const MOST_SHARED_MEMORY_PER_UNIT: f64 = 256.0 * 1024.0;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misleading {
    pub key: Key,
    /// The common row that has the figure which the key's name suggests.
    pub corrected_by: Key,
    pub evidence: String,
}

pub fn misleading_values(spec: &DeviceSpec, rows: &DerivedRows) -> Vec<Misleading> {
    let candidates = [summed_shared_memory(spec, rows), l2_of_one_die(spec, rows)];
    let found = Vec::from_iter(candidates.into_iter().flatten());
    // Where the attribute ids are shifted, a figure is of some other attribute altogether.
    if found.is_empty() || spec.kind != DeviceKind::Gpu || Doubts::of(spec).shifted.is_some() {
        return Vec::new();
    }
    found
}

fn summed_shared_memory(spec: &DeviceSpec, rows: &DerivedRows) -> Option<Misleading> {
    let per_unit = rows
        .get(device::SHARED_MEMORY_PER_UNIT)
        .and_then(Value::as_f64);
    let keys = [
        hip::SHARED_MEM_PER_MULTIPROCESSOR,
        hip::MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
        hip::properties::SHARED_MEM_PER_MULTIPROCESSOR,
        hip::properties::MAX_SHARED_MEMORY_PER_MULTI_PROCESSOR,
    ];
    // Twice as much is right for a pair of compute units.
    let (key, bytes) = first_above(
        spec,
        &keys,
        2.0 * per_unit.unwrap_or(MOST_SHARED_MEMORY_PER_UNIT),
    )?;
    Some(Misleading {
        key,
        corrected_by: device::SHARED_MEMORY_PER_UNIT,
        evidence: format!(
            "{key} is {}, which is the whole device's",
            units::of_key(key, bytes)
        ),
    })
}

fn l2_of_one_die(spec: &DeviceSpec, rows: &DerivedRows) -> Option<Misleading> {
    let is_multi_die = match rows.get(device::DIES) {
        Some(dies) => dies.as_f64()? > 1.0,
        None => MULTI_DIE_FAMILIES.contains(&rows.get(arch::FAMILY)?.as_text()?),
    };
    if !is_multi_die {
        return None;
    }
    let amount = |key: Key| Some((key, spec.raw(key)?.as_f64()? * key.unit().factor()));
    let by_hsa = spec
        .raw(hsa::CACHE_SIZE)
        .and_then(|sizes| hsa_cache_level(sizes, 2))
        .map(|bytes| (hsa::CACHE_SIZE, bytes as f64));
    let mut figures = amd_l2_keys().into_iter().filter_map(amount).chain(by_hsa);
    let (key, bytes) = figures.find(|(_, bytes)| *bytes > 0.0 && *bytes <= L2_BYTES_PER_DIE)?;
    let level = if key == hsa::CACHE_SIZE {
        "level 2 of "
    } else {
        ""
    };
    let size = units::human(&Value::float(bytes)?, Unit::Bytes);
    Some(Misleading {
        key,
        corrected_by: device::L2_CACHE,
        evidence: format!("{level}{key} is {size}, which is one die's"),
    })
}

/// The first of the keys whose number is above a bound.
fn first_above<'a>(spec: &'a DeviceSpec, keys: &[Key], bound: f64) -> Option<(Key, &'a Value)> {
    let mut values = keys.iter().filter_map(|key| Some((*key, spec.raw(*key)?)));
    values.find(|(_, value)| value.as_f64() > Some(bound))
}
