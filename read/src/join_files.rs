//! Joins the outputs of different tools, from several files, into one machine's report.

use std::mem::take;

use itertools::Itertools;
use schema::{Location, Report};

use crate::contents::{Contents, ToolOutputs};
use crate::error::ReadError;
use crate::file_names::{folder_of, host_of_file};
use crate::import::{self, NotOneMachine};

/// Why files cannot be joined.
#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error("{location}: {error}")]
    Unreadable {
        location: Location,
        error: ReadError,
    },
    #[error("{0}: it is a gpucaps report already, and only other tools' outputs are joined")]
    AlreadyReport(Location),
    #[error("{0}: it holds no tool's output")]
    NoOutput(Location),
    #[error("one output is from {0} and another from {1}, so they are not of one machine")]
    DifferentHosts(String, String),
    #[error(transparent)]
    NotOneMachine(#[from] NotOneMachine),
}

/// Refuses a file that is anything but tools' outputs.
pub fn check_joinable(file: &Location, contents: &Contents) -> Result<(), JoinError> {
    if let Some(unreadable) = contents.unreadable.first() {
        return Err(JoinError::Unreadable {
            location: unreadable.location.clone(),
            error: unreadable.error.clone(),
        });
    }
    if !contents.reports.is_empty() {
        return Err(JoinError::AlreadyReport(file.clone()));
    }
    if contents.tool_outputs.is_empty() {
        return Err(JoinError::NoOutput(file.clone()));
    }
    Ok(())
}

/// Makes one report of all the outputs, or says why they are not of one machine.
pub fn join_all(contents: &mut Contents) -> Result<(), JoinError> {
    let files = take(&mut contents.tool_outputs);
    let labelled = files.iter().filter(|file| file.location.label.is_some());
    let hosts = labelled.filter_map(|file| file.location.host.as_ref());
    if let Some((one, other)) = hosts.unique().next_tuple() {
        return Err(JoinError::DifferentHosts(one.clone(), other.clone()));
    }
    let report = joined_report(&files)?;
    let paths = files
        .iter()
        .map(|file| &file.location.path)
        .unique()
        .join(" + ");
    let hosts = files.iter().map(|file| file.location.host.clone());
    let location = Location {
        host: hosts.dedup().exactly_one().ok().flatten(),
        ..Location::new(paths)
    };
    contents.add_import(location, report);
    Ok(())
}

struct Machine {
    files: Vec<ToolOutputs>,
    report: Report,
}

/// Joins the outputs in one host's files as far as they fit. A tool's second output starts another machine.
pub fn join_where_possible(contents: &mut Contents) {
    let mut machines: Vec<Machine> = Vec::new();
    for file in take(&mut contents.tool_outputs) {
        let alone = joined_report(std::slice::from_ref(&file)).ok();
        let Some(report) = alone.filter(|_| file.location.label.is_none()) else {
            contents.tool_outputs.push(file);
            continue;
        };
        if !machines.iter_mut().any(|machine| machine.try_add(&file)) {
            let files = vec![file];
            machines.push(Machine { files, report });
        }
    }
    let is_one_machine = machines.len() == 1;
    for machine in machines {
        contents.add_import(machine.location(is_one_machine), machine.report);
    }
}

impl Machine {
    fn try_add(&mut self, file: &ToolOutputs) -> bool {
        self.files.push(file.clone());
        match joined_report(&self.files) {
            Ok(report) => {
                self.report = report;
                true
            }
            Err(_) => {
                self.files.pop();
                false
            }
        }
    }

    fn location(&self, is_only_machine: bool) -> Location {
        let mut location = self.files[0].location.clone();
        // A folder with several machines is not a host's after all, if its files have names of their own.
        if !is_only_machine && let Some(host) = host_of_file(&location.path) {
            location.host = Some(host.into());
        }
        let folder = folder_of(&location.path);
        if self.files.len() > 1 && !folder.is_empty() {
            location.path = folder.into();
        }
        location
    }
}

fn joined_report(files: &[ToolOutputs]) -> Result<Report, NotOneMachine> {
    let outputs = files.iter().flat_map(|file| file.outputs.clone()).collect();
    import::one_machine(outputs)
}
