//! Reads text that is more than one clean report: damaged reports, tools' outputs, and what hosts printed besides.

use schema::{Location, Problem};

use crate::contents::{Contents, ToolOutputs, location_among};
use crate::error::ReadError;
use crate::fan_out::{self, LabelledText, SortedLines};
use crate::json::{self, Walker};
use crate::split::Surroundings;
use crate::tool_line::TaskHosts;
use crate::{import, label, text};

pub struct TextReader<'a> {
    walker: &'a mut Walker,
    location: &'a Location,
}

impl<'a> TextReader<'a> {
    pub fn new(walker: &'a mut Walker, location: &'a Location) -> Self {
        Self { walker, location }
    }

    /// Text that starts as a report does. It may be damaged, and anything may follow it.
    pub fn report_and_rest(mut self, bytes: &[u8], lines_before: usize) -> Contents {
        let found = json::search(self.walker, &text::decode(bytes), lines_before);
        let surroundings = Surroundings {
            has_pieces: !found.reports.is_empty(),
            ..Surroundings::default()
        };
        let of_rest = location_among(self.location, found.reports.len() + 1);
        let mut contents = Contents::of_reports(self.location, found.reports);
        let rest = text::plain(&found.other_text);
        contents.append(self.lines(&of_rest, &rest, surroundings));
        if contents.is_empty() {
            contents.add_failure(self.location.clone(), unknown_format(&rest));
        }
        contents
    }

    /// The lines of an input that are in no other piece.
    pub fn other_text(mut self, bytes: &[u8], surroundings: Surroundings) -> Contents {
        let text = text::plain(&text::decode(bytes));
        let mut contents = self.lines(self.location, &text, surroundings);
        // An input in which every host failed is understood, though it holds no report.
        let is_of_host = |problem: &Problem| problem.location().label.is_some();
        let is_understood = !contents.is_empty() || contents.problems.iter().any(is_of_host);
        if !is_understood && !surroundings.has_pieces {
            contents.add_failure(self.location.clone(), unknown_format(&text));
        }
        contents
    }

    /// Clean text, which may or may not be a fan-out tool's stream.
    fn lines(
        &mut self,
        location: &Location,
        text: &str,
        mut surroundings: Surroundings,
    ) -> Contents {
        let lines = SortedLines::new(text);
        let mut contents = Contents::default();
        let without_output = self.read_labels(&lines.labelled, &mut contents, &mut surroundings);

        let has_labels = !surroundings.labels.is_empty();
        let unlabelled = if has_labels {
            self.printed(&Location::new(&location.path), &lines.unlabelled, true)
        } else {
            // What looked like labels may be the names of a tool's values.
            self.printed(location, text, surroundings.has_pieces)
        };

        let messages = &mut contents.problems;
        if has_labels || (unlabelled.is_empty() && lines.looks_like_stream()) {
            let task_hosts = TaskHosts::new(&lines.of_tool);
            for labelled in without_output {
                messages.extend(labelled.messages(location, surroundings.labels, &task_hosts));
            }
            if unlabelled.is_empty() {
                messages.extend(fan_out::unlabelled_messages(location, &lines.unlabelled));
            }
        }
        for line in lines.of_tool {
            messages.push(fan_out::tool_message(location, line));
        }
        contents.append(unlabelled);
        contents
    }

    /// Adds what each label printed, and returns those that printed no report and no tool's output.
    fn read_labels<'t>(
        &mut self,
        texts: &'t [LabelledText<'t>],
        contents: &mut Contents,
        surroundings: &mut Surroundings,
    ) -> Vec<&'t LabelledText<'t>> {
        let mut without_output = Vec::new();
        for labelled in texts {
            let location = label::locate(self.location, labelled.label);
            let printed = self.printed(&location, &labelled.text, false);
            if printed.is_empty() {
                without_output.push(labelled);
            } else {
                surroundings.labels.add(labelled.label);
            }
            contents.append(printed);
        }
        without_output
    }

    /// The reports and tools' outputs in what one machine, or one terminal, printed.
    fn printed(&mut self, location: &Location, text: &str, is_beside_reports: bool) -> Contents {
        let found = json::search(self.walker, text, 0);
        let is_beside_reports = is_beside_reports || !found.reports.is_empty();
        let of_outputs = location_among(location, found.reports.len() + 1);
        let mut contents = Contents::of_reports(location, found.reports);
        match import::outputs(&found.other_text) {
            Ok(outputs) if outputs.is_empty() => {}
            Ok(outputs) => contents.tool_outputs.push(ToolOutputs {
                location: of_outputs,
                outputs,
            }),
            // A job's log may well show the nvidia-smi table before its report.
            Err(ReadError::WrongChoice { .. }) if is_beside_reports => {}
            Err(error) => contents.add_failure(of_outputs, error),
        }
        contents
    }
}

/// Why nothing was found in a text.
fn unknown_format(text: &str) -> ReadError {
    let mut lines = text.lines().map(str::trim).enumerate();
    let Some((index, first_line)) = lines.find(|(_, line)| !line.is_empty()) else {
        return ReadError::Empty;
    };
    ReadError::Unknown(if first_line.starts_with('{') {
        "the JSON has no \"schema_version\"".into()
    } else if text.contains('\0') {
        "it is not text, or is UTF-16 with no byte-order mark".into()
    } else {
        format!("line {} is \"{first_line:.40}\"", index + 1)
    })
}
