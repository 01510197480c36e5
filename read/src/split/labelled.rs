//! Puts a report together from the lines with its label, which may come in any order with other labels'.

use memchr::memmem;
use serde::de::IgnoredAny;

use super::indented::{LineRun, copy_labelled_lines};
use crate::report_start;

/// Only srun breaks lines, and at this many bytes.
const SRUN_LINE_BYTES: usize = 1024;

pub struct UnfinishedReport {
    pub bytes: Vec<u8>,
    /// How many lines of the input came before it.
    pub lines_before: usize,
    layout: Layout,
    is_finished: bool,
}

enum Layout {
    Indented,
    /// One line, which may have been broken into parts of this length.
    Compact {
        part_length: usize,
    },
}

impl UnfinishedReport {
    /// Here and below, a line is without its label and with its end.
    pub fn new(first_line: &[u8], lines_before: usize) -> Self {
        if first_line.trim_ascii_end() == b"{" {
            return Self {
                bytes: first_line.into(),
                lines_before,
                layout: Layout::Indented,
                is_finished: false,
            };
        }
        let part = without_line_end(first_line);
        let is_finished = if part.len() > SRUN_LINE_BYTES {
            ends_like_report(part)
        } else {
            serde_json::from_slice::<IgnoredAny>(part).is_ok()
        };
        Self {
            bytes: part.into(),
            lines_before,
            layout: Layout::Compact {
                part_length: part.len(),
            },
            is_finished,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Whether only the opening brace has come, which a banner's JSON has too.
    pub fn is_only_brace(&self) -> bool {
        matches!(self.layout, Layout::Indented) && self.bytes.trim_ascii_end() == b"{"
    }

    /// Whether a line shows that the brace opened something else than a report.
    pub fn is_disproved_by(&self, line: &[u8]) -> bool {
        self.is_only_brace() && is_of_indented_json(line) && !report_start::opens_report(line)
    }

    /// Adds a line, and returns whether it was the report's. One from the host's standard error is not.
    pub fn add(&mut self, line: &[u8]) -> bool {
        match self.layout {
            Layout::Indented => {
                if !is_of_indented_json(line) {
                    return false;
                }
                self.bytes.extend_from_slice(line);
                self.is_finished = line.starts_with(b"}");
            }
            Layout::Compact { part_length } => {
                let part = without_line_end(line);
                let length_before = self.bytes.len();
                self.bytes.extend_from_slice(part);
                // If the last part is a full one, the report is finished by the end of the input.
                let is_short = part.len() < part_length;
                self.is_finished = is_short && ends_like_report(&self.bytes);
                if is_short && !self.is_finished && memmem::find(part, b"\":").is_none() {
                    self.bytes.truncate(length_before);
                    return false;
                }
            }
        }
        true
    }

    /// Adds the indented lines at the start of a text that have the report's label.
    pub fn add_indented_lines(&mut self, text: &[u8], label_prefix: &[u8]) -> LineRun {
        // Where hosts' lines alternate, there is no run to set up for.
        if matches!(self.layout, Layout::Indented) && text.starts_with(label_prefix) {
            copy_labelled_lines(text, label_prefix, &mut self.bytes)
        } else {
            LineRun::default()
        }
    }
}

pub fn ends_like_report(text: &[u8]) -> bool {
    matches!(text.trim_ascii_end(), [.., b']' | b'}', b'}'])
}

fn is_of_indented_json(line: &[u8]) -> bool {
    matches!(line, [b' ' | b'\t' | b'}', ..])
}

fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
