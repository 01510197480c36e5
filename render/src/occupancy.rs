//! How a kernel fits each device.

use analysis::compare::Column;
use analysis::occupancy::Fit;
use itertools::Itertools;
use serde::Serialize;

use crate::csv::Writer;
use crate::document::{Document, Tone};

const HEADER: [&str; 8] = [
    "Device",
    "Where",
    "Launches",
    "Blocks",
    "Per",
    "Occupancy",
    "Limited by",
    "Note",
];

/// A kernel on identical devices of one machine.
#[derive(Serialize)]
pub struct FitOnDevices {
    #[serde(flatten)]
    pub column: Column,
    #[serde(flatten)]
    pub fit: Fit,
}

pub fn document(fits: &[FitOnDevices]) -> Document {
    let row = |line: &FitOnDevices| {
        let tone = if line.fit.launches == Some(false) {
            Tone::Bad
        } else {
            Tone::Plain
        };
        cells(line).map(|cell| tone.text(cell)).into()
    };
    let mut document = Document::default();
    document.grid(HEADER, fits.iter().map(row));
    document
}

pub fn csv(fits: &[FitOnDevices]) -> String {
    let mut writer = Writer::with_header(HEADER);
    for line in fits {
        writer.record(cells(line));
    }
    writer.finish()
}

fn cells(FitOnDevices { column, fit }: &FitOnDevices) -> [String; 8] {
    let launches = match fit.launches {
        Some(true) => "yes",
        Some(false) => "no",
        None => "unknown",
    };
    [
        column.title.clone(),
        column.place(),
        launches.into(),
        fit.blocks_per_unit
            .map(|blocks| blocks.to_string())
            .unwrap_or_default(),
        fit.unit.unwrap_or_default().into(),
        fit.occupancy
            .map(|share| format!("{:.0}%", 100.0 * share))
            .unwrap_or_default(),
        fit.limited_by.iter().join(", "),
        fit.note.clone().unwrap_or_default(),
    ]
}
