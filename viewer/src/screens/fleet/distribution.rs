//! How one key's values are spread over the fleet.

use std::collections::BTreeSet;

use analysis::fleet::{Bar, distribution, keys_of};
use schema::Key;
use schema::keys::{device, measured};
use yew::prelude::*;

use super::props::FleetProps;
use crate::widgets::{CopyButton, meter};

/// Enough for every range of a number, and for those that have no value.
const MAX_BARS: usize = 13;
/// The first of these that the fleet has is shown until a key is typed.
const DEFAULT_KEYS: [Key; 3] = [
    measured::MEMORY_BANDWIDTH,
    device::DRIVER_VERSION,
    device::NAME,
];

#[component]
pub fn Distribution(props: &FleetProps) -> Html {
    let FleetProps { screen, loaded } = props;
    let keys = use_memo(loaded.clone(), |loaded| keys_of(&loaded.fleet.nodes));
    let key_list = use_memo(loaded.clone(), |_| key_list(&keys));
    let default = DEFAULT_KEYS.into_iter().find(|key| keys.contains(key));
    let key = match screen.url.key.trim() {
        "" => default,
        typed => keys.iter().copied().find(|key| key.name() == typed),
    };
    let chart = use_memo((loaded.clone(), key), |_| chart(props, key));
    html! {
        <section class="card" id="distribution">
            <div class="bar">
                <h2>{ "Distribution of" }</h2>
                <input
                    id="key"
                    class="grow"
                    list="keys"
                    aria-label="Key"
                    placeholder={default.map(Key::name)}
                    value={screen.url.key.clone()}
                    oninput={screen.bind_text(|url| &mut url.key)}
                />
                { (*key_list).clone() }
            </div>
            { (*chart).clone() }
        </section>
    }
}

fn key_list(keys: &BTreeSet<Key>) -> Html {
    html!(<datalist id="keys">for key in keys { <option value={key.name()} /> }</datalist>)
}

fn chart(props: &FleetProps, key: Option<Key>) -> Html {
    let Some(key) = key else {
        return html!(<p class="quiet">{ "No node has that key." }</p>);
    };
    let bars = distribution(key, &props.loaded.fleet.nodes);
    let most = bars.iter().map(|bar| bar.count).max().unwrap_or(1);
    let left_out = bars.len().saturating_sub(MAX_BARS);
    html! {
        <>
            { for bars.into_iter().take(MAX_BARS).map(|bar| bar_meter(props, bar, most)) }
            if left_out > 0 { <p class="quiet">{ format!("And {left_out} rarer values.") }</p> }
        </>
    }
}

fn bar_meter(props: &FleetProps, bar: Bar, most: usize) -> Html {
    let figure = html! {
        <>
            <span>{ bar.count }</span>
            if bar.count > 0 { <CopyButton label="Hosts" text={props.host_list(bar.nodes.into())} /> }
        </>
    };
    meter(
        &bar.text,
        bar.count as f64 / most as f64,
        "wide series-0",
        figure,
    )
}
