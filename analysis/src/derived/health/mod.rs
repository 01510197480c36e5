//! The `health.*` rows, which mean the same for every vendor.

mod inputs;
mod nvlink;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use inputs::Input;
pub use inputs::{LinkState, Meaning, Throttling};
use itertools::Itertools;
pub use nvlink::{NvlinkState, Nvlinks, SwitchedModels};
use schema::keys::{health, nvml};
use schema::{Device, ErrorCause, Key, Unavailable, Value, Values};

use super::derivation::{Derivation, DerivedRows, Origin};
use super::rows::worded;

/// What one of a driver's values says about one row.
#[derive(Clone, Copy)]
pub struct Signal<'a> {
    pub key: Key,
    pub value: &'a Value,
    pub meaning: Meaning,
    /// False if the value rules the meaning out, as a count of zero does.
    pub holds: bool,
}

/// The rows are made of these. Findings read them too, which spares making the rows of each healthy GPU of a fleet.
pub fn signals(values: &Values) -> impl Iterator<Item = Signal<'_>> + Clone {
    values
        .iter()
        .flat_map(|(key, value)| signals_of(key, value))
}

pub fn signals_of(key: Key, value: &Value) -> impl Iterator<Item = Signal<'_>> + Clone {
    // Drivers give all ones for a count that they do not have.
    let is_placeholder = value.as_u64() == Some(u64::MAX);
    let inputs = if is_placeholder { &[] } else { inputs_of(key) };
    inputs.iter().map(move |&(_, condition, meaning)| Signal {
        key,
        value,
        meaning,
        holds: condition.holds_for(value),
    })
}

pub fn is_input_of(row: Key, key: Key) -> bool {
    inputs_of(key)
        .iter()
        .any(|(_, _, meaning)| meaning.row() == row)
}

fn inputs_of(key: Key) -> &'static [Input] {
    static BY_POSITION: LazyLock<Vec<Vec<Input>>> = LazyLock::new(|| {
        let mut by_position = vec![Vec::new(); Key::all().len()];
        for input in inputs::all() {
            by_position[input.0.position()].push(input);
        }
        by_position
    });
    BY_POSITION.get(key.position()).map_or(&[], Vec::as_slice)
}

/// A row that no driver says anything of stays empty, so that a requirement on it does not pass.
pub fn add_rows(rows: &mut DerivedRows, gpu: &Device, switched: &SwitchedModels) {
    let is_telling =
        |signal: &Signal| signal.holds || !inputs::says_unknown(signal.key, signal.value);
    let mut all = signals(&gpu.readings).filter(is_telling).collect_vec();
    all.extend(nvlink_signal(gpu, switched));
    for (row, of_row) in all
        .into_iter()
        .into_group_map_by(|signal| signal.meaning.row())
    {
        if let Some(why) = failed_input(gpu, row).filter(|_| !of_row.iter().any(is_bad_news)) {
            rows.missing.insert(row, why.clone());
        } else if let Some(value) = combine(&of_row).filter(|_| is_decided(gpu, row, &of_row)) {
            let keys = of_row.iter().map(|signal| signal.key).dedup().collect_vec();
            let origin = match (of_row[0].meaning, &keys[..]) {
                (Meaning::Count(_), [only]) => Origin::Key(*only),
                (Meaning::Count(_), _) => Origin::Sum(keys),
                _ => Origin::List(keys),
            };
            rows.known
                .insert(row, vec![Derivation::exact(value, origin)]);
        }
    }
    let mut failures = gpu.unavailable.iter();
    if let Some((key, _)) = failures.find(|(_, why)| why.cause() == Some(ErrorCause::ResetRequired))
    {
        let origin = worded("the error in place of {}", &[key]);
        rows.known.insert(
            health::RESET_NEEDED,
            vec![Derivation::exact(true.into(), origin)],
        );
    }
}

/// A MIG slice counts some errors of its own. Its GPU's count may or may not hold them, so the larger one is the row.
pub fn add_counts_of_partition(rows: &mut DerivedRows, partition: &Device) {
    for signal in signals(&partition.readings).filter(|signal| signal.holds) {
        if let Meaning::Count(row) = signal.meaning
            && signal.value.as_u64() > rows.get(row).and_then(Value::as_u64)
        {
            let count = Derivation::exact(signal.value.clone(), Origin::Key(signal.key));
            rows.known.insert(row, vec![count]);
            rows.missing.remove(row);
        }
    }
}

/// An input that the GPU may have and that could not be read. It may be the one that would have shown a fault.
fn failed_input(gpu: &Device, row: Key) -> Option<&Unavailable> {
    let feeds_row = |key| {
        is_input_of(row, key) || (row == health::LINK_STATE && inputs::LINK_QUERIES.contains(&key))
    };
    let mut failures = gpu.unavailable.iter();
    let (_, why) = failures.find(|(key, why)| !why.reason.is_absence() && feeds_row(*key))?;
    Some(why)
}

/// An output of some sections only can have a row's supplements and lack the inputs that matter most.
fn is_decided(gpu: &Device, row: Key, signals: &[Signal]) -> bool {
    let is_main_input = |key: Key| is_input_of(row, key) && !inputs::SUPPLEMENTS.contains(&key);
    let decides = |signal: &Signal| signal.holds || !inputs::SUPPLEMENTS.contains(&signal.key);
    signals.iter().any(decides) || gpu.unavailable.keys().any(is_main_input)
}

fn is_bad_news(signal: &Signal) -> bool {
    signal.holds && signal.meaning != Meaning::Links(LinkState::Up)
}

fn nvlink_signal<'a>(gpu: &'a Device, switched: &SwitchedModels) -> Option<Signal<'a>> {
    let state = match Nvlinks::of(gpu, switched)?.state {
        NvlinkState::AllUp => LinkState::Up,
        NvlinkState::DownToSwitch | NvlinkState::DownToPeers => LinkState::Down,
        NvlinkState::DownInGuest => return None,
    };
    Some(Signal {
        key: nvml::nvlink::ACTIVE_COUNT,
        value: gpu.get(nvml::nvlink::ACTIVE_COUNT)?,
        meaning: Meaning::Links(state),
        holds: true,
    })
}

/// The value of a row, from all of its signals.
fn combine(signals: &[Signal]) -> Option<Value> {
    let holding = signals.iter().filter(|signal| signal.holds);
    match signals.first()?.meaning {
        Meaning::Count(_) => {
            let counts = signals.iter().filter_map(|signal| signal.value.as_u64());
            counts.reduce(u64::saturating_add).map(Value::from)
        }
        Meaning::Flag(_) => Some((holding.count() > 0).into()),
        Meaning::Throttling(_) => {
            let causes = holding.filter_map(|signal| match signal.meaning {
                Meaning::Throttling(cause) => Some(cause.to_string()),
                _ => None,
            });
            Some(Value::names(causes))
        }
        Meaning::Links(_) => {
            let states = holding.filter_map(|signal| match signal.meaning {
                Meaning::Links(state) => Some(state),
                _ => None,
            });
            Some(states.max()?.to_string().into())
        }
    }
}
