//! What each GPU delivered, rate by rate.

use analysis::measured::{self, DeviceRate, RateOnDevices};
use analysis::{DeviceView, Node, keys, units};
use itertools::Itertools;
use schema::Value;
use yew::prelude::*;

use super::parts::meter;

/// Of more GPUs than this, the slow ones are shown first.
const MAX_BARS: usize = 64;

/// Nothing if none was measured.
pub fn measurements(devices: &[DeviceView]) -> Html {
    let nodes = devices
        .iter()
        .map(|device| device.node)
        .unique_by(|node| std::ptr::from_ref(*node))
        .collect_vec();
    let titles = Node::distinct_titles(&nodes);
    let label = |device: DeviceView| match nodes
        .iter()
        .position(|node| std::ptr::eq(*node, device.node))
    {
        Some(position) if nodes.len() > 1 => format!("{} {}", titles[position], device.id),
        _ => device.id.clone(),
    };
    let cards = measured::side_by_side(devices)
        .into_iter()
        .map(|rate| card(rate, &label));
    html!(<div class="cards" id="measurements">{ for cards }</div>)
}

fn card(
    RateOnDevices { key, mut devices }: RateOnDevices,
    label: &dyn Fn(DeviceView) -> String,
) -> Html {
    let rates = devices.iter().filter_map(|device| device.rate);
    let has_peaks = rates.clone().all(|rate| rate.peak.is_some());
    let fastest = rates.map(|rate| rate.measured).fold(0.0, f64::max);
    let left_out = devices.len().saturating_sub(MAX_BARS);
    if left_out > 0 {
        let (slow, others): (Vec<_>, Vec<_>) = devices
            .into_iter()
            .partition(|device| device.slow_share.is_some());
        devices = slow.into_iter().chain(others).take(MAX_BARS).collect();
    }
    let bar = |device: &DeviceRate| {
        let share = device
            .rate
            .map(|rate| rate.measured / rate.peak.filter(|_| has_peaks).unwrap_or(fastest));
        meter(
            &label(device.device),
            share,
            device.slow_share.map(|_| "outlier"),
            figure(device),
        )
    };
    html! {
        <section class="card measured" data-key={key.name()}>
            <h3>
                { keys::label(key) }
                <small>{ if has_peaks { "measured, against the theoretical peak" } else { "measured, against the fastest" } }</small>
            </h3>
            { for devices.iter().map(bar) }
            if left_out > 0 { <p class="quiet">{ format!("And {left_out} more, which the table has.") }</p> }
        </section>
    }
}

fn figure(device: &DeviceRate) -> Html {
    let Some(rate) = device.rate else {
        return html!(<span class="quiet">{ "not measured" }</span>);
    };
    html! {
        <>
            <span>{ Value::float(rate.measured).map(|value| units::of_key(rate.key, &value)) }</span>
            if let Some(share) = device.slow_share {
                <b class="worse" title="of the fastest like GPU">{ format!("▼ {}", units::ratio(share)) }</b>
            } else {
                <b class="quiet">{ rate.peak.map(|peak| format!("{:.0}%", 100.0 * rate.measured / peak)) }</b>
            }
        </>
    }
}
