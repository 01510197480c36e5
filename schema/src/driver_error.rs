//! A status that a driver or the operating system returned.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::SourceId;
use crate::key_map::Extra;

/// The call that failed, and the code that it returned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct DriverError {
    /// The function. Another tool's output may not name it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    pub code: i64,
    /// The vendor's constant for the code, where it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The report held only a sentence, from which the reader took this. It is not written back.
    #[serde(skip)]
    pub is_inferred: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

/// What an error means, whichever API returned it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorCause {
    /// The runtime is newer than the driver, or found no driver at all.
    DriverTooOld,
    /// The API did not start, and its code does not say why.
    InitFailed,
    /// Another process holds the GPU, or its compute mode forbids its use.
    DeviceBusy,
    UncorrectableEcc,
    /// ROCr's code for a lack of resources, which it gives for any failure to start on the kernel driver.
    KfdRefused,
    /// OpenCL made no kernel of valid source.
    BuildFailed,
    /// The OpenCL loader found no driver.
    NoPlatform,
    StubLibrary,
    NoDevice,
    FabricNotReady,
    VersionMismatch,
    Permission,
    MissingFile,
    /// The limit on processes or on open files was reached.
    ResourceLimit,
    CorruptInforom,
    GpuLost,
    ResetRequired,
    /// The driver's code for an error that it cannot name.
    Unexplained,
    /// A power cable of the board is not attached.
    InsufficientPower,
    /// The kernel module is not loaded, or does not answer.
    DriverNotLoaded,
    Timeout,
    /// The kernel driver gets no interrupts from the GPU.
    InterruptFault,
    /// The operating system refused the request, as when a container was not given the GPU.
    BlockedByOs,
    /// The driver ran out of memory, or of something else that it needs.
    OutOfResources,
    /// The GPU is not ready for requests: it is starting, or has had a fault.
    NotReady,
    /// The GPU is in a state in which it cannot answer.
    InvalidState,
}

/// A row of `catalogue/errors.tsv`. The operating system's errors have the source `host`.
pub struct KnownError {
    pub source: SourceId,
    pub code: i64,
    pub name: &'static str,
    pub cause: ErrorCause,
    /// How the vendor's tools print it.
    pub message: Option<&'static str>,
}

/// The errors that findings tell apart.
pub const KNOWN_ERRORS: &[KnownError] = include!(concat!(env!("OUT_DIR"), "/errors.rs"));

impl KnownError {
    pub fn find(source: SourceId, code: i64) -> Option<&'static Self> {
        KNOWN_ERRORS
            .iter()
            .find(|known| known.source == source && known.code == code)
    }
}

impl DriverError {
    pub fn new(call: Option<&str>, code: i64, name: Option<&str>) -> Self {
        Self {
            call: call.map(Into::into),
            code,
            name: name.map(Into::into),
            ..Self::default()
        }
    }

    /// The operating system's error.
    pub fn os(call: Option<&str>, errno: i64) -> Self {
        let known = KnownError::find(SourceId::Host, errno);
        Self::new(call, errno, known.map(|known| known.name))
    }

    /// Constants are unique among all APIs, unlike codes.
    pub fn cause(&self) -> Option<ErrorCause> {
        let name = self.name.as_deref()?;
        let known = KNOWN_ERRORS.iter().find(|known| known.name == name)?;
        Some(known.cause)
    }

    pub(crate) fn is_not_written(error: &Option<Box<Self>>) -> bool {
        error.as_ref().is_none_or(|error| error.is_inferred)
    }
}

/// "cuInit returned 803 (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)"
impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} returned ",
            self.call.as_deref().unwrap_or("the driver")
        )?;
        // The headers of HSA and Level Zero give their large codes in hex.
        if self.code >= 0x1000 {
            write!(f, "{:#x}", self.code)?;
        } else {
            write!(f, "{}", self.code)?;
        }
        match &self.name {
            Some(name) => write!(f, " ({name})"),
            None => Ok(()),
        }
    }
}
