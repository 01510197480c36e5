//! Figures that a driver makes up where it does not know. They are no fault, and never become common rows.

use schema::keys::{cuda, nvml, opencl};
use schema::{Device, Key, Vendor};

/// The compute capabilities of Tegra, from the K1 to Thor.
const TEGRA: [(u64, u64); 7] = [(3, 2), (5, 3), (6, 2), (7, 2), (8, 7), (10, 1), (11, 0)];
const GB10: (u64, u64) = (12, 1);

/// No GPU's highest clock is this low. Adreno says 1 MHz, Mali 5 or 100, and OpenCLOn12 says 12.
const MOST_MADE_UP_MHZ: u64 = 100;

/// Why a GPU's value under a key says nothing of the hardware, if that is so.
pub fn why_placeholder(gpu: &Device, key: Key) -> Option<&'static str> {
    match key {
        cuda::CLOCK_RATE | cuda::MEMORY_CLOCK_RATE | cuda::GLOBAL_MEMORY_BUS_WIDTH => {
            of_nvidia_soc(gpu, key)
        }
        nvml::VBIOS_VERSION => nvidia_vbios(gpu),
        opencl::MAX_CLOCK_FREQUENCY => opencl_clock(gpu),
        opencl::MAX_COMPUTE_UNITS => opencl_compute_units(gpu),
        _ => None,
    }
}

fn of_nvidia_soc(gpu: &Device, key: Key) -> Option<&'static str> {
    let capability = (
        gpu.integer(cuda::COMPUTE_CAPABILITY_MAJOR)?,
        gpu.integer(cuda::COMPUTE_CAPABILITY_MINOR)?,
    );
    if capability == GB10 && key == cuda::MEMORY_CLOCK_RATE {
        Some("on a GB10, CUDA gives the memory's data rate as its clock")
    } else if !TEGRA.contains(&capability) {
        None
    } else if key == cuda::CLOCK_RATE {
        let is_too_low = gpu.integer(key)? <= MOST_MADE_UP_MHZ * 1000;
        is_too_low.then_some("this Jetson's driver gives a placeholder for the clock")
    } else {
        // One model gives 64, 128 or 256 bits by release, and often the GPU's own clock.
        Some("a Jetson's driver gives placeholders for the memory's clock and bus")
    }
}

/// "??.??.??.??.??" or "00.00.00.00.00".
fn nvidia_vbios(gpu: &Device) -> Option<&'static str> {
    let mut characters = gpu.text(nvml::VBIOS_VERSION)?.chars();
    let is_blank = characters.all(|character| "?0.".contains(character));
    is_blank.then_some("the driver has not read the VBIOS")
}

fn opencl_clock(gpu: &Device) -> Option<&'static str> {
    let megahertz = gpu.integer(opencl::MAX_CLOCK_FREQUENCY)?;
    let maker = gpu.integer(opencl::VENDOR_ID).and_then(Vendor::with_pci_id);
    let name = gpu.text(opencl::NAME).unwrap_or("");
    if megahertz <= MOST_MADE_UP_MHZ {
        return Some("the OpenCL driver gives a placeholder for the clock");
    }
    match gpu.text(opencl::PLATFORM_NAME) {
        Some("rusticl" | "Clover") if maker != Some(Vendor::Amd) => {
            Some("Mesa gives a fixed clock for most GPUs that are not AMD's")
        }
        Some("Intel Gen OCL Driver") => Some("Beignet gives 1000 MHz for every model"),
        _ if megahertz == 1000 && name.starts_with("Apple ") => {
            Some("Apple's driver gives 1000 MHz for every model")
        }
        _ => None,
    }
}

fn opencl_compute_units(gpu: &Device) -> Option<&'static str> {
    let version = gpu.text(opencl::VERSION).unwrap_or("");
    let is_layered = version.contains("CLVK") || schema::opencl::is_third_party(gpu);
    // Vulkan and Direct3D have no such query, so the drivers on top of them say 1. Panfrost once said 9999.
    let is_made_up = matches!(gpu.integer(opencl::MAX_COMPUTE_UNITS)?, 1 | 9999);
    (is_layered && is_made_up).then_some("this OpenCL driver cannot count compute units")
}
