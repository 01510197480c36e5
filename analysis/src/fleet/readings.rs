//! Measurements, error counters and throttling that stand out among like GPUs.

use foldhash::HashMap;
use itertools::Itertools;
use schema::keys::nvml;
use schema::{Key, Role, SourceId, Value};

use super::coverage::{FleetNode, Freshness};
use super::groups::Models;
use crate::compare::{Difference, Impact};
use crate::measured;
use crate::node::DeviceView;

/// A rate this far past the theoretical peak is a fault of the measurement, and no standard for others.
const MOST_OF_PEAK: f64 = 1.05;

/// Healthy GPUs collect a few corrected errors and link replays over the years.
const LEAST_NOTABLE_COUNT: u64 = 50;
const NOTABLE_MULTIPLE: u64 = 10;

/// Hardware slowdowns are findings by themselves, and a GPU under load is always at its power cap.
const THROTTLING: &str = "sw_thermal_slowdown";

/// A reading of one GPU that stands out.
pub struct Outlier<'a> {
    /// A position in the fleet's nodes.
    pub node: usize,
    pub device: &'a str,
    pub difference: Difference,
}

struct Reading<'a> {
    node: usize,
    gpu: DeviceView<'a>,
    value: &'a Value,
}

/// The GPUs of one model on one maker's board.
#[derive(Default)]
struct LikeGpus<'a> {
    count: usize,
    readings: HashMap<Key, Vec<Reading<'a>>>,
}

pub fn outliers<'a>(
    nodes: &'a [FleetNode],
    positions: &[usize],
    models: &Models,
) -> Vec<Outlier<'a>> {
    let mut sorts: HashMap<_, LikeGpus> = HashMap::default();
    let mut sort_of_type = HashMap::default();
    for &node in positions
        .iter()
        .filter(|position| nodes[**position].freshness == Freshness::Current)
    {
        for gpu in nodes[node].node().gpus() {
            let sort = *sort_of_type
                .entry(gpu.device_type().id)
                .or_insert_with(|| (models.of(gpu), gpu.text_with_role(Role::BoardId)));
            let like = sorts.entry(sort).or_default();
            like.count += 1;
            for (key, value) in gpu
                .device()
                .readings
                .iter()
                .filter(|(key, value)| is_of_interest(*key, value))
            {
                like.readings
                    .entry(key)
                    .or_default()
                    .push(Reading { node, gpu, value });
            }
        }
    }
    let mut outliers = Vec::new();
    for like in sorts.into_values() {
        for (key, readings) in &like.readings {
            let judge = judge_for(*key, readings, like.count);
            for reading in readings {
                if let Some(difference) = judge(reading.value) {
                    outliers.push(Outlier {
                        node: reading.node,
                        device: &reading.gpu.device().id,
                        difference,
                    });
                }
            }
        }
    }
    outliers
}

fn is_of_interest(key: Key, value: &Value) -> bool {
    match key {
        nvml::CURRENT_CLOCKS_EVENT_REASONS => value.has(THROTTLING),
        _ if key.source() == SourceId::Measured => {
            measured::rates_with_tolerance().any(|(rate, _)| rate == key)
        }
        _ => key.has(Role::Counter) && value.as_u64() > Some(0),
    }
}

type Judge = Box<dyn Fn(&Value) -> Option<Difference>>;

/// `gpus` is how many GPUs there are, with or without a reading of interest.
fn judge_for(key: Key, readings: &[Reading], gpus: usize) -> Judge {
    let far_from = move |usual: Value, found: &Value| {
        Difference::new(key, Impact::FarFromPeers, Some(&usual), Some(found))
    };
    if key == nvml::CURRENT_CLOCKS_EVENT_REASONS {
        let is_rare = 2 * readings.len() <= gpus;
        return Box::new(move |_| is_rare.then(|| far_from("none".into(), &THROTTLING.into())));
    }
    if key.has(Role::Counter) {
        let zeros = std::iter::repeat_n(0, gpus - readings.len());
        let counts = zeros
            .chain(
                readings
                    .iter()
                    .filter_map(|reading| reading.value.as_u64())
                    .sorted(),
            )
            .collect_vec();
        let median = counts[(counts.len() - 1) / 2];
        let notable = LEAST_NOTABLE_COUNT.max(median.saturating_mul(NOTABLE_MULTIPLE));
        return Box::new(move |count| {
            (count.as_u64() >= Some(notable)).then(|| far_from(median.into(), count))
        });
    }
    let fastest = fastest_credible(key, readings);
    Box::new(move |rate| Difference::slower(key, fastest.as_ref()?, rate))
}

fn fastest_credible(key: Key, readings: &[Reading]) -> Option<Value> {
    let peak = measured::peak_of(key).and_then(|peak| readings.first()?.gpu.get(peak)?.as_f64());
    let rates = readings.iter().filter_map(|reading| reading.value.as_f64());
    let credible = rates.filter(|rate| peak.is_none_or(|peak| *rate <= MOST_OF_PEAK * peak));
    Value::float(credible.reduce(f64::max)?)
}
