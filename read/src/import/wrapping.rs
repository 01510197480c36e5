//! Joins the lines that a terminal or a mail program broke.
//!
//! Only where a tool indents its lines does the rest of a broken one stand out, by starting at the margin.

use std::borrow::Cow;

use itertools::Itertools;

use super::importer::{indent, starts_with_any};

const LEAST_WIDTH: usize = 60;

/// How the tools' own lines start that are at the margin.
const HEADINGS: &[&str] = &[
    "Number of ",
    "NULL platform",
    "ICD loader",
    "Device ",
    "deviceQuery",
    "Result = ",
    "Agent ",
    "GPU ",
    "***",
    "===",
    "```",
    "[",
];

#[derive(Clone, Copy)]
enum Wrapping {
    /// Within a word if need be, as a terminal does.
    AtColumn(usize),
    BetweenWords(usize),
}

pub fn unwrapped(text: &str) -> Cow<'_, str> {
    let Some(wrapping) = Wrapping::of(text) else {
        return text.into();
    };
    let mut joined = String::with_capacity(text.len());
    let mut is_tools_line = false;
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(whole_line) = lines.next() {
        let line = whole_line.trim_end_matches('\n');
        is_tools_line |= is_field(line);
        let next = lines.peek().map_or("", |next| next.trim_end_matches('\n'));
        match wrapping.lost_between(line, next).filter(|_| is_tools_line) {
            Some(spaces) => joined.extend([line, spaces]),
            None => {
                joined.push_str(whole_line);
                is_tools_line = false;
            }
        }
    }
    joined.into()
}

impl Wrapping {
    /// How a text was wrapped, if several different lines show it.
    fn of(text: &str) -> Option<Self> {
        let width = text
            .lines()
            .filter(|line| is_field(line))
            .map(length)
            .max()?;
        let pairs = text.lines().tuple_windows();
        let broken = pairs.filter(|(line, next)| is_field(line) && overflows(line, next, width));
        let lines = broken.map(|(line, _)| line).unique().collect_vec();
        let full = lines.iter().filter(|line| length(line) == width).count();
        if width < LEAST_WIDTH || lines.len() < 2 {
            None
        } else if full == lines.len() {
            Some(Self::AtColumn(width))
        } else {
            Some(Self::BetweenWords(width))
        }
    }

    /// The spaces that a break took away, if the two lines were one.
    fn lost_between(self, line: &str, next: &str) -> Option<&'static str> {
        match self {
            Self::AtColumn(width) => {
                // A break within padding leaves the rest indented too.
                let has_own_name =
                    indent(next) >= 2 && (next.trim().contains("  ") || next.contains(':'));
                let is_own_line =
                    next.is_empty() || has_own_name || starts_with_any(next, HEADINGS);
                (length(line) == width && !is_own_line).then_some("")
            }
            Self::BetweenWords(width) => {
                let is_bare_name = length(line) < value_column(line);
                overflows(line, next, width).then_some(if is_bare_name { "  " } else { " " })
            }
        }
    }
}

fn length(line: &str) -> usize {
    line.chars().count()
}

/// An indented line, or one of `clinfo --raw` with its `[NV/0]`.
fn is_field(line: &str) -> bool {
    indent(line) > 0 || line.starts_with('[')
}

/// Where clinfo and deviceQuery start a line's value. A break before the value takes the padding with it.
fn value_column(line: &str) -> usize {
    match line.chars().next() {
        Some(' ') => 50,
        Some('[') => 58,
        _ => 0,
    }
}

/// Whether the next line starts at the margin with a word for which this one had no room.
fn overflows(line: &str, next: &str, width: usize) -> bool {
    let word = next.split(' ').next().unwrap_or(next);
    let used = length(line).max(value_column(line));
    !word.is_empty() && !starts_with_any(next, HEADINGS) && used + 1 + length(word) > width
}
