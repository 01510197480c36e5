//! The parent's side: turns one probe's messages, or its crash or silence, into a view.

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use schema::join::View;
use schema::{Source, Status};

use super::protocol::{Job, Message, Subject};
use super::worker::{Event, Worker};

/// Runs a job until it ends or the deadline passes. The worker is returned so that the caller chooses when it dies.
///
/// One bad device must not cost the others their values. After a crash or a long stall on a device, a second
/// process asks about the rest.
pub fn supervise(job: Job, deadline: Instant) -> (View, Option<Worker>) {
    let started = Instant::now();
    let source = Source {
        driver: job.target.driver.clone(),
        ..Source::new(&job.source, Status::Ok)
    };
    let mut progress = Progress {
        view: source.into(),
        ..Progress::default()
    };
    let mut worker = match Worker::start(&job) {
        Ok(worker) => worker,
        Err(error) => {
            progress.fail(
                Status::Failed,
                format!("could not start a process: {error}"),
            );
            return (progress.view, None);
        }
    };

    let patience = deadline.saturating_duration_since(started) / 3;
    let mut second = None;
    loop {
        let stalled_at = Instant::now() + patience;
        let until = if second.is_none() && progress.device().is_some() {
            stalled_at.min(deadline)
        } else {
            deadline
        };
        match worker.next(until) {
            Event::Message(Message::Finished(failure)) => {
                progress.finish(failure);
                second = None;
            }
            Event::Message(message) => {
                progress.apply(message);
                continue;
            }
            Event::Silence if Instant::now() < deadline => {
                second = second.or_else(|| start_without(&job, progress.device()?, deadline));
                continue;
            }
            Event::Silence => {
                let elapsed = started.elapsed().as_secs_f64();
                progress.fail(
                    Status::TimedOut,
                    format!("no answer after {elapsed:.1} s{}", progress.place()),
                );
            }
            Event::Died(how) => {
                progress.fail(Status::Crashed, format!("{how}{}", progress.place()));
                second = second.or_else(|| start_without(&job, progress.device()?, deadline));
            }
        }
        break;
    }
    if let Some(rest) = second.and_then(|second| second.recv().ok()) {
        progress.fill_from(rest);
    }
    progress.view.source.output = worker.take_output();
    progress.view.source.elapsed_ms = Some(started.elapsed().as_millis() as u64);
    (progress.view, Some(worker))
}

/// Supervises the same job, less one device, in the background.
fn start_without(job: &Job, device: u32, deadline: Instant) -> Option<Receiver<View>> {
    /// With less time than this, a driver would not even start.
    const WORTHWHILE: Duration = Duration::from_millis(50);
    if deadline.saturating_duration_since(Instant::now()) < WORTHWHILE {
        return None;
    }
    let mut job = job.clone();
    job.avoid.push(device);
    let (sender, receiver) = channel();
    std::thread::Builder::new()
        .spawn(move || _ = sender.send(supervise(job, deadline).0))
        .ok()?;
    Some(receiver)
}

/// What a probe has said so far, and what it is doing now.
#[derive(Default)]
struct Progress {
    view: View,
    subject: Subject,
    key: Option<String>,
    call: Option<String>,
}

impl Progress {
    fn apply(&mut self, message: Message) {
        match message {
            Message::About(subject) => (self.subject, self.key) = (subject, None),
            Message::Asking(key) => self.key = Some(key),
            Message::Calling(call) => self.call = Some(call),
            Message::Loaded(library) => self.view.source.library = Some(library),
            Message::Fault(detail) => self.fail(Status::Failed, detail),
            Message::Finished(failure) => self.finish(failure),
            Message::Answered(key, answer) => {
                self.key = None;
                match (self.subject, answer) {
                    (Subject::Device(slot), answer) => self
                        .view
                        .devices
                        .entry(slot)
                        .or_default()
                        .record(key, answer),
                    (Subject::System, Ok(value)) => {
                        _ = self.view.source.properties.insert(key, value)
                    }
                    (Subject::Link(from, to), Ok(value)) => {
                        self.view
                            .links
                            .entry((from, to))
                            .or_default()
                            .insert(key, value);
                    }
                    // Only devices have a block for reasons.
                    (_, Err(_)) => {}
                }
            }
        }
    }

    fn finish(&mut self, failure: Option<(Status, String)>) {
        match failure {
            Some((status, detail)) => self.fail(status, detail),
            None if self.view.devices.is_empty() && self.view.source.status == Status::Ok => {
                self.view.source.status = Status::NoDevices;
            }
            None => {}
        }
    }

    fn fail(&mut self, status: Status, detail: String) {
        self.view.source.status = status;
        self.add_detail(detail);
    }

    fn add_detail(&mut self, detail: String) {
        match &mut self.view.source.detail {
            Some(earlier) if earlier.contains(&detail) => {}
            Some(earlier) => *earlier = format!("{earlier}; {detail}"),
            none => *none = Some(detail),
        }
    }

    fn device(&self) -> Option<u32> {
        if let Subject::Device(slot) = self.subject {
            Some(slot.device)
        } else {
            None
        }
    }

    /// Where the probe is, as in " in cuDeviceGetAttribute (cuda.warp_size) on device 2".
    fn place(&self) -> String {
        let call = self.call.as_ref().map(|call| format!(" in {call}"));
        let key = self.key.as_ref().map(|key| format!(" ({key})"));
        let device = self.device().map(|device| format!(" on device {device}"));
        [call, key, device].into_iter().flatten().collect()
    }

    fn fill_from(&mut self, rest: View) {
        self.view.links.extend(rest.links);
        for (slot, device) in rest.devices {
            self.view
                .devices
                .entry(slot)
                .or_default()
                .absorb(device, |key| key);
        }
        if let Some(detail) = rest.source.detail {
            self.add_detail(detail);
        }
    }
}
