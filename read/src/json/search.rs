//! Finds gpucaps reports in text, whatever stands around them, and says why a damaged one cannot be read.

use schema::{Report, SCHEMA_VERSION};
use serde::Deserialize;
use serde_json::error::Category;

use super::walker::Walker;
use crate::error::ReadError;
use crate::limits::MAX_DEVICES;
use crate::upgrade;

#[derive(Default)]
pub struct Found {
    pub reports: Vec<Result<Report, ReadError>>,
    /// All of the text that is not a report.
    pub other_text: String,
}

/// `lines_before` is how many lines of the input come before the text.
pub fn search(walker: &mut Walker, mut text: &str, mut lines_before: usize) -> Found {
    let mut found = Found::default();
    while let Some(start) = next_object(text) {
        let (before, json) = text.split_at(start);
        found.other_text.push_str(before);
        lines_before += count_lines(before);

        let object = read_object(walker, json, lines_before);
        let (used, after) = json.split_at(object.length);
        match object.report {
            Some(report) => found.reports.push(report),
            None => found.other_text.push_str(used),
        }
        lines_before += count_lines(used);
        text = after;
    }
    found.other_text.push_str(text);
    found
}

/// Refuses a report that parsed, but that this release must not use.
pub fn check_limits(report: Report) -> Result<Report, ReadError> {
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

fn next_object(text: &str) -> Option<usize> {
    memchr::memchr_iter(b'{', text.as_bytes())
        .find(|brace| text[brace + 1..].trim_start().starts_with('"'))
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

struct Object {
    length: usize,
    /// `None` if it is other JSON.
    report: Option<Result<Report, ReadError>>,
}

fn read_object(walker: &mut Walker, json: &str, lines_before: usize) -> Object {
    if let Some((report, after)) = walker.read(json.as_bytes()) {
        return Object {
            length: json.len() - after.len(),
            report: Some(check_limits(report)),
        };
    }
    match parse_first::<Report>(json) {
        Ok((mut report, length)) => {
            upgrade::report(&mut report);
            Object {
                length,
                report: Some(check_limits(report)),
            }
        }
        Err(error) => refused_object(json, &error, lines_before),
    }
}

/// The value that the text starts with, and its length.
fn parse_first<'a, T: Deserialize<'a>>(json: &'a str) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    let value = values.next().expect("the text starts with a brace")?;
    Ok((value, values.byte_offset()))
}

/// What every format version has.
#[derive(Deserialize)]
struct Versioned {
    schema_version: Option<serde_json::Value>,
}

/// Tells a damaged report from one of a newer format, which need not parse as this one, and from other JSON.
fn refused_object(json: &str, error: &serde_json::Error, lines_before: usize) -> Object {
    let damage = describe(json, error, lines_before);
    match parse_first::<Versioned>(json) {
        Ok((Versioned { schema_version }, length)) => Object {
            length,
            report: schema_version.map(|version| match version.as_u64() {
                Some(newer) if newer > SCHEMA_VERSION.into() => Err(ReadError::Newer(newer)),
                _ => Err(damage),
            }),
        },
        Err(syntax_error) => {
            let length = broken_length(json, &syntax_error);
            Object {
                length,
                report: looks_like_report(&json[..length]).then_some(Err(damage)),
            }
        }
    }
}

/// The line that broke the syntax is left out, since another report may start on it.
fn broken_length(json: &str, error: &serde_json::Error) -> usize {
    if error.is_eof() {
        return json.len();
    }
    let whole_lines = error.line().saturating_sub(1).max(1);
    json.split_inclusive('\n')
        .take(whole_lines)
        .map(str::len)
        .sum()
}

fn looks_like_report(json: &str) -> bool {
    // A file whose keys were sorted has the version last.
    let fields = ["\"schema_version\"", "\"collected_at\"", "\"identity\""];
    fields.iter().any(|field| json.contains(field))
        || "{\"schema_version\"".starts_with(json.trim_end())
}

fn describe(json: &str, error: &serde_json::Error, lines_before: usize) -> ReadError {
    let (line, column) = (lines_before + error.line(), error.column());
    let position = format!(" at line {} column {column}", error.line());
    let message = error.to_string();
    let cause = message.strip_suffix(&position).unwrap_or(&message);
    let cause = match error.classify() {
        Category::Eof => return ReadError::Truncated { line, column },
        // Column 0 is a line's end inside a string or a number: the line was cut, and more follows.
        Category::Syntax if column == 0 => return ReadError::Truncated { line, column },
        Category::Data if let Some(key) = key_before(json, error) => format!("{key}: {cause}"),
        _ => cause.into(),
    };
    ReadError::Invalid {
        line,
        column,
        cause,
    }
}

/// The key whose value was refused. A column is of little help in a report of one line.
fn key_before<'a>(json: &'a str, error: &serde_json::Error) -> Option<&'a str> {
    // The line's end is not looked for: it may be far off, with many more objects before it.
    let lines_before = json
        .split_inclusive('\n')
        .take(error.line().checked_sub(1)?);
    let line_start: usize = lines_before.map(str::len).sum();
    let before_error = json.get(line_start..line_start + error.column())?;
    let (before_colon, value) = before_error.rsplit_once("\":")?;
    let (_, key) = before_colon.rsplit_once('"')?;
    // After a closing brace, the error is about the object as a whole.
    (!value.contains('}')).then_some(key)
}
