//! The PCIe link to the host. A GPU that is joined to its CPU by NVLink-C2C moves no data over it, and so has no width.

use schema::keys::{device, drm, level_zero, nvml, pci};
use schema::{Device, Key, Vendor};

use super::rows::Rows;

/// From this performance state on, one of NVIDIA's GPUs runs no kernel.
const FIRST_IDLE_STATE: u64 = 5;

pub fn fill(rows: &mut Rows) {
    let is_integrated = rows.flag(device::INTEGRATED) == Some(true);
    // Behind a card's own switch, the GPU's port says nothing of the slot.
    let may_have_own_switch = !rows.spec.has_pci_path
        || rows.flag(pci::HAS_OWN_SWITCH) == Some(true)
        || rows.is_gpu_of(Vendor::Intel);
    let port_faces_slot =
        !is_integrated && (rows.is_gpu_of(Vendor::Nvidia) || !may_have_own_switch);

    let mut row = rows.row(device::PCIE_GENERATION);
    row.fallbacks().keys(&[nvml::GPU_MAX_PCIE_LINK_GENERATION]);
    if port_faces_slot {
        // Generations 1 and 2 run at 2.5 and 5 GT/s. Generation 3 runs at 8, and each later one doubles that.
        let generation = |[rate]: [f64; 1]| if rate < 8.0 { rate / 2.5 } else { rate.log2() };
        row.formula("the generation of {}", [pci::MAX_LINK_SPEED], generation);
    }
    row.keys(&[level_zero::pci_properties::max_speed::GEN_VERSION]);

    if !is_integrated && rows.flag(nvml::c2c_mode_info::IS_C2C_ENABLED) != Some(true) {
        let is_real = !is_virtual_link(&rows.spec.device);
        rows.row(device::PCIE_WIDTH)
            .fallbacks()
            .keys_if(is_real, &[pci::narrowest_link::WIDTH])
            .keys(&[nvml::CURR_PCIE_LINK_WIDTH])
            .keys_if(!is_real, &[pci::CURRENT_LINK_WIDTH]);
    }
}

/// Whether the narrowest link is that of a hypervisor's switch, which reads one lane and feeds more.
pub fn is_virtual_link(gpu: &Device) -> bool {
    gpu.integer(pci::narrowest_link::MAX_WIDTH) == Some(1)
        && gpu.integer(pci::CURRENT_LINK_WIDTH) > Some(1)
}

/// Whether the link may be narrow only to save power, so that its width says nothing of the slot.
pub fn host_link_is_idle(gpu: &Device) -> bool {
    let is_below = |now: Key, most: Key| {
        let pair = gpu.integer(now).zip(gpu.integer(most));
        pair.is_some_and(|(now, most)| now < most)
    };
    let nvidias_is_idle = gpu.integer(nvml::PERFORMANCE_STATE) >= Some(FIRST_IDLE_STATE)
        && is_below(
            nvml::CURR_PCIE_LINK_GENERATION,
            nvml::MAX_PCIE_LINK_GENERATION,
        )
        && is_below(nvml::CURR_PCIE_LINK_WIDTH, nvml::MAX_PCIE_LINK_WIDTH);
    nvidias_is_idle || is_below(drm::pp_dpm_pcie::WIDTH, drm::pp_dpm_pcie::MAX_WIDTH)
}
