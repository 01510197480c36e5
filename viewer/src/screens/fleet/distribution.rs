//! How one key's values are spread over the fleet.

use std::collections::BTreeSet;

use analysis::fleet::{Bar, Distribution, distributions, keys_of};
use analysis::units::count;
use schema::Key;
use schema::keys::{device, measured};
use yew::prelude::*;

use crate::screens::fleet_props::FleetProps;
use crate::widgets::{CopyButton, meter};

/// Enough for every range of a number, and for those that have no value.
const MAX_BARS: usize = 13;
const MAX_MODELS: usize = 12;
/// The first of these that the fleet has is shown until a key is typed.
const DEFAULT_KEYS: [Key; 3] = [
    measured::MEMORY_BANDWIDTH,
    device::DRIVER_VERSION,
    device::NAME,
];

#[component]
pub fn DistributionCard(props: &FleetProps) -> Html {
    let FleetProps { screen, loaded } = props;
    let keys = use_memo(loaded.clone(), |loaded| keys_of(&loaded.fleet.nodes));
    let key_list = use_memo(loaded.clone(), |_| key_list(&keys));
    let default = DEFAULT_KEYS.into_iter().find(|key| keys.contains(key));
    let key = match screen.url.key.trim() {
        "" => default,
        typed => keys
            .iter()
            .chain(Key::all())
            .copied()
            .find(|key| key.name() == typed),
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
    let mut all = key.map_or(Vec::new(), |key| distributions(key, &props.loaded.fleet));
    if !all.iter().any(|distribution| distribution.has_values) {
        return html!(<p class="quiet">{ "No node has that key." }</p>);
    }
    let left_out = all.len().saturating_sub(MAX_MODELS);
    all.truncate(MAX_MODELS);
    html! {
        <>
            { for all.into_iter().map(|distribution| of_one_model(props, distribution)) }
            if left_out > 0 { <p class="quiet">{ format!("And {left_out} more kinds of hardware.") }</p> }
        </>
    }
}

fn of_one_model(props: &FleetProps, distribution: Distribution) -> Html {
    let total = count(distribution.total(), distribution.noun);
    let Distribution { title, bars, .. } = distribution;
    let most = bars.iter().map(|bar| bar.count).max().unwrap_or(1);
    let left_out = bars.len().saturating_sub(MAX_BARS);
    html! {
        <>
            <h3>{ title }<small>{ total }</small></h3>
            { for bars.into_iter().take(MAX_BARS).map(|bar| bar_meter(props, bar, most)) }
            if left_out > 0 { <p class="quiet">{ format!("And {left_out} rarer values.") }</p> }
        </>
    }
}

fn bar_meter(props: &FleetProps, Bar { text, count, nodes }: Bar, most: usize) -> Html {
    let loaded = props.loaded.clone();
    let hosts = Callback::from(move |()| loaded.hosts(&nodes).to_string());
    let figure = html!(<><span>{ count }</span>if count > 0 { <CopyButton label="Hosts" text={hosts} /> }</>);
    meter(&text, Some(count as f64 / most as f64), "series-0", figure)
}
