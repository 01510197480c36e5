use std::path::{Path, PathBuf};

use analysis::{Node, Selection};
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use read::LoadedReport;
use schema::Problem;
use schema::redact::Redactor;

use super::shared::{INPUT_HELP, REDACT_HELP, redactor};
use crate::outcome::{self, Outcome};
use crate::output::Destination;
use crate::{input, page, server};

/// Open reports in the viewer
///
/// The page is served on loopback only, at an address that other users of the machine cannot guess.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpucaps view local other.json\n  gpucaps view reports/ -o page.html"
)]
pub struct View {
    #[arg(default_value = "local", value_name = "INPUT", help = INPUT_HELP)]
    inputs: Vec<String>,
    /// Write one HTML file that works offline, instead of serving; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[arg(long, help = REDACT_HELP)]
    redact: bool,
    /// Put no report in the page, as for a static host
    #[arg(long, conflicts_with = "inputs")]
    empty: bool,
    /// Serve on this port, as for an SSH tunnel, instead of on a free one
    #[arg(
        long,
        default_value_t = 0,
        hide_default_value = true,
        conflicts_with = "output"
    )]
    port: u16,
    /// Print the address and open no browser
    #[arg(long, conflicts_with = "output")]
    no_open: bool,
}

impl View {
    pub fn run(self) -> Result<Outcome> {
        let inputs = if self.empty { &[][..] } else { &self.inputs };
        let redactor = self.redact.then(|| redactor(None));
        let loaded = input::load(
            inputs,
            || (),
            |(), loaded| {
                Ok((
                    loaded.location.path.clone(),
                    for_page(loaded, redactor.as_ref())?,
                ))
            },
        )?;
        let (loaded, problems) = loaded.into_parts();
        let (files, reports): (Vec<_>, Vec<_>) = loaded.into_iter().unzip();
        ensure!(
            self.empty || !reports.is_empty(),
            outcome::no_report(&problems)
        );
        let outcome = Outcome::of_problems(&problems);

        let shared_problems = problems
            .iter()
            .map(|problem| problem_for_page(problem, redactor.as_ref()))
            .collect_vec();
        let page = page::with_reports(reports, &shared_problems);
        if self.output.is_none() {
            server::serve(&page, self.port, !self.no_open)?;
            return Ok(outcome);
        }
        let destination = Destination::new(self.output);
        destination.ensure_not_among(
            files
                .iter()
                .chain(problems.iter().map(|problem| &problem.location().path))
                .map(String::as_str),
        )?;
        destination.write(page.as_bytes())?;
        Ok(outcome)
    }
}

/// The page may be passed on, so it holds file names and not the folders that they were in.
fn for_page(
    LoadedReport {
        mut location,
        report,
        selector,
    }: LoadedReport,
    redactor: Option<&Redactor>,
) -> Result<LoadedReport> {
    // Ids are the one kind of selector that gives nothing away.
    let mut ids = None;
    if selector.is_some() {
        let node = Node::new(location.clone(), report.clone());
        let selection =
            Selection::new(&node, selector.as_deref()).with_context(|| location.to_string())?;
        ids = Some(selection.devices.iter().map(|device| &device.id).join(","));
    }
    Ok(match redactor {
        Some(redactor) => LoadedReport {
            location: redactor.location(&location),
            report: redactor.report(report),
            selector: ids,
        },
        None => {
            keep_file_name(&mut location.path);
            LoadedReport {
                location,
                report,
                selector: ids,
            }
        }
    })
}

fn problem_for_page(problem: &Problem, redactor: Option<&Redactor>) -> Problem {
    if let Some(redactor) = redactor {
        return redactor.problem(problem);
    }
    let mut problem = problem.clone();
    let (Problem::Unreadable { location, .. }
    | Problem::CutOff { location }
    | Problem::Message { location, .. }) = &mut problem;
    keep_file_name(&mut location.path);
    problem
}

fn keep_file_name(path: &mut String) {
    if let Some(name) = Path::new(path).file_name() {
        *path = name.to_string_lossy().into_owned();
    }
}
