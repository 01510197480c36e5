//! One machine: its findings, devices, sources, links and properties.

mod links;
mod overview;

use std::rc::Rc;

use analysis::compare::fold;
use analysis::fleet::CheckedNode;
use itertools::Itertools;
use yew::prelude::*;

use crate::message::ScreenProps;
use crate::state::{self, LibraryReport, Screen};
use crate::table::{AnnotatedTable, TableCard};
use crate::widgets::Finder;

/// What stays as it is while the table is searched.
struct Contents {
    overview: Html,
    devices: Rc<AnnotatedTable>,
    host: Rc<AnnotatedTable>,
}

impl Contents {
    fn new(checked: &CheckedNode) -> Self {
        let columns = fold(&checked.node.devices().collect_vec());
        Self {
            overview: overview::cards(checked),
            devices: AnnotatedTable::of_devices(&columns).into(),
            host: AnnotatedTable::of_nodes(&[&checked.node]).into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Devices,
    Host,
}

/// The library must hold a report.
#[component]
pub fn MachineScreen(screen: &ScreenProps) -> Html {
    let library = &screen.library;
    let report = library
        .get(&screen.url.node)
        .unwrap_or(&library.reports()[0]);
    let contents = use_memo((library.clone(), report.id.clone()), |_| {
        Contents::new(&report.checked)
    });
    let current_tab = use_state(|| Tab::Devices);
    let tab_button = |text: &'static str, tab: Tab| {
        let setter = current_tab.setter();
        let is_pressed = *current_tab == tab;
        html!(<button aria-pressed={is_pressed.to_string()} onclick={move |_| setter.set(tab)}>{ text }</button>)
    };
    let annotated = match *current_tab {
        Tab::Devices => &contents.devices,
        Tab::Host => &contents.host,
    };
    html! {
        <>
            { title_bar(screen, report) }
            { contents.overview.clone() }
            <div class="bar">
                <div class="tabs">{ tab_button("Devices", Tab::Devices) }{ tab_button("Host", Tab::Host) }</div>
            </div>
            <TableCard screen={screen.clone()} {annotated} is_comparison=false />
        </>
    }
}

fn title_bar(screen: &ScreenProps, report: &LibraryReport) -> Html {
    let id = report.id.clone();
    let compare = screen.navigate(move |url, _| {
        url.screen = Screen::Compare;
        url.choose([id.clone()]);
    });
    let library = screen.library.clone();
    let suggest = move |typed: String| state::suggest_machines(&library, &typed);
    html! {
        <div class="bar">
            <div class="grow">
                <h2 class="title">{ report.node().title() }</h2>
                <p class="quiet">{ render::summary::host_line(report.node()) }</p>
            </div>
            if screen.library.reports().len() > 1 {
                <Finder label="Go to a machine" {suggest} onpick={screen.navigate(|url, id| url.node = id)} />
            }
            <button onclick={compare}>{ "Compare" }</button>
        </div>
    }
}
