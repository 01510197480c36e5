//! What departs from each group, which hosts did not report, and the findings by host.

use analysis::fleet::{Coverage, Departure, Fleet, FleetFinding, Group};
use analysis::hosts::HostSet;
use render::fleet::{
    brief, causes, collection_time, coverage_lines, group_title, group_verdict, majority,
};
use yew::prelude::*;

use super::props::FleetProps;
use crate::browser;
use crate::widgets::{CopyButton, badge};

/// Where every node differs, a longer list would say no more.
const MAX_LISTED: usize = 40;

pub fn cards(props: &FleetProps) -> Html {
    let fleet = &props.loaded.fleet;
    html! {
        <div class="stack" id="departures">
            { for fleet.groups.iter().take(MAX_LISTED).map(|group| group_card(props, group)) }
            { note_if_cut(fleet.groups.len()) }
            { coverage_card(&fleet.coverage) }
            if !fleet.findings.is_empty() {
                <section class="card">
                    <h2>{ "Findings" }</h2>
                    <ul class="rows">
                        { for fleet.findings.iter().take(MAX_LISTED).map(|found| finding_row(props, found)) }
                    </ul>
                    { note_if_cut(fleet.findings.len()) }
                </section>
            }
            { hosts_to_exclude(fleet) }
        </div>
    }
}

fn group_card(props: &FleetProps, group: &Group) -> Html {
    let departures = group.departures.iter().take(MAX_LISTED);
    let splits = group.splits.iter().take(MAX_LISTED);
    html! {
        <section class="card">
            <h2>
                { group_title(group) }
                <small>{ group_verdict(group) }</small>
                <small>{ majority(group) }</small>
            </h2>
            <ul class="rows">
                { for departures.map(|departure| departure_row(props, badge(departure.severity), departure)) }
                { for splits.map(|side| departure_row(props, badge("split"), side)) }
            </ul>
            { note_if_cut(group.departures.len().max(group.splits.len())) }
        </section>
    }
}

fn departure_row(props: &FleetProps, badge: Html, departure: &Departure) -> Html {
    let lines = causes(departure)
        .into_iter()
        .map(|cause| cause.text)
        .collect();
    host_row(
        badge,
        &departure.hosts,
        lines,
        "Compare",
        props.compare(departure.nodes[0]),
    )
}

fn finding_row(props: &FleetProps, found: &FleetFinding) -> Html {
    let lines = vec![found.finding.id.title().into()];
    host_row(
        badge(found.finding.severity),
        &found.hosts,
        lines,
        "Open",
        props.open(found.nodes[0]),
    )
}

fn host_row(
    badge: Html,
    hosts: &HostSet,
    lines: Vec<String>,
    action: &'static str,
    onclick: Callback<MouseEvent>,
) -> Html {
    let title = brief(hosts);
    html! {
        <li>
            { badge }
            <div class="grow">
                <strong>{ &title }</strong>
                for line in lines { <p>{ line }</p> }
            </div>
            <div class="buttons">
                <button class="small" aria-label={format!("{action} {title}")} {onclick}>{ action }</button>
                <CopyButton text={host_list(hosts.clone())} />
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

fn hosts_to_exclude(fleet: &Fleet) -> Html {
    let hosts = fleet.hosts_to_exclude();
    let unnamed: HostSet = fleet.unnamed_suspects().into_iter().collect();
    html! {
        <>
            if !hosts.is_empty() {
                <p id="exclude"><CopyButton label="Copy the hosts to exclude" text={host_list(hosts)} /></p>
            }
            if !unnamed.is_empty() {
                <p class="quiet">{ format!("To exclude, but with no host name to copy: {}", brief(&unnamed)) }</p>
            }
        </>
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
