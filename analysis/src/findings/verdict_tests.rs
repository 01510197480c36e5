//! Where a machine whose APIs miss some or all of its GPUs is broken, and where it is healthy.

use serde_json::{Value as Json, json};

use super::fixture::{Machine, h100, h100_seen_by, line};
use super::id::FindingId;
use super::inspector::Inspector;
use crate::architecture;
use crate::node::Selection;

#[track_caller]
fn assert_unusable(machine: Machine, evidence: &str) {
    let findings = machine.findings();
    let found = findings
        .iter()
        .find(|finding| finding.id == FindingId::GpuNone);
    assert_eq!(found.map(line), Some(format!("error gpu.none: {evidence}")));
}

fn on_the_bus(vendor: &str, chip: &str, driver: &str) -> Json {
    json!({"pci.vendor": vendor, "pci.device": chip, "pci.driver": driver})
}

/// A machine with one AMD GPU that HIP sees.
fn amd() -> Machine {
    let machine = Machine::default()
        .host(json!({"host.container": "none"}))
        .status("hip", "ok");
    machine
        .device(on_the_bus("0x1002", "0x744c", "amdgpu"))
        .set(json!({"hip.properties.total_global_mem": 1 << 30}))
}

#[test]
fn a_cpu_or_an_accelerator_is_no_gpu() {
    let with_type = |kind| Machine::default().device(json!({"opencl.type": [kind]}));
    assert_unusable(
        with_type("cpu"),
        "no source lists a GPU, only A device (cpu)",
    );
    assert_unusable(
        with_type("accelerator"),
        "no source lists a GPU, only A device (accelerator)",
    );
}

#[test]
fn a_report_with_no_gpu_fails_whatever_was_skipped() {
    let machine = Machine::default()
        .status("cuda", "no_devices")
        .status("pci", "skipped");
    assert_unusable(
        machine.host(json!({"host.env.CUDA_VISIBLE_DEVICES": ""})),
        "no source lists a GPU; cuda sees none under CUDA_VISIBLE_DEVICES=\"\"; not asked: pci",
    );
}

#[test]
fn gpus_without_a_compute_driver_are_not_usable() {
    let held = Machine::default()
        .device(on_the_bus("0x10de", "0x1", "nouveau"))
        .device(on_the_bus("0x10de", "0x1", "vfio-pci"));
    assert_unusable(
        held,
        "2 GPUs found, but pci.driver is nouveau; pci.driver is vfio-pci",
    );
}

#[test]
fn a_gpu_that_only_nvml_sees_is_not_usable_if_cuda_was_asked() {
    let machine = |status| {
        Machine::nvidia()
            .device(h100_seen_by(&["pci", "nvml"]))
            .status("cuda", status)
    };
    assert_unusable(machine("absent"), "1 GPU found, but cuda is not installed");
    assert_unusable(machine("crashed"), "1 GPU found, but cuda crashed");
    assert_unusable(
        machine("no_devices").host(json!({"host.env.CUDA_VISIBLE_DEVICES": ""})),
        "1 GPU found, but cuda sees none under CUDA_VISIBLE_DEVICES=\"\"",
    );
    assert_unusable(
        machine("no_devices").set(json!({"nvml.mig_mode.current": true})),
        "1 GPU found, but MIG is on with no instance",
    );
    machine("skipped").assert_finds(&["warning gpu.unverified: not asked: cuda"]);
}

#[test]
fn an_optional_api_that_is_not_installed_leaves_the_others_to_tell() {
    let machine = |opencl| {
        let without_rocm = Machine::default()
            .status("hip", "absent")
            .status("hsa", "absent");
        without_rocm
            .status("opencl", opencl)
            .device(on_the_bus("0x1002", "0x744c", "amdgpu"))
    };
    assert_unusable(
        machine("no_devices"),
        "1 GPU found, but hip is not installed, hsa is not installed, opencl sees none",
    );
    machine("skipped").assert_finds(&["warning gpu.unverified: not asked: opencl"]);
}

#[test]
fn a_report_that_does_not_mention_the_compute_apis_is_clean() {
    let gpu = h100_seen_by(&["nvml"]);
    Machine::default()
        .status("nvml", "ok")
        .device(gpu.clone())
        .assert_finds(&[]);
    let imported = json!({"name": "nvml", "status": "ok", "imported_from": "nvidia-smi"});
    Machine::default()
        .source(imported)
        .device(gpu)
        .assert_finds(&[]);
    for listed in architecture::all() {
        Machine {
            report: listed.to_report(),
        }
        .assert_finds(&[]);
    }
}

#[test]
fn a_selected_device_is_not_asked_to_be_a_gpu() {
    let node = Machine::default()
        .device(json!({"opencl.type": ["cpu"]}))
        .node();
    assert_eq!(
        Inspector::default().findings(&Selection::new(&node, Some("0")).unwrap()),
        []
    );
}

#[test]
fn one_mig_slice_is_a_usable_gpu() {
    let in_mig_mode = |machine: Machine| {
        machine
            .device(h100_seen_by(&["pci", "nvml"]))
            .set(json!({"nvml.mig_mode.current": true}))
    };
    let mut machine = in_mig_mode(in_mig_mode(Machine::nvidia())).device(h100_seen_by(&["cuda"]));
    machine.last_device().parent = Some("gpu0".into());
    machine.assert_finds(&["warning mig.no_instance: nvml.mig_mode.current is yes"]);
}

#[test]
fn a_laptop_need_not_use_its_integrated_gpu() {
    let with_intel = Machine::nvidia()
        .device(h100())
        .device(on_the_bus("0x8086", "0x46a6", "i915"));
    with_intel.status("level_zero", "absent").assert_finds(&[]);
    let with_another_chip = amd().device(on_the_bus("0x1002", "0x15bf", "amdgpu"));
    with_another_chip.assert_finds(&["warning visibility.unseen: hip sees 1 of 2 GPUs"]);
}

#[test]
fn missing_one_of_two_like_gpus_is_an_error_on_bare_metal() {
    let two = || amd().device(on_the_bus("0x1002", "0x744c", "amdgpu"));
    two().assert_finds(&["error visibility.unseen: hip sees 1 of 2 GPUs"]);
    two()
        .host(json!({"host.container": "docker"}))
        .assert_finds(&["note visibility.unseen: hip sees 1 of 2 GPUs"]);
    let in_cgroup = json!({"name": "kfd", "status": "ok", "properties": {"kfd.denied_nodes": [2]}});
    two()
        .source(in_cgroup)
        .assert_finds(&["note visibility.unseen: hip sees 1 of 2 GPUs"]);
}

#[test]
fn a_gpu_that_nvml_misses_too_may_be_another_jobs() {
    let second_seen_by = |sources| {
        Machine::nvidia()
            .device(h100())
            .device(h100_seen_by(sources))
    };
    second_seen_by(&["pci"]).assert_finds(&[
        "warning visibility.unseen: nvml sees 1 of 2 GPUs",
        "warning visibility.unseen: cuda sees 1 of 2 GPUs",
    ]);
    second_seen_by(&["pci", "cuda"])
        .assert_finds(&["error visibility.unseen: nvml sees 1 of 2 GPUs"]);
}
