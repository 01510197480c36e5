//! Why a key has no value.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::driver_error::{DriverError, ErrorCause};
use crate::key_map::Extra;
use crate::value::Value;

/// A driver's reply to one question.
pub type Answer<T = Value> = Result<T, Unavailable>;

/// Why a key has no value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Unavailable {
    pub reason: Reason,
    /// For people: the version or extension that is needed, or what went wrong.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// For programs: the status that the driver returned.
    #[serde(default, skip_serializing_if = "DriverError::is_not_written")]
    pub error: Option<Box<DriverError>>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Reason {
    /// The driver or device is older than the query.
    #[strum(to_string = "needs version")]
    NeedsVersion,
    #[strum(to_string = "needs extension")]
    NeedsExtension,
    /// The driver says that the device has no such value.
    Unsupported,
    /// The user may not ask.
    Denied,
    /// Another process was using the device, so it was not measured.
    Busy,
    /// The call failed.
    Error,
    /// The answer had the wrong size or encoding.
    Malformed,
    /// The driver's answers contradict each other, so the value is withheld.
    Inconsistent,
    /// Of a derived row: the value exists, but cannot be had reliably.
    Unknown,
    /// A reason that a later release added.
    #[serde(untagged)]
    #[strum(to_string = "{0}")]
    Other(String),
}

impl Reason {
    pub fn because(self, detail: impl ToString) -> Unavailable {
        Unavailable {
            reason: self,
            detail: detail.to_string(),
            error: None,
            extra: Extra::new(),
        }
    }

    pub fn because_of(self, error: DriverError) -> Unavailable {
        let described = self.because(&error);
        Unavailable {
            error: Some(error.into()),
            ..described
        }
    }

    /// Whether the device is known to lack the value, as opposed to the value being unknown.
    pub fn is_absence(&self) -> bool {
        matches!(
            self,
            Self::NeedsVersion | Self::NeedsExtension | Self::Unsupported
        )
    }
}

impl Unavailable {
    pub fn cause(&self) -> Option<ErrorCause> {
        self.error.as_ref()?.cause()
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.detail.as_str() {
            "" => self.reason.fmt(f),
            detail => write!(f, "{}: {detail}", self.reason),
        }
    }
}
