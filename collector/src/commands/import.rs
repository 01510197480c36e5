use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::NonEmptyStringValueParser;
use itertools::Itertools;
use schema::Report;

use crate::redact::{self, Redactor};
use crate::{Outcome, input, output, sweep};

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
    #[arg(long, help = redact::HELP)]
    redact: bool,
}

impl Import {
    pub fn run(self) -> Result<Outcome> {
        let reports = match &self.inputs[..] {
            [only] => input::load(std::slice::from_ref(only))?
                .iter()
                .map(|input| input.node.report.clone())
                .collect(),
            several => vec![join(several)?],
        };
        let redactor = self.redact.then(|| Redactor::new(None));
        let is_pretty = self.output.is_some() || output::is_terminal();
        let mut text = String::new();
        for mut report in reports {
            report.host.name = self.host_name.clone().or(report.host.name);
            if let Some(redactor) = &redactor {
                report = redactor.report(&report)?;
            }
            text += &output::json(&report, is_pretty)?;
        }
        match self.output.filter(|path| path != Path::new("-")) {
            Some(path) => output::write_file(&path, text.as_bytes())?,
            None => output::print(text)?,
        }
        Ok(Outcome::Fine)
    }
}

fn join(files: &[String]) -> Result<Report> {
    let mut outputs = Vec::new();
    for file in files {
        let read = || -> Result<_> {
            let reader = sweep::open(file.as_ref())?;
            let mut bytes = Vec::new();
            reader
                .take(schema::MAX_DOCUMENT_BYTES as u64 + 1)
                .read_to_end(&mut bytes)?;
            // Reading it as any input gives the usual messages, and applies the limits.
            let is_collected = schema::read(&bytes)?
                .iter()
                .flat_map(|report| &report.sources)
                .any(|source| source.imported_from.is_none());
            let found = schema::read_outputs(&bytes)?;
            ensure!(
                !is_collected && !found.is_empty(),
                "it is a gpucaps report already, and only other tools' outputs are joined"
            );
            Ok(found)
        };
        outputs.extend(read().with_context(|| file.clone())?);
    }
    if let Some(tool) = outputs
        .iter()
        .filter_map(|views| views.first()?.source.imported_from.as_ref())
        .duplicates()
        .next()
    {
        bail!(
            "there are two outputs of {tool}, so they are not of one machine: import each by itself"
        );
    }
    let report = schema::join::join(outputs.concat());
    for device in &report.devices {
        let is_name = |key: &&String| {
            ["cuda.name", "nvml.name", "nvml@2.name"].contains(&key.as_str())
                || (*key == "opencl.name"
                    && device.get("opencl.vendor_id") == Some(&"0x10de".into()))
        };
        let names = device
            .properties
            .iter()
            .filter(|(key, _)| is_name(key))
            .map(|(_, name)| name.to_string().replace("NVIDIA ", ""));
        if let Some((one, other)) = names.unique().next_tuple() {
            bail!("one output has {one} where another has {other}, so they are not of one machine");
        }
    }
    if report.sources.iter().any(|source| source.truncated) {
        output::message("an input is truncated, so devices or values may be missing");
    }
    Ok(report)
}
