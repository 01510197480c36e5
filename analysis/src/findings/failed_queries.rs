//! What the errors of a device's queries say about it.

use itertools::Itertools;
use schema::keys::{health, nvml};
use schema::order::Ordered;
use schema::{ErrorCause, Key, Reason, Role, Unavailable};

use super::finding::Finding;
use super::id::FindingId;
use super::measurements::is_wrong_result;
use crate::derived::DeviceSpec;
use crate::derived::health::is_input_of;

/// Readings that any working GPU gives or calls unsupported, each from a query of its own.
const BASIC_READINGS: [Key; 8] = [
    nvml::TEMPERATURE,
    nvml::POWER_USAGE,
    nvml::PERFORMANCE_STATE,
    nvml::clock_info::SM,
    nvml::utilization_rates::GPU,
    nvml::memory_info::FREE,
    nvml::CURRENT_CLOCKS_EVENT_REASONS,
    nvml::total_ecc_errors::uncorrected::VOLATILE,
];

/// One finding for each cause, which quotes the first query that it failed.
pub fn findings(spec: &DeviceSpec) -> Vec<Finding> {
    let failed = spec
        .device
        .unavailable
        .iter()
        .filter(|(key, why)| is_failure(*key, why));
    let otherwise = if fails_basic_readings(spec) {
        FindingId::GpuLost
    } else {
        FindingId::ValueUnreadable
    };
    let by_id = failed.into_group_map_by(|(key, why)| finding_id(*key, why).unwrap_or(otherwise));
    let mut findings = Vec::new();
    for (id, queries) in by_id.into_iter().ordered_by_key(|(id, _)| id.name()) {
        let (key, why) = queries[0];
        let evidence = match queries.len() - 1 {
            0 => format!("{key} ({why})"),
            more => format!("{key} ({why}), and {more} more"),
        };
        findings.push(Finding::new(id, evidence).about(queries.iter().map(|(key, _)| *key)));
    }
    findings
}

/// Whether half of them fail with errors that name no fault. Neither a quirk nor a newer driver explains that.
fn fails_basic_readings(spec: &DeviceSpec) -> bool {
    let errors = BASIC_READINGS
        .iter()
        .filter_map(|key| spec.device.unavailable.get(*key));
    let unexplained =
        errors.filter(|why| why.reason == Reason::Error && hardware_fault(why.cause()).is_none());
    2 * unexplained.count() >= BASIC_READINGS.len()
}

fn finding_id(key: Key, why: &Unavailable) -> Option<FindingId> {
    // A GPU that has fallen off the bus cannot even be opened, and NVML has no name for that.
    if key.has(Role::Uuid) && why.cause() == Some(ErrorCause::Unexplained) {
        return Some(FindingId::GpuLost);
    }
    hardware_fault(why.cause())
}

/// The finding for an error that speaks of the GPU itself, and not of one query.
pub fn hardware_fault(cause: Option<ErrorCause>) -> Option<FindingId> {
    Some(match cause? {
        ErrorCause::GpuLost => FindingId::GpuLost,
        ErrorCause::ResetRequired => FindingId::GpuRecovery,
        ErrorCause::InsufficientPower => FindingId::PowerInsufficient,
        ErrorCause::InterruptFault => FindingId::GpuInterrupts,
        ErrorCause::CorruptInforom => FindingId::InforomCorrupt,
        _ => return None,
    })
}

fn is_failure(key: Key, why: &Unavailable) -> bool {
    let often_fails = key.source().descriptor().fails_harmlessly;
    // Some drivers of the 535 series fail this one on healthy GPUs.
    let may_be_harmless = (often_fails || key == nvml::ADDRESSING_MODE)
        && hardware_fault(why.cause()).is_none()
        && !is_input_of(health::UNCORRECTED_ERRORS, key);
    matches!(
        why.reason,
        Reason::Error | Reason::Malformed | Reason::Inconsistent
    ) && !may_be_harmless
        && !is_wrong_result(key, why)
}
