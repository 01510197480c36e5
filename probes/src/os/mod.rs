//! The calls into the operating system: child processes, the channel to them, and loading libraries.
//!
//! Another system needs a module with the same items as `unsupported`. It also needs its own library names in each
//! of `sources`, search folders in `driver::library`, and a way to list OpenCL's drivers. The sources that read `/sys`,
//! `/proc` and `/dev` are Linux's alone.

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
