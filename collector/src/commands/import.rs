use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;

use super::shared::{REDACT_HELP, redactor};
use crate::input;
use crate::outcome::{self, Outcome};
use crate::output::{self, Destination};

/// Turn another tool's output into a report
///
/// Reads clinfo (plain, --raw, --json and AMD's), rocminfo, hipInfo, deviceQuery, nvidia-smi -q (plain and -x) and
/// CuPy's Device.attributes. Every other command takes these as they are too.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  nvidia-smi -q -x | gpucaps import - --redact\n  gpucaps import clinfo.txt rocminfo.txt -o node.json"
)]
pub struct Import {
    /// A file, or - for standard input. Several are taken to be of one machine, and joined
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<String>,
    /// A file to write
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Record this name for the host
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    host_name: Option<String>,
    #[arg(long, help = REDACT_HELP)]
    redact: bool,
}

impl Import {
    pub fn run(self) -> Result<Outcome> {
        let loaded = match &self.inputs[..] {
            [_] => input::load(&self.inputs, || (), |(), loaded| Ok(loaded))?,
            several => input::load_joined(several)?,
        };
        let (reports, problems) = outcome::at_least_one(loaded)?;
        ensure!(
            reports.iter().all(|loaded| loaded.selector.is_none()),
            "import keeps every device, so it takes no #SELECTOR"
        );
        let has_several = reports.len() > 1;
        ensure!(
            !has_several || self.host_name.is_none(),
            "--host-name is for one machine, and the input holds {} reports",
            reports.len()
        );
        let destination = Destination::new(self.output);
        let read_files = reports
            .iter()
            .map(|loaded| &loaded.location)
            .chain(problems.iter().map(|problem| problem.location()));
        destination.ensure_not_among(
            read_files
                .map(|location| &location.path)
                .chain(&self.inputs)
                .map(String::as_str),
        )?;

        let for_all = redactor(None);
        let mut text = String::new();
        for loaded in reports {
            let mut report = loaded.report;
            // A stream's labels and a folder's files tell the hosts apart, and would be lost. One file's name may be anything.
            let given_name = loaded
                .location
                .host
                .filter(|_| has_several || loaded.location.label.is_some());
            let own_name = report.host.name.take().or(given_name);
            report.host.name = self.host_name.clone().or(own_name.clone());
            if self.redact && self.host_name.is_some() {
                report = redactor(own_name).report(report);
            } else if self.redact {
                report = for_all.report(report);
            }
            text += &output::report_json(&report, &destination)?;
        }
        destination.write(text.as_bytes())?;
        Ok(Outcome::of_problems(&problems))
    }
}
