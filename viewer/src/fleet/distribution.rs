//! How one key's values are spread over the fleet.

use std::rc::Rc;

use analysis::fleet::Survey;
use itertools::Itertools;
use yew::prelude::*;

use super::Census;
use crate::app::Shell;
use crate::widgets::{CopyButton, meter};

const MAX_BARS: usize = 13;
const DEFAULT_KEYS: [&str; 3] = [
    "measured.memory_bandwidth",
    "device.driver_version",
    "device.name",
];

#[derive(PartialEq, Properties)]
pub struct Props {
    pub shell: Shell,
    pub census: Rc<Census>,
}

#[component]
pub fn Distribution(Props { shell, census }: &Props) -> Html {
    let keys = use_memo(census.clone(), |census| {
        let keys = Survey::keys(&census.fleet.nodes)
            .into_iter()
            .map(|key| AttrValue::from(key.to_string()))
            .collect_vec();
        (
            html!(<datalist id="keys">{ for keys.iter().map(|value| html!(<option {value}/>)) }</datalist>),
            keys,
        )
    });
    let known = |wanted: &str| keys.1.iter().find(|key| *key == wanted).cloned();
    let default = DEFAULT_KEYS.into_iter().find_map(known);
    let key = if shell.view.key.is_empty() {
        default.clone()
    } else {
        known(shell.view.key.trim())
    };
    let bars = use_memo((census.clone(), key), |(census, key)| {
        let Some(key) = key else {
            return html!(<p class="quiet">{ "No node has that key." }</p>);
        };
        let bars = Survey::new(key).distribution(&census.fleet.nodes);
        let (most, total) = (
            bars.iter().map(|bar| bar.count).max().unwrap_or(1),
            bars.len(),
        );
        let line = |bar: analysis::fleet::Bar| {
            let (census, nodes) = (census.clone(), bar.nodes);
            let copy = (bar.count > 0).then(
                || html!(<CopyButton label="Hosts" text={Callback::from(move |()| census.hosts(&nodes))} />),
            );
            meter(
                &bar.text,
                bar.count as f64 / most as f64,
                "wide series-0",
                html!(<><span>{ bar.count }</span>{ copy }</>),
            )
        };
        html!(
            <>
                { for bars.into_iter().take(MAX_BARS).map(line) }
                if total > MAX_BARS {
                    <p class="quiet">{ format!("And {} rarer values.", total - MAX_BARS) }</p>
                }
            </>
        )
    });
    html! {
        <section class="card" id="distribution">
            <div class="bar">
                <h2>{ "Distribution of" }</h2>
                <input
                    id="key"
                    class="grow"
                    list="keys"
                    aria-label="Key"
                    placeholder={default}
                    value={shell.view.key.clone()}
                    oninput={shell.typing(|view| &mut view.key)}
                />
                { keys.0.clone() }
            </div>
            { (*bars).clone() }
        </section>
    }
}
