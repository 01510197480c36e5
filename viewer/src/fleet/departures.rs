//! What departs from each group, and the findings by host.

use std::rc::Rc;

use analysis::fleet::Departure;
use yew::prelude::*;

use super::{Census, Intent};
use crate::widgets::{CopyButton, badge};

/// Where every node differs, a longer list would say no more.
const MAX_LISTED: usize = 40;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub census: Rc<Census>,
    pub onintent: Callback<Intent>,
}

#[component]
pub fn Departures(Props { census, onintent }: &Props) -> Html {
    let fleet = &census.fleet;
    let copy = |hosts: &str| {
        let hosts = hosts.to_string();
        html!(<CopyButton text={Callback::from(move |()| hosts.clone())} />)
    };
    let item = |lead: Html,
                place: String,
                lines: Vec<String>,
                hosts: &str,
                action: &'static str,
                intent: Intent| {
        html! {
            <li>
                { lead }
                <div class="grow">
                    <strong>{ &place }</strong>
                    { for lines.into_iter().map(|line| html!(<p>{line}</p>)) }
                </div>
                <div class="buttons">
                    <button
                        class="small"
                        aria-label={format!("{action} {place}")}
                        onclick={onintent.reform(move |_| intent)}
                    >
                        { action }
                    </button>
                    { copy(hosts) }
                </div>
            </li>
        }
    };
    let departure = |lead: Html, departure: &Departure| {
        item(
            lead,
            departure.place(),
            departure.lines(),
            &departure.hosts,
            "Compare",
            Intent::Compare(departure.nodes[0]),
        )
    };
    let roll = fleet.roll.lines();
    html! {
        <div class="stack" id="departures">
            for group in fleet.groups.iter().take(MAX_LISTED) {
                <section class="card">
                    <h2>{ group.title() }<small>{ group.verdict() }</small></h2>
                    <ul class="rows">
                        { for group.departures.iter().take(MAX_LISTED).map(|each| departure(badge(each.severity), each)) }
                        { for group.splits.iter().take(MAX_LISTED).map(|each| departure(badge("split"), each)) }
                    </ul>
                    if group.departures.len().max(group.splits.len()) > MAX_LISTED {
                        <p class="quiet">{ "There are more, which gpucaps fleet --format json lists." }</p>
                    }
                </section>
            }
            if !roll.is_empty() {
                <section class="card">
                    <h2>{ "Reporting" }</h2>
                    { for roll.into_iter().map(|line| html!(<p>{line}</p>)) }
                </section>
            }
            if !fleet.findings.is_empty() {
                <section class="card">
                    <h2>{ "Findings" }</h2>
                    <ul class="rows">
                        for rollup in fleet.findings.iter().take(MAX_LISTED) {
                            { item(badge(rollup.finding.severity), rollup.place(), vec![rollup.finding.title.into()],
                                &rollup.hosts, "Open", Intent::Open(rollup.nodes[0])) }
                        }
                    </ul>
                </section>
            }
            if !fleet.outlying.is_empty() {
                <p>
                    <CopyButton
                        label="Copy every outlier and silent node"
                        text={let census = census.clone(); Callback::from(move |()| census.fleet.suspects())}
                    />
                </p>
            }
        </div>
    }
}
