//! A card's health, over all of its tiles.

use schema::keys::sysman::ras::{correctable, uncorrectable};
use schema::keys::sysman::{fabric_ports, frequency, memory, state};
use schema::{Answer, Key, Reason, Value};

use super::api::{Device, ErrorCounts, Handle, Sysman, fill};

/// `zes_ras_error_type_t`
const CORRECTABLE: u32 = 0;
const UNCORRECTABLE: u32 = 1;

/// Each with its `zes_ras_error_cat_t`. The first three are never correctable.
const UNCORRECTABLE_COUNTS: &[(Key, usize)] = &[
    (uncorrectable::RESET, 0),
    (uncorrectable::PROGRAMMING_ERRORS, 1),
    (uncorrectable::DRIVER_ERRORS, 2),
    (uncorrectable::COMPUTE_ERRORS, 3),
    (uncorrectable::NON_COMPUTE_ERRORS, 4),
    (uncorrectable::CACHE_ERRORS, 5),
];
const CORRECTABLE_COUNTS: &[(Key, usize)] = &[
    (correctable::COMPUTE_ERRORS, 3),
    (correctable::NON_COMPUTE_ERRORS, 4),
    (correctable::CACHE_ERRORS, 5),
];

/// Each with its `zes_fabric_port_status_t`.
const PORT_COUNTS: [(Key, u32); 4] = [
    (fabric_ports::HEALTHY, 1),
    (fabric_ports::DEGRADED, 2),
    (fabric_ports::FAILED, 3),
    (fabric_ports::DISABLED, 4),
];

pub fn record(api: &Sysman, device: Handle<Device>) {
    let session = api.session;
    let device_state = fill(|out| api.zesDeviceGetState(device, out));
    session.record_member(state::RESET, &device_state, |state| state.reset);
    session.record_member(state::REPAIRED, &device_state, |state| state.repaired);

    record_error_counts(api, device, UNCORRECTABLE, UNCORRECTABLE_COUNTS);
    record_error_counts(api, device, CORRECTABLE, CORRECTABLE_COUNTS);

    // Each module's state is a bit here, so that the value is the set of them.
    let modules = ask_each(api.memory_modules(device), |module| {
        let state = fill(|out| api.zesMemoryGetState(module, out))?;
        Ok(1_u32.checked_shl(state.health).unwrap_or(1))
    });
    session.record_member(memory::HEALTH, &modules, |states| union(states));

    let domains = ask_each(api.frequency_domains(device), |domain| {
        Ok(fill(|out| api.zesFrequencyGetState(domain, out))?.throttle_reasons)
    });
    session.record_member(frequency::THROTTLE_REASONS, &domains, |reasons| {
        union(reasons)
    });

    let ports = ask_each(api.fabric_ports(device), |port| {
        Ok(fill(|out| api.zesFabricPortGetState(port, out))?.status)
    });
    for (key, status) in PORT_COUNTS {
        session.record_member(key, &ports, |ports| {
            ports.iter().filter(|own| **own == status).count()
        });
    }
}

fn record_error_counts(
    api: &Sysman,
    device: Handle<Device>,
    error_type: u32,
    keys: &[(Key, usize)],
) {
    let sets = api.error_sets(device).and_then(|sets| {
        let mut of_type = Vec::new();
        for set in sets {
            if fill(|out| api.zesRasGetProperties(set, out))?.error_type == error_type {
                of_type.push(set);
            }
        }
        Ok(of_type)
    });
    let tiles = ask_each(sets, |set| api.error_counts(set));
    for &(key, category) in keys {
        api.session
            .record_member(key, &tiles, |tiles: &Vec<ErrorCounts>| {
                let counts = tiles.iter().map(|tile| tile.by_category[category]);
                counts.fold(0, u64::saturating_add)
            });
    }
}

/// One failure costs the whole answer, since the part that fails to answer may be the broken one.
fn ask_each<Part, T>(
    parts: Answer<Vec<Part>>,
    ask: impl FnMut(Part) -> Answer<T>,
) -> Answer<Vec<T>> {
    let parts = parts?;
    if parts.is_empty() {
        return Err(Reason::Unsupported.because("the driver lists none"));
    }
    parts.into_iter().map(ask).collect()
}

fn union(flags: &[u32]) -> Value {
    flags.iter().fold(0, |all, flags| all | flags).into()
}
