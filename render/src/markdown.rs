//! Documents as Markdown.

use itertools::Itertools;

use crate::document::{Block, Document, Grid, Line, Text, Tone};
use crate::printable::printable;

impl Document {
    pub fn to_markdown(&self) -> String {
        let blocks = self.0.iter().map(|block| match block {
            Block::Heading(text) => format!("### {}\n", escape(text)),
            Block::Paragraph(text) => {
                text.lines
                    .iter()
                    .map(|line| escape_paragraph(line))
                    .join("\\\n")
                    + "\n"
            }
            Block::Item(lead, points) => {
                format!(
                    "**{}**\n\n{}",
                    lead.to_markdown(),
                    points
                        .iter()
                        .map(|point| format!("- {}\n", escape_paragraph(point)))
                        .join("")
                )
            }
            Block::Grid(grid) => grid.to_markdown(),
        });
        blocks.collect_vec().join("\n")
    }
}

impl Grid {
    fn to_markdown(&self) -> String {
        let width = self
            .lines
            .iter()
            .map(|line| {
                if let Line::Cells(cells) = line {
                    cells.len()
                } else {
                    1
                }
            })
            .max();
        let width = width.unwrap_or(1).max(self.header.len());
        let row = |cells: Vec<String>| {
            format!(
                "| {} |\n",
                cells
                    .into_iter()
                    .pad_using(width, |_| String::new())
                    .join(" | ")
            )
        };
        let cells = |texts: &[Text]| texts.iter().map(Text::to_markdown).collect();
        let lines = self.lines.iter().map(|line| match line {
            Line::Title(title) => row(vec![format!("**{}**", escape(title))]),
            Line::Cells(texts) => row(cells(texts)),
        });
        [row(cells(&self.header)), row(vec!["---".into(); width])]
            .into_iter()
            .chain(lines)
            .collect()
    }
}

impl Text {
    fn to_markdown(&self) -> String {
        let is_safe_code = |line: &str| {
            line.chars()
                .all(|c| c.is_ascii_alphanumeric() || "._@ ←".contains(c))
        };
        let line = |line: &String| {
            if self.tone == Tone::Key && is_safe_code(line) {
                format!("`{line}`")
            } else {
                escape(line)
            }
        };
        self.lines.iter().map(line).join("<br>")
    }
}

/// Escapes what Markdown or HTML would act on within a line.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let characters = printable(text).chars().collect_vec();
    for (index, character) in characters.iter().enumerate() {
        let is_word = |at: Option<usize>| {
            at.and_then(|at| characters.get(at))
                .is_some_and(|c| c.is_alphanumeric())
        };
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Within a word, an underscore is no emphasis.
            '_' if is_word(index.checked_sub(1)) && is_word(Some(index + 1)) => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => {
                escaped.extend(['\\', *character])
            }
            _ => escaped.push(*character),
        }
    }
    escaped
}

/// As [`escape`], for a line whose start could also open a list or underline a heading.
fn escape_paragraph(line: &str) -> String {
    let line = escape(line.trim_start());
    if line.starts_with(['-', '+', '=']) {
        format!("\\{line}")
    } else {
        line
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_can_break_out_of_a_markdown_cell(text in "[a<>|`\\\\\n\r\x1b_\\[ ]{0,20}", key: bool) {
            let mut document = Document::default();
            document.grid(["a", "b"], [vec![if key { Tone::Key } else { Tone::Plain }.text(&text), "end".into()]]);
            let markdown = document.to_markdown();
            let row = markdown.lines().skip(2).exactly_one().unwrap();
            prop_assert_eq!(row.replace("\\\\", "").replace("\\|", "").matches('|').count(), 3);
            prop_assert!(!row.contains(['<', '\x1b', '\r']));
        }
    }
}
