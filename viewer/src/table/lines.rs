//! The lines of a table as it is shown.

use analysis::compare::{Filter, Row, Table};
use schema::SourceId;

/// A set with more names than this is told name by name.
pub const SHORT_SET: usize = 3;

/// How many rows Page Up and Page Down move by.
const PAGE: usize = 10;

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

/// The line that a key moves the focus to. Only sections and rows take it.
pub fn line_after_key(lines: &[Line], from: usize, key: &str, is_shifted: bool) -> Option<usize> {
    let takes_focus = |line: &usize| !matches!(lines[*line], Line::Name { .. });
    let mut before = (0..from.min(lines.len())).rev().filter(takes_focus);
    let mut after = (from + 1..lines.len()).filter(takes_focus);
    match key {
        "Tab" if is_shifted => before.next(),
        "Tab" | "ArrowDown" => after.next(),
        "ArrowUp" => before.next(),
        "PageDown" => after.take(PAGE).last(),
        "PageUp" => before.take(PAGE).last(),
        "Home" => before.next_back(),
        "End" => after.next_back(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_pass_over_names_and_tab_leaves_at_the_ends() {
        let name = Line::Name {
            row: 0,
            name: "fp16".into(),
        };
        let lines = [
            Line::Row { row: 0 },
            name,
            Line::Row { row: 1 },
            Line::Row { row: 2 },
        ];
        assert_eq!(line_after_key(&lines, 0, "Tab", false), Some(2));
        assert_eq!(line_after_key(&lines, 2, "Tab", true), Some(0));
        assert_eq!(line_after_key(&lines, 0, "End", false), Some(3));
        assert_eq!(line_after_key(&lines, 3, "Tab", false), None);
        assert_eq!(line_after_key(&lines, 0, "Tab", true), None);
    }
}
