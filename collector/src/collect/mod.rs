//! Collects a report: each probe runs in a child process, and their answers are joined.

pub mod measuring;
mod protocol;
mod session;
mod supervisor;
mod worker;

use std::time::{Duration, Instant};

use schema::join::{View, join};
use schema::{Host, Report, Source, Status};
pub use session::{Failure, Session, serve_if_child};

use self::protocol::Job;
use crate::probes::{self, Probe, Sysroot};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Options {
    pub skipped: Vec<&'static str>,
    pub timeout: Duration,
    pub sysroot: Sysroot,
}

impl Default for Options {
    fn default() -> Self {
        Self { skipped: Vec::new(), timeout: DEFAULT_TIMEOUT, sysroot: Sysroot::default() }
    }
}

/// Returns by the deadline, whatever the drivers do.
pub fn collect(options: &Options) -> Report {
    let deadline = Instant::now() + options.timeout;
    let collected_at = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    let (mut views, workers): (Vec<View>, Vec<_>) = std::thread::scope(|scope| {
        let plans = probes::ALL.iter().chain([&probes::HOST]).flat_map(|probe| plan(probe, options));
        let running: Vec<_> = plans
            .map(|plan| plan.map(|job| scope.spawn(move || supervisor::supervise(job, deadline))))
            .collect();
        let finished = running.into_iter().map(|run| match run {
            Ok(thread) => thread.join().expect("supervising does not panic"),
            Err(source) => (View::from(*source), None),
        });
        finished.unzip()
    });
    // A driver's teardown holds locks that the start of another needs, so the children all end together.
    drop(workers);

    let mut host = views.pop().expect("the host is probed last");
    let properties = std::mem::take(&mut host.source.properties);
    views.extend(host.source.status.is_fault().then_some(host));
    let host = Host { name: probes::host_name(&options.sysroot), properties, ..Host::default() };
    Report { collected_at: Some(collected_at), host, ..join(views) }
}

/// The jobs that a probe needs, or its finished entry where no process need be started.
fn plan(probe: &Probe, options: &Options) -> Vec<Result<Job, Box<Source>>> {
    if options.skipped.contains(&probe.name) {
        return vec![Err(Source::new(probe.name, Status::Skipped).into())];
    }
    let job = |target| Job {
        source: probe.name.into(),
        target,
        sysroot: options.sysroot.clone(),
        avoid: Vec::new(),
    };
    match (probe.targets)(&options.sysroot) {
        Ok(targets) => targets.into_iter().map(job).map(Ok).collect(),
        Err(detail) => {
            vec![Err(Source { detail: Some(detail), ..Source::new(probe.name, Status::Absent) }.into())]
        }
    }
}
