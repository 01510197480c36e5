//! What was found in an input, before other tools' outputs are joined into reports.

use schema::join::Listing;
use schema::{Location, Problem, Report};

use crate::error::ReadError;
use crate::loaded::{Loaded, LoadedReport};
use crate::{import, upgrade};

#[derive(Default)]
pub struct Contents {
    pub reports: Vec<LoadedReport>,
    pub tool_outputs: Vec<ToolOutputs>,
    pub unreadable: Vec<Unreadable>,
    pub problems: Vec<Problem>,
}

/// The outputs in one file, or under one label.
#[derive(Clone)]
pub struct ToolOutputs {
    pub location: Location,
    pub outputs: Vec<Vec<Listing>>,
}

/// An `Unreadable` problem, with its cause as data.
pub struct Unreadable {
    pub location: Location,
    pub error: ReadError,
}

impl Contents {
    pub fn of_reports(file: &Location, reports: Vec<Result<Report, ReadError>>) -> Self {
        let location = location_among(file, reports.len());
        let mut contents = Self::default();
        for report in reports {
            contents.add_report(location.clone(), report);
        }
        contents
    }

    /// Whether no report was found, good or bad.
    pub fn is_empty(&self) -> bool {
        self.reports.is_empty() && self.tool_outputs.is_empty() && self.unreadable.is_empty()
    }

    pub fn add_report(&mut self, location: Location, report: Result<Report, ReadError>) {
        let report = match report {
            Ok(report) => report,
            Err(error) => return self.add_unreadable(location, error),
        };
        if report.is_cut_off() {
            let location = location.clone();
            self.problems.push(Problem::CutOff { location });
        }
        self.reports.push(LoadedReport::new(location, report));
    }

    pub fn add_import(&mut self, location: Location, mut report: Report) {
        upgrade::report(&mut report);
        self.add_report(location, Ok(report));
    }

    pub fn add_unreadable(&mut self, location: Location, error: ReadError) {
        self.unreadable.push(Unreadable { location, error });
    }

    pub fn append(&mut self, other: Self) {
        self.reports.extend(other.reports);
        self.tool_outputs.extend(other.tool_outputs);
        self.unreadable.extend(other.unreadable);
        self.problems.extend(other.problems);
    }

    pub fn into_loaded(mut self) -> Loaded {
        for ToolOutputs { location, outputs } in std::mem::take(&mut self.tool_outputs) {
            let machines = import::machines(outputs);
            let location = location_among(&location, machines.len());
            for report in machines {
                self.add_import(location.clone(), report);
            }
        }
        let unreadable = self
            .unreadable
            .into_iter()
            .map(|unreadable| Problem::Unreadable {
                location: unreadable.location,
                cause: unreadable.error.to_string(),
            });
        Loaded::new(self.reports, unreadable.chain(self.problems).collect())
    }
}

/// The location of one of a file's reports. Several would count as one host if they all took the file's name.
pub fn location_among(file: &Location, report_count: usize) -> Location {
    let mut location = file.clone();
    if report_count > 1 && location.label.is_none() {
        location.host = None;
    }
    location
}
