//! The sizes of the table's lines and columns. Each has one size, so only the cells in sight need exist.

use std::ops::Range;

/// As in the style sheets.
const PHONE_WIDTH: usize = 640;
const LABEL_WIDTH: usize = 300;
/// The page's margins and the card's borders, on a phone.
const PHONE_MARGINS: usize = 26;

/// The drawn lines move in steps of this many, and reach as far past each edge.
const LINE_STEP: usize = 4;

/// In pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub line_height: usize,
    /// On a phone a label has a line of its own, and takes no width from the columns.
    pub label_width: usize,
    pub column_width: usize,
    pub window_width: usize,
    pub window_height: usize,
}

/// The first line and column in sight.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scroll {
    pub line: usize,
    pub column: usize,
}

impl Layout {
    pub fn new(window_width: usize, window_height: usize) -> Self {
        let is_phone = window_width <= PHONE_WIDTH;
        Self {
            line_height: if is_phone { 64 } else { 44 },
            label_width: if is_phone { 0 } else { LABEL_WIDTH },
            column_width: if is_phone {
                (window_width.saturating_sub(PHONE_MARGINS) / 2).max(1)
            } else {
                190
            },
            window_width,
            window_height,
        }
    }

    /// Safari scrolls past the start as it bounces.
    pub fn scroll_at(self, top: i32, left: i32) -> Scroll {
        Scroll {
            line: top.max(0) as usize / self.line_height / LINE_STEP * LINE_STEP,
            column: left.max(0) as usize / self.column_width,
        }
    }

    pub fn drawn_lines(self, scroll: Scroll, total: usize) -> Range<usize> {
        drawn_range(
            scroll.line,
            self.window_height / self.line_height,
            LINE_STEP,
            total,
        )
    }

    pub fn drawn_columns(self, scroll: Scroll, total: usize) -> Range<usize> {
        let visible = (self.window_width - self.label_width) / self.column_width;
        drawn_range(scroll.column, visible, 1, total)
    }

    /// The least move from `top` that shows a line whole, in a view of some height below the headings.
    pub fn top_showing(self, line: usize, top: i32, height: i32) -> i32 {
        top.max(self.top_of(line + 1) - height)
            .min(self.top_of(line))
    }

    pub fn top_of(self, line: usize) -> i32 {
        (line * self.line_height) as i32
    }
}

/// The `visible` ones from `first` on, with a margin before and two after.
fn drawn_range(first: usize, visible: usize, margin: usize, total: usize) -> Range<usize> {
    let start = first
        .saturating_sub(margin)
        .min(total.saturating_sub(visible));
    start..total.min(start + visible + 3 * margin)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_drawn_range_stays_inside_the_table() {
        assert_eq!(drawn_range(0, 20, 8, 5), 0..5);
        assert_eq!(drawn_range(96, 20, 8, 500), 88..132);
        // A search has shortened the table under the scroll position.
        assert_eq!(drawn_range(400, 20, 8, 30), 10..30);
    }

    #[test]
    fn two_columns_fill_a_phone() {
        assert_eq!(Layout::new(390, 844).column_width, 182);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_line_that_is_scrolled_to_is_drawn(width in 300..2000_usize, height in 300..2000_usize, line in 0..900_usize, top in 0..50_000) {
            let layout = Layout::new(width, height);
            let top = layout.top_showing(line, top, height as i32 - 150);
            prop_assert!(layout.drawn_lines(layout.scroll_at(top, 0), 900).contains(&line));
        }
    }
}
