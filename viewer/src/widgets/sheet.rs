//! A table of properties with its tools: search, switches and export.

use std::collections::HashMap;
use std::rc::Rc;

use analysis::check::{self, Finding};
use analysis::compare::{Filter, Table};
use analysis::keys::KeyPatterns;
use analysis::render::{Document, csv};
use analysis::{DeviceView, Node, Selection};
use yew::prelude::*;

use super::detail;
use super::grid::Grid;
use crate::app::Shell;
use crate::browser;
use crate::view::View;

/// A table, and for each column the findings by the keys that they concern.
pub struct Sheet {
    pub table: Table,
    findings: Vec<HashMap<String, Finding>>,
}

impl PartialEq for Sheet {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Sheet {
    pub fn of_devices(columns: &[Vec<DeviceView>]) -> Self {
        let mut table = Table::of_columns(columns, &KeyPatterns::default());
        table.add_floor();
        Self::new(
            table,
            columns.iter().map(|devices| Selection {
                node: devices[0].node,
                devices: devices.clone(),
                is_whole: false,
            }),
        )
    }

    pub fn of_nodes(nodes: &[&Node]) -> Self {
        Self::new(
            Table::of_nodes(nodes, &KeyPatterns::default()),
            nodes.iter().map(|node| Selection::whole(node)),
        )
    }

    fn new<'a>(table: Table, columns: impl Iterator<Item = Selection<'a>>) -> Self {
        // The worst finding is first, and so is the last to be inserted.
        let by_key = |selection| {
            check::findings(&selection)
                .iter()
                .rev()
                .flat_map(|finding| {
                    finding
                        .keys
                        .iter()
                        .map(|key| (key.clone(), finding.clone()))
                })
                .collect()
        };
        Self {
            table,
            findings: columns.map(by_key).collect(),
        }
    }

    pub fn finding(&self, column: usize, key: &str) -> Option<&Finding> {
        self.findings.get(column)?.get(key)
    }
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub shell: Shell,
    pub sheet: Rc<Sheet>,
    /// Whether its columns are compared, so that rows which are the same can be left out.
    pub is_comparison: bool,
}

#[component]
pub fn SheetView(
    Props {
        shell,
        sheet,
        is_comparison,
    }: &Props,
) -> Html {
    let (view, can_differ) = (&shell.view, *is_comparison && sheet.table.columns.len() > 1);
    let has_floor = can_differ && sheet.table.rows.iter().any(|row| row.floor.is_some());
    let filter = Filter {
        differences_only: can_differ && !view.all,
        search: view.search.clone(),
        ..Filter::default()
    };
    let shows_floor = has_floor && view.floor;
    let export = |name: &'static str, write: fn(&Table, &Filter) -> String| {
        let (sheet, filter) = (sheet.clone(), filter.clone());
        move |_| {
            let mut table = sheet.table.clone();
            table
                .rows
                .iter_mut()
                .filter(|_| !shows_floor)
                .for_each(|row| row.floor = None);
            browser::download(name, &write(&table, &filter));
        }
    };
    let markdown = |table: &Table, filter: &Filter| {
        let mut document = Document::default();
        document.table(table, filter);
        document.to_markdown()
    };
    let switch =
        |id: &'static str, text: &str, checked: bool, field: fn(&mut View) -> &mut bool| {
            html!(
                <label class="switch">
                    <input
                        {id}
                        type="checkbox"
                        {checked}
                        onchange={shell.go(move |view, _| *field(view) ^= true)}
                    />
                    { text }
                </label>
            )
        };
    html! {
        <section class="card sheet" aria-label="Properties">
            <div class="bar">
                <input
                    type="search"
                    aria-label="Search the properties"
                    placeholder="Search labels, keys, constants and values"
                    value={view.search.clone()}
                    oninput={shell.typing(|view| &mut view.search)}
                />
                if can_differ {
                    { switch("differences", "Differences only", !view.all, |view| &mut view.all) }
                }
                if has_floor {
                    { switch("floor", "Common floor", view.floor, |view| &mut view.floor) }
                }
                <span class="grow" />
                <button id="markdown" class="small" onclick={export("gpucaps.md", markdown)}>
                    { "Markdown" }
                </button>
                <button
                    id="csv"
                    class="small"
                    onclick={export("gpucaps.csv", |table, filter| csv::of_tables([table], filter))}
                >
                    { "CSV" }
                </button>
            </div>
            <Grid shell={shell.clone()} sheet={sheet.clone()} filter={filter.clone()} {shows_floor} />
            if let Some(row) = sheet.table.rows.iter().find(|row| row.key == view.row) {
                { detail::view(shell, sheet, row) }
            }
        </section>
    }
}
