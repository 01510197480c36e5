//! What Level Zero's core and management interfaces share: their loader, statuses and way of filling arrays.

use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use schema::Reason::{Denied, Error, NeedsVersion, Unsupported};
use schema::{Answer, Unavailable};

use super::functions::output;
use super::library;
use super::status::{Statuses, check_count, has_code};
use crate::probe::Absent;
use crate::protocol::{Failure, ProbeTarget};

pub const UNINITIALIZED: i32 = 0x7800_0001;

pub const STATUSES: Statuses = Statuses(&[
    (0x7000_0001, "ZE_RESULT_ERROR_DEVICE_LOST", Error),
    (0x7000_0006, "ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET", Error),
    (
        0x7000_0007,
        "ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE",
        Unsupported,
    ),
    (
        0x7001_0000,
        "ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS",
        Denied,
    ),
    (0x7001_0001, "ZE_RESULT_ERROR_NOT_AVAILABLE", Unsupported),
    (0x7002_0000, "ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE", Error),
    (UNINITIALIZED, "ZE_RESULT_ERROR_UNINITIALIZED", Error),
    (
        0x7800_0002,
        "ZE_RESULT_ERROR_UNSUPPORTED_VERSION",
        NeedsVersion,
    ),
    (
        0x7800_0003,
        "ZE_RESULT_ERROR_UNSUPPORTED_FEATURE",
        Unsupported,
    ),
    (0x7800_0004, "ZE_RESULT_ERROR_INVALID_ARGUMENT", Error),
    (0x7fff_fffe, "ZE_RESULT_ERROR_UNKNOWN", Error),
]);

pub fn require() -> Result<Vec<ProbeTarget>, Absent> {
    library::require(&["libze_loader.so.1"], library::NO_FOLDERS)
}

/// The loader has no status of its own for a machine on which no driver found a device.
pub fn failure_to_start(why: Unavailable) -> Failure {
    if has_code(&why, UNINITIALIZED) {
        let detail = format!("no driver found a device: {}", why.detail);
        return Failure::no_devices(detail).caused_by(&why);
    }
    why.into()
}

/// Counts the elements of an array, and then has them filled in.
pub fn elements(
    element_bytes: usize,
    structure_type: Option<u32>,
    call: impl Fn(&mut u32, *mut u64) -> Answer<()>,
) -> Answer<Vec<Vec<u8>>> {
    let capacity = check_count("the driver", output(|count| call(count, null_mut()))?)?;
    if capacity == 0 {
        return Ok(Vec::new());
    }
    // Words keep the structs aligned, and one spare element takes any overrun.
    let element_words = element_bytes.div_ceil(8);
    let mut words = vec![0_u64; (capacity as usize + 1) * element_words];
    if let Some(structure_type) = structure_type {
        for element in words.chunks_mut(element_words) {
            element[0] = structure_type.into();
        }
    }
    let mut count = capacity;
    call(&mut count, words.as_mut_ptr())?;
    let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
    let filled = count.min(capacity) as usize;
    Ok(bytes
        .chunks(element_bytes)
        .take(filled)
        .map(Vec::from)
        .collect())
}

pub fn handles(call: impl Fn(&mut u32, *mut u64) -> Answer<()>) -> Answer<Vec<*mut c_void>> {
    let bytes = elements(size_of::<usize>(), None, call)?.concat();
    let (addresses, _) = bytes.as_chunks();
    let handle = |address: &_| with_exposed_provenance_mut(usize::from_ne_bytes(*address));
    Ok(addresses.iter().map(handle).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_catalogues_errors_are_the_loaders() {
        super::STATUSES.assert_agree_with_catalogue(schema::SourceId::LevelZero);
    }
}
