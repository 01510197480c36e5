//! Tables and diffs as documents.

use itertools::Itertools;

use super::{Block, Document, Grid, Line, Text, Tone};
use crate::compare::{Cell, Change, Diff, Filter, Row, Table, Verdict};
use crate::units;

/// A longer set is counted, not listed, where it only serves as the base of a difference.
const SHORT_SET: usize = 6;

impl Diff {
    pub fn to_document(&self, filter: &Filter) -> Document {
        let mut document = Document::default();
        for table in self.tables() {
            document.table(table, filter);
            document.paragraph(
                Tone::Notable.lines(
                    table
                        .caveats
                        .iter()
                        .map(|caveat| format!("Warning: {caveat}")),
                ),
            );
            document.paragraph(Tone::Quiet.lines(notes(table, filter)));
        }
        let unpaired = self
            .unpaired
            .iter()
            .map(|column| format!("Only on one side: {} ({})", column.title, column.place()));
        document.paragraph(Tone::Notable.lines(unpaired));
        if !self.differs {
            document.paragraph(Tone::Good.text("No differences."));
        }
        document
    }
}

impl Document {
    /// Adds the rows that the filter lets through, if there are any.
    pub fn table(&mut self, table: &Table, filter: &Filter) {
        let titles = table
            .columns
            .iter()
            .map(|column| Tone::Plain.lines([column.title.clone(), column.place()]));
        let has_floor = table.rows.iter().any(|row| row.floor.is_some());
        let header = std::iter::once(Text::default())
            .chain(titles)
            .chain(has_floor.then(|| "Common floor".into()))
            .chain([Tone::Quiet.text("Key")])
            .collect();
        let sections = table.sections(filter).into_iter().flat_map(|section| {
            let rows = section
                .rows
                .into_iter()
                .map(|row| Line::Cells(cells(row, filter, has_floor)));
            std::iter::once(Line::Title(section.title.into())).chain(rows)
        });
        let lines = sections.collect_vec();
        self.0
            .extend((!lines.is_empty()).then_some(Block::Grid(Grid { header, lines })));
    }
}

/// What a table of differences leaves out.
fn notes(table: &Table, filter: &Filter) -> Vec<String> {
    let shown = table
        .visible(filter)
        .filter(|row| row.is_difference())
        .count();
    let hidden = table.rows.iter().filter(|row| row.is_difference()).count() - shown;
    let mut notes = Vec::new();
    if !filter.differences_only {
        return notes;
    }
    if hidden > 0 {
        let why = if table.across_vendors {
            "do not compare across vendors"
        } else {
            "repeat the overview"
        };
        notes.push(format!(
            "Not shown: the drivers' own rows that {why} ({hidden}). --all shows them."
        ));
    }
    for (index, column) in table.columns.iter().enumerate() {
        let one_sided = table
            .rows
            .iter()
            .filter(|row| row.verdict == Verdict::NotCollected && row.class.is_compared());
        let missing = one_sided.filter(|row| {
            row.cells[index].value.is_none()
                && (row.key.starts_with("device.") || !table.across_vendors)
        });
        let by_source = missing.counts_by(|row| schema::catalogue::source_of(&row.key));
        if !by_source.is_empty() {
            let counts = by_source
                .into_iter()
                .sorted()
                .map(|(source, count)| units::count(count, &format!("{source} row")))
                .join(", ");
            let place = if column.devices.is_empty() {
                column.node.clone()
            } else {
                column.place()
            };
            notes.push(format!(
                "Not collected or known on {place}, so not compared: {counts}."
            ));
        }
    }
    notes
}

fn cells(row: &Row, filter: &Filter, has_floor: bool) -> Vec<Text> {
    let origins = row
        .cells
        .iter()
        .filter_map(|cell| cell.origin.as_ref())
        .dedup()
        .exactly_one()
        .ok();
    let origin = origins.map(|origin| origin.split(", from ").next().unwrap_or(origin));
    let key = match origin
        .filter(|origin| filter.differences_only && schema::catalogue::find(origin).is_some())
    {
        Some(origin) => format!("{} ← {origin}", row.key),
        None => row.key.clone(),
    };
    let values = row
        .cells
        .iter()
        .map(|cell| cell.to_text(row, filter.differences_only));
    let floor = has_floor.then(|| {
        row.floor
            .as_ref()
            .map_or_else(|| Tone::Quiet.text("–"), |floor| floor.to_text(row, false))
    });
    std::iter::once(row.label.as_str().into())
        .chain(values)
        .chain(floor)
        .chain([Tone::Key.text(key)])
        .collect()
}

impl Cell {
    fn to_text(&self, row: &Row, brief: bool) -> Text {
        let tone = match self.change {
            Some(Change::Better) => Tone::Good,
            Some(Change::Worse) => Tone::Bad,
            Some(Change::Different) => Tone::Notable,
            None if self.value.is_none() && self.each.is_empty() => Tone::Quiet,
            None => Tone::Plain,
        };
        let set = self.value.as_ref().and_then(|value| value.as_names());
        let lines = match (&self.unavailable, set, self.ratio) {
            _ if !self.each.is_empty() => {
                let each = self
                    .each
                    .iter()
                    .filter_map(|(id, value)| Some((id, units::human(value.as_ref()?, row.unit))));
                each.map(|(id, value)| format!("{id}: {value}")).collect()
            }
            _ if !self.gained.is_empty() || !self.lost.is_empty() => {
                let lost = self.lost.iter().map(|name| format!("− {name}"));
                self.gained
                    .iter()
                    .map(|name| format!("+ {name}"))
                    .chain(lost)
                    .collect()
            }
            // A driver's code for "unsupported" adds nothing. Every other detail does.
            (Some(why), ..)
                if why.reason != schema::Reason::Unsupported
                    || !why.detail.contains(" returned ") =>
            {
                vec![why.to_string()]
            }
            (_, Some(set), _) if set.len() > SHORT_SET && brief => {
                vec![units::count(set.len(), "name")]
            }
            (_, Some(set), _) if self.text.len() > 40 => set.iter().cloned().collect(),
            (.., Some(ratio)) => vec![format!("{} ({})", self.text, units::ratio(ratio))],
            _ => vec![self.text.clone()],
        };
        tone.lines(lines)
    }
}
