//! What the supervisor asks of one process of a probe.

use schema::SourceId;
use serde::{Deserialize, Serialize};

use crate::protocol::ProbeTarget;
use crate::recovery::Recovery;
use crate::sysroot::Sysroot;

/// The first argument of a probe's process. The second is its [`Job`], as JSON.
pub const CHILD_ARGUMENT: &str = "--probe-job";

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub source: SourceId,
    pub target: ProbeTarget,
    pub sysroot: Sysroot,
    pub recovery: Recovery,
    /// The user has asked for measurements, and so allows work on the devices.
    pub may_use_devices: bool,
}

impl Job {
    pub fn new(source: SourceId, target: ProbeTarget, sysroot: &Sysroot) -> Self {
        Self {
            source,
            target,
            sysroot: sysroot.clone(),
            recovery: Recovery::default(),
            may_use_devices: false,
        }
    }
}
