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

    let gpu = &rows.spec.device;
    if !is_integrated && !has_c2c_link(gpu) {
        let [narrowest, _] = narrowest_real_link(gpu);
        // A report may lack the next narrowest link, and then the GPU's own port is the best that is known.
        let needs_own_port = has_virtual_link(gpu) && gpu.flag(pci::HAS_OWN_SWITCH) != Some(true);
        rows.row(device::PCIE_WIDTH)
            .fallbacks()
            .keys(&[narrowest, nvml::CURR_PCIE_LINK_WIDTH])
            .keys_if(needs_own_port, &[pci::CURRENT_LINK_WIDTH]);
    }
}

pub fn has_c2c_link(gpu: &Device) -> bool {
    gpu.flag(nvml::c2c_mode_info::IS_C2C_ENABLED) == Some(true)
}

/// The keys of that link's width, and of what it could be.
pub fn narrowest_real_link(gpu: &Device) -> [Key; 2] {
    use pci::{narrowest_link, narrowest_multilane_link};
    if has_virtual_link(gpu) {
        [
            narrowest_multilane_link::WIDTH,
            narrowest_multilane_link::MAX_WIDTH,
        ]
    } else {
        [narrowest_link::WIDTH, narrowest_link::MAX_WIDTH]
    }
}

/// No real switch feeds a wider card from a port of one lane, but those of hypervisors and USB4 tunnels read so.
fn has_virtual_link(gpu: &Device) -> bool {
    // Behind Arc's own switch the GPU reads one lane, though every card with a switch is wider.
    let card_is_wider = gpu.integer(pci::CURRENT_LINK_WIDTH) > Some(1)
        || gpu.flag(pci::HAS_OWN_SWITCH) == Some(true);
    gpu.integer(pci::narrowest_link::MAX_WIDTH) == Some(1) && card_is_wider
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
