//! Faults that only several values, or several devices, show.

use itertools::Itertools;
use schema::keys::{device, health, nvml};
use schema::{DriverError, Key, Reason, Unavailable, Value};
use serde_json::{Value as Json, json};

use super::fixture::{Case, Machine, amd, h100, h100_case, healthy, line};

pub fn margin_cases() -> Vec<Case> {
    vec![
        h100_case(
            json!({"nvml.margin_temperature": -5, "nvml.slowdown_margin_temperature": -2}),
            "warning gpu.hot: nvml.margin_temperature is -5 °C, and nvml.slowdown_margin_temperature is -2 °C",
        ),
        h100_case(
            json!({"nvml.temperature": 91, "nvml.temperature_threshold.slowdown": 89}),
            "warning gpu.hot: nvml.temperature is 91 °C, and nvml.temperature_threshold.slowdown is 89 °C",
        ),
        h100_case(
            json!({"nvml.row_remapper_histogram.none": 12}),
            "note memory.no_spares: nvml.row_remapper_histogram.none is 12",
        ),
        h100_case(
            json!({"nvml.pcie_replay_rollover_counter": 500}),
            "note pcie.retrained: nvml.pcie_replay_rollover_counter is 500",
        ),
        h100_case(
            json!({"nvml.module_power.current_limit": 500_000, "nvml.module_power.default_limit": 900_000}),
            "warning power.limit_lowered: nvml.module_power.current_limit is 500 W, and nvml.module_power.default_limit is 900 W",
        ),
        h100_case(
            json!({"nvml.gpu_fabric_info.health_mask.partition_assigned": false}),
            "warning link.degraded: nvml.gpu_fabric_info.health_mask.partition_assigned is no",
        ),
        h100_case(
            json!({"nvml.gpu_fabric_info.state": "completed", "nvml.gpu_fabric_info.status": 23}),
            "warning fabric.refused: nvml.gpu_fabric_info.status is 23 (Insufficient Resources)",
        ),
    ]
}

/// Each finding as "severity id".
fn verdicts(machine: Machine) -> Vec<String> {
    let lines = machine.findings().iter().map(line).collect_vec();
    lines
        .iter()
        .map(|line| line.split(':').next().unwrap().into())
        .collect()
}

fn rows(machine: Machine, key: Key) -> Vec<Option<Value>> {
    let node = machine.node();
    node.devices()
        .map(|device| device.get(key).cloned())
        .collect()
}

fn unknown_error() -> Unavailable {
    Reason::Error.because_of(DriverError::new(None, 999, Some("NVML_ERROR_UNKNOWN")))
}

#[test]
fn a_warm_gpu_with_one_rollover_has_no_finding() {
    let readings = json!({
        "nvml.margin_temperature": -1, "nvml.slowdown_margin_temperature": -2, "nvml.pcie_replay_rollover_counter": 1,
        "nvml.row_remapper_histogram.none": 0, "nvml.gpu_fabric_info.health_mask.partition_assigned": true,
    });
    Machine::h100_with(readings).assert_finds(&[]);
}

#[test]
fn a_gpu_that_fails_its_basic_readings_is_lost() {
    let keys = [
        nvml::TEMPERATURE,
        nvml::POWER_USAGE,
        nvml::PERFORMANCE_STATE,
    ];
    let machine = keys.iter().fold(healthy(), |machine, key| {
        machine.unavailable(*key, unknown_error())
    });
    assert_eq!(verdicts(machine.clone()), ["warning value.unreadable"]);
    let machine = machine.unavailable(nvml::clock_info::SM, unknown_error());
    assert_eq!(verdicts(machine), ["error gpu.lost"]);
}

#[test]
fn a_narrow_link_is_not_idle_beside_a_wider_one_that_is_as_idle() {
    let link = |state: u32, generation: u32, width: u32| -> Json {
        json!({
            "nvml.performance_state": state, "nvml.curr_pcie_link_generation": generation, "nvml.curr_pcie_link_width": width,
            "nvml.max_pcie_link_generation": 4, "nvml.max_pcie_link_width": 16,
        })
    };
    for (sibling, expected) in [
        (link(8, 1, 16), "warning pcie.narrow"),
        (link(0, 4, 16), "note pcie.narrow"),
        (link(8, 1, 1), "note pcie.narrow"),
    ] {
        let machine = Machine::h100_with(link(8, 1, 1))
            .device(h100())
            .set(sibling);
        assert_eq!(verdicts(machine), [expected]);
    }
}

#[test]
fn a_busy_amd_gpu_has_no_idle_link() {
    for (load, expected) in [(0, "note pcie.narrow"), (100, "warning pcie.narrow")] {
        let machine = amd(json!({
            "pci.narrowest_link.width": 4, "pci.narrowest_link.max_width": 16,
            "drm.pp_dpm_pcie.width": 4, "drm.pp_dpm_pcie.max_width": 16, "drm.gpu_busy_percent": load,
        }));
        assert_eq!(verdicts(machine), [expected]);
    }
}

#[test]
fn only_an_amd_processors_own_graphics_may_lack_a_driver() {
    for (chip, expected) in [
        ("0x164e", "warning driver.not_bound"),
        ("0x740f", "error driver.not_bound"),
    ] {
        let unbound = json!({"pci.vendor": "0x1002", "pci.device": chip, "pci.driver": "none"});
        assert_eq!(verdicts(healthy().device(unbound)), [expected]);
    }
}

#[test]
fn a_slices_errors_count_for_it_and_its_gpu() {
    let errors = |count: u32| json!({"nvml.total_ecc_errors.uncorrected.volatile": count});
    for (of_gpu, expected) in [(0, [4_u64, 4, 0]), (6, [6, 6, 6])] {
        let mut machine = Machine::h100_with(errors(of_gpu));
        for of_slice in [4, 0] {
            machine = machine.device(errors(of_slice));
            machine.last_device().parent = Some("gpu0".into());
        }
        assert_eq!(
            rows(machine, health::UNCORRECTED_ERRORS),
            expected.map(|count| Some(count.into()))
        );
    }
}

#[test]
fn a_lost_gpu_is_not_the_default() {
    let lost = json!({"nvml.index": 1});
    let machine = healthy()
        .device(lost)
        .unavailable(nvml::UUID, unknown_error());
    assert_eq!(
        rows(machine, device::IS_DEFAULT),
        [Some(true.into()), Some(false.into())]
    );
}

#[test]
fn a_blank_vbios_version_gives_no_row() {
    for (version, is_real) in [
        ("??.??.??.??.??", false),
        ("00.00.00.00.00", false),
        ("96.00.00.00.01", true),
    ] {
        let machine = Machine::h100_with(json!({"nvml.vbios_version": version}));
        assert_eq!(
            rows(machine, device::VBIOS_VERSION),
            [is_real.then(|| version.into())]
        );
    }
}
