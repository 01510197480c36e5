//! The lines of a fan-out tool's stream that are not reports: whose each is, and which are noise.

use std::collections::HashMap;

use schema::{Location, Problem};

use crate::error::ReadError;
use crate::label::{self, LabelKind, ReportLabels};
use crate::text::undecorated;
use crate::tool_line::{self, Subject, TaskHosts};

const MAX_MESSAGE_CHARS: usize = 300;

/// How ssh, or the shell on a host, starts a line that says why the command did not run or end.
const REMOTE_FAILURES: &[&str] = &[
    "ssh: ",
    "bash: ",
    "sh: ",
    "Killed",
    "Segmentation fault",
    "Permission denied (",
];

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
            if tool_line::kubectl_failure(line).is_some() {
                sorted.of_tool.push(line);
                continue;
            }
            let Some((label, rest)) = label::split_text(line) else {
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
            labelled.label.starts_with("pod/") || !label::is_word(labelled.label)
        };
        let has_connection_error = |labelled: &LabelledText| labelled.text.starts_with("ssh: ");
        !self.of_tool.is_empty()
            || self.labelled.iter().any(has_connection_error)
            || (self.unlabelled.trim().is_empty() && self.labelled.iter().all(is_numbered))
    }
}

impl LabelledText<'_> {
    /// A message for each line, where the label printed no report.
    pub fn messages(
        &self,
        stream: &Location,
        reported: ReportLabels,
        task_hosts: &TaskHosts,
    ) -> Vec<Problem> {
        let mut location = label::locate(stream, self.label);
        let mut prefix = String::new();
        if self.is_local_noise(reported) {
            location = Location::new(&stream.path);
            prefix = format!("{}: ", self.label);
        } else if let Some(hosts) = task_hosts.get(self.label) {
            location.host = Some(hosts.into());
            if !label::is_host_name(hosts) {
                prefix = format!("task {}: ", self.label);
            }
        } else if self.is_end_of_pod_report() {
            let cause = ReadError::EndOfReport.to_string();
            return vec![Problem::Unreadable { location, cause }];
        }
        printed_lines(&self.text)
            .map(|line| message(location.clone(), &format!("{prefix}{line}")))
            .collect()
    }

    /// Whether the label is a local program's name or a banner's word, as in `direnv: loading` or `Support: …`.
    fn is_local_noise(&self, reported: ReportLabels) -> bool {
        if label::kind(self.label) != LabelKind::Host {
            return false;
        }
        if reported.has_tasks && !reported.has_hosts {
            return true;
        }
        if !label::is_word(self.label) || printed_lines(&self.text).any(is_remote_failure) {
            return false;
        }
        // A word is a host only among hosts that are named by words, and those are in lower case.
        !reported.has_words
            || self.label.starts_with(char::is_uppercase)
            || printed_lines(&self.text).all(|line| line.starts_with("warning: "))
    }

    fn is_end_of_pod_report(&self) -> bool {
        self.label.starts_with("pod/") && self.text.trim_end().ends_with("]}")
    }
}

fn is_remote_failure(line: &str) -> bool {
    REMOTE_FAILURES.iter().any(|start| line.starts_with(start))
}

/// A message of no host for each line.
pub fn unlabelled_messages(stream: &Location, text: &str) -> Vec<Problem> {
    printed_lines(text)
        .map(|line| message(Location::new(&stream.path), line))
        .collect()
}

/// A line of the fan-out tool's own, as a message of the hosts, task or pod that it names.
pub fn tool_message(stream: &Location, line: &str) -> Problem {
    let line = line.trim();
    let mut location = Location::new(&stream.path);
    let Some(failure) = tool_line::failure(line) else {
        return message(location, line);
    };
    match failure.subject {
        Subject::Hosts(hosts) => {
            location.label = Some(hosts.into());
            location.host = Some(hosts.into());
        }
        Subject::Task(label) => location.label = Some(label),
    }
    message(location, failure.text)
}

fn printed_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn message(location: Location, text: &str) -> Problem {
    let text = text.chars().take(MAX_MESSAGE_CHARS).collect();
    Problem::Message { location, text }
}
