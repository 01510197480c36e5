//! Tells from the first bytes of a line whether a report starts on it.

use memchr::memmem;

use crate::{label, text};

/// How far into a line a report may start, and so how much of it is looked at.
pub const LOOKAHEAD_BYTES: usize = 512;

const VERSION_FIELD: &[u8] = b"\"schema_version\"";
/// gpucaps writes the version first. A program that sorts keys puts one of the others there.
const FIRST_FIELDS: [&[u8]; 3] = [VERSION_FIELD, b"\"collected_at\"", b"\"devices\""];

pub struct ReportStart {
    pub label: Option<String>,
    /// Of the opening brace.
    pub offset: usize,
}

/// The length of the text that ran into a report's label for want of a line's end: the kubelet's "unable to retrieve
/// container logs", a report that was cut off, or clush's count of its progress. `prefix` ends at the report's brace.
pub fn text_before_label(prefix: &[u8]) -> Option<usize> {
    let after_progress = memchr::memrchr(b'\r', prefix).map(|position| position + 1);
    memmem::rfind(prefix, b"[pod/")
        .or(after_progress)
        .filter(|length| *length > 0)
}

/// The brace of a second report on a line. pdsh and kubectl do not end the line of one that was cut off.
pub fn second_on_line(report: &[u8]) -> Option<usize> {
    memmem::find(report, b" {\"schema_version\":").map(|space| space + 1)
}

/// `ahead` starts with the line, and goes on past its end.
pub fn find(ahead: &[u8]) -> Option<ReportStart> {
    let ahead = &ahead[..ahead.len().min(LOOKAHEAD_BYTES)];
    let offset = memchr::memchr2(b'{', b'\n', ahead).filter(|offset| ahead[*offset] == b'{')?;
    let (prefix, after_brace) = (&ahead[..offset], &ahead[offset + 1..]);
    let starts_with = |field: &[u8]| after_brace.trim_ascii_start().starts_with(field);
    let has_first_field = FIRST_FIELDS.into_iter().any(starts_with);
    if prefix.is_empty() {
        return has_first_field.then_some(ReportStart {
            label: None,
            offset,
        });
    }

    let is_brace_alone = matches!(after_brace, [b'\n' | b'\r', ..]);
    if is_brace_alone {
        // The next line may be another host's, so the first field is not known.
        let labelled = label::split(prefix).filter(|labelled| labelled.rest.is_empty())?;
        let label = Some(labelled.label.into());
        return Some(ReportStart { label, offset });
    }
    if !has_first_field {
        return None;
    }
    // A report of one line may follow anything, such as a time or a colour code.
    let prefix = text::plain(&text::decode(prefix));
    let label = label::split(prefix.as_bytes()).map(|labelled| labelled.label.to_string());
    (label.is_some() || starts_with(VERSION_FIELD)).then_some(ReportStart { label, offset })
}
