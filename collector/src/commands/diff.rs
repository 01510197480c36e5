use std::path::Path;

use analysis::compare::{self, Filter};
use analysis::fleet::Changes;
use analysis::keys::{self, KeyPatterns};
use analysis::render::csv;
use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::input::{self, Input};
use crate::output::Format;
use crate::{Outcome, sweep};

/// Compare machines or devices side by side
///
/// Exits 1 if they differ. Identities, readings, and values that one side did not collect are no differences.
/// Two folders are compared host by host.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpucaps diff before.json local\n  gpucaps diff 'a.json#0' 'b.json#H200' --ignore 'nvml.*_version'"
)]
pub struct Diff {
    #[arg(required = true, value_name = "INPUT", help = input::HELP)]
    inputs: Vec<String>,
    /// Show every row, with those that are the same and the identities and readings
    #[arg(long)]
    all: bool,
    /// Show every common row, with a column for what holds on all the devices
    #[arg(long)]
    floor: bool,
    /// Leave out a key; * stands for any text
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    ignore: Vec<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Diff {
    pub fn run(self) -> Result<Outcome> {
        if let [before, after] = &self.inputs[..]
            && [before, after]
                .iter()
                .all(|input| Path::new(input).is_dir())
        {
            return self.between_folders(before, after);
        }
        let inputs = input::load(&self.inputs)?;
        keys::check_patterns(&self.ignore, inputs.iter().map(|input| &*input.node))?;
        let selections: Vec<_> = inputs.iter().map(Input::selection).try_collect()?;
        ensure!(
            selections.len() > 1 || selections[0].devices.len() > 1,
            "there is nothing to compare {} with",
            self.inputs[0]
        );
        let mut diff = compare::Diff::new(&selections, &KeyPatterns::new(&self.ignore));
        let filter = Filter {
            differences_only: !self.all && !self.floor,
            common_only: self.floor && !self.all,
            ..Filter::default()
        };
        if self.floor {
            diff.add_floor();
        }
        if filter.differences_only {
            diff.keep_differences();
        }
        let for_csv = Filter {
            differences_only: false,
            ..filter.clone()
        };
        self.format.print(
            &diff,
            || diff.to_document(&filter),
            || csv::of_tables(diff.tables(), &for_csv),
        )?;
        Ok(Outcome::flagged_if(diff.differs))
    }

    fn between_folders(&self, before: &str, after: &str) -> Result<Outcome> {
        ensure!(
            !self.all && !self.floor,
            "--all and --floor are for reports, not for two folders"
        );
        keys::check_patterns(&self.ignore, [])?;
        let read = |folder: &str| sweep::digest(&[folder.into()], &[]);
        let changes = Changes::new(read(before)?, read(after)?, &KeyPatterns::new(&self.ignore));
        self.format
            .print(&changes, || changes.to_document(), || changes.to_csv())?;
        Ok(sweep::outcome(&changes.unreadable, changes.differs))
    }
}
