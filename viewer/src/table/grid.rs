//! The scrolling table. It draws only the lines and columns in sight.

use std::rc::Rc;

use analysis::compare::Filter;
use gloo_events::EventListener;
use yew::prelude::*;

use super::layout::{Layout, Scroll};
use super::lines::{Line, lines};
use super::rows::RowWriter;
use super::scroller::Scroller;
use crate::focus::focused;
use crate::message::ScreenProps;
use crate::state::AnnotatedTable;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub screen: ScreenProps,
    pub annotated: Rc<AnnotatedTable>,
    pub filter: Filter,
    pub shows_floor: bool,
}

/// The table was scrolled, or the window resized.
pub struct Moved;

pub struct Grid {
    lines: Rc<[Line]>,
    layout: Layout,
    scroll: Scroll,
    scroller: Scroller,
    /// The row was opened from elsewhere, so it may be out of sight.
    must_reveal_open_row: bool,
    _resize_listener: EventListener,
}

impl Component for Grid {
    type Message = Moved;
    type Properties = Props;

    fn create(context: &Context<Self>) -> Self {
        let link = context.link().clone();
        let on_resize = move |_: &Event| link.send_message(Moved);
        Self {
            lines: context.props().lines(),
            layout: window_layout(),
            scroll: Scroll::default(),
            scroller: Scroller::default(),
            must_reveal_open_row: true,
            _resize_listener: EventListener::new(&gloo_utils::window(), "resize", on_resize),
        }
    }

    fn changed(&mut self, context: &Context<Self>, old: &Props) -> bool {
        let props = context.props();
        // A panel that closes hands the focus back to its row.
        let was_in_panel = focused()
            .is_none_or(|element| matches!(element.matches(".detail *, .properties"), Ok(true)));
        let closed_line = self
            .open_line(old)
            .filter(|_| was_in_panel && props.open_row().is_empty());
        self.scroller
            .focus_when_drawn(self.scroller.current_line().or(closed_line));
        if props.annotated != old.annotated
            || props.filter != old.filter
            || props.folded() != old.folded()
        {
            self.lines = props.lines();
        }
        self.must_reveal_open_row |=
            props.annotated != old.annotated || props.open_row() != old.open_row();
        true
    }

    fn update(&mut self, _: &Context<Self>, _: Moved) -> bool {
        let before = (self.layout, self.scroll);
        self.layout = window_layout();
        self.scroll = self.scroller.scroll(self.layout);
        let has_moved = before != (self.layout, self.scroll);
        if has_moved {
            self.scroller.focus_when_drawn(self.scroller.current_line());
        }
        has_moved
    }

    fn rendered(&mut self, context: &Context<Self>, _: bool) {
        if std::mem::take(&mut self.must_reveal_open_row)
            && let Some(line) = self.open_line(context.props())
        {
            let annotated = &context.props().annotated;
            let column = match self.lines[line] {
                Line::Row { row } => annotated.column_at_fault(&annotated.table.rows[row]),
                _ => None,
            };
            self.scroller.reveal(line, column, self.layout);
            self.scroller.focus_when_drawn(Some(line));
        }
        self.scroller.focus_if_drawn();
        // Unless a scroll is still to be drawn, a line that is not there is one that the user has left behind.
        if self.scroll == self.scroller.scroll(self.layout) {
            self.scroller.focus_when_drawn(None);
        } else {
            context.link().send_message(Moved);
        }
    }

    fn view(&self, context: &Context<Self>) -> Html {
        let Props {
            screen,
            annotated,
            filter,
            shows_floor,
        } = context.props();
        let column_count = annotated.table.columns.len();
        let drawn = self.layout.drawn_lines(self.scroll, self.lines.len());
        let writer = RowWriter {
            screen,
            annotated,
            columns: self.layout.drawn_columns(self.scroll, column_count),
            shows_floor: *shows_floor,
        };
        let sizes = format!(
            "--columns:{};--column-width:{}px;--line-height:{}px",
            column_count + usize::from(*shows_floor),
            self.layout.column_width,
            self.layout.line_height,
        );
        html! {
            <div
                ref={&self.scroller.node}
                class="scroller"
                tabindex="0"
                role="region"
                aria-label="Table"
                onscroll={context.link().callback(|_| Moved)}
                onkeydown={self.on_key(context)}
            >
                <table class="grid" aria-rowcount={(self.lines.len() + 1).to_string()} style={sizes}>
                    <thead>{ writer.headings() }</thead>
                    <tbody>
                        { self.spacer(drawn.start) }
                        { drawn.clone().map(|index| writer.line(index, &self.lines[index])).collect::<Html>() }
                        { self.spacer(self.lines.len() - drawn.end) }
                    </tbody>
                </table>
                if self.lines.is_empty() { <p class="empty">{ why_empty(filter) }</p> }
            </div>
        }
    }
}

impl Props {
    fn folded(&self) -> &[String] {
        &self.screen.url.table().folded
    }

    fn open_row(&self) -> &str {
        &self.screen.url.table().row
    }

    fn lines(&self) -> Rc<[Line]> {
        lines(&self.annotated.table, &self.filter, self.folded()).into()
    }
}

impl Grid {
    fn open_line(&self, props: &Props) -> Option<usize> {
        let rows = &props.annotated.table.rows;
        self.lines.iter().position(
            |line| matches!(line, Line::Row { row } if rows[*row].key.name() == props.open_row()),
        )
    }

    fn on_key(&self, context: &Context<Self>) -> Callback<KeyboardEvent> {
        let (scroller, lines, layout) = (self.scroller.clone(), self.lines.clone(), self.layout);
        let open_line = self.open_line(context.props());
        context.link().callback(move |event| {
            scroller.move_focus(&event, &lines, open_line, layout);
            Moved
        })
    }

    /// Stands for lines that are out of sight.
    fn spacer(&self, line_count: usize) -> Html {
        let style = format!("height:{}px", line_count * self.layout.line_height);
        html!(if line_count > 0 { <tr aria-hidden="true"><td {style} /></tr> })
    }
}

fn window_layout() -> Layout {
    let window = gloo_utils::document_element();
    Layout::new(
        window.client_width() as usize,
        window.client_height() as usize,
    )
}

pub fn why_empty(filter: &Filter) -> &'static str {
    match (filter.differences_only, filter.search.is_empty()) {
        (true, true) => "No differences between these columns.",
        (true, false) => "No difference matches.",
        (false, true) => "The report has no values here.",
        (false, false) => "No row matches.",
    }
}
