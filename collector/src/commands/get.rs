use analysis::render::{Document, Text, csv, printable};
use analysis::{Selection, keys};
use anyhow::Result;
use itertools::Itertools;
use schema::Value;
use serde::Serialize;

use crate::output::{self, Format};
use crate::{Outcome, input};

/// Print one raw value a line, a line for each device
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gpucaps get device.memory\n  gpucaps get nvml.serial node017.json"
)]
pub struct Get {
    /// A key, as `show --all` lists them. Keys of the host or node give one line for each report
    key: String,
    #[arg(default_value = "local", help = input::HELP)]
    input: String,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Found<'a> {
    host: &'a str,
    device: Option<&'a str>,
    value: Option<&'a Value>,
}

impl Get {
    pub fn run(self) -> Result<Outcome> {
        let inputs = input::load(&[self.input])?;
        keys::check(&self.key, inputs.iter().map(|input| &*input.node))?;
        let found: Vec<_> = inputs
            .iter()
            .map(|input| anyhow::Ok(find(&self.key, &input.selection()?)))
            .flatten_ok()
            .try_collect()?;
        let raw = |found: &Found| found.value.map(Value::to_string).unwrap_or_default();
        if self.format == Format::Text {
            output::print(
                found
                    .iter()
                    .map(|found| format!("{}\n", printable(&raw(found))))
                    .join(""),
            )?;
            return Ok(Outcome::Fine);
        }
        let header = ["host", "device", &self.key].map(String::from);
        let records = || {
            found.iter().map(|found| {
                [
                    found.host.into(),
                    found.device.unwrap_or("").into(),
                    raw(found),
                ]
            })
        };
        let document = || {
            let mut document = Document::default();
            document.grid(
                &header,
                records().map(|record| record.map(Text::from).into()),
            );
            document
        };
        self.format.print(&found, document, || {
            csv::write([header.clone()].into_iter().chain(records()))
        })?;
        Ok(Outcome::Fine)
    }
}

fn find<'a>(key: &str, selection: &Selection<'a>) -> Vec<Found<'a>> {
    let (node, host) = (selection.node, selection.node.title());
    let of_devices = selection.devices.iter().map(|device| Found {
        host,
        device: Some(&device.device().id),
        value: device.get(key),
    });
    let of_devices = of_devices.collect_vec();
    let is_of_machine = keys::is_of_machine(key)
        || (of_devices.iter().all(|found| found.value.is_none())
            && node.get(key).is_some()
            && !key.contains(".platform_"));
    if is_of_machine {
        vec![Found {
            host,
            device: None,
            value: node.get(key),
        }]
    } else {
        of_devices
    }
}
