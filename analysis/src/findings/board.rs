//! Whether a GPU is made for PCs or for servers. A narrow link or a lowered power limit is usual only in a PC.

use schema::Vendor;
use schema::keys::{arch, nvml};

use crate::node::DeviceType;

/// The families of AMD's and Intel's that are sold for servers only.
const SERVER_FAMILIES: [&str; 6] = ["CDNA1", "CDNA2", "CDNA3", "CDNA4", "Xe-HP", "Xe-HPC"];
/// Server products whose chips are sold for PCs too.
const SERVER_PRODUCT_LINES: [&str; 3] = ["Instinct", "Server", "Data Center"];
/// For NVIDIA, whose architectures serve both, and for an architecture that the tables lack. "Radeon" alone says
/// nothing, since libdrm calls any chip that it does not know "AMD Radeon Graphics".
const PC_PRODUCT_LINES: [&str; 6] = ["GeForce", "TITAN", "Quadro", "RTX", "Radeon RX", "Arc"];

/// Desktops and laptops wire fewer lanes than a GPU has, and set power limits of their own.
pub fn is_for_pcs(device_type: &DeviceType) -> bool {
    let gpu = &device_type.spec.device;
    let is_of = |lines: &[&str]| lines.iter().any(|line| gpu.name.contains(line));
    if is_of(&SERVER_PRODUCT_LINES) {
        return false;
    }
    if matches!(device_type.vendor, Some(Vendor::Amd | Vendor::Intel))
        && let Some(family) = device_type
            .get(arch::FAMILY)
            .and_then(|family| family.as_text())
    {
        return !SERVER_FAMILIES.contains(&family);
    }
    let has_pc_brand = matches!(
        gpu.text(nvml::BRAND),
        Some("quadro" | "nvidia_rtx" | "quadro_rtx")
    );
    has_pc_brand || is_of(&PC_PRODUCT_LINES)
}
