//! One probe for each source. A probe runs in a process of its own, and only records what it is told.

mod cuda;
mod drm;
mod hip;
mod host;
mod hsa;
mod kfd;
mod level_zero;
mod measure;
mod nvml;
mod opencl;
mod pci;
mod support;

pub use host::{PROBE as HOST, host_name};
pub use measure::PROBE as MEASURE;
use serde::{Deserialize, Serialize};
pub use support::sysroot::Sysroot;

use crate::collect::{Failure, Session};

/// Every source. The slowest drivers come first, because probes are started in this order.
pub const ALL: &[Probe] = &[
    cuda::PROBE,
    opencl::PROBE,
    nvml::PROBE,
    hip::PROBE,
    hsa::PROBE,
    level_zero::PROBE,
    kfd::PROBE,
    drm::PROBE,
    pci::PROBE,
];

pub struct Probe {
    pub name: &'static str,
    /// Runs in the supervisor, so it loads nothing. An error says why the source is absent.
    pub targets: fn(&Sysroot) -> Result<Vec<Target>, String>,
    pub run: fn(&Session) -> Result<(), Failure>,
}

/// What one process of a probe looks at.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Target {
    /// Set where an API has several drivers, each of which gets a process.
    pub driver: Option<String>,
    /// The libraries to try, in order.
    pub libraries: Vec<String>,
    /// Variables to set in the process.
    pub environment: Vec<(String, String)>,
    /// The one device to measure.
    pub device: Option<Chosen>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Chosen {
    /// The name of its OpenCL platform, or `None` for CUDA.
    pub platform: Option<String>,
    pub index: usize,
}

pub fn named(name: &str) -> Option<&'static Probe> {
    ALL.iter()
        .chain([&HOST, &MEASURE])
        .find(|probe| probe.name == name)
}
