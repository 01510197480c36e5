//! The table itself. Lines have one height and columns one width, so only the cells in sight need exist.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use analysis::compare::{Cell, Change, Filter, Row};
use analysis::units;
use web_sys::Element;
use yew::prelude::*;

use super::Sheet;
use crate::app::Shell;

/// As in `style.css`.
const LINE_HEIGHT: usize = 44;
const COLUMN_WIDTH: usize = 190;
/// The window moves in steps of this many lines, and reaches as far past each edge.
const STEP: usize = 8;
/// A set with more names than this is told name by name.
const SHORT_SET: usize = 3;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub shell: Shell,
    pub sheet: Rc<Sheet>,
    pub filter: Filter,
    pub shows_floor: bool,
}

enum Line {
    Group {
        title: &'static str,
        count: usize,
    },
    /// A position in the table's rows.
    Row(usize),
    /// One name of a row's sets.
    Name(usize, String),
}

fn lines(sheet: &Sheet, filter: &Filter, folded: &[String]) -> Vec<Line> {
    let (mut lines, search) = (Vec::new(), filter.search.to_lowercase());
    for section in sheet.table.sections(filter) {
        lines.push(Line::Group {
            title: section.title,
            count: section.rows.len(),
        });
        for row in section
            .rows
            .iter()
            .filter(|_| !folded.iter().any(|title| title == section.title))
        {
            let position = sheet
                .table
                .rows
                .element_offset(row)
                .expect("the row is the table's");
            let (all, shared) = row.names();
            // Sets that differ are a matrix of who has what. A search may have matched one name.
            let is_wanted = |name: &&str| {
                (row.is_difference() && !(filter.differences_only && shared.contains(name)))
                    || (!search.is_empty()
                        && all.len() > SHORT_SET
                        && name.to_lowercase().contains(&search))
            };
            lines.push(Line::Row(position));
            lines.extend(
                all.iter()
                    .copied()
                    .filter(is_wanted)
                    .filter(|_| !row.key.starts_with("node."))
                    .map(|name| Line::Name(position, name.into())),
            );
        }
    }
    lines
}

#[component]
pub fn Grid(
    Props {
        shell,
        sheet,
        filter,
        shows_floor,
    }: &Props,
) -> Html {
    let lines = use_memo(
        (sheet.clone(), filter.clone(), shell.view.folded.clone()),
        |(sheet, filter, folded)| lines(sheet, filter, folded),
    );
    let corner = use_state_eq(|| (0, 0));
    let onscroll = {
        let corner = corner.clone();
        move |event: Event| {
            let scroller: Element = event.target_unchecked_into();
            corner.set((
                scroller.scroll_top() as usize / LINE_HEIGHT / STEP * STEP,
                scroller.scroll_left() as usize / COLUMN_WIDTH,
            ));
        }
    };
    let screen = gloo_utils::document_element();
    let window = |first: usize, margin: usize, visible: usize, total: usize| {
        let start = first
            .saturating_sub(margin)
            .min(total.saturating_sub(visible));
        start..total.min(start + visible + 3 * margin)
    };
    let (columns, total) = (&sheet.table.columns, lines.len());
    let down = window(
        corner.0,
        STEP,
        screen.client_height() as usize / LINE_HEIGHT,
        total,
    );
    let across = window(
        corner.1,
        1,
        screen.client_width() as usize / COLUMN_WIDTH,
        columns.len(),
    );
    let painter = Painter {
        shell,
        sheet,
        across,
        shows_floor: *shows_floor,
    };
    let gap = |lines: usize| {
        (lines > 0).then(
            || html!(<tr aria-hidden="true"><td style={format!("height:{}px", lines * LINE_HEIGHT)} /></tr>),
        )
    };
    let heading = |index: usize| {
        html!(
            <th scope="col" title={columns[index].title.clone()}>
                <span>{ &columns[index].title }</span>
                <small>{ columns[index].place() }</small>
            </th>
        )
    };
    html! {
        <div class="scroller" tabindex="0" role="region" aria-label="Table" {onscroll}>
            <table
                class="grid"
                aria-rowcount={(total + 1).to_string()}
                style={format!("--columns:{}", columns.len() + usize::from(*shows_floor))}
            >
                <thead>
                    <tr>
                        <th scope="col">{ "Property" }</th>
                        { painter.cells(html!(<th scope="col" class="floor">{"Common floor"}<small>{"holds on all"}</small></th>), heading) }
                    </tr>
                </thead>
                <tbody>
                    { gap(down.start) }
                    { for lines[down.clone()].iter().map(|line| painter.line(line)).collect::<Vec<_>>() }
                    { gap(total - down.end) }
                </tbody>
            </table>
            if lines.is_empty() {
                <p class="empty">
                    { match (filter.search.is_empty(), filter.differences_only) {
                        (true, _) => "No differences.",
                        (_, true) => "No difference matches.",
                        _ => "No row matches.",
                    } }
                </p>
            }
        </div>
    }
}

