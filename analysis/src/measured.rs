//! What `collect --measure` found, beside what the drivers claim.

use schema::keys::{device, measured};
use schema::{Key, Role, Value};

use crate::node::DeviceView;

struct RateRule {
    key: Key,
    /// The share by which two healthy devices of one model may differ.
    tolerance: f64,
    /// The row of its theoretical peak.
    peak: Option<Key>,
}

const ON_DEVICE_TOLERANCE: f64 = 0.1;

/// Transfers also depend on the host's memory, and on which socket the collector ran on.
const TRANSFER_TOLERANCE: f64 = 0.35;

/// Launch latency depends more on the host than on the device.
const LATENCY_TOLERANCE: f64 = 0.5;

const RATES: &[RateRule] = &[
    RateRule {
        key: measured::MEMORY_BANDWIDTH,
        tolerance: ON_DEVICE_TOLERANCE,
        peak: Some(device::MEMORY_BANDWIDTH),
    },
    RateRule {
        key: measured::FP32_FLOPS,
        tolerance: ON_DEVICE_TOLERANCE,
        peak: Some(device::FP32_FLOPS),
    },
    RateRule {
        key: measured::FP64_FLOPS,
        tolerance: ON_DEVICE_TOLERANCE,
        peak: Some(device::FP64_FLOPS),
    },
    RateRule {
        key: measured::HOST_TO_DEVICE_BANDWIDTH,
        tolerance: TRANSFER_TOLERANCE,
        peak: None,
    },
    RateRule {
        key: measured::DEVICE_TO_HOST_BANDWIDTH,
        tolerance: TRANSFER_TOLERANCE,
        peak: None,
    },
];

/// A rate that was measured on a device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub key: Key,
    pub measured: f64,
    /// Its theoretical peak where that is known, which is the row `peak_of(key)`.
    pub peak: Option<f64>,
}

pub fn is_rate(key: Key) -> bool {
    rule_for(key).is_some()
}

/// The measurements that a baseline holds a device to.
pub fn speeds() -> impl Iterator<Item = Key> {
    RATES
        .iter()
        .map(|rule| rule.key)
        .chain([measured::LAUNCH_LATENCY])
}

/// How far a measurement may be from another of a like device, and still be noise.
pub fn noise(key: Key, amount: f64) -> f64 {
    match rule_for(key) {
        Some(rule) => rule.tolerance * amount,
        None if key.has(Role::Spread) => f64::INFINITY,
        None if key == measured::LAUNCH_LATENCY => LATENCY_TOLERANCE * amount,
        None => 0.0,
    }
}

/// The row that holds a rate's theoretical peak.
pub fn peak_of(key: Key) -> Option<Key> {
    rule_for(key)?.peak
}

pub fn rates(device: DeviceView<'_>) -> impl Iterator<Item = Rate> {
    RATES.iter().filter_map(move |rule| {
        let measured = device.readings.get(rule.key)?.as_f64()?;
        let peak = rule
            .peak
            .and_then(|row| device.get(row))
            .and_then(Value::as_f64);
        Some(Rate {
            key: rule.key,
            measured,
            peak,
        })
    })
}

fn rule_for(key: Key) -> Option<&'static RateRule> {
    RATES.iter().find(|rule| rule.key == key)
}
