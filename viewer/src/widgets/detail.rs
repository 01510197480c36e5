//! One row, opened: what it means, and each column's raw value with its origin or the reason that there is none.

use analysis::compare::{Cell, Row};
use itertools::Itertools;
use schema::catalogue::Unit;
use yew::prelude::*;

use super::Sheet;
use crate::app::Shell;

pub fn view(shell: &Shell, sheet: &Sheet, row: &Row) -> Html {
    let unit = (row.unit != Unit::None).then(|| format!("in {}", row.unit).replace('_', " "));
    let facts = [
        row.property.and_then(|property| property.constant()),
        Some(row.class.to_string()),
        unit,
    ]
    .into_iter()
    .flatten()
    .join(" · ");
    html! {
        <aside class="detail" aria-label="About the row" aria-live="polite">
            <div class="bar">
                <h3 class="grow">{ &row.label }</h3>
                <button class="icon" aria-label="Close" onclick={shell.go(|view, _| view.row.clear())}>
                    { "×" }
                </button>
            </div>
            <p><code>{ &row.key }</code></p>
            <p>
                { row.property.map_or("This gpucaps has no description of the key.", |property| property.meaning) }
            </p>
            <p class="quiet">{ facts }</p>
            <dl tabindex="0">
                for (index, (column, cell)) in sheet.table.columns.iter().zip(&row.cells).enumerate() {
                    <dt>{ &column.title }<small>{ column.place() }</small></dt>
                    <dd>
                        { raw(cell) }
                        if let Some(origin) = &cell.origin { <small>{ "From " }{ origin }</small> }
                        if let Some(finding) = sheet.finding(index, &row.key) {
                            <ul class="rows">{ super::finding(finding) }</ul>
                        }
                    </dd>
                }
            </dl>
        </aside>
    }
}

fn raw(cell: &Cell) -> Html {
    match (&cell.value, &cell.unavailable) {
        (Some(value), _) => html!(<code>{ value.to_string() }</code>),
        (_, Some(why)) => html!({ format!("No value: {why}") }),
        _ if cell.each.is_empty() => html!({ "Not collected: no source that was asked gives it." }),
        _ => cell
            .each
            .iter()
            .map(|(id, value)| html!(<div><code>{ format!("{id}: {}", value.iter().join("")) }</code></div>))
            .collect(),
    }
}
