//! A probe's process, as the supervisor holds it.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::os::types::Event;

/// How much of a driver's printing is kept. The end explains a crash.
const KEPT_OUTPUT_BYTES: usize = 2000;

/// Dropping it kills the process and its children, and does not wait: one that is stuck in the kernel cannot die.
pub struct Child {
    group: Pid,
    channel: BufReader<UnixStream>,
    /// The part of a line that has come so far.
    line: Vec<u8>,
    exit: Receiver<ExitStatus>,
    has_exited: bool,
    output: UnixStream,
    output_reader: Option<JoinHandle<Vec<u8>>>,
}

impl Child {
    /// Starts the command in a process group of its own, with the channel as its standard input.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // A child that is stuck in the kernel would hold the shell's pipes and locks for good. Closing them in
        // `pre_exec` instead would turn `posix_spawn` into a fork of the whole program.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        // Sockets, unlike pipes, can be shut from this end while a forked grandchild still holds the other.
        let (channel, their_channel) = UnixStream::pair()?;
        let (output, their_output) = UnixStream::pair()?;
        let process = command
            .stdin(OwnedFd::from(their_channel))
            .stdout(OwnedFd::from(their_output.try_clone()?))
            .stderr(OwnedFd::from(their_output))
            // Some drivers block on a display server if they are told of one.
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .process_group(0)
            .spawn()?;
        let group = Pid::from_child(&process);
        let exit = reap_in_background(process, channel.try_clone()?)?;
        let printed = output.try_clone()?;
        let output_reader = thread::Builder::new().spawn(move || read_tail(printed))?;
        Ok(Self {
            group,
            channel: BufReader::new(channel),
            line: Vec::new(),
            exit,
            has_exited: false,
            output,
            output_reader: Some(output_reader),
        })
    }

    pub fn next_event(&mut self, until: Instant) -> Event {
        let time_left = until.saturating_duration_since(Instant::now());
        if time_left.is_zero() {
            return Event::Silence;
        }
        if !self.channel.buffer().contains(&b'\n') {
            _ = self.channel.get_ref().set_read_timeout(Some(time_left));
        }
        match self.channel.read_until(b'\n', &mut self.line) {
            Ok(_) if self.line.ends_with(b"\n") => Event::Line(std::mem::take(&mut self.line)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Event::Silence,
            _ => self.wait_for_exit(until),
        }
    }

    fn wait_for_exit(&mut self, until: Instant) -> Event {
        let time_left = until.saturating_duration_since(Instant::now());
        let Ok(status) = self.exit.recv_timeout(time_left) else {
            return Event::Silence;
        };
        self.has_exited = true;
        Event::Died(describe(status))
    }

    /// Stops listening to what the driver prints, and returns the end of it.
    pub fn take_output(&mut self) -> Option<String> {
        _ = self.output.shutdown(Shutdown::Read);
        let bytes = self.output_reader.take()?.join().ok()?;
        let text = String::from_utf8_lossy(&bytes).trim().to_string();
        if text.is_empty() { None } else { Some(text) }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.has_exited && self.exit.try_recv().is_err() {
            _ = kill_process_group(self.group, Signal::KILL);
        }
    }
}

/// When the process exits, kills what it has forked, and wakes whoever is reading its channel.
fn reap_in_background(
    mut process: process::Child,
    channel: UnixStream,
) -> io::Result<Receiver<ExitStatus>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let group = Pid::from_child(&process);
        // Until the process is reaped, its id cannot pass to an unrelated one.
        _ = waitid(
            WaitId::Pid(group),
            WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
        );
        _ = kill_process_group(group, Signal::KILL);
        _ = sender.send(process.wait().unwrap_or_default());
        _ = channel.shutdown(Shutdown::Read);
    })?;
    Ok(receiver)
}

fn read_tail(mut stream: UnixStream) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut chunk = [0; 8192];
    while let Ok(length @ 1..) = stream.read(&mut chunk) {
        kept.extend(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT_BYTES));
    }
    kept
}

fn describe(status: ExitStatus) -> String {
    let Some(signal) = status.signal() else {
        return format!("exit with status {}", status.code().unwrap_or_default());
    };
    match signal_hook::low_level::signal_name(signal) {
        Some(name) => name.into(),
        None => format!("signal {signal}"),
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_child_inherits_only_the_standard_descriptors() {
        let inheritable = rustix::io::dup(io::stderr()).unwrap();
        let mut command = Command::new("test");
        command.args(["-e", &format!("/proc/self/fd/{}", inheritable.as_raw_fd())]);
        let mut child = Child::spawn(command).unwrap();
        let event = child.next_event(Instant::now() + Duration::from_secs(10));
        assert!(matches!(event, Event::Died(how) if how == "exit with status 1"));
    }
}
