use analysis::TypeCache;
use analysis::keys::UnlistedKeys;
use analysis::lookup::look_up;
use anyhow::Result;
use itertools::Itertools;
use render::values;
use schema::Key;

use super::shared::{INPUT_HELP, Input};
use crate::input;
use crate::outcome::{self, Outcome};
use crate::output::{self, Format};

/// Print one raw value a line, a line for each device
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpucaps get device.memory\n  gpucaps get nvml.serial node017.json"
)]
pub struct Get {
    /// A key, as `show --all` lists them. Keys of the host or node give one line for each report
    key: String,
    #[arg(default_value = "local", help = INPUT_HELP)]
    input: String,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Get {
    pub fn run(self) -> Result<Outcome> {
        let key = Key::parse(&self.key);
        let unlisted = UnlistedKeys::among([key]);
        let loaded = input::load(&[self.input], TypeCache::default, |types, loaded| {
            let input = Input::new(loaded, types);
            unlisted.look_in(&input.node);
            Ok(look_up(key, &input.selection()?))
        })?;
        let (of_each_report, problems) = outcome::at_least_one(loaded)?;
        unlisted.check()?;
        let found = of_each_report.into_iter().flatten().collect_vec();
        match self.format {
            Format::Text => output::print(values::lines(&found))?,
            format => format.print(
                &found,
                || values::document(key, &found),
                || values::csv(key, &found),
            )?,
        }
        Ok(Outcome::of_problems(&problems))
    }
}
