//! Measures what a device delivers. This runs in a process of its own for each device, as a probe does.
//!
//! `suite` has the timing, the statistics and the checks. A backend only allocates, launches and copies.

mod cuda;
mod opencl;
mod suite;

use anyhow::Result;

use super::Probe;
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "measured",
    targets: |_| Ok(Vec::new()),
    run,
};

/// Every kernel takes the data buffer, the output buffer and one number. `kernels.cl` says what each does.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Kernel {
    FillWords,
    SumWords,
    ChainFp32,
    ChainFp64,
    ProveLimits,
    DoNothing,
}

#[derive(Clone, Copy)]
struct Launch {
    kernel: Kernel,
    blocks: u32,
    threads: u32,
    shared_bytes: u32,
    number: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    ToDevice,
    ToHost,
}

/// What a device claims, and what is free on it.
struct Limits {
    compute_units: u32,
    threads: u32,
    shared_bytes: u32,
    has_fp64: bool,
    /// A quarter of the free memory at most.
    spare_bytes: usize,
}

/// The sizes of the buffers, in 32-bit words.
struct Sizes {
    data: usize,
    output: usize,
    pinned: usize,
}

/// Times are in seconds, by the device's own events.
trait Backend {
    fn launch(&mut self, launch: Launch, times: u32) -> Result<f64>;
    fn output(&mut self, words: usize) -> Result<Vec<u32>>;
    /// Copies between the pinned buffer and the start of the data buffer.
    fn transfer(&mut self, direction: Direction) -> Result<f64>;
    fn pinned(&mut self) -> Result<&mut [u32]>;
    /// What the driver compiled the kernels for, where it tells.
    fn architecture(&self) -> Option<String>;
}

fn run(session: &Session) -> Result<(), Failure> {
    let Some(device) = session
        .target()
        .device
        .as_ref()
        .filter(|_| session.turn_to_device(0))
    else {
        return Ok(());
    };
    session.calling("creating a context");
    let measured = match &device.platform {
        None => cuda::Cuda::open(device.index)
            .map(|(mut backend, limits)| suite::run(session, &mut backend, &limits)),
        Some(platform) => opencl::OpenCl::open(platform, device.index)
            .map(|(mut backend, limits)| suite::run(session, &mut backend, &limits)),
    };
    measured.map_err(|error| Failure::failed(format!("{error:#}")))
}
