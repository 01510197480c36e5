//! The chosen devices side by side.

use analysis::compare::{Cell, Change, Filter, Row, Table};
use analysis::keys::KeyPatterns;
use analysis::units;
use itertools::Itertools;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::state::State;

#[derive(Properties, PartialEq)]
pub struct Props {
    pub state: State,
}

#[component]
pub fn Comparison(Props { state }: &Props) -> Html {
    let table = use_memo(state.clone(), |state| {
        let devices =
            state.chosen.iter().map(|(node, device)| state.nodes[*node].device(*device)).collect_vec();
        Table::of_devices(&devices, &KeyPatterns::default())
    });
    let (differences_only, search) = (use_state(|| true), use_state(String::new));
    if table.columns.is_empty() {
        return html!(<main><p>{"Drop reports here, or load the examples. Make one with "}<code>{"gpucaps collect -o report.json"}</code></p></main>);
    }
    let filter = Filter {
        differences_only: *differences_only && table.columns.len() > 1,
        search: (*search).clone(),
        ..Filter::default()
    };
    let sections = table.sections(&filter);
    let onsearch =
        move |event: InputEvent| search.set(event.target_unchecked_into::<HtmlInputElement>().value());
    html! {
        <main>
            <div class="tools">
                <input type="search" aria-label="Search" placeholder="Search labels, keys and values" oninput={onsearch}/>
                <label>
                    <input id="differences" type="checkbox" checked={filter.differences_only} disabled={table.columns.len() < 2}
                        onchange={move |_| differences_only.set(!*differences_only)}/>
                    {"Differences only"}
                </label>
            </div>
            <table>
                <thead><tr>
                    <th>{"Property"}</th>
                    for column in &table.columns { <th>{&column.title}<small>{column.place()}</small></th> }
                </tr></thead>
                for section in &sections {
                    <tbody>
                        <tr class="group"><th colspan={(table.columns.len() + 1).to_string()}>{section.title}</th></tr>
                        {for section.rows.iter().map(|row| row_view(row))}
                    </tbody>
                }
            </table>
            if sections.is_empty() { <p>{if filter.search.is_empty() { "No differences." } else { "No row matches." }}</p> }
        </main>
    }
}

fn row_view(row: &Row) -> Html {
    html! {
        <tr data-key={row.key.clone()}>
            <th title={row.property.map(|property| property.meaning)}>{&row.label}<small>{&row.key}</small></th>
            {for row.cells.iter().map(cell_view)}
        </tr>
    }
}

fn cell_view(cell: &Cell) -> Html {
    let class = match cell.change {
        Some(Change::Better) => "better",
        Some(Change::Worse) => "worse",
        _ if cell.value.is_none() => "missing",
        _ => "",
    };
    let changes = cell
        .gained
        .iter()
        .map(|name| format!("+ {name}"))
        .chain(cell.lost.iter().map(|name| format!("− {name}")));
    let changes = changes.collect_vec();
    html! {
        <td {class} title={cell.unavailable.as_ref().map(ToString::to_string)}>
            {if changes.is_empty() { cell.text.clone() } else { changes.join(", ") }}
            if let Some(ratio) = cell.ratio { <small>{units::ratio(ratio)}</small> }
        </td>
    }
}
