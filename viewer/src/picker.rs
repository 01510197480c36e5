//! The loaded machines, with a switch for each device.

use analysis::Node;
use itertools::Itertools;
use yew::prelude::*;

use crate::state::{DeviceId, State};

#[derive(Properties, PartialEq)]
pub struct Props {
    pub state: State,
    pub ontoggle: Callback<DeviceId>,
}

#[component]
pub fn Picker(Props { state, ontoggle }: &Props) -> Html {
    let titles = Node::distinct_titles(&state.nodes.iter().map(|node| &**node).collect_vec());
    html! {
        <aside aria-label="Devices">
            for (position, (node, title)) in state.nodes.iter().zip(titles).enumerate() {
                <fieldset>
                    <legend>{title}</legend>
                    for device in node.devices() {
                        <label>
                            <input type="checkbox" checked={state.chosen.contains(&(position, device.index))}
                                onchange={let id = (position, device.index); ontoggle.reform(move |_| id)}/>
                            {&device.name}<small>{&device.id}</small>
                        </label>
                    }
                    if node.report.devices.is_empty() { <small>{"No source saw a device."}</small> }
                </fieldset>
            }
        </aside>
    }
}
