//! Turns inputs, and pieces of them, into reports and problems.

use schema::{Location, Report};

use crate::contents::Contents;
use crate::error::ReadError;
use crate::join_files::{self, JoinError};
use crate::json::{self, Walker};
use crate::limits::MAX_DOCUMENT_BYTES;
use crate::loaded::Loaded;
use crate::page;
use crate::split::{Piece, PieceKind, Splitter};
use crate::text_reader::TextReader;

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
    if let Some(unreadable) = contents.unreadable.first() {
        return Err(unreadable.error.clone());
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
        join_files::join_where_possible(&mut contents);
        contents.into_loaded()
    }

    /// Reads tools' outputs that must be of one machine, into one report.
    pub fn join(&mut self, files: &[InputFile]) -> Result<Loaded, JoinError> {
        let mut contents = Contents::default();
        for file in files {
            let of_file = self.input_contents(&file.location, &file.bytes);
            join_files::check_joinable(&file.location, &of_file)?;
            contents.append(of_file);
        }
        join_files::join_all(&mut contents)?;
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
        contents.add_report(location.clone(), json::accept(report));
        Some(contents)
    }

    fn piece_contents(&mut self, Piece { location, kind }: Piece) -> Contents {
        let mut contents = Contents::default();
        match kind {
            PieceKind::Report {
                bytes,
                lines_before,
            } => {
                contents = match self.sole_report(&location, &bytes) {
                    Some(sole) => sole,
                    None => TextReader::new(&mut self.walker, &location)
                        .report_and_rest(&bytes, lines_before),
                };
            }
            PieceKind::Text {
                bytes,
                surroundings,
            } => {
                contents =
                    TextReader::new(&mut self.walker, &location).other_text(&bytes, surroundings);
            }
            PieceKind::PageBatch(line) => match page::try_unpack(&line) {
                Ok(batch) => {
                    let (reports, problems) = batch.into_parts();
                    contents.reports = reports;
                    contents.problems = problems.into_vec();
                }
                Err(error) => contents.add_unreadable(location, error),
            },
            PieceKind::Error(error) => contents.add_unreadable(location, error),
        }
        contents
    }
}
