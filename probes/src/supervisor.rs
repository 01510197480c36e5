//! Runs one job in a child process, and follows it to its end, its crash or the deadline.
//!
//! One bad device must not cost the others their values. After a crash or a long stall on a device, a second process
//! asks about the rest.

use std::io;
use std::process::Command;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use schema::Status;
use schema::join::Listing;

use crate::limits;
use crate::os::{Child, Event};
use crate::progress::Progress;
use crate::protocol::{CHILD_ARGUMENT, Failure, Job};

/// With less time than this, a driver would not even start.
const MIN_TIME_FOR_RETRY: Duration = Duration::from_millis(50);

pub struct Supervised {
    pub listing: Listing,
    /// The process lives until this is dropped.
    pub child: Option<Child>,
}

pub fn supervise(job: &Job, deadline: Instant) -> Supervised {
    let mut supervisor = Supervisor::new(job, deadline);
    let child = supervisor.run();
    Supervised {
        listing: supervisor.progress.into_listing(),
        child,
    }
}

struct Supervisor<'a> {
    job: &'a Job,
    started: Instant,
    deadline: Instant,
    progress: Progress,
    /// The same job without the device that crashed or stalled.
    retry: Option<JoinHandle<Progress>>,
}

impl<'a> Supervisor<'a> {
    fn new(job: &'a Job, deadline: Instant) -> Self {
        Self {
            job,
            started: Instant::now(),
            deadline,
            progress: Progress::new(job),
            retry: None,
        }
    }

    fn run(&mut self) -> Option<Child> {
        let mut child = match start(self.job) {
            Ok(child) => child,
            Err(error) => {
                self.progress.fail(limits::could_not_start(&error));
                return None;
            }
        };
        self.follow(&mut child);
        // A device that was only slow leaves nothing for the second process to add.
        if !self.progress.is_finished()
            && let Some(retry) = self.retry.take()
            && let Ok(rest) = retry.join()
        {
            self.progress.fill_from(rest);
        }
        let source = self.progress.source_mut();
        source.output = child.take_output();
        source.elapsed_ms = Some(self.started.elapsed().as_millis() as u64);
        Some(child)
    }

    fn follow(&mut self, child: &mut Child) {
        while !self.progress.is_finished() {
            match child.next_event(self.wait_until()) {
                Event::Line(line) => match serde_json::from_slice(&line) {
                    Ok(message) => self.progress.apply(message),
                    Err(_) => return self.crashed("garbled answer"),
                },
                Event::Died(how) => return self.crashed(&how),
                Event::Silence if Instant::now() < self.deadline => self.start_retry(),
                Event::Silence => return self.timed_out(),
            }
        }
    }

    /// A device has stalled once it is silent for a third of the time-out.
    fn wait_until(&self) -> Instant {
        if self.retry.is_some() || self.progress.device().is_none() {
            return self.deadline;
        }
        let timeout = self.deadline.saturating_duration_since(self.started);
        self.deadline.min(Instant::now() + timeout / 3)
    }

    fn crashed(&mut self, how: &str) {
        let detail = format!("{how}{}", self.progress.place());
        self.progress.fail(Failure::new(Status::Crashed, detail));
        self.start_retry();
    }

    fn timed_out(&mut self) {
        let seconds = self.started.elapsed().as_secs_f64();
        let detail = format!("no answer after {seconds:.1} s{}", self.progress.place());
        self.progress.fail(Failure::new(Status::TimedOut, detail));
    }

    fn start_retry(&mut self) {
        let deadline = self.deadline;
        let Some(device) = self.progress.device() else {
            return;
        };
        if self.retry.is_some() || deadline < Instant::now() + MIN_TIME_FOR_RETRY {
            return;
        }
        let mut job = self.job.clone();
        job.avoided_devices.push(device);
        let supervise_rest = move || {
            let mut supervisor = Supervisor::new(&job, deadline);
            supervisor.run();
            supervisor.progress
        };
        self.retry = thread::Builder::new().spawn(supervise_rest).ok();
    }
}

fn start(job: &Job) -> io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args([CHILD_ARGUMENT, &serde_json::to_string(job)?])
        .envs(job.target.environment.clone());
    Child::spawn(command)
}
