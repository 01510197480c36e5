use analysis::Summary;
use analysis::compare::Filter;
use analysis::render::{Document, csv};
use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use schema::catalogue::Group;
use strum::IntoEnumIterator;

use crate::output::Format;
use crate::{Outcome, input};

/// Summarise a machine and its devices
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpucaps show node017.json --group memory\n  gpucaps show 'local#0' --filter clock"
)]
pub struct Show {
    #[arg(default_value = "local", help = input::HELP)]
    input: String,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// Show every property, and why any is missing
    #[arg(long)]
    all: bool,
    /// Show the properties of these groups
    #[arg(long, value_delimiter = ',', value_parser = groups())]
    group: Vec<Group>,
    /// Show the properties with this text in their label, key, vendor's constant or value
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn groups() -> impl TypedValueParser<Value = Group> {
    PossibleValuesParser::new(Group::iter().map(<&str>::from)).try_map(|name| name.parse::<Group>())
}

impl Show {
    pub fn run(self) -> Result<Outcome> {
        self.options.run(&[self.input])
    }
}

impl Options {
    pub fn run(self, arguments: &[String]) -> Result<Outcome> {
        let is_search = !self.group.is_empty() || self.filter.is_some();
        let search = self.filter.unwrap_or_default();
        let filter = Filter {
            common_only: !self.all && !is_search,
            groups: self.group,
            search,
            ..Filter::default()
        };
        let inputs = input::load(arguments)?;
        let summaries: Vec<_> = inputs
            .iter()
            .map(|input| anyhow::Ok(Summary::new(&input.selection()?, &filter)))
            .try_collect()?;
        let document = || {
            let documents = summaries
                .iter()
                .zip(&inputs)
                .map(|(summary, input)| summary.to_document(&input.node, is_search));
            Document(documents.flat_map(|document| document.0).collect())
        };
        let tables = summaries
            .iter()
            .flat_map(|summary| [&summary.properties, &summary.machine]);
        self.format.print(&summaries, document, || {
            csv::of_tables(tables, &Filter::default())
        })?;
        Ok(Outcome::Fine)
    }
}
