//! The first page: what this is, how to get a report, and the reports that are loaded.

use analysis::units::count;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::app::{Message, Shell};
use crate::browser;
use crate::load::Source;
use crate::view::Page;

const MAX_LISTED: usize = 50;

#[component]
pub fn Start(shell: &Shell) -> Html {
    let onchange = shell.send.reform(|event: Event| {
        let input: HtmlInputElement = event.target_unchecked_into();
        let files = input
            .files()
            .iter()
            .flat_map(|files| (0..files.length()).filter_map(|index| files.item(index)))
            .filter(|file| !file.name().starts_with('.'))
            .collect();
        input.set_value("");
        Message::Load(Source::Files(files))
    });
    let examples = shell.send.reform(|_| {
        Message::Load(Source::Text {
            origin: "examples".into(),
            text: browser::embedded("examples"),
        })
    });
    html! {
        <div class="start">
            <section class="hero">
                <h2>{ "See what your GPUs can do, and how they differ." }</h2>
                <p>
                    { "Compare any number of NVIDIA, AMD and Intel devices, or find the odd nodes in a cluster. \
                       Your reports stay in this page: it makes no network request." }
                </p>
            </section>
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
                    <button id="load-examples" onclick={examples}>{ "Try an H100 and an H200" }</button>
                </div>
                <textarea
                    rows="2"
                    value=""
                    aria-label="Paste a report or a tool's output"
                    placeholder="Or paste a report, or the output of clinfo, rocminfo, hipInfo, deviceQuery or nvidia-smi -q"
                />
            </section>
            if shell.library.entries.is_empty() { { recipes() } } else { { loaded(shell) } }
        </div>
    }
}

fn recipes() -> Html {
    let recipes = [
        (
            "One machine",
            "No root, SDK or daemon is needed.",
            "gpucaps collect -o node.json",
        ),
        (
            "A cluster",
            "Then drop the folder here.",
            "srun -N 500 gpucaps collect -o reports/",
        ),
        (
            "A bug report",
            "Names and serials are replaced.",
            "gpucaps collect --redact -o gpu.json",
        ),
    ];
    html! {
        <div class="cards">
            for (title, note, command) in recipes {
                <section class="card">
                    <h3>{ title }</h3>
                    <code>{ command }</code>
                    <p class="quiet">{ note }</p>
                </section>
            }
        </div>
    }
}

fn loaded(shell: &Shell) -> Html {
    let (search, entries) = (shell.view.search.to_lowercase(), &shell.library.entries);
    let remove = |key: Option<String>| shell.send.reform(move |_| Message::Remove(key.clone()));
    let matching = || entries.iter().filter(|entry| entry.words.contains(&search));
    html! {
        <section class="card">
            <div class="bar">
                <h3>{ count(entries.len(), "report") }</h3>
                <input
                    type="search"
                    aria-label="Search the reports"
                    placeholder="Search"
                    value={shell.view.search.clone()}
                    oninput={shell.typing(|view| &mut view.search)}
                />
                <button onclick={remove(None)}>{ "Remove all" }</button>
            </div>
            <ul class="rows reports">
                for entry in matching().take(MAX_LISTED) {
                    <li key={entry.key.clone()}>
                        <button
                            class="link"
                            onclick={let key = entry.key.clone(); shell.go(move |view, _|
                                (view.page, view.node, view.search) = (Page::Machine, key.clone(), String::new()))}
                        >
                            { entry.digest.title() }
                        </button>
                        <span class="grow">{ entry.digest.hardware() }</span>
                        <span class="quiet">{ entry.digest.collected_at.clone() }</span>
                        <button
                            class="icon"
                            aria-label={format!("Remove {}", entry.digest.title())}
                            onclick={remove(Some(entry.key.clone()))}
                        >
                            { "×" }
                        </button>
                    </li>
                }
            </ul>
            if matching().nth(MAX_LISTED).is_some() { <p class="quiet">{ "Search to see the rest." }</p> }
        </section>
    }
}
