//! A probe's process, as the supervisor holds it.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{Receiver, channel};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use super::protocol::{CHILD_ARGUMENT, Job, Message};

/// How much of a driver's printing is kept. The end explains a crash.
const KEPT_OUTPUT_BYTES: usize = 2000;

pub enum Event {
    Message(Message),
    /// The process died. The text says how.
    Died(String),
    /// Nothing more came in time.
    Silence,
}

/// Dropping it kills the process and its children, and does not wait: one stuck in the kernel cannot die.
pub struct Worker {
    group: Pid,
    messages: BufReader<UnixStream>,
    line: Vec<u8>,
    exit: Receiver<ExitStatus>,
    exited: bool,
    output: UnixStream,
    output_reader: Option<JoinHandle<Vec<u8>>>,
}

impl Worker {
    pub fn start(job: &Job) -> io::Result<Self> {
        // Sockets, unlike pipes, can be shut from this end while a forked grandchild still holds the other.
        let (messages, their_messages) = UnixStream::pair()?;
        let (output, their_output) = UnixStream::pair()?;
        let mut child = Command::new(std::env::current_exe()?)
            .args([CHILD_ARGUMENT, &serde_json::to_string(job)?])
            .stdin(OwnedFd::from(their_messages))
            .stdout(OwnedFd::from(their_output.try_clone()?))
            .stderr(OwnedFd::from(their_output))
            // Some drivers block on a display server if they are told of one.
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .envs(job.target.environment.clone())
            .process_group(0)
            .spawn()?;
        let group = Pid::from_child(&child);

        let (exited, exit) = channel();
        let unblock = messages.try_clone()?;
        thread::Builder::new().spawn(move || {
            // Until the child is reaped, its number cannot pass to an unrelated process.
            _ = rustix::process::waitid(
                WaitId::Pid(group),
                WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
            );
            _ = rustix::process::kill_process_group(group, Signal::KILL);
            _ = exited.send(child.wait().unwrap_or_default());
            _ = unblock.shutdown(Shutdown::Read);
        })?;
        let printed = output.try_clone()?;
        let output_reader = Some(thread::Builder::new().spawn(move || tail(printed))?);
        Ok(Self {
            group,
            messages: BufReader::new(messages),
            line: Vec::new(),
            exit,
            exited: false,
            output,
            output_reader,
        })
    }

    pub fn next(&mut self, until: Instant) -> Event {
        let left = until.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Event::Silence;
        }
        if !self.messages.buffer().contains(&b'\n') {
            _ = self.messages.get_ref().set_read_timeout(Some(left));
        }
        match self.messages.read_until(b'\n', &mut self.line) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Event::Silence,
            Ok(_) if self.line.ends_with(b"\n") => {
                match serde_json::from_slice(&std::mem::take(&mut self.line)) {
                    Ok(message) => Event::Message(message),
                    Err(_) => Event::Died("garbled answer".into()),
                }
            }
            _ => match self
                .exit
                .recv_timeout(until.saturating_duration_since(Instant::now()))
            {
                Ok(status) => {
                    self.exited = true;
                    Event::Died(describe(status))
                }
                Err(_) => Event::Silence,
            },
        }
    }

    /// Stops listening to what the driver prints, and returns the end of it.
    pub fn take_output(&mut self) -> Option<String> {
        _ = self.output.shutdown(Shutdown::Read);
        let bytes = self.output_reader.take()?.join().ok()?;
        Some(String::from_utf8_lossy(&bytes).trim().to_string()).filter(|text| !text.is_empty())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if !self.exited && self.exit.try_recv().is_err() {
            _ = rustix::process::kill_process_group(self.group, Signal::KILL);
        }
    }
}

fn tail(mut stream: UnixStream) -> Vec<u8> {
    let (mut kept, mut chunk) = (Vec::new(), [0; 8192]);
    while let Ok(length @ 1..) = stream.read(&mut chunk) {
        kept.extend(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT_BYTES));
    }
    kept
}

fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => signal_hook::low_level::signal_name(signal)
            .map_or(format!("signal {signal}"), Into::into),
        None => format!("exit with status {}", status.code().unwrap_or_default()),
    }
}
