use std::path::PathBuf;

use analysis::check::{self, Requirement};
use analysis::render::Document;
use anyhow::{Result, anyhow};
use itertools::Itertools;

use crate::output::{self, Format};
use crate::{Outcome, input};

/// Look for faults, and test requirements
///
/// Exits 1 if any finding is an error, a requirement is not met, or the machine falls short of the baseline.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpucaps check --require 'device.memory >= 79 GiB' --require 'node.gpu_count == 8'\n  \
    gpucaps check --baseline before.json --require 'device.driver_version == 580.178.04' --format junit"
)]
pub struct Check {
    #[arg(default_value = "local", value_name = "INPUT", help = input::HELP)]
    inputs: Vec<String>,
    /// KEY, then one of >= <= > < == != in has lacks, then a value with any unit
    #[arg(long, value_name = "EXPR")]
    require: Vec<Requirement>,
    /// A TOML file of requirements and waivers
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Fail on a device, source or capability that this report has and the input lacks, and on lower limits or older drivers
    #[arg(long, value_name = "REPORT")]
    baseline: Option<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: CheckFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CheckFormat {
    Text,
    Json,
    Markdown,
    Csv,
    Junit,
}

impl Check {
    pub fn run(self) -> Result<Outcome> {
        let mut rules = input::rules(self.rules.as_deref())?;
        rules.require.extend(self.require);
        let baseline = self.baseline.map(input::load_one).transpose()?;
        let baseline = baseline.as_ref().map(input::Input::selection).transpose()?;
        let inputs = input::load(&self.inputs)?;
        rules
            .validate(inputs.iter().map(|input| &*input.node))
            .map_err(|problem| anyhow!(problem))?;
        let checks: Vec<_> = inputs
            .iter()
            .map(|input| {
                anyhow::Ok(check::Check::new(
                    &input.selection()?,
                    &rules,
                    baseline.as_ref(),
                ))
            })
            .try_collect()?;

        let document = || {
            Document(
                checks
                    .iter()
                    .flat_map(|check| check.to_document().0)
                    .collect(),
            )
        };
        let print =
            |format: Format| format.print(&checks, document, || check::Check::to_csv(&checks));
        match self.format {
            CheckFormat::Text => print(Format::Text),
            CheckFormat::Json => print(Format::Json),
            CheckFormat::Markdown => print(Format::Markdown),
            CheckFormat::Csv => print(Format::Csv),
            CheckFormat::Junit => output::print(check::Check::to_junit(&checks)),
        }?;
        Ok(Outcome::flagged_if(
            checks.iter().any(|check| !check.passed),
        ))
    }
}
