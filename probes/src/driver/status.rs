//! Turns what a driver's function returned into an answer.
//!
//! A status stays a plain integer, since a code that a Rust enum lacks would be undefined behaviour.

use schema::{Answer, DriverError, Reason, Unavailable};

/// More devices than any node has. A driver that claims more is not believed.
pub const MAX_DEVICES: u32 = 1024;

/// An API's status codes: each with its name, and what it means for the value that was asked for.
pub struct Statuses(pub &'static [(i32, &'static str, Reason)]);

impl Statuses {
    /// Zero is success in every API.
    pub fn check(&self, function: &str, code: i32) -> Answer<()> {
        match code {
            0 => Ok(()),
            _ => Err(self.explain(Some(function), code)),
        }
    }

    pub fn explain(&self, function: Option<&str>, code: i32) -> Unavailable {
        let error = |name| DriverError::new(function, code.into(), name);
        match self.0.iter().find(|(known, ..)| *known == code) {
            Some((_, name, reason)) => reason.clone().because_of(error(Some(name))),
            None => Reason::Error.because_of(error(None)),
        }
    }

    #[cfg(test)]
    pub fn assert_agree_with_catalogue(&self, source: schema::SourceId) {
        let mut known_errors = Vec::from_iter(schema::KNOWN_ERRORS);
        // CUDA's runtime has codes of its own, which only imports hold.
        known_errors.retain(|known| known.source == source && !known.name.starts_with("cudaError"));
        assert!(!known_errors.is_empty());
        for known in known_errors {
            let error = self.explain(None, known.code as i32).error.unwrap();
            assert_eq!(error.name.as_deref(), Some(known.name));
        }
    }
}

/// Whether a call failed with this status.
pub fn has_code(why: &Unavailable, code: impl Into<i64>) -> bool {
    why.error.as_ref().map(|error| error.code) == Some(code.into())
}

pub fn not_exported(function: &str) -> Unavailable {
    Reason::NeedsVersion.because(format!("a driver that has {function}"))
}

/// Takes the answer of an older function, if the driver is too old for the one that was called.
pub fn or_older<T>(answer: Answer<T>, older: impl FnOnce() -> Answer<T>) -> Answer<T> {
    match answer {
        Err(why) if why.reason == Reason::NeedsVersion => older(),
        answer => answer,
    }
}

/// Checks a count that a buffer or a loop will be sized by.
pub fn check_count(function: &str, count: impl Into<i64>) -> Answer<u32> {
    let count = count.into();
    match u32::try_from(count) {
        Ok(count @ ..=MAX_DEVICES) => Ok(count),
        _ => Err(Reason::Malformed.because(format!("{function} gave a count of {count}"))),
    }
}
