//! What a probe's process does to itself.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;

use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{Resource, Rlimit, Signal};

pub type Channel = UnixStream;

/// Above the descriptors that a driver might write to by mistake.
const CHANNEL_DESCRIPTOR: i32 = 60;

/// Lets a driver's crash end the process, and leave no core file.
pub fn isolate() -> io::Result<()> {
    // SAFETY: the default action runs no code. Rust's own handlers would swallow a signal that a driver raises.
    unsafe {
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::signal(libc::SIGBUS, libc::SIG_DFL);
    }
    let no_core_dump = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    Ok(rustix::process::setrlimit(Resource::Core, no_core_dump)?)
}

/// Moves the channel from standard input out of a driver's reach. From here on, the process ends with its supervisor.
pub fn connect_to_supervisor() -> io::Result<Channel> {
    // A group of its own makes `end_process_group` safe, even if this process was started by hand.
    rustix::process::setpgid(None, None)?;
    let channel = UnixStream::from(fcntl_dupfd_cloexec(io::stdin(), CHANNEL_DESCRIPTOR)?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;

    // The supervisor writes nothing, so this read returns only when it is gone, however it died.
    let mut watched = channel.try_clone()?;
    std::thread::Builder::new().spawn(move || {
        _ = watched.read(&mut [0]);
        end_process_group()
    })?;
    Ok(channel)
}

pub fn flush_c_streams() {
    // SAFETY: a null stream asks libc to flush all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Ends this process and any that its driver forked, without running a driver's destructors.
pub fn end_process_group() -> ! {
    _ = rustix::process::kill_current_process_group(Signal::KILL);
    std::process::abort()
}
