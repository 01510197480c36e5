//! Turns inputs, and pieces of them, into reports and problems.

use schema::{Location, Report};

use crate::contents::{Contents, ToolOutputs, location_among};
use crate::error::ReadError;
use crate::fan_out::{self, SortedLines};
use crate::json::{self, Walker};
use crate::label::{self, LabelKind};
use crate::limits::MAX_DOCUMENT_BYTES;
use crate::loaded::Loaded;
use crate::machine::{self, JoinError};
use crate::split::{Content, Piece, Splitter, Surroundings};
use crate::{import, page, text};

/// It remembers what it has parsed, and like reports then share their blocks. Keep one for each thread.
#[derive(Default)]
pub struct Reader {
    walker: Walker,
}

pub struct InputFile {
    pub location: Location,
    pub bytes: Vec<u8>,
}

/// Every report in an input. Any problem is an error, even a host's message.
pub fn reports(bytes: &[u8]) -> Result<Vec<Report>, ReadError> {
    let contents = Reader::default().input_contents(&Location::new("the input"), bytes);
    if let Some(failure) = contents.failures.first() {
        return Err(failure.error.clone());
    }
    let (reports, problems) = contents.into_loaded().into_parts();
    match problems.first() {
        Some(problem) => Err(ReadError::Incomplete(problem.to_string())),
        None => Ok(reports.into_iter().map(|loaded| loaded.report).collect()),
    }
}

impl Reader {
    /// Reads a whole input. It gives at least one report or problem.
    pub fn read(&mut self, location: &Location, bytes: &[u8]) -> Loaded {
        let mut loaded = Loaded::default();
        self.each_part(location, bytes, |contents| {
            loaded.append(contents.into_loaded())
        });
        loaded
    }

    /// Reading each piece of a `Splitter` in turn gives what `read` does.
    pub fn read_piece(&mut self, piece: Piece) -> Loaded {
        self.piece_contents(piece).into_loaded()
    }

    /// Reads the files of one host, as `group_by_host` gives them. Different tools' outputs become one report.
    pub fn read_together(&mut self, files: &[InputFile]) -> Loaded {
        if let [only] = files {
            return self.read(&only.location, &only.bytes);
        }
        let mut contents = Contents::default();
        for file in files {
            contents.append(self.input_contents(&file.location, &file.bytes));
        }
        machine::join_where_possible(&mut contents);
        contents.into_loaded()
    }

    /// Reads tools' outputs that must be of one machine, into one report.
    pub fn join(&mut self, files: &[InputFile]) -> Result<Loaded, JoinError> {
        let mut contents = Contents::default();
        for file in files {
            let of_file = self.input_contents(&file.location, &file.bytes);
            machine::check_joinable(&file.location, &of_file)?;
            contents.append(of_file);
        }
        machine::join_all(&mut contents)?;
        Ok(contents.into_loaded())
    }

    fn input_contents(&mut self, location: &Location, bytes: &[u8]) -> Contents {
        let mut all = Contents::default();
        self.each_part(location, bytes, |contents| all.append(contents));
        all
    }

    fn each_part(&mut self, location: &Location, bytes: &[u8], mut take: impl FnMut(Contents)) {
        // Most files are one report, which needs no cutting or copying.
        if let Some(contents) = self.sole_report(location, bytes) {
            return take(contents);
        }
        for piece in Splitter::new(location.clone(), bytes) {
            take(self.piece_contents(piece));
        }
    }

    fn sole_report(&mut self, location: &Location, bytes: &[u8]) -> Option<Contents> {
        if bytes.len() > MAX_DOCUMENT_BYTES {
            return None;
        }
        let (report, after) = self.walker.read(bytes)?;
        if !after.trim_ascii().is_empty() {
            return None;
        }
        let mut contents = Contents::default();
        contents.add_report(location.clone(), json::check_limits(report));
        Some(contents)
    }

