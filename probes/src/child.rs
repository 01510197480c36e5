//! The start of a probe's process.

use std::io;
use std::time::Duration;

use crate::job::{CHILD_ARGUMENT, Job};
use crate::protocol::Failure;
use crate::session::Session;
use crate::{measure, os, sources};

/// How long a finished child waits for the others before it frees its driver.
const LINGER: Duration = Duration::from_secs(1);

/// If this process was started to run a probe, runs it and never returns.
///
/// Call it first in `main`, since whatever comes before it also runs in every probe's process.
pub fn serve_if_child() -> io::Result<()> {
    let Some(job) = own_job()? else {
        return Ok(());
    };
    let mut probes = sources::PROBES.iter().chain([&measure::PROBE]);
    let Some(probe) = probes.find(|probe| probe.source == job.source) else {
        return Err(io::Error::other(format!(
            "no probe is named {}",
            job.source
        )));
    };
    os::isolate()?;
    let session = Session::new(job, os::connect_to_supervisor()?);
    let result = (probe.run)(&session);
    // What a driver has printed may explain its failure.
    os::flush_c_streams();
    session.finish(result);
    std::thread::sleep(LINGER);
    os::end_process_group()
}

/// Ends a probe's process that has run on into the program's own work, where it would start children in its turn.
pub fn end_if_child() {
    let Ok(Some(job)) = own_job() else {
        return;
    };
    let Ok(channel) = os::connect_to_supervisor() else {
        std::process::abort();
    };
    let failure = Failure::failed("the program does not call serve_if_child first in main");
    Session::new(job, channel).finish(Err(failure));
    os::end_process_group()
}

fn own_job() -> io::Result<Option<Job>> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != CHILD_ARGUMENT) {
        return Ok(None);
    }
    let json = arguments.next().unwrap_or_default();
    Ok(Some(serde_json::from_slice(json.as_encoded_bytes())?))
}
