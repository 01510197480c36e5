//! What the errors of a device's queries say about it.

use itertools::Itertools;
use schema::{ErrorCause, Key, Reason, SourceId, Unavailable};

use super::finding::Finding;
use super::id::FindingId;
use super::measurements::is_wrong_result;
use crate::derived::DeviceSpec;

/// One finding for each cause, which quotes the first query that it failed.
pub fn findings(spec: &DeviceSpec) -> Vec<Finding> {
    let failed = spec
        .device
        .unavailable
        .iter()
        .filter(|(key, why)| is_failure(*key, why));
    let by_id = failed.into_group_map_by(|(_, why)| match why.cause() {
        Some(ErrorCause::GpuLost) => FindingId::GpuLost,
        Some(ErrorCause::CorruptInforom) => FindingId::InforomCorrupt,
        _ => FindingId::ValueUnreadable,
    });
    let mut findings = Vec::new();
    for (id, queries) in by_id.into_iter().sorted_by_key(|(id, _)| id.name()) {
        let (key, why) = queries[0];
        let evidence = match queries.len() - 1 {
            0 => format!("{key} ({why})"),
            more => format!("{key} ({why}), and {more} more"),
        };
        findings.push(Finding::new(id, evidence).about(queries.iter().map(|(key, _)| *key)));
    }
    findings
}

fn is_failure(key: Key, why: &Unavailable) -> bool {
    // These files of sysfs fail in many harmless ways, as when a GPU is asleep.
    let is_sysfs = matches!(key.source(), SourceId::Drm | SourceId::Pci);
    matches!(
        why.reason,
        Reason::Error | Reason::Malformed | Reason::Inconsistent
    ) && !is_sysfs
        && !is_wrong_result(key, why)
}
