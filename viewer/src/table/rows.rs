//! The markup of a table's lines.

use std::ops::Range;

use analysis::compare::{Cell, Change, Row};
use analysis::units;
use schema::Value;
use yew::prelude::*;

use super::annotated::AnnotatedTable;
use super::lines::{Line, SHORT_SET};
use crate::message::ScreenProps;

/// In pixels, as in `style.css`.
pub const LINE_HEIGHT: usize = 44;
pub const COLUMN_WIDTH: usize = 190;
/// A set whose text is longer than this does not fit a cell, and is counted instead.
const MAX_SET_TEXT: usize = 34;

pub struct RowWriter<'a> {
    pub screen: &'a ScreenProps,
    pub annotated: &'a AnnotatedTable,
    /// Those that are drawn.
    pub columns: Range<usize>,
    pub shows_floor: bool,
}

impl RowWriter<'_> {
    pub fn headings(&self) -> Html {
        let floor = html!(<th scope="col" class="floor">{ "Common floor" }<small>{ "holds on all" }</small></th>);
        let heading = |index: usize| {
            let column = &self.annotated.table.columns[index];
            html! {
                <th scope="col" title={column.title.clone()}>
                    <span>{ &column.title }</span>
                    <small>{ column.place() }</small>
                </th>
            }
        };
        html!(<tr><th scope="col">{ "Property" }</th>{ self.cells(floor, heading) }</tr>)
    }

    pub fn line(&self, line: &Line) -> Html {
        let rows = &self.annotated.table.rows;
        match line {
            Line::Section {
                title,
                row_count,
                is_open,
            } => self.section(title, *row_count, *is_open),
            Line::Row { row } => self.row(&rows[*row]),
            Line::Name { row, name } => self.name(&rows[*row], name),
        }
    }

    /// The cells in sight, between two that stand for the rest.
    fn cells(&self, floor: Html, cell: impl Fn(usize) -> Html) -> Html {
        let spacer = |count: usize| {
            let style = format!("width:{}px", count * COLUMN_WIDTH);
            html!(if count > 0 { <td class="gap" {style} /> })
        };
        html! {
            <>
                if self.shows_floor { { floor } }
                { spacer(self.columns.start) }
                { for self.columns.clone().map(cell) }
                { spacer(self.annotated.table.columns.len() - self.columns.end) }
            </>
        }
    }

    fn section(&self, title: &'static str, row_count: usize, is_open: bool) -> Html {
        let onclick = self.screen.navigate(move |url, _| {
            url.folded.retain(|folded| folded != title);
            if is_open {
                url.folded.push(title.into());
            }
        });
        html! {
            <tr key={title} class="group">
                <th scope="row">
                    <button aria-expanded={is_open.to_string()} {onclick}>{ title }<small>{ row_count }</small></button>
                </th>
                { self.cells(html!(<td />), |_| html!(<td />)) }
            </tr>
        }
    }

    fn name(&self, row: &Row, name: &str) -> Html {
        let mark = |cell: Option<&Cell>| match cell.and_then(|cell| cell.value.as_ref()) {
            Some(set) if set.has(name) => html!(<td class="better">{ "✓ yes" }</td>),
            Some(_) => html!(<td class="quiet">{ "– no" }</td>),
            None => html!(<td />),
        };
        html! {
            <tr key={format!("{} {name}", row.key)} class="checked">
                <th scope="row" title={name.to_string()}><code>{ name }</code></th>
                { self.cells(mark(row.floor.as_ref()), |column| mark(row.cells.get(column))) }
            </tr>
        }
    }

    fn row(&self, row: &Row) -> Html {
        let key = row.key.name();
        let is_open = self.screen.url.row == key;
        let onclick = self
            .screen
            .navigate(move |url, _| url.row = if is_open { String::new() } else { key.into() });
        let floor =
            html!(<td class="floor">{ row.floor.as_ref().map_or("–".into(), short_text) }</td>);
        html! {
            <tr {key} data-key={key} class={classes!(is_open.then_some("open"))} {onclick}>
                <th scope="row">
                    <button aria-expanded={is_open.to_string()}>
                        <span>{ &row.label }</span>
                        <small>{ key }</small>
                    </button>
                </th>
                { self.cells(floor, |column| self.cell(row, column)) }
            </tr>
        }
    }

    fn cell(&self, row: &Row, column: usize) -> Html {
        let cell = &row.cells[column];
        html! {
            <td class={classes!(cell.value.is_none().then_some("quiet"))} title={cell.text.clone()}>
                <div>
                    <span>{ short_text(cell) }</span>
                    if let Some(change) = cell.change.filter(|_| row.is_difference()) {
                        { change_mark(change, cell.ratio) }
                    }
                    if let Some(finding) = self.annotated.worst_finding(column, row.key) {
                        <b
                            class={classes!("flag", finding.severity.to_string())}
                            role="img"
                            aria-label={finding.id.title()}
                            title={finding.id.title()}
                        >
                            { "!" }
                        </b>
                    }
                </div>
            </td>
        }
    }
}

fn change_mark(change: Change, ratio: Option<f64>) -> Html {
    let (class, sign) = match change {
        Change::Better => ("better", "▲"),
        Change::Worse => ("worse", "▼"),
        Change::Different => ("different", "≠"),
    };
    let ratio = ratio.map(units::ratio).unwrap_or_default();
    html!(<b {class} role="img" aria-label={format!("{class} {ratio}")}>{ format!("{sign} {ratio}") }</b>)
}

fn short_text(cell: &Cell) -> String {
    match &cell.value {
        Some(Value::Names(names)) if names.len() > SHORT_SET && cell.text.len() > MAX_SET_TEXT => {
            units::count(names.len(), "name")
        }
        _ => cell.text.clone(),
    }
}
