//! What is left of a report when queries crash or hang: all but their own values.

use itertools::Itertools;
use schema::{Key, Status, keys};

use crate::support::amd::{self, KFD, address, hsa, location, with_hsa};
use crate::support::fakes::Script;
use crate::support::hip::Hip;
use crate::support::machine::{Collected, Machine};
use crate::support::nvidia::{self, bus, cuda, nvml};
use crate::support::opencl::IDS;
use crate::support::{Run, Scratch, run};

/// The keys that a healthy collection has on each device and a faulty one lacks. No other value may differ.
fn lost(healthy: &Collected, faulty: &Collected) -> Vec<String> {
    assert_eq!(faulty.outline(), healthy.outline());
    let mut lost = Vec::new();
    for (whole, ours) in healthy.report.devices.iter().zip(&faulty.report.devices) {
        for (key, value) in ours.values() {
            assert_eq!(whole.get(key), Some(value), "{key}");
        }
        let keys = whole.values().map(|(key, _)| key);
        lost.push(
            keys.filter(|key| ours.get(*key).is_none())
                .map(Key::name)
                .sorted()
                .join(" "),
        );
    }
    lost
}

#[test]
fn queries_that_crash_or_hang_on_every_gpu_cost_only_their_own_values() {
    let functions = [
        "nvmlDeviceGetSerial",
        "nvmlDeviceGetVbiosVersion",
        "nvmlDeviceGetTemperatureV",
    ];
    for (gpus, action, status) in [
        (1, "segv", Status::Crashed),
        (8, "abort", Status::Crashed),
        (4, "hang", Status::TimedOut),
    ] {
        let script =
            nvml(0..gpus).each(functions, |script, function| script.fault(function, action));
        let faulty = bus(gpus).nvml(script).collect_with(&["--timeout", "6"]);
        let healthy = bus(gpus).nvml(nvml(0..gpus)).collect();
        faulty.assert_source("nvml", status, &functions);
        assert_eq!(
            lost(&healthy, &faulty),
            vec!["nvml.serial nvml.temperature nvml.vbios_version"; gpus]
        );
        assert_eq!(faulty.report.links, healthy.report.links);
    }
}

#[test]
fn a_crash_in_one_of_nvmls_newest_functions_costs_the_later_gpus_nothing() {
    let healthy = bus(3).nvml(nvml(0..3)).collect();
    for (function, prefix) in [
        ("nvmlDeviceGetRemappedRows_v2", "nvml.remapped_rows."),
        ("nvmlDeviceGetGpuFabricInfo_v4", "nvml.gpu_fabric_info."),
        (
            "nvmlDeviceGetUnrepairableMemoryFlag_v1",
            "nvml.unrepairable_memory",
        ),
    ] {
        let faulty = bus(3)
            .nvml(nvml(0..3).fault_on(0, function, "segv"))
            .collect();
        faulty.assert_source("nvml", Status::Crashed, &[function]);
        let lost = lost(&healthy, &faulty);
        assert!(
            lost[0]
                .split_whitespace()
                .all(|key| key.starts_with(prefix)),
            "{lost:?}"
        );
        assert_eq!(lost[1..], ["", ""]);
    }
}

#[test]
fn a_function_that_crashes_whatever_it_is_asked_is_given_up() {
    let faulty = bus(4)
        .cuda(cuda(0..4).fault("cuDeviceGetAttribute", "segv"))
        .collect();
    assert_eq!(faulty.each("cuda.warp_size"), ["(error)"; 4]);
    assert_eq!(faulty.each("cuda.total_mem"), ["85017493504"; 4]);
    assert_eq!(faulty.report.links.len(), 12);
}

#[test]
fn a_crash_in_a_query_of_the_system_or_of_links_leaves_the_devices_whole() {
    let healthy = bus(4).cuda(cuda(0..4)).collect();
    let script = cuda(0..4)
        .fault("cuDriverGetVersion", "segv")
        .fault("cuDeviceGetP2PAttribute", "segv");
    assert_eq!(lost(&healthy, &bus(4).cuda(script).collect()), [""; 4]);
}

