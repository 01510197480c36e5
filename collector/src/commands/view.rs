use std::path::{PathBuf, is_separator};

use analysis::{Node, Selection};
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use read::LoadedReport;
use schema::redact::Redactor;
use schema::{Location, Problem};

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
                    loaded.location.clone(),
                    for_page(loaded, redactor.as_ref())?,
                ))
            },
        )?;
        let (loaded, problems) = loaded.into_parts();
        let (locations, mut reports): (Vec<_>, Vec<_>) = loaded.into_iter().unzip();
        ensure!(
            self.empty || !reports.is_empty(),
            outcome::no_report(&problems)
        );
        let outcome = Outcome::of_problems(&problems);

        let mut shared_problems = problems.to_vec();
        match &redactor {
            Some(redactor) => {
                let hosts = locations
                    .iter()
                    .filter_map(|location| location.host.as_deref());
                let labelled = analysis::fleet::with_hosts_as_labels(&problems, hosts);
                shared_problems = labelled
                    .iter()
                    .map(|problem| redactor.problem(problem))
                    .collect();
            }
            None => shorten_paths(&mut reports, &mut shared_problems),
        }
        let page = page::with_reports(reports, &shared_problems);
        if self.output.is_none() {
            server::serve(&page, self.port, !self.no_open)?;
            return Ok(outcome);
        }
        let destination = Destination::new(self.output);
        destination.ensure_not_among(
            locations
                .iter()
                .chain(problems.iter().map(|problem| problem.location()))
                .map(|location| location.path.as_str()),
        )?;
        destination.write(page.as_bytes())?;
        Ok(outcome)
    }
}

fn for_page(
    LoadedReport {
        location,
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
        None => LoadedReport {
            location,
            report,
            selector: ids,
        },
    })
}

/// The page may be passed on, so it holds a file's folders only as far as they name its host or tell it from its
/// namesakes.
fn shorten_paths(reports: &mut [LoadedReport], problems: &mut [Problem]) {
    let of_reports = reports.iter_mut().map(|report| &mut report.location);
    let locations = of_reports.chain(problems.iter_mut().map(Problem::location_mut));
    let by_name = locations.into_group_map_by(|location| last_parts(&location.path, 1).to_string());
    for namesakes in by_name.into_values() {
        let paths = namesakes
            .iter()
            .map(|location| location.path.as_str())
            .unique()
            .collect_vec();
        let tells_apart = |count: &usize| {
            paths
                .iter()
                .map(|path| last_parts(path, *count))
                .all_unique()
        };
        let least = if namesakes
            .iter()
            .any(|location| is_in_hosts_folder(location))
        {
            2
        } else {
            1
        };
        let count = (least..).find(tells_apart).expect("the whole paths differ");
        for location in namesakes {
            location.path = last_parts(&location.path, count).into();
        }
    }
}

fn is_in_hosts_folder(location: &Location) -> bool {
    let folder = last_parts(&location.path, 2).split_once(is_separator);
    folder.is_some_and(|(folder, _)| location.host.as_deref() == Some(folder))
}

fn last_parts(path: &str, count: usize) -> &str {
    match path
        .trim_end_matches(is_separator)
        .rmatch_indices(is_separator)
        .nth(count - 1)
    {
        Some((separator, _)) => &path[separator + 1..],
        None => path,
    }
}
