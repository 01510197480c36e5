//! One row, opened: what it means, and each column's raw value with its origin or the reason that there is none.

use analysis::compare::{Cell, DeviceValue, Row};
use analysis::units;
use schema::Value;
use schema::catalogue::Unit;
use yew::prelude::*;

use crate::message::ScreenProps;
use crate::state::AnnotatedTable;
use crate::widgets::{finding_item, with_code};

pub fn row_detail(screen: &ScreenProps, annotated: &AnnotatedTable, row: &Row) -> Html {
    let meaning = row
        .key
        .property()
        .map_or("This gpucaps has no description of the key.", |property| {
            property.meaning
        });
    let close = screen.navigate(|url, _| url.table_mut().row.clear());
    html! {
        <aside class="detail" aria-label="About the row" aria-live="polite">
            <div class="bar">
                <h3 class="grow">{ &row.label }</h3>
                <button class="icon" aria-label="Close" onclick={close}>{ "×" }</button>
            </div>
            <p><code>{ row.key.name() }</code></p>
            <p>{ with_code(meaning) }</p>
            <p class="quiet">{ catalogue_line(row) }</p>
            <dl tabindex="0">
                for (index, (column, cell)) in annotated.table.columns.iter().zip(&row.cells).enumerate() {
                    <dt>{ &column.title }<small>{ column.subtitle() }</small></dt>
                    <dd>
                        { raw_value(cell, row.unit) }
                        if let Some(origin) = &cell.origin { <small>{ format!("From {origin}") }</small> }
                        if let Some(finding) = annotated.worst_finding(index, row.key) {
                            <ul class="rows">{ finding_item(finding, "", None) }</ul>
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
    if !matches!(row.unit, Unit::None | Unit::Count) {
        parts.push(format!("in {}", row.unit).replace('_', " "));
    }
    parts.join(" · ")
}

fn raw_value(cell: &Cell, unit: Unit) -> Html {
    match (&cell.value, &cell.unavailable) {
        (Some(value), _) => value_and_digits(value, unit),
        (_, Some(why)) => html!({ format!("No value: {why}") }),
        _ if cell.each.is_empty() => html!({ "Not collected: no source that was asked gives it." }),
        _ => cell
            .each
            .iter()
            .map(|own| device_value(own, unit))
            .collect(),
    }
}

fn value_and_digits(value: &Value, unit: Unit) -> Html {
    let (for_people, raw) = (units::human(value, unit), value.to_string());
    html!(<>if value.as_f64().is_some() && for_people != raw { { for_people }{ " · " } }<code>{ raw }</code></>)
}

fn device_value(DeviceValue { id, value }: &DeviceValue, unit: Unit) -> Html {
    let value = value
        .as_ref()
        .map_or(html!({ "no value" }), |value| value_and_digits(value, unit));
    html!(<div>{ id }{ ": " }{ value }</div>)
}
