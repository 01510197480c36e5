//! The quick way to read a clean report.
//!
//! Most of a report's bytes are in blocks that are only passed over, which sonic-rs does in under half the time that
//! serde_json takes. It gains nothing in WebAssembly, and serde_json explains every error, so both give one message.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::Report;

thread_local! {
    /// Each library has its own type for a raw value, and serde cannot tell which library is at work.
    static IS_QUICK: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// The report, if the text is one and nothing else.
#[cfg(not(target_family = "wasm"))]
pub fn report(json: &str) -> Option<Report> {
    IS_QUICK.set(true);
    let report = sonic_rs::from_str(json).ok();
    IS_QUICK.set(false);
    report
}

#[cfg(target_family = "wasm")]
pub fn report(_: &str) -> Option<Report> {
    None
}

/// The next value's text, unparsed.
pub fn raw<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Cow<'de, str>, D::Error> {
    #[cfg(not(target_family = "wasm"))]
    if IS_QUICK.get() {
        return Ok(sonic_rs::LazyValue::deserialize(deserializer)?.as_raw_cow());
    }
    Ok(<&RawValue>::deserialize(deserializer)?.get().into())
}

/// Runs serde_json within a quick reading, as for the blocks inside the links.
pub fn suspended<T>(parse: impl FnOnce() -> T) -> T {
    let was_quick = IS_QUICK.replace(false);
    let parsed = parse();
    IS_QUICK.set(was_quick);
    parsed
}
