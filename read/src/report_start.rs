//! Tells whether a report starts at a brace, for the splitter and for the search alike.

use memchr::memmem;

use crate::{label, text};

/// How far into a line a report may start, and so how much of it is looked at.
pub const LOOKAHEAD_BYTES: usize = 512;

pub const VERSION_FIELD: &str = "\"schema_version\"";
/// gpucaps writes the version first. A program that sorts keys puts one of the others there.
const FIRST_FIELDS: [&str; 3] = [VERSION_FIELD, "\"collected_at\"", "\"devices\""];

/// What a brace opens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opening {
    /// The name of a report's first field follows.
    Report,
    /// The text stops before the first field's name does, and agrees with a report's so far.
    CutOff,
    Other,
}

pub fn opening(after_brace: &[u8]) -> Opening {
    let after_brace = &after_brace[..after_brace.len().min(LOOKAHEAD_BYTES)];
    if opens_report(after_brace) {
        return Opening::Report;
    }
    let rest = after_brace.trim_ascii_start();
    // A report's second line is indented or starts with a quote, so any other was printed after the cut.
    let space = &after_brace[..after_brace.len() - rest.len()];
    let is_before_stray_line = space.ends_with(b"\n") && !matches!(rest, [b'"' | b'}', ..]);

    let is_cut = |at: &usize| rest[*at] == b'\n' || opens_report(&rest[at + 1..]);
    let cut = memchr::memchr2_iter(b'\n', b'{', rest).find(is_cut);
    let written = rest[..cut.unwrap_or(rest.len())].trim_ascii_end();
    let is_begun = |field: &&str| field.as_bytes().starts_with(written);
    if is_before_stray_line || FIRST_FIELDS.iter().any(is_begun) {
        Opening::CutOff
    } else {
        Opening::Other
    }
}

fn first_field(after_brace: &[u8]) -> Option<&'static str> {
    let rest = after_brace.trim_ascii_start();
    FIRST_FIELDS
        .into_iter()
        .find(|field| rest.starts_with(field.as_bytes()))
}

pub fn opens_report(after_brace: &[u8]) -> bool {
    first_field(after_brace).is_some()
}

pub struct ReportStart {
    pub label: Option<String>,
    /// Of the opening brace.
    pub offset: usize,
}

/// The report that starts on a line. `ahead` starts with the line, and goes on past its end.
pub fn on_line(ahead: &[u8]) -> Option<ReportStart> {
    let ahead = &ahead[..ahead.len().min(LOOKAHEAD_BYTES)];
    let offset = memchr::memchr2(b'{', b'\n', ahead).filter(|offset| ahead[*offset] == b'{')?;
    let (prefix, after_brace) = (&ahead[..offset], &ahead[offset + 1..]);
    if prefix.is_empty() {
        let label = None;
        return opens_report(after_brace).then_some(ReportStart { label, offset });
    }

    let is_brace_alone = matches!(after_brace, [b'\n' | b'\r', ..]);
    if is_brace_alone {
        // The next line may be another host's, so the label's own next line has to confirm this start.
        let labelled = label::split(prefix).filter(|labelled| labelled.rest.is_empty())?;
        let label = Some(labelled.label.into());
        return Some(ReportStart { label, offset });
    }
    // A report of one line may follow anything, such as a time or a colour code.
    let field = first_field(after_brace)?;
    let prefix = text::plain(&text::decode(prefix));
    let label = label::split(prefix.as_bytes()).map(|labelled| labelled.label.to_string());
    (label.is_some() || field == VERSION_FIELD).then_some(ReportStart { label, offset })
}

/// The length of the text that ran into a report's label for want of a line's end: the kubelet's "unable to retrieve
/// container logs", a report that was cut off, or clush's count of its progress. `prefix` ends at the report's brace.
pub fn text_before_label(prefix: &[u8]) -> Option<usize> {
    let after_progress = memchr::memrchr(b'\r', prefix).map(|position| position + 1);
    memmem::rfind(prefix, b"[pod/")
        .or(after_progress)
        .filter(|length| *length > 0)
}

/// The brace of a second labelled report on a line. pdsh and kubectl do not end the line of one that was cut off.
pub fn second_on_line(report: &[u8]) -> Option<usize> {
    memmem::find_iter(report, b" {\"")
        .map(|space| space + 1)
        .find(|brace| opens_report(&report[brace + 1..]))
}
