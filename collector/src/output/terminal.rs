//! Documents as terminal text. Pipes get no colour and no wrapping.

use render::{Block, Document, Grid, Line, Text, Tone, printable};
use std::io::IsTerminal;

use anstyle::{AnsiColor, Style};
use comfy_table::{Attribute, Cell, Color, ColumnConstraint, ContentArrangement, Table, presets};
use itertools::Itertools;

/// The spaces between two columns.
const GAP: u16 = 2;

/// A longer cell reads well enough when it is wrapped.
const WRAP_WIDTH: u16 = 45;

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
        Block::Paragraph(text) => styled(style(text.tone), lines(text)),
        Block::Item(lead, points) => {
            styled(style(lead.tone).bold(), lines(lead))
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

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Quiet | Tone::Key => AnsiColor::BrightBlack.on_default(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Notable => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

fn cell(text: &Text, indent: &str) -> Cell {
    let cell = Cell::new(format!("{indent}{}", lines(text)));
    match text.tone {
        Tone::Plain => cell,
        Tone::Quiet | Tone::Key => cell.fg(Color::DarkGrey),
        Tone::Good => cell.fg(Color::DarkGreen),
        Tone::Notable => cell.fg(Color::DarkYellow),
        Tone::Bad => cell.fg(Color::DarkRed),
    }
}

fn table(grid: &Grid, colour: bool) -> String {
    let mut table = empty_table(colour);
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
                table.add_row([Cell::new(printable(title)).add_attribute(Attribute::Bold)]);
            }
            Line::Cells(texts) => {
                let cells = texts
                    .iter()
                    .enumerate()
                    .map(|(index, text)| cell(text, if index == 0 { indent } else { "" }));
                table.add_row(cells);
            }
        }
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, GAP));
    }
    let has_keys = grid
        .header
        .last()
        .is_some_and(|text| text.tone == Tone::Key);
    if has_keys && std::io::stdout().is_terminal() {
        hide_keys_if_narrow(&mut table);
    }
    table.trim_fmt()
}

fn empty_table(colour: bool) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.style_text_only();
    if std::io::stdout().is_terminal() {
        table.set_content_arrangement(ContentArrangement::Dynamic);
    }
    // Turning colour off also hides the terminal's width.
    if let Some(width) = table.width() {
        table.set_width(width);
    }
    if colour {
        table.enforce_styling();
    } else {
        table.force_no_tty();
    }
    table
}

/// Keys help scripts more than readers, so they go first.
fn hide_keys_if_narrow(table: &mut Table) {
    let widths = table.column_max_content_widths();
    let needed: usize = widths
        .iter()
        .map(|width| usize::from(width.saturating_add(GAP).min(WRAP_WIDTH)))
        .sum();
    if table
        .width()
        .is_some_and(|width| usize::from(width) < needed)
        && let Some(keys) = table.column_iter_mut().last()
    {
        keys.set_constraint(ColumnConstraint::Hidden);
    }
}
