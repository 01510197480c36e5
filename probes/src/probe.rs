//! What each source's module provides.

use schema::SourceId;

use crate::protocol::{Failure, ProbeTarget};
use crate::session::Session;
use crate::sysroot::Sysroot;

pub struct Probe {
    pub source: SourceId,
    /// Gives a target for each process to start. It runs in the supervisor, so it loads no library.
    pub targets: fn(&Sysroot) -> Result<Vec<ProbeTarget>, Absent>,
    /// Runs in a process of its own, and records only what the driver says.
    pub run: fn(&Session) -> Result<(), Failure>,
}

/// Why a source is not installed.
pub struct Absent(pub String);

/// The one target of a probe that reads a folder, if that exists.
pub fn require_folder(sysroot: &Sysroot, folder: &str) -> Result<Vec<ProbeTarget>, Absent> {
    if sysroot.join(folder).exists() {
        Ok(vec![ProbeTarget::default()])
    } else {
        Err(Absent(format!("there is no /{folder}")))
    }
}
