use std::path::PathBuf;

use analysis::fleet::{self, Digester, Options, hosts};
use analysis::keys;
use anyhow::{Result, anyhow, ensure};

use crate::output::{self, Format};
use crate::{Outcome, input, sweep};

/// Group like nodes, and find the ones that stand out
///
/// Exits 1 if a node departs from its group, has an error or never reported, or if a group is split. Exits 2 if a
/// file could not be read, after reporting on the rest.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpucaps fleet reports/ --expect 'node[001-500]'\n  clush -a gpucaps collect 2>&1 | gpucaps fleet -"
)]
pub struct Fleet {
    /// Reports, folders of them, or - for a stream from clush, pdsh, srun or kubectl logs
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<String>,
    /// The hosts that should have reported, such as node[001-500]
    #[arg(long, value_name = "HOSTLIST")]
    expect: Vec<String>,
    /// Compare nodes of this report's hardware with it, and not with their majority
    #[arg(long, value_name = "REPORT")]
    baseline: Option<String>,
    /// Accept differences in a key; * stands for any text
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    ignore: Vec<String>,
    /// A TOML file of requirements and waivers
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Group by a label of the reports too, such as their rack
    #[arg(long, value_name = "LABEL")]
    by: Option<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: FleetFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FleetFormat {
    Text,
    Json,
    Markdown,
    /// An inventory of the GPUs
    Csv,
    /// The outliers and the silent nodes, as a host list
    Hosts,
}

impl Fleet {
    pub fn run(self) -> Result<Outcome> {
        let rules = input::rules(self.rules.as_deref())?;
        rules.validate([]).map_err(|problem| anyhow!(problem))?;
        keys::check_patterns(&self.ignore, [])?;
        let expected = self
            .expect
            .iter()
            .map(|list| {
                hosts::expand(list).map_err(|problem| anyhow!("--expect {list}: {problem}"))
            })
            .collect::<Result<Vec<_>>>()?;
        let baseline = self
            .baseline
            .map(input::load_one)
            .transpose()?
            .map(|input| Digester::default().digest(&input.node));

        let intake = sweep::digest(&self.inputs, &rules.require)?;
        if let Some(label) = &self.by {
            ensure!(
                intake
                    .nodes
                    .iter()
                    .any(|node| node.labels.contains_key(label)),
                "--by {label}: no report has that label"
            );
        }
        let options = Options {
            expected: expected.concat(),
            baseline,
            ignore: self.ignore,
            by: self.by,
            rules,
        };
        let fleet = fleet::Fleet::new(intake, &options);
        ensure!(
            options.baseline.is_none() || fleet.groups.iter().any(|group| group.has_baseline),
            "--baseline: no node has the GPUs of that report"
        );

        let print =
            |format: Format| format.print(&fleet, || fleet.to_document(), || fleet.to_inventory());
        match self.format {
            FleetFormat::Text => print(Format::Text),
            FleetFormat::Json => print(Format::Json),
            FleetFormat::Markdown => print(Format::Markdown),
            FleetFormat::Csv => print(Format::Csv),
            FleetFormat::Hosts => output::print(format!(
                "{}\n",
                analysis::render::printable(&fleet.suspects())
            )),
        }?;
        Ok(sweep::outcome(&fleet.roll.unreadable, !fleet.is_uniform()))
    }
}
