//! Health, links and settings: a case for each finding, and the healthy machines that look like one.

use schema::keys::nvml;
use schema::{DriverError, Reason};
use serde_json::{Value as Json, json};

use super::fixture::{Case, Machine, amd, case, fails, h100_case, healthy, nvml_fails_a_query};

fn named(name: &str, values: Json) -> Machine {
    let mut machine = Machine::h100_with(values);
    machine.last_device().name = name.into();
    machine
}

fn nvlinks(up: u32, to_switches: u32) -> Json {
    json!({"nvml.nvlink.count": 18, "nvml.nvlink.active_count": up, "nvml.nvlink.switch_count": to_switches})
}

fn lanes(width: u32) -> Json {
    json!({"nvml.curr_pcie_link_width": width, "nvml.max_pcie_link_width": 16})
}

fn generation_2_of_5(state: u32, load: u32) -> Json {
    json!({
        "nvml.curr_pcie_link_generation": 2, "nvml.max_pcie_link_generation": 5,
        "nvml.performance_state": state, "nvml.utilization_rates.gpu": load,
    })
}

pub fn health_cases() -> Vec<Case> {
    vec![
        case(
            fails("nvml", 15, "NVML_ERROR_GPU_IS_LOST", json!({})),
            "error gpu.lost: it failed",
        ),
        case(
            nvml_fails_a_query(15, "NVML_ERROR_GPU_IS_LOST"),
            "error gpu.lost: nvml.temperature (error: query returned 15 (NVML_ERROR_GPU_IS_LOST))",
        ),
        case(
            nvml_fails_a_query(14, "NVML_ERROR_CORRUPTED_INFOROM"),
            "warning inforom.corrupt: nvml.temperature (error: query returned 14 (NVML_ERROR_CORRUPTED_INFOROM))",
        ),
        h100_case(
            json!({"nvml.gpu_recovery_action": "gpu_reset"}),
            "error gpu.recovery: nvml.gpu_recovery_action is gpu_reset",
        ),
        case(
            healthy().unavailable(nvml::UUID, Reason::Error.because_of(DriverError::new(None, 999, Some("NVML_ERROR_UNKNOWN")))),
            "error gpu.lost: nvml.uuid (error: the driver returned 999 (NVML_ERROR_UNKNOWN))",
        ),
        case(
            healthy().source(json!({"name": "nvml", "status": "ok", "imported_from": "nvidia-smi", "properties": {"nvml.device_count": 8}})),
            "note source.partial: it shows 1 of 8",
        ),
        h100_case(
            json!({"nvml.reset_status.reset_required": true}),
            "error gpu.recovery: nvml.reset_status.reset_required is yes",
        ),
        case(
            nvml_fails_a_query(16, "NVML_ERROR_RESET_REQUIRED"),
            "error gpu.recovery: nvml.temperature (error: query returned 16 (NVML_ERROR_RESET_REQUIRED))",
        ),
        case(
            nvml_fails_a_query(8, "NVML_ERROR_INSUFFICIENT_POWER"),
            "error power.insufficient: nvml.temperature (error: query returned 8 (NVML_ERROR_INSUFFICIENT_POWER))",
        ),
        case(
            nvml_fails_a_query(11, "NVML_ERROR_IRQ_ISSUE"),
            "error gpu.interrupts: nvml.temperature (error: query returned 11 (NVML_ERROR_IRQ_ISSUE))",
        ),
        h100_case(
            json!({"nvml.current_clocks_event_reasons": ["hw_slowdown"]}),
            "note gpu.throttled: nvml.current_clocks_event_reasons is hw_slowdown",
        ),
        h100_case(
            json!({"nvml.current_clocks_event_reasons": ["hw_slowdown", "hw_thermal_slowdown", "sw_thermal_slowdown"]}), "warning gpu.slowdown: nvml.current_clocks_event_reasons is hw_slowdown, hw_thermal_slowdown, sw_thermal_slowdown",
        ),
        h100_case(
            json!({"nvml.total_ecc_errors.uncorrected.volatile": 0, "nvml.total_ecc_errors.uncorrected.aggregate": 2}),
            "note ecc.earlier: nvml.total_ecc_errors.uncorrected.aggregate is 2",
        ),
        case(
            amd(json!({"drm.ras.umc.de": 1})),
            "warning ecc.deferred: drm.ras.umc.de is 1",
        ),
        h100_case(
            json!({"nvml.total_ecc_errors.uncorrected.volatile": 2, "nvml.total_ecc_errors.uncorrected.aggregate": 2}),
            "error ecc.uncorrected: nvml.total_ecc_errors.uncorrected.volatile is 2",
        ),
        h100_case(
            json!({"nvml.total_ecc_errors.uncorrected.aggregate": 2}),
            "warning ecc.uncorrected: nvml.total_ecc_errors.uncorrected.aggregate is 2, and it is not known how many are recent",
        ),
        case(
            amd(json!({"drm.ras.umc.ue": 1, "drm.ras.gfx.ce": 9})),
            "error ecc.uncorrected: drm.ras.umc.ue is 1",
        ),
        h100_case(
            json!({"nvml.remapped_rows.is_pending": true}),
            "error memory.repair_pending: nvml.remapped_rows.is_pending is yes",
        ),
        h100_case(
            json!({"nvml.remapped_rows.failure_occurred": true}),
            "error memory.repair_failed: nvml.remapped_rows.failure_occurred is yes",
        ),
    ]
}

