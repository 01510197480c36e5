//! What is wrong with a machine: by its own report, and beside its peers.

use analysis::findings::Finding;
use analysis::wiring::Wiring;
use render::fleet::{Cause, why_not_current};
use yew::prelude::*;

use super::tables::Tables;
use crate::screens::fleet_props::FleetProps;
use crate::state::LibraryReport;
use crate::widgets::{badge, finding_item};

pub fn card(props: &FleetProps, report: &LibraryReport, wiring: &Wiring, tables: &Tables) -> Html {
    let item = |finding: &Finding| {
        let onclick = tables.show_rows(&props.screen, &finding.keys, finding.id.name());
        finding_item(finding, "", onclick)
    };
    let mut items: Vec<Html> = report.checked.findings.iter().map(item).collect();
    if let Some(node) = props.loaded.node_with_id(&report.id) {
        items.splice(..0, beside_its_peers(props, node));
    } else {
        let text = "Another report of this host stands for it in the fleet, so this one is not compared with its peers.";
        items.insert(
            0,
            html!(<li>{ badge("note") }<p class="grow">{ text }</p></li>),
        );
    }
    html! {
        <section class="card" id="findings">
            <h3>{ "Findings" }</h3>
            if items.is_empty() && wiring.oddities.is_empty() {
                <p class="better">{ "✓ Nothing is wrong that this report shows." }</p>
            } else if items.is_empty() {
                <p>{ "No check fails, but something is odd under Links." }</p>
            }
            <ul class="rows">{ for items }</ul>
        </section>
    }
}

fn beside_its_peers(props: &FleetProps, node: usize) -> Vec<Html> {
    let fleet = &props.loaded.fleet;
    let item = |badge: Html, title: &str, lines: Html| html!(<li>{ badge }<div class="grow"><strong>{ title }</strong>{ lines }</div></li>);
    let mut items = Vec::new();
    if let Some(text) = why_not_current(fleet.nodes[node].freshness) {
        let line = html!(<p>{ text }</p>);
        items.push(item(badge("stale"), "The report is not current", line));
    }
    for departure in fleet.departures_of(node) {
        let causes: Vec<Cause> = departure
            .causes()
            .into_iter()
            .map(Cause::of_value)
            .collect();
        if let Some(gravest) = causes.first() {
            items.push(item(
                badge(gravest.severity),
                "It departs from the like nodes that are loaded",
                props.causes(node, &causes),
            ));
        }
    }
    items
}
