//! Collects a report. Every source needs Linux; elsewhere each is reported as absent, and saved reports still open.

#[cfg(target_os = "linux")]
mod linux;

use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
#[cfg(target_os = "linux")]
pub use linux::{Failure, Session, serve_if_child};
use schema::{Report, catalogue};

pub struct Options {
    pub skipped: Vec<&'static str>,
    pub timeout: Duration,
    pub sysroot: PathBuf,
    pub measure: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            skipped: Vec::new(),
            timeout: Duration::from_secs(30),
            sysroot: "/".into(),
            measure: false,
        }
    }
}

/// The sources that can be asked or left out.
pub fn sources() -> impl Iterator<Item = &'static str> {
    let all = catalogue::all()
        .iter()
        .map(catalogue::Property::source)
        .dedup();
    all.filter(|source| !["device", "node", "arch", "measured", "host"].contains(source))
}

pub fn collect(options: &Options) -> Report {
    let collected_at =
        Some(humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string());
    Report {
        collected_at,
        ..ask(options)
    }
}

#[cfg(target_os = "linux")]
fn ask(options: &Options) -> Report {
    let mut report = linux::collect(options);
    if options.measure {
        linux::measuring::add_to(&mut report, options);
    }
    report
}

#[cfg(not(target_os = "linux"))]
fn ask(
    Options {
        skipped,
        timeout: _timeout,
        sysroot: _sysroot,
        measure: _measure,
    }: &Options,
) -> Report {
    use schema::{Source, Status};
    let source = |name| match skipped.contains(&name) {
        true => Source::new(name, Status::Skipped),
        false => Source {
            detail: Some("gpucaps collects on Linux only".into()),
            ..Source::new(name, Status::Absent)
        },
    };
    Report {
        sources: sources().map(source).collect(),
        ..Report::default()
    }
}
