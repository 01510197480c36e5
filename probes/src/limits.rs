//! Tells a low limit on processes or open files from a driver's fault.
//!
//! A driver that cannot start a thread or open a file aborts, or returns an error that does not say why.

use std::sync::Mutex;
use std::{io, thread};

use schema::{DriverError, ErrorCause, KnownError, Source, SourceId, Status};

use crate::os;
use crate::protocol::Failure;

/// The supervisor holds four for each child, and a driver a few for each GPU.
const FILES_NEEDED: u64 = 128;

/// Each source takes five with its supervisor's, and its driver a few more. PoCL adds one for each core.
const THREADS_NEEDED: usize = 96;

/// Files that cannot be opened would pass for absent, so this is asked before any source is.
pub fn too_few_files() -> Option<Failure> {
    let limit = os::open_file_limit().filter(|limit| *limit < FILES_NEEDED)?;
    let detail = format!("the limit on open files is {limit}, and {FILES_NEEDED} are needed");
    Some(failure(detail, os::TOO_MANY_FILES))
}

pub fn could_not_start(error: &io::Error) -> Failure {
    let detail = match error.kind() {
        io::ErrorKind::WouldBlock => {
            "could not start a process: the limit on processes is too low".into()
        }
        _ => format!("could not start a process: {error}"),
    };
    match error.raw_os_error() {
        Some(errno) => failure(detail, errno),
        None => Failure::failed(detail),
    }
}

/// Puts faults with no known cause down to the limit on processes, if it leaves too little room.
pub fn explain_faults<'a>(sources: impl Iterator<Item = &'a mut Source>) {
    let is_unexplained = |source: &&mut Source| {
        matches!(source.status, Status::Failed | Status::Crashed)
            && matches!(source.cause(), None | Some(ErrorCause::Unexplained))
    };
    let unexplained = Vec::from_iter(sources.filter(is_unexplained));
    if unexplained.is_empty() {
        return;
    }
    let Err(error) = try_starting_threads() else {
        return;
    };
    for source in unexplained {
        let symptom = source.detail.take().unwrap_or_default();
        source.status = Status::Failed;
        source.detail = Some(format!(
            "the limit on processes is too low, and led to: {symptom}"
        ));
        source.error = could_not_start(&error).error;
    }
}

/// `ulimit -u` and a cgroup's `pids.max` count the user's other processes too, so only trying tells what is left.
fn try_starting_threads() -> io::Result<()> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let gate = Mutex::new(());
    thread::scope(|scope| {
        let _closed = gate.lock();
        for _ in 0..THREADS_NEEDED + cores {
            thread::Builder::new()
                .stack_size(64 << 10)
                .spawn_scoped(scope, || drop(gate.lock()))?;
        }
        Ok(())
    })
}

fn failure(detail: String, errno: i32) -> Failure {
    let name = KnownError::find(SourceId::Host, errno.into()).map(|known| known.name);
    Failure {
        error: Some(DriverError::new(None, errno.into(), name).into()),
        ..Failure::failed(detail)
    }
}
