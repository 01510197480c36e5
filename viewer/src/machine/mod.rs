//! One machine: its findings, devices, sources, links and properties.

mod links;

use std::rc::Rc;

use analysis::compare::{Filter, fold};
use analysis::{Node, Selection, Summary};
use itertools::Itertools;
use yew::prelude::*;

use crate::app::Shell;
use crate::view::Page;
use crate::widgets::{self, Finder, Sheet, SheetView, badge};

#[component]
pub fn Machine(shell: &Shell) -> Html {
    let entry = shell
        .library
        .get(&shell.view.node)
        .unwrap_or(&shell.library.entries[0])
        .clone();
    let parts = use_memo((shell.library.clone(), entry.key.clone()), |_| {
        let node = entry.node();
        (
            overview(node),
            Rc::new(Sheet::of_devices(&fold(&node.devices().collect_vec()))),
            Rc::new(Sheet::of_nodes(&[node])),
        )
    });
    let shows_host = use_state(|| false);
    let tab = |text: &'static str, is_host: bool| {
        let shows_host = shows_host.clone();
        html!(
            <button
                aria-pressed={(*shows_host == is_host).to_string()}
                onclick={move |_| shows_host.set(is_host)}
            >
                { text }
            </button>
        )
    };
    let key = entry.key.clone();
    let compare = shell.go(move |view, _| {
        (view.page, view.chosen) = (
            Page::Compare,
            view.chosen
                .drain(..)
                .chain([key.clone()])
                .unique()
                .collect(),
        )
    });
    html! {
        <>
            <div class="bar">
                <div class="grow">
                    <h2 class="title">{ entry.node().title() }</h2>
                    <p class="quiet">{ entry.node().description() }</p>
                </div>
                if shell.library.entries.len() > 1 {
                    <Finder
                        library={shell.library.clone()}
                        label="Go to a machine"
                        onpick={shell.go(|view, key| view.node = key)}
                    />
                }
                <button
                    onclick={compare}
                >
                    { "Compare" }
                </button>
            </div>
            { parts.0.clone() }
            <div class="bar"><div class="tabs">{ tab("Devices", false) }{ tab("Host", true) }</div></div>
            <SheetView
                shell={shell.clone()}
                sheet={if *shows_host { parts.2.clone() } else { parts.1.clone() }}
                is_comparison=false
            />
        </>
    }
}

fn overview(node: &Node) -> Html {
    let summary = Summary::new(
        &Selection::whole(node),
        &Filter {
            common_only: true,
            ..Filter::default()
        },
    );
    let apis = summary
        .devices
        .iter()
        .flat_map(|device| &device.seen_by)
        .map(|(source, _)| *source)
        .unique()
        .collect_vec();
    let measured = node
        .gpus()
        .into_iter()
        .filter_map(|gpu| widgets::measurements(&gpu.id, gpu));
    html! {
        <>
            <section class="card" id="findings">
                <h3>{ "Findings" }</h3>
                if summary.findings.is_empty() {
                    <p class="better">{ "✓ Nothing is wrong that this report shows." }</p>
                }
                <ul
                    class="rows"
                >
                    { for summary.findings.iter().map(widgets::finding) }
                </ul>
            </section>
            <div class="cards two">
                <section class="card" id="devices">
                    <h3>{ "Devices" }<small>{ "with their index in each API" }</small></h3>
                    <div class="overflow" tabindex="0">
                        <table class="plain">
                            <thead>
                                <tr>
                                    <th>{ "Device" }</th>
                                    { for apis.iter().map(|api| html!(<th>{*api}</th>)) }
                                </tr>
                            </thead>
                            <tbody>
                                for device in &summary.devices {
                                    <tr>
                                        <th scope="row">
                                            { device.name }
                                            <small>
                                                { [Some(device.id), device.address].into_iter().flatten().join(" · ") }
                                            </small>
                                        </th>
                                        for api in &apis {
                                            <td>
                                                { index_in(api, &device.seen_by) }
                                            </td>
                                        }
                                    </tr>
                                }
                            </tbody>
                        </table>
                    </div>
                </section>
                <div class="stack">
                    <section class="card" id="sources">
                        <h3>{ "Sources" }</h3>
                        <ul class="rows">
                            for source in summary.sources {
                                <li>
                                    <strong class="source">{ source.title() }</strong>
                                    { badge(source.status) }
                                    <span class="grow quiet">
                                        { source.note() }
                                    </span>
                                </li>
                            }
                        </ul>
                    </section>
                    { summary.topology.map(links::view) }
                </div>
                { for measured }
            </div>
        </>
    }
}

fn index_in(api: &str, seen_by: &[(&str, Option<u64>)]) -> String {
    match seen_by.iter().find(|(source, _)| *source == api) {
        Some((_, Some(index))) => index.to_string(),
        Some((_, None)) => "✓".into(),
        None => "–".into(),
    }
}
