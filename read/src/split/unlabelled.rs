//! Finds the end of a report that has no label. What follows it may be of other hosts, so it must not be taken along.

use serde::de::IgnoredAny;

use super::indented::indented_lines;
use super::labelled::ends_like_report;
use super::lines::Lines;
use crate::error::ReadError;
use crate::label;
use crate::limits::MAX_DOCUMENT_BYTES;
use crate::report_start::{self, LOOKAHEAD_BYTES};

/// Adds to a report's first line the others that are its own.
pub fn take_other_lines(lines: &mut Lines, report: &mut Vec<u8>) -> Result<(), ReadError> {
    if ends_like_report(report) {
        return Ok(());
    }
    let is_indented = report.trim_ascii_end() == b"{" && lines.peek().starts_with(b" ");
    loop {
        if is_indented {
            let run = indented_lines(lines.buffered());
            report.extend_from_slice(&lines.buffered()[..run.bytes]);
            lines.consume(run);
        }
        if report.len() > MAX_DOCUMENT_BYTES {
            return Err(ReadError::TooLarge);
        }
        let starts_report = report_start::on_line(lines.peek_bytes(LOOKAHEAD_BYTES)).is_some();
        let line = lines.peek();
        let is_inside = is_indented && line.starts_with(b" ");
        if line.is_empty() || (!is_inside && (starts_report || !may_be_json(line))) {
            return Ok(());
        }
        // Another report may start on the closing line.
        let is_closing = is_indented && line.starts_with(b"}") && !line.contains(&b'{');
        report.extend_from_slice(line);
        lines.consume_line();
        if is_closing {
            return Ok(());
        }
    }
}

/// For a report that is cut off, or has lost its indentation.
fn may_be_json(line: &[u8]) -> bool {
    match line.trim_ascii() {
        [] | [b'"' | b'{' | b'}' | b']' | b',', ..] => true,
        [b'[', ..] => label::split(line).is_none(),
        [value @ .., b','] | value => serde_json::from_slice::<IgnoredAny>(value).is_ok(),
    }
}
