//! What passes between the supervisor and a probe's process.

use schema::join::Slot;
use schema::{Answer, Status};
use serde::{Deserialize, Serialize};

use crate::probes::{Sysroot, Target};

/// The first argument of a probe's process. The second is its [`Job`].
pub const CHILD_ARGUMENT: &str = "--probe-job";

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub source: String,
    pub target: Target,
    pub sysroot: Sysroot,
    /// Devices on which an earlier process crashed or stalled.
    pub avoid: Vec<u32>,
}

/// What the following calls and values are about.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Subject {
    #[default]
    System,
    Device(Slot),
    Link(Slot, Slot),
}

/// One JSON line from a probe. Each call is announced first, so a crash or a hang can be pinned on it.
#[derive(Serialize, Deserialize)]
pub enum Message {
    About(Subject),
    Asking(String),
    Calling(String),
    Answered(String, Answer),
    Loaded(String),
    /// Something failed, and the probe goes on with the rest.
    Fault(String),
    Finished(Option<(Status, String)>),
}
