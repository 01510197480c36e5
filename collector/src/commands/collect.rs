use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use schema::{ErrorCause, Report, SourceId};

use super::shared::{REDACT_HELP, redactor};
use crate::outcome::Outcome;
use crate::output::{self, Destination};

/// Write this machine's report as JSON
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpucaps collect -o reports/ --label rack=r12")]
pub struct Collect {
    /// A file to write, or a folder (with a / or no extension) to write <host>.json in
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Ask only these sources
    #[arg(long, value_name = "SOURCE", value_delimiter = ',', value_parser = sources())]
    only: Vec<SourceId>,
    /// Leave these sources out
    #[arg(long, value_name = "SOURCE", value_delimiter = ',', value_parser = sources())]
    skip: Vec<SourceId>,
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
    #[arg(long, help = REDACT_HELP)]
    redact: bool,
    /// Also measure bandwidth, FP32, FP64, transfers and launches on each idle device, for a few seconds each
    #[arg(long)]
    measure: bool,
}

fn sources() -> impl TypedValueParser<Value = SourceId> {
    PossibleValuesParser::new(probes::sources().map(SourceId::name))
        .map(|name| SourceId::parse(&name))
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
        let mut report = probes::collect(&self.options()?);
        let real_name = report.host.name.clone();
        report.host.name = self.host_name.or(report.host.name);
        report.host.labels.extend(self.label);
        if self.redact {
            report = redactor(real_name).report(report);
        }
        tell_faults(&report);
        let destination = destination(
            self.output,
            report.host.name.as_deref().unwrap_or("unnamed"),
        )?;
        destination.write(output::report_json(&report, &destination)?.as_bytes())?;
        let is_limited = report
            .sources
            .iter()
            .any(|source| source.cause() == Some(ErrorCause::ResourceLimit));
        Ok(if is_limited {
            Outcome::Trouble
        } else {
            Outcome::Fine
        })
    }

    fn options(&self) -> Result<probes::Options> {
        ensure!(
            self.sysroot.is_dir(),
            "--sysroot {}: no such folder",
            self.sysroot.display()
        );
        let sysroot = self.sysroot.canonicalize()?;
        ensure!(
            sysroot.to_str().is_some(),
            "--sysroot: the path is not UTF-8"
        );
        let is_asked = |source: &SourceId| {
            !self.skip.contains(source) && (self.only.is_empty() || self.only.contains(source))
        };
        Ok(probes::Options {
            skipped: probes::sources()
                .filter(|source| !is_asked(source))
                .collect(),
            timeout: self.timeout,
            sysroot,
            measure: self.measure,
        })
    }
}

fn tell_faults(report: &Report) {
    for source in report
        .sources
        .iter()
        .filter(|source| source.status.is_fault())
    {
        let detail = source.detail.as_deref().unwrap_or("");
        output::message(format_args!(
            "{}: {}: {detail}",
            source.title(),
            source.status
        ));
    }
    for device in &report.devices {
        let is_measured = device.is_seen_by(SourceId::Measured);
        let reasons = device
            .unavailable
            .iter()
            .filter(|(key, _)| key.source() == SourceId::Measured && !is_measured);
        for detail in reasons.map(|(_, why)| &why.detail).unique() {
            output::message(format_args!("{} is not measured: {detail}", device.id));
        }
    }
}

fn destination(path: Option<PathBuf>, host: &str) -> Result<Destination> {
    let path = match Destination::new(path) {
        Destination::File(path) => path,
        other => return Ok(other),
    };
    if !means_folder(&path) {
        ensure_not_another_hosts(&path, host)?;
        return Ok(Destination::File(path));
    }
    // A name with a slash would leave the folder, and one with a leading dot would be taken for a temporary file.
    ensure!(
        !host.contains('/') && !host.starts_with('.'),
        "the host name \"{host}\" cannot name a file: use -o FILE"
    );
    std::fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
    Ok(Destination::InFolder(path.join(format!("{host}.json"))))
}

/// With `-o reports` on every node, a forgotten slash must not make them all write one file.
fn means_folder(path: &Path) -> bool {
    let has_extension = path.extension().is_some_and(|extension| {
        extension
            .as_encoded_bytes()
            .iter()
            .any(u8::is_ascii_alphabetic)
    });
    // Another node may make the folder at any moment, so that is asked last.
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
        || (!has_extension && path.symlink_metadata().is_err())
        || path.is_dir()
}

/// Such a file is what the forgotten slash leaves behind, where it was not taken for a folder.
fn ensure_not_another_hosts(path: &Path, host: &str) -> Result<()> {
    let is_small_file = path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= read::MAX_DOCUMENT_BYTES as u64);
    if !is_small_file || path.is_symlink() || read::is_report_name(&path.to_string_lossy()) {
        return Ok(());
    }
    let reports = read::reports(&std::fs::read(path).unwrap_or_default()).unwrap_or_default();
    if let Some(other) = reports
        .iter()
        .filter_map(|report| report.host.name.as_deref())
        .find(|name| *name != host)
    {
        anyhow::bail!(
            "-o {0}: it is the report of {other}. For a folder, remove it and use -o {0}/",
            path.display()
        );
    }
    Ok(())
}
