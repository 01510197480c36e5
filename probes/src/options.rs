//! What a caller can choose about a collection.

use std::path::PathBuf;
use std::time::Duration;

use schema::SourceId;

#[derive(Clone, Debug)]
pub struct Options {
    /// Sources to leave out. They are not asked, even to tell whether a device is free to be measured.
    pub skipped: Vec<SourceId>,
    /// How long the drivers may take, side by side. Each device that is measured gets as long again.
    pub timeout: Duration,
    /// The root under which `/sys`, `/proc`, `/dev` and `/etc` are read.
    pub sysroot: PathBuf,
    /// Whether to run kernels that measure each device.
    pub measure: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            skipped: Vec::new(),
            timeout: Duration::from_secs(30),
            sysroot: "/".into(),
            measure: false,
        }
    }
}
