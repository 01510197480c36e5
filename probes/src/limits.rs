//! Tells a low limit on processes or open files from a driver's fault.
//!
//! A driver that cannot start a thread or open a file aborts, or returns an error that does not say why.

use std::sync::Mutex;
use std::{io, thread};

use schema::{DriverError, ErrorCause, Source, SourceId, Status};

use crate::os;
use crate::protocol::Failure;

/// The supervisor holds four for each child, and a driver a few for each GPU.
const FILES_NEEDED: u64 = 128;

/// Each source takes five with its supervisor's, and its driver a few more.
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

/// Puts faults with no known cause down to the limit on processes, if it leaves their source too little room.
pub fn explain_faults<'a>(sources: impl Iterator<Item = &'a mut Source>) {
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    for source in sources {
        let is_unexplained = matches!(source.status, Status::Failed | Status::Crashed)
            && matches!(source.cause(), None | Some(ErrorCause::Unexplained));
        if is_unexplained
            && let Err(error) = try_starting_threads(threads_needed(source.name, cores()))
        {
            blame_limit(source, &error);
        }
    }
}

/// PoCL starts a thread for each core. No other API's driver does.
fn threads_needed(source: SourceId, cores: usize) -> usize {
    match source {
        SourceId::Opencl => THREADS_NEEDED + cores,
        _ => THREADS_NEEDED,
    }
}

/// The limit is only the likely cause, so the driver's own error stays in the detail.
fn blame_limit(source: &mut Source, limit: &io::Error) {
    let mut symptom = source.detail.take().unwrap_or_default();
    if let Some(error) = &source.error
        && !symptom.contains(&error.to_string())
    {
        symptom = format!("{symptom}: {error}");
    }
    source.status = Status::Failed;
    source.detail = Some(format!(
        "the limit on processes is too low, and may have led to: {symptom}"
    ));
    source.error = could_not_start(limit).error;
}

/// `ulimit -u` and a cgroup's `pids.max` count the user's other processes too, so only trying tells what is left.
fn try_starting_threads(count: usize) -> io::Result<()> {
    let gate = Mutex::new(());
    thread::scope(|scope| {
        let _closed = gate.lock();
        for _ in 0..count {
            thread::Builder::new()
                .stack_size(64 << 10)
                .spawn_scoped(scope, || drop(gate.lock()))?;
        }
        Ok(())
    })
}

fn failure(detail: String, errno: i32) -> Failure {
    Failure {
        error: Some(DriverError::os(None, errno.into()).into()),
        ..Failure::failed(detail)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn many_cores_count_against_opencl_alone() {
        assert_eq!(threads_needed(SourceId::Cuda, 384), 96);
        assert_eq!(threads_needed(SourceId::Opencl, 384), 480);
    }

    #[test]
    fn the_drivers_error_is_told_once_when_the_limit_is_blamed() {
        for (detail, symptom) in [
            ("cuInit returned 999", "cuInit returned 999"),
            ("no context", "no context: cuInit returned 999"),
        ] {
            let error = json!({"call": "cuInit", "code": 999});
            let json =
                json!({"name": "cuda", "status": "failed", "detail": detail, "error": error});
            let mut source: Source = serde_json::from_value(json).unwrap();
            blame_limit(&mut source, &io::Error::from_raw_os_error(libc::EAGAIN));
            assert_eq!(source.cause(), Some(ErrorCause::ResourceLimit));
            assert_eq!(
                source.detail.unwrap(),
                format!("the limit on processes is too low, and may have led to: {symptom}")
            );
        }
    }
}
