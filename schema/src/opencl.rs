//! What the OpenCL probe, clinfo's importer and the analysis all need to know of OpenCL.

use crate::device::Device;
use crate::keys::opencl;

/// Platforms that serve other makers' hardware.
const THIRD_PARTY_PLATFORMS: [&str; 5] = [
    "rusticl",
    "Clover",
    "Portable Computing Language",
    "clvk",
    "OpenCLOn12",
];

/// Unpacks a `cl_version`.
pub fn version(packed: u32) -> String {
    format!(
        "{}.{}.{}",
        packed >> 22,
        packed >> 12 & 0x3ff,
        packed & 0xfff
    )
}

/// Whether the device's plain `opencl.*` keys come from a driver that is not its maker's.
pub fn is_third_party(device: &Device) -> bool {
    let platform = device.text(opencl::PLATFORM_NAME);
    platform.is_some_and(|name| THIRD_PARTY_PLATFORMS.contains(&name))
}