#[test]
fn nvlinks_whose_far_ends_are_not_known_are_not_counted_as_none() {
    let script = nvml(0..2)
        .all("nvlinks", 4)
        .fault("nvmlDeviceGetNvLinkRemoteDeviceType", "segv");
    let collected = bus(2).nvml(script).collect();
    collected.assert_values(
        1,
        "nvml.nvlink.active_count = 4\nnvml.nvlink.switch_count = (error)",
    );
    assert!(
        !collected.report.links[0]
            .properties
            .contains(keys::nvml::NVLINK_COUNT)
    );
    assert_eq!(collected.get("node.links"), [""]);
}

#[test]
fn one_attribute_of_hip_or_opencl_costs_no_other() {
    let hip = Hip::five();
    let script = hip.mi300x(&(0..4).map(address).collect_vec());
    let attribute = format!("attribute:{}", hip.ids["hipDeviceAttributeClockRate"]);
    let [healthy, faulty] = [script.clone(), script.fault(&attribute, "segv")]
        .map(|script| hip.install(Machine::new(), script).collect());
    assert_eq!(lost(&healthy, &faulty), ["hip.clock_rate"; 4]);

    let crash = |script: Script, name: &str| script.fault(&format!("info:{}", IDS[name]), "segv");
    let script = nvidia::opencl(4).each(["CL_PLATFORM_NAME", "CL_DEVICE_NAME"], crash);
    let [healthy, faulty] =
        [nvidia::opencl(4), script].map(|script| Machine::new().opencl("nvidia", script).collect());
    assert_eq!(
        lost(&healthy, &faulty),
        ["opencl.name opencl.platform_name"; 4]
    );
}

#[test]
fn a_file_that_hangs_on_every_gpu_costs_only_its_own_value() {
    let machine = bus(4);
    let healthy = machine.collect();
    for gpu in 0..4 {
        let file = format!("root/sys/bus/pci/devices/{}/revision", nvidia::address(gpu));
        Run::of(std::process::Command::new("mkfifo").arg(machine.scratch.path(&file))).exits(0);
    }
    let faulty = machine.collect_with(&["--timeout", "3"]);
    faulty.assert_source(
        "pci",
        Status::TimedOut,
        &["reading /sys/bus/pci/devices/0000:13:00.0/revision"],
    );
    assert_eq!(lost(&healthy, &faulty), [""; 4]);
    assert_eq!(faulty.each("pci.revision"), ["(error)"; 4]);
}

#[test]
fn a_healthy_driver_starts_once_and_one_that_cannot_start_is_not_started_again() {
    for actions in ["", " segv"] {
        let scratch = Scratch::new();
        let log = scratch.path("starts");
        bus(8)
            .cuda(cuda(0..8).fault("cuInit", format!("log={log}{actions}")))
            .collect();
        assert_eq!(std::fs::read_to_string(log).unwrap(), "cuInit\n");
    }
}

#[test]
fn a_source_that_stopped_early_contradicts_no_other() {
    let locations = [0, 1, 2].map(location);
    let script = hsa(&locations).fault("hsa_amd_agent_memory_pool_get_info", "segv");
    let machine = with_hsa(amd::kfd(amd::bus(3), &locations), script);
    let collected = machine.collect();
    assert_eq!(
        collected.get("device.peers"),
        ["gpu1 gpu2", "gpu0 gpu2", "gpu0 gpu1"]
    );
    let verdict = run(["check", &collected.path]).exits(1).stdout;
    assert!(!verdict.contains("sources.disagree"), "{verdict}");
    assert_eq!(
        machine.collect_with(&["--skip", "kfd"]).get("device.peers"),
        [""; 3]
    );

    // Without a node of KFD, the count of links would be too low.
    std::fs::remove_file(machine.scratch.path(&format!("root/{KFD}/3/properties"))).unwrap();
    assert_eq!(
        machine
            .collect_with(&["--skip", "hsa"])
            .get("device.peer_links"),
        [""; 3]
    );
}
