//! What passes between the supervisor and a probe's process.

use schema::{Answer, DriverError, Key, SourceId, Status, Unavailable};
use serde::{Deserialize, Serialize};

use crate::recovery::{Call, Recovery, ValueOwner};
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

/// What one process of a probe looks at.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ProbeTarget {
    /// Set where an API has several drivers, each of which gets a process.
    pub driver: Option<String>,
    /// The libraries to try, in order.
    pub libraries: Vec<String>,
    /// Variables to set in the process.
    pub environment: Vec<(String, String)>,
    pub measured_device: Option<MeasuredDevice>,
}

/// A device, by the number that the API's probe gave it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum MeasuredDevice {
    Cuda {
        ordinal: u32,
    },
    /// Counted through all the platforms of the target's driver.
    OpenCl {
        number: u32,
    },
}

/// One JSON line from a probe. Each call is announced first, so that a crash or a hang can be pinned on it.
#[derive(Serialize, Deserialize)]
pub enum Message {
    About(ValueOwner),
    Calling(Call),
    /// A step that no process can leave out, such as loading a library.
    Doing(String),
    Answered(Key, Answer),
    Loaded(String),
    /// Something failed, and the probe goes on with the rest.
    Fault(Failure),
    Finished(Result<(), Failure>),
}

/// Why a source gave less than everything.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub status: Status,
    pub detail: String,
    pub error: Option<Box<DriverError>>,
}

impl Failure {
    pub fn new(status: Status, detail: impl ToString) -> Self {
        Self {
            status,
            detail: detail.to_string(),
            error: None,
        }
    }

    pub fn failed(detail: impl ToString) -> Self {
        Self::new(Status::Failed, detail)
    }

    pub fn no_devices(detail: impl ToString) -> Self {
        Self::new(Status::NoDevices, detail)
    }

    /// Adds the driver's error, if the reason holds one.
    pub fn caused_by(self, why: &Unavailable) -> Self {
        Self {
            error: why.error.clone(),
            ..self
        }
    }

    pub fn on_device(device: u32, why: &Unavailable) -> Self {
        Self::failed(format!("{} on device {device}", why.detail)).caused_by(why)
    }
}

impl From<Unavailable> for Failure {
    fn from(why: Unavailable) -> Self {
        Self::failed(&why.detail).caused_by(&why)
    }
}
