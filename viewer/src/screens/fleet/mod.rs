//! Many nodes at once: a map, what departs from each group, and any key's distribution.

mod cells;
mod departures;
mod distribution;
mod map;
mod props;

use std::rc::Rc;

use analysis::units::{self, count};
use yew::prelude::*;

use self::distribution::Distribution;
use self::map::Map;
use self::props::FleetProps;
use crate::browser;
use crate::state::LoadedFleet;
use crate::widgets::CopyButton;

/// The nodes that meet a requirement, or why it cannot be read.
type Filtered = Result<Rc<[usize]>, String>;

#[component]
pub fn FleetScreen(props: &FleetProps) -> Html {
    let inputs = (props.loaded.clone(), props.screen.url.require.clone());
    let filtered = use_memo(inputs, |(loaded, typed)| filter(loaded, typed));
    let meeting = (*filtered).clone().and_then(Result::ok);
    let departures = use_memo(props.loaded.clone(), |_| departures::cards(props));
    html! {
        <>
            { totals(&props.loaded) }
            { form(props, (*filtered).as_ref()) }
            <div class="cards two">
                <div class="stack">
                    <Map fleet={props.clone()} {meeting} />
                    <Distribution ..props.clone() />
                </div>
                { (*departures).clone() }
            </div>
        </>
    }
}

fn filter(loaded: &LoadedFleet, typed: &str) -> Option<Filtered> {
    if typed.trim().is_empty() {
        return None;
    }
    Some(loaded.nodes_meeting(typed).map(Rc::from))
}

fn totals(loaded: &LoadedFleet) -> Html {
    let fleet = &loaded.fleet;
    let coverage = &fleet.coverage;
    let faults = |number, noun| total(number, noun, if number > 0 { "worse" } else { "" });
    html! {
        <div class="bar figures">
            { total(fleet.node_count, "node", "") }
            { total(fleet.gpu_count, "GPU", "") }
            { total(fleet.groups.len(), "group", "") }
            { faults(fleet.outlying.len(), "outlier") }
            if loaded.silent_count() > 0 || loaded.has_expected_hosts() {
                { faults(loaded.silent_count(), "silent node") }
            }
            if !coverage.stale.is_empty() { { faults(coverage.stale.len(), "stale node") } }
            if !coverage.future_dated.is_empty() { { faults(coverage.future_dated.len(), "future-dated node") } }
            if !coverage.unreadable.is_empty() { { faults(coverage.unreadable.len(), "unreadable input") } }
        </div>
    }
}

/// The number is large, and its noun is small.
fn total(number: usize, noun: &str, class: &'static str) -> Html {
    let (digits, noun) = (units::grouped(number), units::plural(number, noun));
    html!(<p class="headline"><span {class}>{ digits }</span><small>{ noun }</small></p>)
}

fn form(props: &FleetProps, filtered: Option<&Filtered>) -> Html {
    let FleetProps { screen, loaded } = props;
    html! {
        <div class="card fields">
            <label class="long">
                { "Show the nodes that meet" }
                <input
                    id="require"
                    placeholder="device.memory >= 100 GiB"
                    value={screen.url.require.clone()}
                    oninput={screen.bind_text(|url| &mut url.require)}
                />
            </label>
            <label>
                { "Expected hosts" }
                <input
                    id="expect"
                    placeholder="node[001-500]"
                    value={screen.url.expect.clone()}
                    onchange={screen.navigate(|url, event| url.expect = browser::field_value(&event))}
                />
            </label>
            if !loaded.labels.is_empty() { { group_by(props) } }
            <p class="quiet" role="status">
                if let Some(error) = &loaded.expect_error { { format!("Expected hosts: {error}. ") } }
                if let Some(filtered) = filtered { { filter_result(props, filtered) } }
            </p>
        </div>
    }
}

fn group_by(FleetProps { screen, loaded }: &FleetProps) -> Html {
    let by = &screen.url.by;
    html! {
        <label>
            { "Group by" }
            <select onchange={screen.navigate(|url, event| url.by = browser::field_value(&event))}>
                <option value="" selected={by.is_empty()}>{ "hardware" }</option>
                for label in &loaded.labels {
                    <option value={label.clone()} selected={label == by}>{ label }</option>
                }
            </select>
        </label>
    }
}

fn filter_result(props: &FleetProps, filtered: &Filtered) -> Html {
    match filtered {
        Ok(nodes) => {
            let all = count(props.loaded.fleet.node_count, "node");
            let tally = format!("{} of {all} meet it. ", nodes.len());
            html!(<>{ tally }<CopyButton text={props.host_list(nodes.clone())} /></>)
        }
        Err(error) => html!({ error }),
    }
}
