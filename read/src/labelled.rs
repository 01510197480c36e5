//! Streams in which a fan-out tool has labelled each line with where it came from: `node017: {…}` from clush and
//! pdsh, `3: {…}` from `srun --label`, and `[pod/name/container] {…}` from `kubectl logs --prefix`.

use std::collections::BTreeMap;

use super::{Item, ReadError, json};

/// Lines that the tools print of a host, as in `clush: node5: exited with exit code 255`.
const TOOL_PREFIXES: [&str; 3] = ["clush", "pdsh@", "srun"];

/// A line's label, and the rest.
fn split(line: &str) -> Option<(&str, &str)> {
    let (label, rest) = match line.trim_start().strip_prefix('[') {
        Some(tagged) => tagged
            .split_once("] ")
            .filter(|(tag, _)| tag.starts_with("pod/"))?,
        None => line.trim_start().split_once(": ")?,
    };
    let is_name = |c: char| c.is_ascii_alphanumeric() || "-._/@".contains(c);
    (!label.is_empty() && label.chars().all(is_name)).then_some((label, rest))
}

/// Whether a text is such a stream. Prose has lines with a colon too, so one must go on with a report.
pub fn is_stream(text: &str) -> bool {
    let starts_report =
        |(_, rest): (&str, &str)| rest.starts_with("{\"schema_version\"") || rest.trim_end() == "{";
    !text.starts_with('{')
        && text
            .lines()
            .take_while(|line| !line.starts_with('{'))
            .filter_map(split)
            .any(starts_report)
}

/// Gathers each label's lines, which may come in any order with other labels', and be broken anywhere.
#[derive(Default)]
pub struct Demultiplexer {
    unfinished: BTreeMap<String, String>,
}

impl Demultiplexer {
    /// The items that these lines complete. A report that is whole on one line is left for `parse`, so that the
    /// caller can do that in parallel.
    pub fn feed<'a>(&mut self, text: &'a str, mut emit: impl FnMut(Piece<'a>)) {
        for (label, rest) in text.lines().filter_map(split) {
            let is_start = rest.starts_with("{\"schema_version\"") || rest.trim_end() == "{";
            let is_end = |text: &str| {
                text.trim_end().ends_with("]}")
                    || text.trim_end().ends_with("}}")
                    || text.trim_end() == "}"
            };
            match self.unfinished.get_mut(label) {
                _ if TOOL_PREFIXES.iter().any(|tool| label.starts_with(tool)) => {
                    let (host, message) =
                        split(rest.trim_start_matches("error: ")).unwrap_or((label, rest));
                    emit(Piece::Done(Item::message(host, message)));
                }
                Some(gathered) if !is_start && gathered.len() < super::MAX_DOCUMENT_BYTES => {
                    gathered.push_str(rest);
                    if is_end(rest)
                        && serde_json::from_str::<serde::de::IgnoredAny>(gathered).is_ok()
                    {
                        emit(Piece::Gathered(
                            label,
                            self.unfinished.remove(label).unwrap_or_default(),
                        ));
                    }
                }
                _ if is_start => {
                    self.unfinished
                        .remove(label)
                        .into_iter()
                        .for_each(|cut| emit(Piece::Gathered(label, cut)));
                    // Only `srun` breaks lines, and at 1024 bytes. A longer line is all there is of its report.
                    if rest.len() > 1024 && is_end(rest)
                        || serde_json::from_str::<serde::de::IgnoredAny>(rest).is_ok()
                    {
                        emit(Piece::Line(label, rest));
                    } else {
                        self.unfinished.insert(label.into(), rest.into());
                    }
                }
                _ => emit(Piece::Done(Item::message(label, rest))),
            }
        }
    }

    /// The reports that never ended.
    pub fn finish(self) -> impl Iterator<Item = Item> {
        self.unfinished
            .into_iter()
            .map(|(label, cut)| Piece::Gathered(&label, cut).parse())
    }
}

pub enum Piece<'a> {
    Line(&'a str, &'a str),
    Gathered(&'a str, String),
    Done(Item),
}

impl Piece<'_> {
    pub fn parse(self) -> Item {
        let (label, found) = match self {
            Self::Done(item) => return item,
            Self::Line(label, json) => (label, json::reports(json, &mut String::new()).next()),
            Self::Gathered(label, json) => (label, json::reports(&json, &mut String::new()).next()),
        };
        let label = Some(label.to_string());
        match found.unwrap_or(Err(ReadError::Empty)) {
            Ok(report) => Item::Report {
                label,
                report: report.into(),
            },
            Err(error) => Item::Problem { label, error },
        }
    }
}