pub fn setting_cases() -> Vec<Case> {
    vec![
        h100_case(
            json!({"nvml.compute_mode": "prohibited", "cuda.compute_mode": "prohibited"}),
            "error gpu.prohibited: nvml.compute_mode is prohibited",
        ),
        h100_case(
            json!({"nvml.mig_mode.current": true}),
            "warning mig.no_instance: nvml.mig_mode.current is yes",
        ),
        h100_case(
            json!({"nvml.virtualization_mode": "vgpu", "nvml.grid_license.is_licensed": false}),
            "warning vgpu.unlicensed: nvml.grid_license.is_licensed is no",
        ),
        h100_case(
            json!({"nvml.ecc_mode.current": true, "nvml.ecc_mode.pending": false}),
            "note mode.pending: nvml.ecc_mode.current is yes, and nvml.ecc_mode.pending is no",
        ),
        h100_case(
            json!({"nvml.enforced_power_limit": 400_000, "nvml.power_management_default_limit": 700_000}),
            "warning power.limit_lowered: nvml.enforced_power_limit is 400 W, and nvml.power_management_default_limit is 700 W",
        ),
    ]
}

pub fn link_cases() -> Vec<Case> {
    let guest = || json!({"nvml.virtualization_mode": "passthrough"});
    let joining =
        json!({"nvml.gpu_fabric_info.state": "in_progress", "nvml.persistence_mode": false});
    vec![
        h100_case(nvlinks(12, 12), "error nvlink.down: 12 of 18 are up"),
        h100_case(nvlinks(12, 0), "warning nvlink.down: 12 of 18 are up"),
        case(
            Machine::h100_with(nvlinks(12, 0)).set(guest()),
            "note nvlink.down: 12 of 18 are up",
        ),
        case(
            named("NVIDIA H100 NVL", nvlinks(11, 0)),
            "warning nvlink.down: 11 of 12 are up",
        ),
        h100_case(
            joining,
            "note fabric.manager: nvml.gpu_fabric_info.state is in_progress",
        ),
        h100_case(
            json!({"nvml.gpu_fabric_info.health_summary": "unhealthy"}),
            "error link.down: nvml.gpu_fabric_info.health_summary is unhealthy",
        ),
        h100_case(
            json!({"nvml.gpu_fabric_info.health_mask.degraded_bw": true}),
            "warning link.degraded: nvml.gpu_fabric_info.health_mask.degraded_bw is yes",
        ),
        h100_case(
            lanes(8),
            "warning pcie.narrow: nvml.curr_pcie_link_width is 8, and nvml.max_pcie_link_width is 16",
        ),
        case(
            Machine::h100_with(lanes(8)).set(guest()),
            "note pcie.narrow: nvml.curr_pcie_link_width is 8, and nvml.max_pcie_link_width is 16",
        ),
        case(
            Machine::h100_with(lanes(8))
                .set(guest())
                .set(json!({"nvml.power_management_default_limit": 700_000})),
            "warning pcie.narrow: nvml.curr_pcie_link_width is 8, and nvml.max_pcie_link_width is 16",
        ),
        case(
            Machine::h100_with(lanes(4)).set(guest()),
            "warning pcie.narrow: nvml.curr_pcie_link_width is 4, and nvml.max_pcie_link_width is 16",
        ),
        case(
            named("NVIDIA GeForce RTX 4090", lanes(4)),
            "note pcie.narrow: nvml.curr_pcie_link_width is 4, and nvml.max_pcie_link_width is 16",
        ),
        case(
            Machine::h100_with(lanes(4)).set(generation_2_of_5(8, 0)),
            "note pcie.narrow: nvml.curr_pcie_link_width is 4, and nvml.max_pcie_link_width is 16, while the link is idle",
        ),
        case(
            Machine::h100_with(lanes(4)).set(generation_2_of_5(0, 0)),
            "warning pcie.narrow: nvml.curr_pcie_link_width is 4, and nvml.max_pcie_link_width is 16",
        ),
        h100_case(
            generation_2_of_5(1, 100),
            "warning pcie.slow: nvml.curr_pcie_link_generation is 2, and nvml.max_pcie_link_generation is 5, under load",
        ),
    ]
}

#[test]
fn healthy_machines_that_look_odd_have_no_finding() {
    let machines = [
        named("NVIDIA H100 PCIe", nvlinks(12, 0)),
        named("NVIDIA H100 PCIe", nvlinks(0, 0)),
        Machine::h100_with(lanes(1)).set(json!({"nvml.c2c_mode_info.is_c2c_enabled": true})),
        Machine::h100_with(lanes(16)).set(json!({"pci.current_link_width": 16, "pci.narrowest_link.width": 1, "pci.narrowest_link.max_width": 1})),
        Machine::h100_with(generation_2_of_5(8, 0)),
        Machine::h100_with(generation_2_of_5(8, 90)),
        Machine::h100_with(json!({"nvml.gpu_fabric_info.state": "completed", "nvml.gpu_fabric_info.status": 3})),
        Machine::h100_with(json!({"nvml.gpu_fabric_info.health_mask.incorrect_configuration": "none"})),
        Machine::h100_with(json!({"nvml.current_clocks_event_reasons": ["sw_power_cap"]})),
    ];
    for machine in machines {
        machine.assert_finds(&[]);
    }
}
