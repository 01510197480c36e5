//! Each probe runs in a child process, and their answers are joined.

pub mod measuring;
mod protocol;
mod session;
mod supervisor;
mod worker;

use std::time::Instant;

use schema::join::{View, join};
use schema::{Host, Report, Source, Status};
pub use session::{Failure, Session, serve_if_child};

use self::protocol::Job;
use super::Options;
use crate::probes::{self, Probe, Sysroot};

/// Returns by the deadline, whatever the drivers do.
pub fn collect(options: &Options) -> Report {
    let deadline = Instant::now() + options.timeout;
    let (mut views, workers): (Vec<View>, Vec<_>) = std::thread::scope(|scope| {
        let plans = probes::ALL
            .iter()
            .chain([&probes::HOST])
            .flat_map(|probe| plan(probe, options));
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
    let host = Host {
        name: probes::host_name(&Sysroot(options.sysroot.clone())),
        properties,
        ..Host::default()
    };
    Report {
        host,
        ..join(views)
    }
}

/// The jobs that a probe needs, or its finished entry where no process need be started.
fn plan(probe: &Probe, options: &Options) -> Vec<Result<Job, Box<Source>>> {
    if options.skipped.contains(&probe.name) {
        return vec![Err(Source::new(probe.name, Status::Skipped).into())];
    }
    let job = |target| Job {
        source: probe.name.into(),
        target,
        sysroot: Sysroot(options.sysroot.clone()),
        avoid: Vec::new(),
    };
    match (probe.targets)(&Sysroot(options.sysroot.clone())) {
        Ok(targets) => targets.into_iter().map(job).map(Ok).collect(),
        Err(detail) => {
            vec![Err(Source {
                detail: Some(detail),
                ..Source::new(probe.name, Status::Absent)
            }
            .into())]
        }
    }
}
