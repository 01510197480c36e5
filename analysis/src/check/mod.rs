//! What is wrong with a machine: by its own report, by the user's requirements, and against a baseline.

mod baseline;
mod drivers;
mod finding;
mod health;
mod measurements;
mod requirement;
mod rules;
mod values;

pub use finding::{Finding, Severity};
pub use requirement::{Requirement, RequirementError};
pub use rules::{Rules, Waiver};
use serde::Serialize;

pub(crate) use self::baseline::is_within_tolerance;
pub(crate) use self::drivers::of as of_drivers;
pub(crate) use self::finding::merge;
use crate::{DeviceView, Node, Selection};

/// What a report alone shows, the worst first.
pub fn findings(selection: &Selection) -> Vec<Finding> {
    let of_devices = selection.devices.iter().flat_map(|device| {
        lasting(*device)
            .into_iter()
            .chain(passing(*device, |key| device.get(key)))
    });
    let is_selected = |finding: &Finding| {
        finding.devices.is_empty()
            || finding
                .devices
                .iter()
                .any(|id| selection.devices.iter().any(|device| device.id == *id))
    };
    merge(
        drivers::of(selection.node)
            .into_iter()
            .filter(is_selected)
            .chain(of_devices),
    )
}

/// The findings that rest on a device's `properties` and `unavailable` alone, and so hold for all its like.
pub(crate) fn lasting(device: DeviceView) -> Vec<Finding> {
    values::of(device)
}

/// The findings that rest on a device's readings too. `get` gives its common rows, which a fleet has at hand.
pub(crate) fn passing<'a>(
    device: DeviceView,
    get: impl Fn(&str) -> Option<&'a schema::Value>,
) -> Vec<Finding> {
    [
        health::of(device),
        measurements::of(device),
        measurements::shortfalls(device, get),
    ]
    .concat()
}

/// The verdict on one machine.
#[derive(Debug, Serialize)]
pub struct Check {
    pub host: String,
    pub passed: bool,
    pub findings: Vec<Finding>,
    pub requirements_met: Vec<String>,
}

impl Check {
    pub fn new(selection: &Selection, rules: &Rules, baseline: Option<&Selection>) -> Self {
        let mut findings = findings(selection);
        let mut requirements_met = Vec::new();
        for requirement in &rules.require {
            let unmet = requirement.unmet(selection);
            requirements_met.extend(unmet.is_empty().then(|| requirement.to_string()));
            findings.extend(unmet);
        }
        findings.extend(
            baseline.into_iter().flat_map(|baseline| {
                baseline::compare(baseline, selection, rules.memory_tolerance())
            }),
        );
        let mut findings = merge(findings);
        findings.iter_mut().for_each(|finding| rules.waive(finding));
        findings.sort_by_key(|finding| finding.waived.is_some());
        Self {
            host: selection.node.title().into(),
            passed: !findings.iter().any(Finding::fails),
            findings,
            requirements_met,
        }
    }
}

/// Whether a source's values were read from another tool's output.
fn is_imported(node: &Node, source: &str) -> bool {
    node.sources(source)
        .any(|source| source.imported_from.is_some())
}

/// "cuda.warp_size is 1"
fn quote(key: &str, value: &schema::Value) -> String {
    format!("{key} is {}", crate::units::of_key(key, value))
}
