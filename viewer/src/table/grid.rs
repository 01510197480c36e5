//! The scrolling table. Lines have one height and columns one width, so only the cells in sight need exist.

use std::ops::Range;
use std::rc::Rc;

use analysis::compare::Filter;
use web_sys::Element;
use yew::prelude::*;

use super::annotated::AnnotatedTable;
use super::lines::{drawn_range, lines};
use super::rows::{COLUMN_WIDTH, LINE_HEIGHT, RowWriter};
use crate::message::ScreenProps;

/// The drawn lines move in steps of this many, and reach as far past each edge.
const LINE_STEP: usize = 8;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub screen: ScreenProps,
    pub annotated: Rc<AnnotatedTable>,
    pub filter: Filter,
    pub shows_floor: bool,
}

/// The first line and column in sight.
#[derive(Default, PartialEq)]
struct Scroll {
    line: usize,
    column: usize,
}

impl Scroll {
    fn of(scroller: &Element) -> Self {
        // Safari scrolls past the start as it bounces.
        Self {
            line: scroller.scroll_top().max(0) as usize / LINE_HEIGHT / LINE_STEP * LINE_STEP,
            column: scroller.scroll_left().max(0) as usize / COLUMN_WIDTH,
        }
    }

    fn drawn_lines(&self, total: usize) -> Range<usize> {
        let height = gloo_utils::document_element().client_height() as usize;
        drawn_range(self.line, height / LINE_HEIGHT, LINE_STEP, total)
    }

    fn drawn_columns(&self, total: usize) -> Range<usize> {
        let width = gloo_utils::document_element().client_width() as usize;
        drawn_range(self.column, width / COLUMN_WIDTH, 1, total)
    }
}

#[component]
pub fn Grid(props: &Props) -> Html {
    let Props {
        screen,
        annotated,
        filter,
        shows_floor,
    } = props;
    let inputs = (annotated.clone(), filter.clone(), screen.url.folded.clone());
    let lines = use_memo(inputs, |(annotated, filter, folded)| {
        lines(&annotated.table, filter, folded)
    });
    let scroll = use_state_eq(Scroll::default);
    let setter = scroll.setter();
    let onscroll = move |event: Event| setter.set(Scroll::of(&event.target_unchecked_into()));

    let column_count = annotated.table.columns.len();
    let drawn = scroll.drawn_lines(lines.len());
    let writer = RowWriter {
        screen,
        annotated,
        columns: scroll.drawn_columns(column_count),
        shows_floor: *shows_floor,
    };
    html! {
        <div class="scroller" tabindex="0" role="region" aria-label="Table" {onscroll}>
            <table
                class="grid"
                aria-rowcount={(lines.len() + 1).to_string()}
                style={format!("--columns:{}", column_count + usize::from(*shows_floor))}
            >
                <thead>{ writer.headings() }</thead>
                <tbody>
                    { spacer(drawn.start) }
                    { lines[drawn.clone()].iter().map(|line| writer.line(line)).collect::<Html>() }
                    { spacer(lines.len() - drawn.end) }
                </tbody>
            </table>
            if lines.is_empty() { <p class="empty">{ why_empty(filter) }</p> }
        </div>
    }
}

/// Stands for lines that are out of sight.
fn spacer(line_count: usize) -> Html {
    html! {
        if line_count > 0 {
            <tr aria-hidden="true"><td style={format!("height:{}px", line_count * LINE_HEIGHT)} /></tr>
        }
    }
}

fn why_empty(filter: &Filter) -> &'static str {
    match (filter.differences_only, filter.search.is_empty()) {
        (true, true) => "No differences.",
        (true, false) => "No difference matches.",
        (false, true) => "The report has no values here.",
        (false, false) => "No row matches.",
    }
}
