//! The child's side: runs one probe and streams what it learns to the supervisor.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal};
use schema::join::Slot;
use schema::{Answer, Status, Unavailable, Value, catalogue};

use super::protocol::{CHILD_ARGUMENT, Job, Message, Subject};
use crate::probes::{self, Sysroot, Target};

/// How long a finished child waits for the others before it frees its driver.
const LINGER: Duration = Duration::from_secs(1);

/// Why a probe could not go on.
pub struct Failure {
    pub status: Status,
    pub detail: String,
}

impl Failure {
    pub fn failed(detail: impl ToString) -> Self {
        Self {
            status: Status::Failed,
            detail: detail.to_string(),
        }
    }

    pub fn no_devices(detail: impl ToString) -> Self {
        Self {
            status: Status::NoDevices,
            detail: detail.to_string(),
        }
    }
}

impl From<Unavailable> for Failure {
    fn from(why: Unavailable) -> Self {
        Self::failed(why.detail)
    }
}

/// A probe's line to the supervisor. Keys are given without the source's prefix.
pub struct Session {
    job: Job,
    channel: RefCell<BufWriter<UnixStream>>,
}

impl Session {
    pub fn sysroot(&self) -> &Sysroot {
        &self.job.sysroot
    }

    pub fn target(&self) -> &Target {
        &self.job.target
    }

    /// Makes `subject` the owner of the values that follow. False if it involves a device to keep away from.
    #[must_use]
    fn turn_to(&self, subject: Subject) -> bool {
        let avoided = |slot: Slot| self.job.avoid.contains(&slot.device);
        let allowed = match subject {
            Subject::System => true,
            Subject::Device(slot) => !avoided(slot),
            Subject::Link(from, to) => !avoided(from) && !avoided(to),
        };
        if allowed {
            self.send(&Message::About(subject));
        }
        allowed
    }

    #[must_use]
    pub fn turn_to_device(&self, slot: impl Into<Slot>) -> bool {
        self.turn_to(Subject::Device(slot.into()))
    }

    pub fn turn_to_system(&self) {
        self.send(&Message::About(Subject::System));
    }

    /// Visits each ordered pair of devices, as the link from the first to the second.
    pub fn each_link<H>(&self, devices: &[(u32, H)], mut visit: impl FnMut(&H, &H)) {
        for ((from, first), (to, second)) in itertools::iproduct!(devices, devices) {
            if from != to && self.turn_to(Subject::Link((*from).into(), (*to).into())) {
                visit(first, second);
            }
        }
    }

    /// Announces a call that may crash or never return.
    pub fn calling(&self, function: impl ToString) {
        self.send(&Message::Calling(function.to_string()));
        self.flush();
    }

    pub fn ask<T: Into<Value>>(&self, name: &str, query: impl FnOnce() -> Answer<T>) {
        self.send(&Message::Asking(self.key(name)));
        self.record(name, query());
    }

    pub fn set(&self, name: &str, value: impl Into<Value>) {
        self.record(name, Ok(value));
    }

    pub fn record<T: Into<Value>>(&self, name: &str, answer: Answer<T>) {
        self.record_key(self.key(name), answer.map(Into::into));
    }

    /// Records under a whole key, in the form that the catalogue gives it.
    pub fn record_key(&self, key: String, answer: Answer) {
        let answer = match catalogue::find(&key) {
            Some(property) => answer.map(|raw| property.decode(raw)),
            None => answer,
        };
        self.send(&Message::Answered(key, answer));
    }

    pub fn loaded(&self, library: impl ToString) {
        self.send(&Message::Loaded(library.to_string()));
    }

    /// Marks the source as failed, without giving up on its other devices.
    pub fn fault(&self, detail: impl ToString) {
        self.send(&Message::Fault(detail.to_string()));
    }

    fn key(&self, name: &str) -> String {
        format!("{}.{name}", self.job.source)
    }

    fn send(&self, message: &Message) {
        let mut channel = self.channel.borrow_mut();
        if serde_json::to_writer(&mut *channel, message).is_err()
            || channel.write_all(b"\n").is_err()
        {
            end();
        }
    }

    fn flush(&self) {
        self.channel.borrow_mut().flush().unwrap_or_else(|_| end());
    }
}

/// If this process was started to run a probe, runs it and never returns.
pub fn serve_if_child() -> anyhow::Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != CHILD_ARGUMENT) {
        return Ok(());
    }
    let job: Job = serde_json::from_slice(arguments.next().unwrap_or_default().as_encoded_bytes())?;
    let probe = probes::named(&job.source)
        .ok_or_else(|| anyhow::anyhow!("no probe is named {}", job.source))?;
    let channel = isolate()?;

    // The supervisor writes nothing, so this read returns only when it is gone, however it died.
    let mut lifeline = channel.try_clone()?;
    std::thread::spawn(move || {
        _ = lifeline.read(&mut [0]);
        end()
    });

    let session = Session {
        job,
        channel: RefCell::new(BufWriter::new(channel)),
    };
    let failure = (probe.run)(&session).err();
    // SAFETY: a null stream asks libc to flush all of them, which may hold a driver's explanation.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    session.send(&Message::Finished(
        failure.map(|failure| (failure.status, failure.detail)),
    ));
    session.flush();
    std::thread::sleep(LINGER);
    end()
}

/// Drops what was inherited from the user's shell, and moves the channel out of a driver's reach.
fn isolate() -> std::io::Result<UnixStream> {
    // SAFETY: no thread has started and nothing owns a descriptor past the standard three. Rust's own
    // handlers for these signals would swallow one that a driver raises.
    unsafe {
        close_fds::close_open_fds(3, &[]);
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::signal(libc::SIGBUS, libc::SIG_DFL);
    }
    // A group of its own is what makes `end` safe, even if this process was started by hand.
    rustix::process::setpgid(None, None)?;
    rustix::process::setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    )?;
    let channel = rustix::io::fcntl_dupfd_cloexec(std::io::stdin(), 60)?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(channel.into())
}

/// Ends this process and any that its driver forked, without running a driver's destructors.
fn end() -> ! {
    _ = rustix::process::kill_current_process_group(Signal::KILL);
    std::process::abort()
}