    fn piece_contents(&mut self, Piece { location, content }: Piece) -> Contents {
        let mut contents = Contents::default();
        match content {
            Content::Report {
                bytes,
                lines_before,
            } => {
                return self.report_and_rest(&location, &bytes, lines_before);
            }
            Content::Text {
                bytes,
                surroundings,
            } => {
                let text = text::plain(&text::decode(&bytes));
                contents = self.text_contents(&location, &text, surroundings);
                let names_anyone = contents
                    .problems
                    .iter()
                    .any(|problem| problem.location().label.is_some());
                if contents.is_empty() && !names_anyone && !surroundings.has_pieces {
                    contents.add_failure(location, unknown_format(&text));
                }
            }
            Content::PageBatch(line) => match page::try_unpack(&line) {
                Ok(batch) => {
                    let (reports, problems) = batch.into_parts();
                    contents.reports = reports;
                    contents.problems = problems.into_vec();
                }
                Err(error) => contents.add_failure(location, error),
            },
            Content::Failure(error) => contents.add_failure(location, error),
        }
        contents
    }

    /// Text that starts as a report does. It may be damaged, and anything may follow it.
    fn report_and_rest(
        &mut self,
        location: &Location,
        bytes: &[u8],
        lines_before: usize,
    ) -> Contents {
        if let Some(contents) = self.sole_report(location, bytes) {
            return contents;
        }
        let found = json::search(&mut self.walker, &text::decode(bytes), lines_before);
        let surroundings = Surroundings {
            has_pieces: !found.reports.is_empty(),
            ..Surroundings::default()
        };
        let mut contents = Contents::default();
        let of_report = location_among(location, found.reports.len());
        let of_rest = location_among(location, found.reports.len() + 1);
        for report in found.reports {
            contents.add_report(of_report.clone(), report);
        }
        let rest = text::plain(&found.other_text);
        contents.append(self.text_contents(&of_rest, &rest, surroundings));
        if contents.is_empty() {
            contents.add_failure(location.clone(), unknown_format(&rest));
        }
        contents
    }

    /// Clean text, which may or may not be a fan-out tool's stream.
    fn text_contents(
        &mut self,
        location: &Location,
        text: &str,
        mut surroundings: Surroundings,
    ) -> Contents {
        let lines = SortedLines::new(text);
        let mut contents = Contents::default();
        let mut without_output = Vec::new();
        for labelled in &lines.labelled {
            let printed = self.printed(
                &label::locate(location, labelled.label),
                &labelled.text,
                false,
            );
            if printed.is_empty() {
                without_output.push(labelled);
            } else if label::kind(labelled.label) == LabelKind::Task {
                surroundings.has_task_labels = true;
            } else {
                surroundings.has_host_labels = true;
            }
            contents.append(printed);
        }

        let mut is_stream = surroundings.has_host_labels || surroundings.has_task_labels;
        let unlabelled = if is_stream {
            self.printed(&Location::new(&location.path), &lines.unlabelled, true)
        } else {
            // What looked like labels may be the names of a tool's values.
            self.printed(location, text, surroundings.has_pieces)
        };
        is_stream |= unlabelled.is_empty() && lines.looks_like_stream();
        if is_stream {
            let only_tasks = surroundings.has_task_labels && !surroundings.has_host_labels;
            for labelled in without_output {
                contents
                    .problems
                    .extend(labelled.messages(location, only_tasks));
            }
            if unlabelled.is_empty() {
                contents
                    .problems
                    .extend(fan_out::unlabelled_messages(location, &lines.unlabelled));
            }
        }
        contents.append(unlabelled);
        for line in lines.of_tool {
            contents
                .problems
                .push(fan_out::tool_message(location, line));
        }
        contents
    }

    /// The reports and tools' outputs in what one machine, or one terminal, printed.
    fn printed(&mut self, location: &Location, text: &str, is_beside_reports: bool) -> Contents {
        let found = json::search(&mut self.walker, text, 0);
        let is_beside_reports = is_beside_reports || !found.reports.is_empty();
        let of_report = location_among(location, found.reports.len());
        let of_outputs = location_among(location, found.reports.len() + 1);
        let mut contents = Contents::default();
        for report in found.reports {
            contents.add_report(of_report.clone(), report);
        }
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
