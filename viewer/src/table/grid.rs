//! The scrolling table. It draws only the lines in sight, so it moves the keyboard's focus between them itself.

use std::cell::Cell;
use std::rc::Rc;

use analysis::compare::Filter;
use gloo_events::EventListener;
use web_sys::Element;
use yew::prelude::*;

use super::layout::{Layout, Scroll};
use super::lines::{Line, line_after_key, lines};
use super::rows::RowWriter;
use crate::focus::{focus, focus_first, focused};
use crate::message::ScreenProps;
use crate::state::AnnotatedTable;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub screen: ScreenProps,
    pub annotated: Rc<AnnotatedTable>,
    pub filter: Filter,
    pub shows_floor: bool,
}

pub enum Message {
    /// The table was scrolled, or the window resized.
    Moved,
    KeyPressed(KeyboardEvent),
}

pub struct Grid {
    lines: Vec<Line>,
    layout: Layout,
    scroll: Scroll,
    scroller: NodeRef,
    /// The line that takes the focus once it is drawn.
    line_to_focus: Cell<Option<usize>>,
    /// The row was opened from elsewhere, so it may be out of sight.
    must_reveal_open_row: bool,
    _resize_listener: EventListener,
}

impl Component for Grid {
    type Message = Message;
    type Properties = Props;

    fn create(context: &Context<Self>) -> Self {
        let link = context.link().clone();
        let on_resize = move |_: &Event| link.send_message(Message::Moved);
        Self {
            lines: context.props().lines(),
            layout: window_layout(),
            scroll: Scroll::default(),
            scroller: NodeRef::default(),
            line_to_focus: Cell::default(),
            must_reveal_open_row: true,
            _resize_listener: EventListener::new(&gloo_utils::window(), "resize", on_resize),
        }
    }

    fn changed(&mut self, context: &Context<Self>, old: &Props) -> bool {
        let props = context.props();
        let was_in_panel =
            focused().is_some_and(|element| matches!(element.closest(".detail"), Ok(Some(_))));
        let closed_line = self.open_line(old).filter(|_| was_in_panel);
        self.line_to_focus.set(focused_line().or(closed_line));
        if props.annotated != old.annotated
            || props.filter != old.filter
            || props.folded() != old.folded()
        {
            self.lines = props.lines();
        }
        self.must_reveal_open_row =
            props.annotated != old.annotated || props.open_row() != old.open_row();
        true
    }

    fn update(&mut self, context: &Context<Self>, message: Message) -> bool {
        let before = (self.layout, self.scroll);
        if let Message::KeyPressed(event) = message {
            self.move_focus(context.props(), &event);
        }
        self.layout = window_layout();
        if let Some(scroller) = self.scroller.cast::<Element>() {
            self.scroll = self
                .layout
                .scroll_at(scroller.scroll_top(), scroller.scroll_left());
        }
        let has_moved = before != (self.layout, self.scroll);
        if has_moved {
            self.line_to_focus
                .set(self.line_to_focus.get().or_else(focused_line));
        } else {
            self.focus_line();
        }
        has_moved
    }

    fn rendered(&mut self, context: &Context<Self>, _: bool) {
        if std::mem::take(&mut self.must_reveal_open_row)
            && let Some(line) = self.open_line(context.props())
        {
            self.reveal(line);
            self.line_to_focus.set(Some(line));
            context.link().send_message(Message::Moved);
        } else {
            self.focus_line();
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
                ref={&self.scroller}
                class="scroller"
                tabindex="0"
                role="region"
                aria-label="Table"
                onscroll={context.link().callback(|_| Message::Moved)}
                onkeydown={context.link().callback(Message::KeyPressed)}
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

    fn lines(&self) -> Vec<Line> {
        lines(&self.annotated.table, &self.filter, self.folded())
    }
}

impl Grid {
    fn open_line(&self, props: &Props) -> Option<usize> {
        let rows = &props.annotated.table.rows;
        self.lines.iter().position(
            |line| matches!(line, Line::Row { row } if rows[*row].key.name() == props.open_row()),
        )
    }

    fn element_of(&self, line: usize) -> Option<Element> {
        let scroller = self.scroller.cast::<Element>()?;
        scroller
            .query_selector(&format!("[data-line='{line}'] button"))
            .ok()?
    }

    fn focus_line(&self) {
        if let Some(button) = self
            .line_to_focus
            .take()
            .and_then(|line| self.element_of(line))
        {
            focus(&button);
        }
    }

    fn move_focus(&self, props: &Props, event: &KeyboardEvent) -> Option<()> {
        let from = focused_line()?;
        if event.key() == "Tab" && !event.shift_key() && Some(from) == self.open_line(props) {
            event.prevent_default();
            focus_first(".detail button");
            return None;
        }
        let line = line_after_key(&self.lines, from, &event.key(), event.shift_key())?;
        event.prevent_default();
        let scroller = self.scroller.cast::<Element>()?;
        scroller.parent_element()?.scroll_into_view();
        let height =
            scroller.client_height() - scroller.query_selector("thead").ok()??.client_height();
        let top = self.layout.top_showing(
            line,
            scroller.scroll_top().max(0) as usize,
            height.max(0) as usize,
        );
        scroller.set_scroll_top(top as i32);
        self.line_to_focus.set(Some(line));
        Some(())
    }

    /// Brings a line to the top of the window, where the panel does not cover it, unless the user has just clicked it.
    fn reveal(&self, line: usize) -> Option<()> {
        let scroller = self.scroller.cast::<Element>()?;
        let was_clicked = focused().is_some_and(|element| scroller.contains(Some(&element)));
        if !was_clicked {
            scroller.parent_element()?.scroll_into_view();
            scroller.set_scroll_top((line.saturating_sub(1) * self.layout.line_height) as i32);
        }
        Some(())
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

fn focused_line() -> Option<usize> {
    focused()?
        .closest("[data-line]")
        .ok()??
        .get_attribute("data-line")?
        .parse()
        .ok()
}

pub fn why_empty(filter: &Filter) -> &'static str {
    match (filter.differences_only, filter.search.is_empty()) {
        (true, true) => "No differences.",
        (true, false) => "No difference matches.",
        (false, true) => "The report has no values here.",
        (false, false) => "No row matches.",
    }
}
