//! Asks several sources side by side.

use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Instant;

use schema::join::Listing;
use schema::{Source, SourceId, Status};

use crate::job::Job;
use crate::options::Options;
use crate::probe::{Absent, Probe};
use crate::progress::Progress;
use crate::supervisor::{Supervised, supervise};
use crate::sysroot::Sysroot;
use crate::{limits, os};

enum Entry<'scope> {
    Running(ScopedJoinHandle<'scope, Supervised>),
    /// The source is skipped or absent, or no process could be started for it.
    NotAsked(Box<Source>),
}

/// Gives a listing for each source or driver, in the order of the probes. Returns by the options' time-out.
pub fn ask(probes: &[Probe], options: &Options) -> Vec<Listing> {
    let deadline = Instant::now() + options.timeout;
    thread::scope(|scope| {
        let mut entries = Vec::new();
        for probe in probes {
            match jobs(probe, options) {
                Ok(jobs) => {
                    for job in jobs {
                        entries.push(start(scope, job, deadline));
                    }
                }
                Err(source) => entries.push(Entry::NotAsked(source)),
            }
        }
        wait_for(entries)
    })
}

fn start<'scope>(scope: &'scope Scope<'scope, '_>, job: Job, deadline: Instant) -> Entry<'scope> {
    let mut progress = Progress::new(&job);
    let started = match limits::too_few_files() {
        Some(failure) => Err(failure),
        None => thread::Builder::new()
            .spawn_scoped(scope, move || supervise(&job, deadline))
            .map_err(|error| limits::could_not_start(&error)),
    };
    match started {
        Ok(thread) => Entry::Running(thread),
        Err(failure) => {
            progress.fail(failure);
            Entry::NotAsked(progress.into_listing().source.into())
        }
    }
}

/// The jobs that a probe needs, or the entry that says why it is not run.
fn jobs(probe: &Probe, options: &Options) -> Result<Vec<Job>, Box<Source>> {
    if probe.source != SourceId::Host && options.skipped.contains(&probe.source) {
        return Err(Source::new(probe.source, Status::Skipped).into());
    }
    let absent = |Absent(detail)| Source {
        detail: Some(detail),
        ..Source::new(probe.source, Status::Absent)
    };
    if !os::CAN_COLLECT {
        return Err(absent(Absent("gpucaps collects on Linux only".into())).into());
    }
    let sysroot = Sysroot::new(&options.sysroot);
    let targets = (probe.targets)(&sysroot).map_err(absent)?;
    let job = |target| Job {
        may_use_devices: options.measure,
        ..Job::new(probe.source, target, &sysroot)
    };
    Ok(targets.into_iter().map(job).collect())
}

fn wait_for(entries: Vec<Entry>) -> Vec<Listing> {
    let mut listings = Vec::new();
    // A driver's teardown holds locks that the start of another needs, so the children all end together.
    let mut children = Vec::new();
    for entry in entries {
        match entry {
            Entry::NotAsked(source) => listings.push(Listing::from(*source)),
            Entry::Running(thread) => {
                let supervised = thread.join().expect("supervising does not panic");
                listings.push(supervised.listing);
                children.push(supervised.child);
            }
        }
    }
    listings
}
