//! The lines of a table as it is shown, and which of them are in sight.

use std::ops::Range;

use analysis::compare::{Filter, Row, Table};
use schema::SourceId;

/// A set with more names than this is told name by name.
pub const SHORT_SET: usize = 3;

/// Each `row` is a position in the table's rows.
pub enum Line {
    Section {
        title: &'static str,
        row_count: usize,
        is_open: bool,
    },
    Row {
        row: usize,
    },
    /// One name of a row's sets.
    Name {
        row: usize,
        name: String,
    },
}

/// `folded` holds the titles of the sections whose rows are left out.
pub fn lines(table: &Table, filter: &Filter, folded: &[String]) -> Vec<Line> {
    let mut lines = Vec::new();
    for section in table.sections(filter) {
        let is_open = !folded.iter().any(|title| title == section.title);
        lines.push(Line::Section {
            title: section.title,
            row_count: section.rows.len(),
            is_open,
        });
        if !is_open {
            continue;
        }
        for shown in section.rows {
            let row = table
                .rows
                .element_offset(shown)
                .expect("the row is the table's");
            lines.push(Line::Row { row });
            for name in names_to_list(shown, filter) {
                lines.push(Line::Name {
                    row,
                    name: name.into(),
                });
            }
        }
    }
    lines
}

/// Sets that differ become a matrix of who has what, and a search may have matched one name of a long set.
fn names_to_list<'a>(row: &'a Row, filter: &Filter) -> Vec<&'a str> {
    // A total's names hold counts, as in "8× H100", so they are read as a whole.
    if row.key.source() == SourceId::Node {
        return Vec::new();
    }
    let names = row.names_in_any();
    let shared = row.names_in_all();
    let search = filter.search.to_lowercase();
    let is_searched = !search.is_empty() && names.len() > SHORT_SET;
    let is_listed = |name: &&str| {
        let is_compared =
            row.is_difference() && !(filter.differences_only && shared.contains(name));
        is_compared || (is_searched && name.to_lowercase().contains(&search))
    };
    names.into_iter().filter(is_listed).collect()
}

/// The lines or columns to draw: the `visible` ones from `first` on, with a margin before and two after.
pub fn drawn_range(first: usize, visible: usize, margin: usize, total: usize) -> Range<usize> {
    let start = first
        .saturating_sub(margin)
        .min(total.saturating_sub(visible));
    start..total.min(start + visible + 3 * margin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_drawn_range_covers_what_is_visible_and_stays_inside_the_table() {
        assert_eq!(drawn_range(0, 20, 8, 5), 0..5);
        assert_eq!(drawn_range(96, 20, 8, 500), 88..132);
        // A search has shortened the table under the scroll position.
        assert_eq!(drawn_range(400, 20, 8, 30), 10..30);
    }
}
