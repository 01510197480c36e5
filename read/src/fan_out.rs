//! The lines of a fan-out tool's stream that are not reports: whose each is, and which host it speaks of.

use std::collections::HashMap;

use schema::{Location, Problem};

use crate::label::{self, LabelKind};
use crate::text::undecorated;

const MAX_MESSAGE_CHARS: usize = 300;

/// A text, sorted by who printed each line. In a tool's own output, the labels are only the names of its values.
#[derive(Default)]
pub struct SortedLines<'a> {
    /// In the order of their first lines.
    pub labelled: Vec<LabelledText<'a>>,
    /// What the fan-out tool, or ssh, said itself.
    pub of_tool: Vec<&'a str>,
    pub unlabelled: String,
}

pub struct LabelledText<'a> {
    pub label: &'a str,
    /// Its lines, without the label.
    pub text: String,
}

impl<'a> SortedLines<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut sorted = Self::default();
        let mut positions = HashMap::new();
        for line in text.split_inclusive('\n') {
            let Some((label, rest)) = split(line) else {
                sorted.unlabelled.push_str(line);
                continue;
            };
            match label::kind(label) {
                LabelKind::Tool => sorted.of_tool.push(line),
                LabelKind::Noise if label == "ssh" => sorted.of_tool.push(line),
                LabelKind::Noise => sorted.unlabelled.push_str(line),
                LabelKind::Host | LabelKind::Task => {
                    let position = *positions.entry(label).or_insert(sorted.labelled.len());
                    if position == sorted.labelled.len() {
                        let text = String::new();
                        sorted.labelled.push(LabelledText { label, text });
                    }
                    sorted.labelled[position].text.push_str(undecorated(rest));
                }
            }
        }
        sorted
    }

    /// Whether a text in which nobody reported is such a stream all the same, and not prose or YAML.
    pub fn looks_like_stream(&self) -> bool {
        let is_numbered = |labelled: &LabelledText| {
            labelled.label.starts_with("pod/")
                || labelled.label.contains(|c: char| c.is_ascii_digit())
        };
        let has_connection_error = |labelled: &LabelledText| labelled.text.starts_with("ssh: ");
        !self.of_tool.is_empty()
            || self.labelled.iter().any(has_connection_error)
            || (self.unlabelled.trim().is_empty() && self.labelled.iter().all(is_numbered))
    }
}

impl LabelledText<'_> {
    /// A message for each line. `has_tasks` is whether the stream's reports came from tasks or pods.
    pub fn messages(&self, stream: &Location, has_tasks: bool) -> Vec<Problem> {
        // Where tasks are labelled, no host is. `name: warning: …` is how a local program complains.
        let is_local_program = label::kind(self.label) == LabelKind::Host
            && (has_tasks || self.is_only_warnings_of_a_word());
        if is_local_program {
            let message = |line| {
                message(
                    Location::new(&stream.path),
                    &format!("{}: {line}", self.label),
                )
            };
            return printed_lines(&self.text).map(message).collect();
        }
        let location = label::locate(stream, self.label);
        printed_lines(&self.text)
            .map(|line| message(location.clone(), line))
            .collect()
    }

    fn is_only_warnings_of_a_word(&self) -> bool {
        !self.label.contains(|c: char| c.is_ascii_digit())
            && printed_lines(&self.text).all(|line| line.starts_with("warning: "))
    }
}

/// A message of no host for each line.
pub fn unlabelled_messages(stream: &Location, text: &str) -> Vec<Problem> {
    printed_lines(text)
        .map(|line| message(Location::new(&stream.path), line))
        .collect()
}

/// A line of the fan-out tool's own, as a message of the hosts that it names.
pub fn tool_message(stream: &Location, line: &str) -> Problem {
    let line = line.trim();
    let mut location = Location::new(&stream.path);
    let Some(failure) = host_failure(line).filter(|failure| is_host_list(failure.hosts)) else {
        return message(location, line);
    };
    location.label = Some(failure.hosts.into());
    location.host = Some(failure.hosts.into());
    message(location, failure.text)
}

struct HostFailure<'a> {
    /// A name, or a range such as `n[3-5]`.
    hosts: &'a str,
    text: &'a str,
}

fn host_failure(line: &str) -> Option<HostFailure<'_>> {
    let (tool, said) = split(line)?;
    match tool {
        "ssh" => named_after(said, &["connect to host ", "Could not resolve hostname "]),
        "srun" | "slurmstepd" => {
            let error = said.strip_prefix("error: ")?;
            match error.split_once(": ") {
                // "n[3-5]: tasks 2-4: Exited with exit code 127". Other errors start with a function's name.
                Some((hosts, text)) if text.starts_with("task") => {
                    Some(HostFailure { hosts, text })
                }
                _ => named_after(error, &["Node failure on ", "failed on node "]),
            }
        }
        // "n3: exited with exit code 255", which clush folds to "n[3-5] (3): exited…".
        _ => {
            let (subject, text) = said.split_once(": ")?;
            let hosts = subject
                .split_once(" (")
                .map_or(subject, |(hosts, _count)| hosts);
            Some(HostFailure { hosts, text })
        }
    }
}

/// The host whose name follows one of the phrases.
fn named_after<'a>(text: &'a str, phrases: &[&str]) -> Option<HostFailure<'a>> {
    let (_, after) = phrases.iter().find_map(|phrase| text.split_once(phrase))?;
    let hosts = after.split([' ', ':']).next()?;
    Some(HostFailure { hosts, text })
}

fn is_host_list(hosts: &str) -> bool {
    label::is_host_name(&hosts.replace(['[', ']', ','], "-"))
}

fn split(line: &str) -> Option<(&str, &str)> {
    let labelled = label::split(line.as_bytes())?;
    Some((labelled.label, &line[line.len() - labelled.rest.len()..]))
}

fn printed_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn message(location: Location, text: &str) -> Problem {
    let text = text.chars().take(MAX_MESSAGE_CHARS).collect();
    Problem::Message { location, text }
}
