//! All that depends on the operating system: child processes, the channel to them, and loading libraries.
//!
//! Another system needs a module with the same items as `unsupported`.

#[cfg(target_os = "linux")]
mod linux;
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
mod types;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(target_os = "linux")]
pub use linux::*;
pub use types::{Event, LoadedLibrary};
#[cfg(not(target_os = "linux"))]
pub use unsupported::*;