struct Painter<'a> {
    shell: &'a Shell,
    sheet: &'a Sheet,
    across: Range<usize>,
    shows_floor: bool,
}

impl Painter<'_> {
    /// The cells in sight, between two that stand for the rest.
    fn cells(&self, floor: Html, cell: impl Fn(usize) -> Html) -> Html {
        let gap = |columns: usize| {
            (columns > 0).then(
                || html!(<td class="gap" style={format!("width:{}px", columns * COLUMN_WIDTH)} />),
            )
        };
        html!(
            <>
                { self.shows_floor.then_some(floor) }
                { gap(self.across.start) }
                { for self.across.clone().map(cell) }
                { gap(self.sheet.table.columns.len() - self.across.end) }
            </>
        )
    }

    fn line(&self, line: &Line) -> Html {
        match line {
            Line::Group { title, count } => {
                let (title, is_open) = (
                    *title,
                    !self.shell.view.folded.iter().any(|folded| folded == title),
                );
                let onclick = self.shell.go(move |view, _| {
                    if is_open {
                        view.folded.push(title.into())
                    } else {
                        view.folded.retain(|folded| folded != title)
                    }
                });
                html! {
                    <tr key={title} class="group">
                        <th scope="row">
                            <button aria-expanded={is_open.to_string()} {onclick}>
                                { title }
                                <small>{ count }</small>
                            </button>
                        </th>
                        { self.cells(html!(<td/>), |_| html!(<td/>)) }
                    </tr>
                }
            }
            Line::Row(position) => self.row(&self.sheet.table.rows[*position]),
            Line::Name(position, name) => {
                let row = &self.sheet.table.rows[*position];
                let mark = |cell: Option<&Cell>| match cell
                    .and_then(|cell| cell.value.as_ref())
                    .map(|set| set.has(name))
                {
                    Some(true) => html!(<td class="better">{ "✓ yes" }</td>),
                    Some(false) => html!(<td class="quiet">{ "– no" }</td>),
                    None => html!(<td />),
                };
                html! {
                    <tr key={format!("{} {name}", row.key)} class="member">
                        <th scope="row" title={name.clone()}><code>{ name }</code></th>
                        { self.cells(mark(row.floor.as_ref()), |index| mark(row.cells.get(index))) }
                    </tr>
                }
            }
        }
    }

    fn row(&self, row: &Row) -> Html {
        let (key, is_open) = (row.key.clone(), self.shell.view.row == row.key);
        let onclick = self
            .shell
            .go(move |view, _| view.row = if is_open { String::new() } else { key.clone() });
        let floor = html!(<td class="floor">{ row.floor.as_ref().map_or("–".into(), brief) }</td>);
        html! {
            <tr
                key={row.key.clone()}
                data-key={row.key.clone()}
                class={classes!(is_open.then_some("open"))}
                {onclick}
            >
                <th scope="row">
                    <button aria-expanded={is_open.to_string()}>
                        <span>{ &row.label }</span>
                        <small>{ &row.key }</small>
                    </button>
                </th>
                { self.cells(floor, |index| self.cell(row, index)) }
            </tr>
        }
    }

    fn cell(&self, row: &Row, column: usize) -> Html {
        let cell = &row.cells[column];
        let (class, sign) = match cell.change.filter(|_| row.class.is_compared()) {
            Some(Change::Better) => ("better", "▲"),
            Some(Change::Worse) => ("worse", "▼"),
            Some(Change::Different) => ("different", "≠"),
            None => ("", ""),
        };
        html! {
            <td class={classes!(cell.value.is_none().then_some("quiet"))} title={cell.text.clone()}>
                <div>
                    <span>{ brief(cell) }</span>
                    if !sign.is_empty() {
                        <b
                            {class}
                            role="img"
                            aria-label={format!("{class} {}", cell.ratio.map(units::ratio).unwrap_or_default())}
                        >
                            { sign }
                            { " " }
                            { cell.ratio.map(units::ratio) }
                        </b>
                    }
                    if let Some(finding) = self.sheet.finding(column, &row.key) {
                        <b
                            class={classes!("flag", finding.severity.to_string())}
                            role="img"
                            aria-label={finding.title}
                            title={finding.title}
                        >
                            { "!" }
                        </b>
                    }
                </div>
            </td>
        }
    }
}

fn brief(cell: &Cell) -> String {
    let names = cell
        .value
        .as_ref()
        .and_then(|value| value.as_names())
        .map(BTreeSet::len);
    names
        .filter(|names| *names > SHORT_SET && cell.text.len() > 34)
        .map_or_else(|| cell.text.clone(), |names| units::count(names, "name"))
}
