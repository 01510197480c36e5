//! Devices, architectures and whole machines side by side.

mod fit;
mod highlights;

use std::rc::Rc;

use analysis::compare::{Column, fold};
use analysis::{DeviceView, Node};
use itertools::Itertools;
use yew::prelude::*;

use crate::app::Shell;
use crate::library::{Choice, Library};
use crate::view::Page;
use crate::widgets::{self, Finder, Sheet, SheetView};

const TABS: [(&str, Page); 3] = [
    ("Devices", Page::Compare),
    ("Machines", Page::Machines),
    ("Kernel fit", Page::Fit),
];

/// What the view's references stand for.
struct Chosen {
    choices: Vec<Choice>,
    /// A reference for each column, since identical devices share one and unlike ones of a machine do not.
    references: Rc<[String]>,
    devices: Rc<Sheet>,
    machines: Rc<Sheet>,
}

impl Chosen {
    fn new(library: &Library, references: &[String]) -> Self {
        let choices = references
            .iter()
            .filter_map(|reference| library.choice(reference))
            .collect_vec();
        let columns = columns(&choices);
        let reference = |devices: &Vec<DeviceView>| {
            let key = choices
                .iter()
                .find(|choice| std::ptr::eq(&*choice.node, devices[0].node))
                .map_or("", |choice| &choice.key);
            if *devices == devices[0].node.main_devices() {
                key.into()
            } else {
                format!(
                    "{key}#{}",
                    devices.iter().map(|device| &device.id).join(",")
                )
            }
        };
        let nodes = choices
            .iter()
            .unique_by(|choice| &choice.key)
            .map(|choice| &*choice.node)
            .filter(|node| !node.is_architecture())
            .collect::<Vec<&Node>>();
        let (references, devices, machines) = (
            columns.iter().map(reference).collect(),
            Sheet::of_devices(&columns).into(),
            Sheet::of_nodes(&nodes).into(),
        );
        Self {
            references,
            devices,
            machines,
            choices,
        }
    }
}

fn columns(choices: &[Choice]) -> Vec<Vec<DeviceView<'_>>> {
    let devices = choices
        .iter()
        .filter_map(Choice::selection)
        .flat_map(|selection| selection.devices);
    fold(
        &devices
            .unique_by(|device| (std::ptr::from_ref(device.node), device.index))
            .collect_vec(),
    )
}

#[component]
pub fn Compare(shell: &Shell) -> Html {
    let chosen = use_memo(
        (shell.library.clone(), shell.view.chosen.clone()),
        |(library, references)| Chosen::new(library, references),
    );
    // These stay as they are while the table is searched.
    let lead = use_memo((chosen.devices.clone(), shell.view.page), |_| {
        let titled = columns(&chosen.choices)
            .into_iter()
            .map(|devices| (devices[0].name.clone(), devices[0]));
        let measured = titled
            .filter_map(|(title, device)| widgets::measurements(&title, device))
            .take(highlights::MAX_BARS)
            .collect::<Html>();
        (
            highlights::view(&chosen.devices.table),
            html!(<div class="cards two">{ measured }</div>),
        )
    });
    let sheet = |sheet: &Rc<Sheet>| html!(<SheetView shell={shell.clone()} sheet={sheet.clone()} is_comparison=true />);
    let onpick = shell.go(|view, reference: String| {
        view.chosen = view.chosen.drain(..).chain([reference]).unique().collect()
    });
    html! {
        <>
            <div class="bar">
                <Finder
                    library={shell.library.clone()}
                    label="Add a GPU, machine or architecture"
                    with_devices=true
                    {onpick}
                />
                <span class="grow" />
                <nav class="tabs" aria-label="What to compare">
                    for (text, page) in TABS { { shell.link(text, page, &[page]) } }
                </nav>
            </div>
            <ol class="chips" aria-label="Columns">
                for (index, column) in chosen.devices.table.columns.iter().enumerate() {
                    { chip(shell, &chosen.references, index, column) }
                }
            </ol>
            { match shell.view.page {
                Page::Machines if !chosen.machines.table.columns.is_empty() => sheet(&chosen.machines),
                Page::Machines => html!(<p class="empty">{"Add a machine. A bare architecture has no host."}</p>),
                _ if chosen.references.is_empty() => html! {
                    <p class="empty">{"Add a GPU from your reports, or an architecture such as sm_90 or gfx942."}</p>
                },
                Page::Fit => fit::view(shell, &chosen.devices.table.columns, &columns(&chosen.choices)),
                _ => html!(<>{lead.0.clone()}{sheet(&chosen.devices)}{lead.1.clone()}</>),
            } }
        </>
    }
}

/// A column's name, with the buttons that move and remove it. The first column is the baseline.
fn chip(shell: &Shell, references: &Rc<[String]>, index: usize, column: &Column) -> Html {
    let button = |sign: &'static str, action: &str, to: Option<usize>| {
        let references = references.clone();
        let onclick = shell.go(move |view, _| {
            view.chosen = references.to_vec();
            let moved = view.chosen.remove(index);
            to.into_iter()
                .for_each(|to| view.chosen.insert(to, moved.clone()));
        });
        html!(
            <button
                class="icon"
                title={action.to_string()}
                aria-label={format!("{action}: {}", column.title)}
                {onclick}
            >
                { sign }
            </button>
        )
    };
    html! {
        <li key={references[index].clone()} class={format!("series-{}", index % 8)}>
            <span>
                <strong>{ &column.title }</strong>
                <small>
                    { if column.devices.is_empty() { "architecture".into() } else { column.place() } }
                </small>
            </span>
            if index == 0 {
                if references.len() > 1 { { widgets::badge("baseline") } }
            } else {
                { button("⇤", "Make it the baseline", Some(0)) }
                if index > 1 { { button("←", "Move it left", Some(index - 1)) } }
            }
            { button("×", "Remove it", None) }
        </li>
    }
}
