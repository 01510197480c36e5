//! What passes between the supervisor and a probe's process.

use std::fmt;

use schema::join::DeviceIndex;
use schema::{Answer, DriverError, Key, Status, Unavailable};
use serde::{Deserialize, Serialize};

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

/// What calls and values are about.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ValueOwner {
    System,
    Device(DeviceIndex),
    Link { from: DeviceIndex, to: DeviceIndex },
}

impl ValueOwner {
    pub fn device(self) -> Option<u32> {
        match self {
            Self::Device(index) => Some(index.device),
            _ => None,
        }
    }

    /// The whole devices that it involves, in order: none, one, or the two ends of a link.
    pub fn devices(self) -> Vec<u32> {
        match self {
            Self::System => Vec::new(),
            Self::Device(index) => vec![index.device],
            Self::Link { from, to } => vec![from.device.min(to.device), from.device.max(to.device)],
        }
    }
}

/// A call of a driver's function or a read of a file, in terms by which another process knows it again.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub owner: ValueOwner,
    /// Of the function, or of the file without its folder.
    pub name: String,
    /// Set for a file.
    pub path: Option<String>,
    /// Set where the call is made for one value.
    pub key: Option<Key>,
    /// How many calls of this name the owner had before.
    pub number: u32,
}

impl Call {
    /// Starting a driver and listing its devices cannot be done without.
    pub fn can_be_left_out(&self) -> bool {
        self.owner != ValueOwner::System || self.key.is_some() || self.path.is_some()
    }

    /// Whether two calls ask the same, whichever devices they are about.
    pub fn is_same_query(&self, other: &Self) -> bool {
        self.name == other.name
            && self.key == other.key
            && (self.key.is_some() || self.number == other.number)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "reading {path}"),
            None => f.write_str(&self.name),
        }
    }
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
