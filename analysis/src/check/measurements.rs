//! Where a device did not deliver what it claims.

use schema::{Reason, Value};

use super::{Finding, quote};
use crate::{DeviceView, measured};

/// A healthy device reaches well over this share of a peak, even a laptop's or one whose ECC costs bandwidth.
const LEAST_SHARE: f64 = 0.6;

pub fn of(device: DeviceView) -> Vec<Finding> {
    let own = || {
        device
            .device()
            .readings
            .range("measured.".to_string().."measured/".to_string())
    };
    let wrong = device
        .device()
        .unavailable
        .range("measured.".to_string().."measured/".to_string())
        .filter(|(_, why)| why.reason == Reason::Inconsistent);
    let mut findings: Vec<_> = wrong
        .map(|(key, why)| {
            Finding::new("measured.wrong_result", format!("{key}: {}", why.detail)).about([key])
        })
        .collect();
    for (key, value) in own() {
        // The driver's own keys are used, since a fleet would otherwise work out the common rows of every device.
        let claimed = match key.as_str() {
            "measured.warp_size" => device.device().get("cuda.warp_size").cloned(),
            "measured.architecture" => {
                let version = device
                    .device()
                    .get("cuda.compute_capability_major")
                    .zip(device.device().get("cuda.compute_capability_minor"));
                version.map(|(major, minor)| format!("sm_{major}{minor}").into())
            }
            _ => value.as_bool().map(|_| Value::Bool(true)),
        };
        let failed = claimed
            .filter(|claimed| claimed != value)
            .map(|claimed| match claimed {
                Value::Bool(_) => quote(key, value),
                claimed => format!("{}, but the driver claims {claimed}", quote(key, value)),
            });
        findings.extend(
            failed.map(|evidence| Finding::new("measured.claim_failed", evidence).about([key])),
        );
    }
    findings
        .into_iter()
        .map(|finding| finding.on(device))
        .collect()
}

/// `get` gives the device's common rows.
pub fn shortfalls<'a>(device: DeviceView, get: impl Fn(&str) -> Option<&'a Value>) -> Vec<Finding> {
    // Other makers' peaks need packed or dual-issue instructions, and a slice has only a share of its GPU's.
    let is_trusted = |key: &str| {
        device.parent.is_none()
            && (key.ends_with("bandwidth")
                || get("device.vendor").and_then(Value::as_text) == Some("NVIDIA"))
    };
    let low = measured::rates(&device, &get)
        .filter(|rate| is_trusted(rate.key))
        .filter_map(|rate| {
            let (row, peak) = rate
                .peak
                .filter(|(_, peak)| rate.measured < LEAST_SHARE * peak)?;
            let evidence = format!(
                "{}, {:.0}% of the theoretical figure",
                quote(rate.key, device.readings.get(rate.key)?),
                100.0 * rate.measured / peak
            );
            Some(
                Finding::new("measured.low", evidence)
                    .about([rate.key, row])
                    .on(device),
            )
        });
    low.collect()
}
