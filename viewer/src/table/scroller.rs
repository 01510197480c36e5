//! The table's scrolling element, and the keyboard's place in it.
//!
//! Only the lines in sight are drawn, so the browser cannot move the focus between them by itself.

use std::cell::Cell;
use std::rc::Rc;

use web_sys::Element;
use yew::prelude::*;

use super::layout::{Layout, Scroll};
use super::lines::{Line, line_after_key};
use crate::focus::{focus, focus_first, focused};

#[derive(Clone, Default)]
pub struct Scroller {
    pub node: NodeRef,
    /// The line that takes the focus once it is drawn.
    line_to_focus: Rc<Cell<Option<usize>>>,
}

impl Scroller {
    pub fn scroll(&self, layout: Layout) -> Scroll {
        let scroll =
            |element: Element| layout.scroll_at(element.scroll_top(), element.scroll_left());
        self.node.cast().map(scroll).unwrap_or_default()
    }

    /// The line that has the focus, or is about to get it.
    pub fn current_line(&self) -> Option<usize> {
        self.line_to_focus.get().or_else(|| {
            let line = focused()?.closest("[data-line]").ok()??;
            line.get_attribute("data-line")?.parse().ok()
        })
    }

    pub fn focus_when_drawn(&self, line: Option<usize>) {
        self.line_to_focus.set(line);
    }

    pub fn focus_if_drawn(&self) {
        let button = |line| self.find(&format!("[data-line='{line}'] button"));
        if let Some(button) = self.line_to_focus.get().and_then(button) {
            self.line_to_focus.set(None);
            focus(&button);
        }
    }

    /// It must run inside the event's handler: Yew may deliver a message after the browser has acted on the key.
    pub fn move_focus(
        &self,
        event: &KeyboardEvent,
        lines: &[Line],
        open_line: Option<usize>,
        layout: Layout,
    ) -> Option<()> {
        let from = self.current_line()?;
        if event.key() == "Tab" && !event.shift_key() && Some(from) == open_line {
            event.prevent_default();
            focus_first(".detail button");
            return None;
        }
        let line = line_after_key(lines, from, &event.key(), event.shift_key())?;
        event.prevent_default();
        let element = self.node.cast::<Element>()?;
        let area = element.get_bounding_client_rect();
        let below_window = area.bottom() - layout.window_height as f64;
        scroll_window_by(below_window.max(0.0).min(area.top()));

        let height = element.client_height() - self.find("thead")?.client_height();
        element.set_scroll_top(layout.top_showing(line, element.scroll_top(), height));
        self.focus_when_drawn(Some(line));
        self.focus_if_drawn();
        Some(())
    }

    /// Brings the open row's line into sight above its panel, and the column that it was opened for. A row that the
    /// user has just clicked moves as little as it can.
    pub fn reveal(&self, line: usize, column: Option<usize>, layout: Layout) -> Option<()> {
        let element = self.node.cast::<Element>()?;
        let card = element.parent_element()?;
        let area = element.get_bounding_client_rect();
        let panel_top = card
            .query_selector(".detail")
            .ok()??
            .get_bounding_client_rect()
            .top();
        let heading_height = self.find("thead")?.client_height();
        let was_clicked = focused().is_some_and(|focused| element.contains(Some(&focused)));

        let top = if was_clicked {
            let height = (area.bottom().min(panel_top) - area.top()) as i32 - heading_height;
            layout.top_showing(line, element.scroll_top(), height)
        } else {
            layout.top_of(line.saturating_sub(1))
        };
        element.set_scroll_top(top);

        if let Some(column) = column.filter(|_| !was_clicked) {
            element.set_scroll_left((column.saturating_sub(1) * layout.column_width) as i32);
        }

        let line_end = heading_height + layout.top_of(line + 1) - element.scroll_top();
        let covered = area.top() + f64::from(line_end) - panel_top;
        if was_clicked {
            scroll_window_by(covered.max(0.0));
        } else if covered > 0.0 || area.top() < 0.0 {
            scroll_window_by(covered.max(card.get_bounding_client_rect().top()));
        }
        Some(())
    }

    fn find(&self, selector: &str) -> Option<Element> {
        self.node.cast::<Element>()?.query_selector(selector).ok()?
    }
}

fn scroll_window_by(pixels: f64) {
    gloo_utils::window().scroll_by_with_x_and_y(0.0, pixels);
}
