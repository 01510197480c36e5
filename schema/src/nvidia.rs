//! The releases of NVIDIA's driver, whose numbers decide what some of NVML's values mean.

/// Before this branch the driver counts its own reserve as memory in use, and has no figure for it.
pub const FIRST_BRANCH_WITH_RESERVE: u32 = 510;

/// 580 of "580.95.05".
pub fn driver_branch(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}
