use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};

use crate::redact::{self, Redactor};
use crate::{Outcome, collect, output};

/// Write this machine's report as JSON
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpucaps collect -o reports/ --label rack=r12")]
pub struct Collect {
    /// A file to write, or a folder (ending in /) to write <host>.json in
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Ask only these sources
    #[arg(long, value_name = "SOURCE", value_delimiter = ',', value_parser = sources())]
    only: Vec<String>,
    /// Leave these sources out
    #[arg(long, value_name = "SOURCE", value_delimiter = ',', value_parser = sources())]
    skip: Vec<String>,
    /// How long to wait for the drivers
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    /// Read /sys, /proc, /dev and /etc under this folder
    #[arg(long, value_name = "DIR", default_value = "/")]
    sysroot: PathBuf,
    /// Record this name for the host
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    host_name: Option<String>,
    /// Record a tag of your own
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
    #[arg(long, help = redact::HELP)]
    redact: bool,
    /// Also measure bandwidth, FP32, FP64, transfers and launches on each idle device, for a few seconds each
    #[arg(long)]
    measure: bool,
}

fn sources() -> PossibleValuesParser {
    PossibleValuesParser::new(collect::sources())
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| *seconds > 0.0 && *seconds <= 86_400.0);
    seconds
        .map(Duration::from_secs_f64)
        .context("expected a number above 0, up to 86400")
}

fn label(text: &str) -> Result<(String, String)> {
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| !key.is_empty())
        .context("expected KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

impl Collect {
    pub fn run(self) -> Result<Outcome> {
        ensure!(
            self.sysroot.is_dir(),
            "--sysroot {}: no such folder",
            self.sysroot.display()
        );
        let is_skipped = |name: &&str| {
            self.skip.iter().any(|skip| skip == name)
                || !(self.only.is_empty() || self.only.iter().any(|only| only == name))
        };
        let skipped = collect::sources().filter(is_skipped).collect();
        let sysroot = self.sysroot.canonicalize()?;
        ensure!(
            sysroot.to_str().is_some(),
            "--sysroot: the path is not UTF-8"
        );
        let mut report = collect::collect(&collect::Options {
            skipped,
            timeout: self.timeout,
            sysroot,
            measure: self.measure,
        });
        let real_name = report.host.name.clone();
        report.host.name = self.host_name.or(report.host.name);
        report.host.labels.extend(self.label);
        if self.redact {
            report = Redactor::new(real_name).report(&report)?;
        }

        for source in report
            .sources
            .iter()
            .filter(|source| source.status.is_fault())
        {
            output::message(format_args!(
                "{}: {}: {}",
                source.title(),
                source.status,
                source.detail.as_deref().unwrap_or("")
            ));
        }
        match self.output.filter(|path| path != Path::new("-")) {
            None => output::print(output::json(&report, output::is_terminal())?)?,
            Some(path) => {
                let file = destination(path, report.host.name.as_deref().unwrap_or("unnamed"))?;
                output::write_file(&file, output::json(&report, true)?.as_bytes())?;
            }
        }
        Ok(Outcome::Fine)
    }
}

fn destination(path: PathBuf, host: &str) -> Result<PathBuf> {
    if !path.is_dir() && !path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Ok(path);
    }
    // A name with a slash would leave the folder, and one with a leading dot would be taken for a temporary file.
    ensure!(
        !host.contains('/') && !host.starts_with('.'),
        "the host name \"{host}\" cannot name a file: use -o FILE"
    );
    std::fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
    Ok(path.join(format!("{host}.json")))
}
