//! The values that `get` found.

use analysis::lookup::FoundValue;
use itertools::Itertools;
use schema::Key;

use crate::csv::Writer;
use crate::document::{Document, Text};
use crate::printable::printable;

/// A raw value on each line, and an empty line where there is none.
pub fn lines(values: &[FoundValue]) -> String {
    let mut text = String::new();
    for found in values {
        text += &printable(&found.value.iter().join(""));
        text.push('\n');
    }
    text
}

pub fn document(key: Key, values: &[FoundValue]) -> Document {
    let mut document = Document::default();
    document.grid(
        header(key),
        values
            .iter()
            .map(|found| record(found).map(Text::from).into()),
    );
    document
}

pub fn csv(key: Key, values: &[FoundValue]) -> String {
    let mut writer = Writer::with_header(header(key));
    for found in values {
        writer.record(record(found));
    }
    writer.finish()
}

fn header(key: Key) -> [&'static str; 3] {
    ["host", "device", key.name()]
}

fn record(found: &FoundValue) -> [String; 3] {
    [
        found.host.clone(),
        found.device.clone().unwrap_or_default(),
        found.value.iter().join(""),
    ]
}
