//! Where a GPU is at home, which decides what is odd about it.

use schema::Device;
use schema::keys::nvml;

const PC_PRODUCT_LINES: [&str; 6] = ["GeForce", "TITAN", "Quadro", "RTX", "Radeon", "Arc"];
const SERVER_PRODUCT_LINES: [&str; 2] = ["Instinct", "Server"];

/// Whether it is made for desktops and laptops, which wire fewer lanes than it has and set power limits of their own.
pub fn is_for_pcs(gpu: &Device) -> bool {
    let is_of = |lines: &[&str]| lines.iter().any(|line| gpu.name.contains(line));
    let has_pc_brand = matches!(
        gpu.text(nvml::BRAND),
        Some("quadro" | "nvidia_rtx" | "quadro_rtx")
    );
    (has_pc_brand || is_of(&PC_PRODUCT_LINES)) && !is_of(&SERVER_PRODUCT_LINES)
}

pub fn is_in_guest(gpu: &Device) -> bool {
    matches!(
        gpu.text(nvml::VIRTUALIZATION_MODE),
        Some("passthrough" | "vgpu")
    )
}
