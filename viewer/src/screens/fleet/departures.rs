//! What each group runs and what departs from it, which hosts did not report, and the list for the scheduler.

use analysis::findings::Severity;
use analysis::fleet::{Coverage, Departure, FleetFinding, Group, Majority};
use analysis::hosts::HostSet;
use analysis::{keys, units};
use render::fleet::{
    Cause, brief, causes, collection_time, coverage_lines, group_title, group_verdict,
};
use yew::prelude::*;

use crate::browser;
use crate::screens::fleet_props::FleetProps;
use crate::widgets::{CopyButton, badge};

/// Where every node differs, a longer list would say no more.
const MAX_LISTED: usize = 40;
/// So many of a departure's causes show until it is expanded.
const MAX_CAUSES: usize = 3;

pub fn cards(props: &FleetProps) -> Html {
    let fleet = &props.loaded.fleet;
    // The errors and warnings stand in their nodes' rows.
    let notes: Vec<_> = fleet
        .findings
        .iter()
        .filter(|found| found.finding.severity == Severity::Note)
        .collect();
    html! {
        <div class="stack" id="departures">
            { for fleet.groups.iter().take(MAX_LISTED).map(|group| group_card(props, group)) }
            { note_if_cut(fleet.groups.len()) }
            { coverage_card(&fleet.coverage) }
            if !notes.is_empty() {
                <section class="card">
                    <h2>{ "Notes" }</h2>
                    <ul class="rows">{ for notes.iter().take(MAX_LISTED).map(|found| note_row(props, found)) }</ul>
                    { note_if_cut(notes.len()) }
                </section>
            }
        </div>
    }
}

fn group_card(props: &FleetProps, group: &Group) -> Html {
    let departures = group.departures.iter().take(MAX_LISTED);
    let splits = group.splits.iter().take(MAX_LISTED);
    html! {
        <section class="card">
            <h2>{ group_title(group) }<small>{ group_verdict(group) }</small></h2>
            <dl class="majority">{ for group.majority.iter().map(|usual| majority(usual, group)) }</dl>
            <ul class="rows">
                { for departures.map(|departure| departure_row(props, departure.severity, departure)) }
                { for splits.map(|side| departure_row(props, "split", side)) }
            </ul>
            { note_if_cut(group.departures.len().max(group.splits.len())) }
        </section>
    }
}

fn majority(usual: &Majority, group: &Group) -> Html {
    let share = format!(
        " on {} of {}",
        units::grouped(usual.node_count),
        units::grouped(group.nodes.len())
    );
    html! {
        <div>
            <dt>{ keys::label(usual.key) }</dt>
            <dd>
                { units::of_key(usual.key, &usual.value) }
                if usual.node_count < group.nodes.len() { <span class="quiet">{ share }</span> }
            </dd>
        </div>
    }
}

fn departure_row(props: &FleetProps, kind: impl ToString, departure: &Departure) -> Html {
    host_row(
        props,
        &kind.to_string(),
        &departure.hosts,
        departure.nodes[0],
        &causes(departure, usize::MAX),
    )
}

fn note_row(props: &FleetProps, found: &FleetFinding) -> Html {
    host_row(
        props,
        "note",
        &found.hosts,
        found.nodes[0],
        &[Cause::of_finding(&found.finding)],
    )
}

/// Its causes and buttons lead to `first`, which is one of the hosts.
fn host_row(
    props: &FleetProps,
    kind: &str,
    hosts: &HostSet,
    first: usize,
    causes: &[Cause],
) -> Html {
    let subject = causes.first().map_or("", |cause| cause.name);
    let name = format!("{kind} {subject} {}", props.loaded.fleet.nodes[first].name);
    let causes_name = format!("{name} causes");
    let shown = if props.screen.is_expanded(&causes_name) {
        causes.len()
    } else {
        causes.len().min(MAX_CAUSES)
    };
    let button = |action: &'static str, onclick| html!(<button class="small" aria-label={format!("{action} {}", brief(hosts))} {onclick}>{ action }</button>);
    html! {
        <li>
            { badge(kind) }
            <div class="grow">
                { props.host_list(&name, hosts) }
                { props.causes(first, &causes[..shown]) }
                if causes.len() > MAX_CAUSES {
                    { props.screen.expander(&causes_name, &format!("And {} more", causes.len() - MAX_CAUSES)) }
                }
            </div>
            <div class="buttons">
                if let Some(gravest) = causes.first() { { button("Compare", props.show(first, gravest)) } }
                { button("Open", props.open(first)) }
                <CopyButton label="Copy" text={host_list(hosts.clone())} />
            </div>
        </li>
    }
}

fn coverage_card(coverage: &Coverage) -> Html {
    let lines = coverage_lines(coverage);
    if lines.is_empty() && coverage.unreadable.is_empty() {
        return Html::default();
    }
    html! {
        <section class="card" id="reporting">
            <h2>{ "Reporting" }<small>{ collection_time(coverage, browser::now()) }</small></h2>
            for line in lines { <p>{ line }</p> }
            for line in coverage.unreadable.iter().take(MAX_LISTED) { <p>{ line }</p> }
            { note_if_cut(coverage.unreadable.len()) }
        </section>
    }
}

/// What `gpucaps fleet --format hosts` prints.
pub fn hosts_to_exclude(props: &FleetProps) -> Html {
    let fleet = &props.loaded.fleet;
    let hosts = fleet.hosts_to_exclude();
    let unnamed: HostSet = fleet.unnamed_suspects().into_iter().collect();
    if hosts.is_empty() && unnamed.is_empty() {
        return Html::default();
    }
    html! {
        <section class="card" id="exclude">
            <div class="bar">
                <h2 class="grow">
                    { "Hosts to exclude" }
                    <small>{ "worse than their peers, broken, silent or stale, as a scheduler takes them" }</small>
                </h2>
                if !hosts.is_empty() { <CopyButton label="Copy the list" text={host_list(hosts.clone())} /> }
            </div>
            if !hosts.is_empty() { { props.host_list("exclude", &hosts) } }
            if !unnamed.is_empty() {
                <div>
                    <p>{ "These have no host name that a scheduler could know, so the list lacks them:" }</p>
                    { props.host_list("unnamed", &unnamed) }
                </div>
            }
        </section>
    }
}

fn host_list(hosts: HostSet) -> Callback<(), String> {
    Callback::from(move |()| hosts.to_string())
}

fn note_if_cut(length: usize) -> Html {
    html! {
        if length > MAX_LISTED {
            <p class="quiet">{ "There are more, which gpucaps fleet --format json lists." }</p>
        }
    }
}
