//! Documents as terminal text. Pipes get no colour and no wrapping.

use analysis::render::{Block, Document, Grid, Line, Text, Tone, printable};
use anstyle::{AnsiColor, Style};
use comfy_table::{Attribute, Cell, Color, ColumnConstraint, ContentArrangement, Table, presets};
use itertools::Itertools;

pub fn render(document: &Document) -> String {
    let colour = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let styled = |style: Style, text: String| {
        if colour {
            format!("{style}{text}{style:#}\n")
        } else {
            text + "\n"
        }
    };
    let blocks = document.0.iter().map(|block| match block {
        Block::Heading(text) => styled(Style::new().bold(), printable(text).into()),
        Block::Paragraph(text) => styled(style(text.tone).0, lines(text)),
        Block::Item(lead, points) => {
            styled(style(lead.tone).0.bold(), lines(lead))
                + &points
                    .iter()
                    .map(|point| format!("  {}\n", printable(point)))
                    .join("")
        }
        Block::Grid(grid) => table(grid, colour) + "\n",
    });
    blocks.collect_vec().join("\n")
}

fn lines(text: &Text) -> String {
    text.lines.iter().map(|line| printable(line)).join("\n")
}

/// A tone for paragraphs, and for table cells.
fn style(tone: Tone) -> (Style, Option<Color>) {
    match tone {
        Tone::Plain => (Style::new(), None),
        Tone::Quiet | Tone::Key => (AnsiColor::BrightBlack.on_default(), Some(Color::DarkGrey)),
        Tone::Good => (AnsiColor::Green.on_default(), Some(Color::DarkGreen)),
        Tone::Notable => (AnsiColor::Yellow.on_default(), Some(Color::DarkYellow)),
        Tone::Bad => (AnsiColor::Red.on_default(), Some(Color::DarkRed)),
    }
}

fn table(grid: &Grid, colour: bool) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    if crate::output::is_terminal() {
        table.set_content_arrangement(ContentArrangement::Dynamic);
    }
    let width = table.width();
    if colour {
        table.enforce_styling()
    } else {
        table.force_no_tty()
    }
    .style_text_only();
    if let Some(width) = width {
        table.set_width(width);
    }

    let cell = |text: &Text, indent: &str| {
        let cell = Cell::new(format!("{indent}{}", lines(text)));
        style(text.tone).1.into_iter().fold(cell, Cell::fg)
    };
    if grid.header.iter().any(|text| !text.lines.is_empty()) {
        table.set_header(
            grid.header
                .iter()
                .map(|text| cell(text, "").add_attribute(Attribute::Bold)),
        );
    }
    let mut indent = "";
    for line in &grid.lines {
        match line {
            Line::Title(title) => {
                indent = "  ";
                table.add_row([Cell::new(printable(title)).add_attribute(Attribute::Bold)])
            }
            Line::Cells(texts) => table.add_row(
                texts
                    .iter()
                    .zip([indent].into_iter().chain(std::iter::repeat("")))
                    .map(|(text, indent)| cell(text, indent)),
            ),
        };
    }
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    // Keys help scripts more than readers, so they go first when the terminal is narrow.
    let needed: u16 = table
        .column_max_content_widths()
        .iter()
        .fold(0, |sum, width| {
            sum.saturating_add(width.saturating_add(2).min(45))
        });
    let has_keys = grid.header.last().is_some_and(|text| text.lines == ["Key"]);
    if let Some(keys) = table.column_iter_mut().last().filter(|_| {
        has_keys && crate::output::is_terminal() && width.is_some_and(|width| width < needed)
    }) {
        keys.set_constraint(ColumnConstraint::Hidden);
    }
    table.trim_fmt()
}
