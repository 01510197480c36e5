//! The first screen: what this is, how to get a report, and the reports that are loaded.

use analysis::units::count;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::browser;
use crate::load::Input;
use crate::message::{Message, ScreenProps};
use crate::state::LibraryReport;

const MAX_LISTED: usize = 50;
const EXAMPLES: &str = concat!(
    include_str!("../../../examples/h100.json"),
    include_str!("../../../examples/h200.json")
);

#[component]
pub fn ReportsScreen(screen: &ScreenProps) -> Html {
    html! {
        <div class="start">
            <section class="hero">
                <h2>{ "See what your GPUs can do, and how they differ." }</h2>
                <p>
                    { "Compare any number of NVIDIA, AMD and Intel devices, or find the odd nodes in a cluster. \
                       Your reports stay in this page: it makes no network request." }
                </p>
            </section>
            { drop_area(screen) }
            if screen.library.reports().is_empty() { { recipes() } } else { { report_list(screen) } }
        </div>
    }
}

fn drop_area(screen: &ScreenProps) -> Html {
    let onchange = screen.send.reform(|event: Event| {
        let input: HtmlInputElement = event.target_unchecked_into();
        let files = input.files().map(|files| browser::listed_files(&files));
        // Picking the same file again would otherwise be no change.
        input.set_value("");
        Message::Load(Input::Files(files.unwrap_or_default()))
    });
    let load_examples = screen.send.reform(|_| {
        Message::Load(Input::Text {
            name: "examples".into(),
            text: EXAMPLES.into(),
        })
    });
    html! {
        <section class="drop" aria-label="Open reports">
            <p><strong>{ "Drop reports or folders anywhere on this page" }</strong></p>
            <div class="actions">
                <label class="button primary">
                    { "Open files" }
                    <input type="file" multiple=true onchange={&onchange} />
                </label>
                <label class="button">
                    { "Open a folder" }
                    <input type="file" webkitdirectory=true {onchange} />
                </label>
                <button id="load-examples" onclick={load_examples}>{ "Try an H100 and an H200" }</button>
            </div>
            <textarea
                rows="2"
                value=""
                aria-label="Paste a report or a tool's output"
                placeholder="Or paste a report, or the output of clinfo, rocminfo, hipInfo, deviceQuery or nvidia-smi -q"
            />
        </section>
    }
}

fn recipes() -> Html {
    let recipe = |title: &str, command: &str, note: &str| {
        html! {
            <section class="card">
                <h3>{ title }</h3>
                <code>{ command }</code>
                <p class="quiet">{ note }</p>
            </section>
        }
    };
    html! {
        <div class="cards">
            { recipe("One machine", "gpucaps collect -o node.json", "No root, SDK or daemon is needed.") }
            { recipe("A cluster", "srun -N 500 gpucaps collect -o reports/", "Then drop the folder here.") }
            { recipe("A bug report", "gpucaps collect --redact -o gpu.json", "Names and serials are replaced.") }
        </div>
    }
}

fn report_list(screen: &ScreenProps) -> Html {
    let reports = screen.library.reports();
    let search = screen.url.report_search.to_lowercase();
    let matching = reports
        .iter()
        .filter(|report| report.search_text.contains(&search));
    html! {
        <section class="card">
            <div class="bar">
                <h3>{ count(reports.len(), "report") }</h3>
                <input
                    type="search"
                    aria-label="Search the reports"
                    placeholder="Search"
                    value={screen.url.report_search.clone()}
                    oninput={screen.bind_text(|url| &mut url.report_search)}
                />
                <button onclick={screen.send.reform(|_| Message::RemoveAll)}>{ "Remove all" }</button>
            </div>
            <ul class="rows reports">
                { for matching.clone().take(MAX_LISTED).map(|report| report_item(screen, report)) }
            </ul>
            if matching.clone().nth(MAX_LISTED).is_some() { <p class="quiet">{ "Search to see the rest." }</p> }
        </section>
    }
}

fn report_item(screen: &ScreenProps, report: &LibraryReport) -> Html {
    let node = report.node();
    let id = report.id.clone();
    let open = screen.navigate(move |url, _| url.open_machine(&id));
    let id = report.id.clone();
    let remove = screen.send.reform(move |_| Message::Remove(id.clone()));
    html! {
        <li key={report.id.clone()}>
            <button class="link" onclick={open}>{ node.title() }</button>
            <span class="grow">{ &report.hardware }</span>
            <span class="quiet">{ node.report().collected_at.as_ref().map(ToString::to_string) }</span>
            <button class="icon" aria-label={format!("Remove {}", node.title())} onclick={remove}>{ "×" }</button>
        </li>
    }
}
