//! Finds gpucaps reports in text, whatever lines stand around them.

use serde::Deserialize;

use super::{ReadError, quick};
use crate::{MAX_DEVICES, Report, SCHEMA_VERSION};

/// Every report in a text, or why it could not be read. The rest of the text is added to `other`.
pub fn reports(text: &str, other: &mut String) -> impl Iterator<Item = Result<Report, ReadError>> {
    let (mut rest, mut lines_before, mut is_clean) = (text, 0, true);
    std::iter::from_fn(move || {
        loop {
            let start = rest
                .match_indices('{')
                .map(|(at, _)| at)
                .find(|at| rest[at + 1..].trim_start().starts_with('"'));
            other.push_str(&rest[..start.unwrap_or(rest.len())]);
            let start = start?;
            lines_before += rest[..start].matches('\n').count();
            rest = &rest[start..];
            // Trying again after a failure could take quadratic time.
            let clean = is_clean.then(|| first_if_clean(rest)).flatten();
            is_clean = clean.is_some();
            let (length, found) = clean.map_or_else(
                || first(rest, lines_before),
                |(length, report)| (length, Some(accept(report))),
            );
            // Counting a whole report's lines is only worth it if there is another to give a line number for.
            let (done, remaining) = rest.split_at(length);
            lines_before += if remaining.len() > 2 {
                done.matches('\n').count()
            } else {
                0
            };
            rest = remaining;
            if found.is_some() {
                return found;
            }
            other.push_str(done);
        }
    })
}

/// A report as gpucaps writes it ends with its line or, if it is indented, with the first brace that starts one.
fn first_if_clean(json: &str) -> Option<(usize, Report)> {
    let ending = if json.starts_with("{\"") { "\n" } else { "\n}" };
    let end = memchr::memmem::find(json.as_bytes(), ending.as_bytes())
        .map_or(json.len(), |at| at + ending.len());
    Some((end, quick::report(&json[..end])?))
}

/// Reads the object at the start of a text, and tells how much of the text that used.
fn first(json: &str, lines_before: usize) -> (usize, Option<Result<Report, ReadError>>) {
    let mut stream = serde_json::Deserializer::from_str(json).into_iter::<Report>();
    let error = match stream.next() {
        Some(Ok(report)) => return (stream.byte_offset(), Some(accept(report))),
        Some(Err(error)) => error,
        None => return (json.len(), None),
    };

    // A newer format need not parse as today's, and other JSON need not be a report at all.
    #[derive(Deserialize)]
    struct Header {
        schema_version: Option<serde_json::Value>,
    }
    let mut headers = serde_json::Deserializer::from_str(json).into_iter::<Header>();
    let (line, column) = (lines_before + error.line(), error.column());
    let cause = error
        .to_string()
        .split(" at line")
        .next()
        .unwrap_or_default()
        .to_string();
    match headers.next() {
        Some(Ok(Header { schema_version })) => {
            let problem = schema_version.map(|version| match version.as_u64() {
                Some(newer) if newer > SCHEMA_VERSION.into() => ReadError::Newer(newer),
                _ => ReadError::Invalid {
                    line,
                    column,
                    cause,
                },
            });
            (headers.byte_offset(), problem.map(Err))
        }
        broken => {
            // What follows the line that broke the syntax may be another report.
            let broken_line = broken.and_then(Result::err).map_or(1, |error| error.line());
            let length = json
                .split_inclusive('\n')
                .take(broken_line.saturating_sub(1).max(1))
                .map(str::len)
                .sum();
            // A file whose keys were sorted has the version last.
            let is_report = |text: &str| {
                ["\"schema_version\"", "\"collected_at\"", "\"identity\""]
                    .iter()
                    .any(|field| text.contains(field))
            };
            // A number that is cut after its point is a syntax error, on the last byte.
            let is_at_end = error.is_eof()
                || (cause == "invalid number" && json.trim_end().ends_with(['.', '-', 'e']));
            // A cut line that another follows ends in a string that never closes.
            let is_cut = is_at_end || (cause.starts_with("control character") && column == 0);
            let problem = if is_cut {
                ReadError::Truncated { line, column }
            } else {
                ReadError::Invalid {
                    line,
                    column,
                    cause,
                }
            };
            let length = if is_at_end { json.len() } else { length };
            (
                length,
                (is_report(&json[..length]) || "{\"schema_version\"".starts_with(json.trim_end()))
                    .then_some(Err(problem)),
            )
        }
    }
}

fn accept(report: Report) -> Result<Report, ReadError> {
    match report.schema_version {
        _ if report.devices.len() > MAX_DEVICES => Err(ReadError::TooManyDevices),
        SCHEMA_VERSION => Ok(report),
        0 => Err(ReadError::Invalid {
            line: 1,
            column: 1,
            cause: "there is no format version 0".into(),
        }),
        newer => Err(ReadError::Newer(newer.into())),
    }
}
