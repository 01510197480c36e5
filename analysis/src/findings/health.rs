//! Readings that show failing hardware.

use itertools::Itertools;
use schema::keys::{drm, nvml};
use schema::{Key, Value, Values};

use super::finding::{Finding, quote};
use super::id::{FindingId, Severity};

const RECENT_ERRORS: Key = nvml::total_ecc_errors::uncorrected::VOLATILE;
const LIFETIME_ERRORS: Key = nvml::total_ecc_errors::uncorrected::AGGREGATE;

/// Readings that are a finding when they are true or above zero.
const ALARMS: &[(Key, FindingId)] = &[
    (RECENT_ERRORS, FindingId::EccUncorrected),
    (
        nvml::remapped_rows::IS_PENDING,
        FindingId::MemoryRepairPending,
    ),
    (
        nvml::RETIRED_PAGES_PENDING_STATUS,
        FindingId::MemoryRepairPending,
    ),
    (
        nvml::repair_status::CHANNEL_REPAIR_PENDING,
        FindingId::MemoryRepairPending,
    ),
    (
        nvml::repair_status::TPC_REPAIR_PENDING,
        FindingId::MemoryRepairPending,
    ),
    (
        nvml::remapped_rows::FAILURE_OCCURRED,
        FindingId::MemoryRepairFailed,
    ),
    (
        nvml::sram_ecc_error_status::THRESHOLD_EXCEEDED,
        FindingId::MemoryRepairFailed,
    ),
];

pub fn findings(readings: &Values) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &(key, id) in ALARMS {
        if let Some(value) = raised(readings, key) {
            findings.push(Finding::of_value(id, key, value));
        }
    }
    for (key, count) in readings.iter() {
        if drm::ras::UE.matches(key) && is_raised(count) {
            findings.push(Finding::of_value(FindingId::EccUncorrected, key, count));
        }
    }
    findings.extend(earlier_errors(readings));
    findings.extend(recovery_action(readings));
    findings.extend(slowdown(readings));
    findings
}

fn is_raised(value: &Value) -> bool {
    value.as_bool() == Some(true) || value.as_f64() > Some(0.0)
}

fn raised(readings: &Values, key: Key) -> Option<&Value> {
    readings.get(key).filter(|value| is_raised(value))
}

fn earlier_errors(readings: &Values) -> Option<Finding> {
    let count = raised(readings, LIFETIME_ERRORS)?;
    if raised(readings, RECENT_ERRORS).is_some() {
        return None;
    }
    let evidence = format!(
        "{}, all before the driver was last loaded",
        quote(LIFETIME_ERRORS, count)
    );
    Some(
        Finding::new(FindingId::EccUncorrected, evidence)
            .about([LIFETIME_ERRORS])
            .at_most(Severity::Warning),
    )
}

fn recovery_action(readings: &Values) -> Option<Finding> {
    let key = nvml::GPU_RECOVERY_ACTION;
    let action = readings
        .get(key)
        .filter(|action| action.as_text() != Some("none"))?;
    Some(Finding::of_value(FindingId::GpuRecovery, key, action))
}

/// The other reasons for a low clock, such as being idle or at the power cap, are normal.
fn slowdown(readings: &Values) -> Option<Finding> {
    let key = nvml::CURRENT_CLOCKS_EVENT_REASONS;
    let reasons = readings.get(key)?.as_names()?;
    let by_hardware = reasons
        .iter()
        .filter(|reason| reason.starts_with("hw_"))
        .join(", ");
    if by_hardware.is_empty() {
        return None;
    }
    Some(Finding::new(FindingId::GpuSlowdown, format!("{key} has {by_hardware}")).about([key]))
}
