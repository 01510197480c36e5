//! One row, opened: what it means, and each column's raw value with its origin or the reason that there is none.

use analysis::compare::{Cell, DeviceValue, Row};
use schema::catalogue::Unit;
use yew::prelude::*;

use super::annotated::AnnotatedTable;
use crate::message::ScreenProps;
use crate::widgets::finding_item;

pub fn row_detail(screen: &ScreenProps, annotated: &AnnotatedTable, row: &Row) -> Html {
    let meaning = row
        .key
        .property()
        .map_or("This gpucaps has no description of the key.", |property| {
            property.meaning
        });
    let close = screen.navigate(|url, _| url.row.clear());
    html! {
        <aside class="detail" aria-label="About the row" aria-live="polite">
            <div class="bar">
                <h3 class="grow">{ &row.label }</h3>
                <button class="icon" aria-label="Close" onclick={close}>{ "×" }</button>
            </div>
            <p><code>{ row.key.name() }</code></p>
            <p>{ meaning }</p>
            <p class="quiet">{ catalogue_line(row) }</p>
            <dl tabindex="0">
                for (index, (column, cell)) in annotated.table.columns.iter().zip(&row.cells).enumerate() {
                    <dt>{ &column.title }<small>{ column.place() }</small></dt>
                    <dd>
                        { raw_value(cell) }
                        if let Some(origin) = &cell.origin { <small>{ format!("From {origin}") }</small> }
                        if let Some(finding) = annotated.worst_finding(index, row.key) {
                            <ul class="rows">{ finding_item(finding) }</ul>
                        }
                    </dd>
                }
            </dl>
        </aside>
    }
}

/// The vendor's constant, the class and the unit.
fn catalogue_line(row: &Row) -> String {
    let mut parts = Vec::new();
    if let Some(constant) = row.key.property().and_then(|property| property.constant()) {
        parts.push(constant);
    }
    parts.push(row.class.to_string());
    if row.unit != Unit::None {
        parts.push(format!("in {}", row.unit).replace('_', " "));
    }
    parts.join(" · ")
}

fn raw_value(cell: &Cell) -> Html {
    match (&cell.value, &cell.unavailable) {
        (Some(value), _) => html!(<code>{ value.to_string() }</code>),
        (_, Some(why)) => html!({ format!("No value: {why}") }),
        _ if cell.each.is_empty() => html!({ "Not collected: no source that was asked gives it." }),
        _ => cell.each.iter().map(device_value).collect(),
    }
}

fn device_value(DeviceValue { id, value }: &DeviceValue) -> Html {
    let value = value
        .as_ref()
        .map_or("no value".into(), ToString::to_string);
    html!(<div><code>{ format!("{id}: {value}") }</code></div>)
}
