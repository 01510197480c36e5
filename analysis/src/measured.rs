//! What `collect --measure` found, beside what the drivers claim.

use schema::{Device, Value};

/// Each rate, the share by which two healthy devices of one model may differ in it, and the row of its theoretical peak.
/// Transfers also depend on the host's memory and on which socket the collector ran on.
const RATES: [(&str, f64, Option<&str>); 5] = [
    (
        "measured.memory_bandwidth",
        0.1,
        Some("device.memory_bandwidth"),
    ),
    ("measured.fp32_flops", 0.1, Some("device.fp32_flops")),
    ("measured.fp64_flops", 0.1, Some("device.fp64_flops")),
    ("measured.host_to_device_bandwidth", 0.35, None),
    ("measured.device_to_host_bandwidth", 0.35, None),
];

pub fn tolerances() -> impl Iterator<Item = (&'static str, f64)> {
    RATES
        .into_iter()
        .map(|(key, tolerance, _)| (key, tolerance))
}

/// How far a measurement may be from another of a like device, and still be noise.
pub fn noise(key: &str, amount: f64) -> f64 {
    match tolerances().find(|(rate, _)| *rate == key) {
        Some((_, share)) => share * amount,
        None if key.ends_with("_spread") => f64::INFINITY,
        // It depends more on the host than on the device.
        None if key == "measured.launch_latency" => amount / 2.0,
        None => 0.0,
    }
}

/// A rate that was measured, and its theoretical peak where that is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub key: &'static str,
    pub measured: f64,
    pub peak: Option<(&'static str, f64)>,
}

/// `get` gives the device's common rows.
pub fn rates<'a>(
    device: &Device,
    get: impl Fn(&str) -> Option<&'a Value>,
) -> impl Iterator<Item = Rate> {
    RATES.into_iter().filter_map(move |(key, _, peak)| {
        let measured = device.readings.get(key)?.as_f64()?;
        Some(Rate {
            key,
            measured,
            peak: peak.and_then(|peak| Some((peak, get(peak)?.as_f64()?))),
        })
    })
}
