use analysis::compare::{self, Column};
use analysis::occupancy::{Fit, Kernel};
use analysis::render::{Document, Text, Tone, csv};
use analysis::units;
use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use schema::catalogue::Unit;
use serde::Serialize;

use crate::output::Format;
use crate::{Outcome, input};

/// Tell whether a kernel launches on each device, and how well it fills it
///
/// Exits 1 if there is a device on which it does not launch.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  gpucaps occupancy local arch:gfx942 --threads 256 --registers nvidia=64,amd=96 --shared 65KiB"
)]
pub struct Occupancy {
    #[arg(default_value = "local", value_name = "INPUT", help = input::HELP)]
    inputs: Vec<String>,
    /// Threads in a block
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    threads: u32,
    /// Registers for each thread: one number, or nvidia=N,amd=N
    #[arg(long, value_name = "N", default_value = "0", hide_default_value = true, value_parser = registers)]
    registers: [u32; 2],
    /// Scalar registers (SGPRs) for each wavefront, on AMD
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true)]
    scalar_registers: u32,
    /// Shared memory for a block, static and dynamic together, such as 49152 or 48KiB
    #[arg(long, value_name = "BYTES", default_value = "0", value_parser = bytes)]
    shared: u32,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn registers(text: &str) -> Result<[u32; 2]> {
    let for_vendor = |vendor: &str| {
        let own = text
            .split(',')
            .find_map(|part| part.trim().strip_prefix(vendor)?.strip_prefix('='));
        own.unwrap_or(text)
            .trim()
            .parse()
            .context("expected one number, or nvidia=N,amd=N")
    };
    Ok([for_vendor("nvidia")?, for_vendor("amd")?])
}

fn bytes(text: &str) -> Result<u32> {
    let bytes = units::parse(text, Unit::Bytes).map_err(|problem| anyhow!(problem))?;
    ensure!(
        (0.0..=u32::MAX.into()).contains(&bytes),
        "it is out of range"
    );
    Ok(bytes.ceil() as u32)
}

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    column: Column,
    #[serde(flatten)]
    fit: Fit,
}

impl Occupancy {
    pub fn run(self) -> Result<Outcome> {
        let [nvidia_registers, amd_registers] = self.registers.map(u64::from);
        let kernel = Kernel {
            threads: self.threads.into(),
            nvidia_registers,
            amd_registers,
            amd_scalar_registers: self.scalar_registers.into(),
            shared: self.shared.into(),
        };
        let inputs = input::load(&self.inputs)?;
        let devices: Vec<_> = inputs
            .iter()
            .map(|input| anyhow::Ok(input.selection()?.devices))
            .flatten_ok()
            .try_collect()?;
        ensure!(!devices.is_empty(), "there is no device");
        let folded = compare::fold(&devices);
        let lines = Column::of(&folded)
            .into_iter()
            .zip(&folded)
            .map(|(column, like)| Line {
                column,
                fit: kernel.fit(like[0]),
            })
            .collect_vec();

        let header = [
            "Device",
            "Where",
            "Launches",
            "Blocks",
            "Per",
            "Occupancy",
            "Limited by",
            "Note",
        ];
        let document = || {
            let mut document = Document::default();
            let tone = |line: &Line| {
                if line.fit.launches == Some(false) {
                    Tone::Bad
                } else {
                    Tone::Plain
                }
            };
            document.grid(
                header,
                lines.iter().map(|line| {
                    cells(line)
                        .map(|cell| -> Text { tone(line).text(cell) })
                        .into()
                }),
            );
            document
        };
        self.format.print(&lines, document, || {
            csv::write(
                [header.map(String::from)]
                    .into_iter()
                    .chain(lines.iter().map(cells)),
            )
        })?;
        Ok(Outcome::flagged_if(
            lines.iter().any(|line| line.fit.launches == Some(false)),
        ))
    }
}

fn cells(Line { column, fit }: &Line) -> [String; 8] {
    [
        column.title.clone(),
        column.place(),
        fit.launches
            .map_or("unknown", |launches| if launches { "yes" } else { "no" })
            .into(),
        fit.blocks_per_unit
            .map(|blocks| blocks.to_string())
            .unwrap_or_default(),
        fit.unit.unwrap_or_default().into(),
        fit.occupancy
            .map(|share| format!("{:.0}%", 100.0 * share))
            .unwrap_or_default(),
        fit.limited_by.iter().join(", "),
        fit.note.clone().unwrap_or_default(),
    ]
}
