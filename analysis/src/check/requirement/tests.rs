use schema::Location;

use super::*;
use crate::node::Node;

fn h100() -> Node {
    let report = serde_json::from_str(include_str!("../../../../examples/h100.json")).unwrap();
    Node::new(Location::default(), report)
}

#[test]
fn each_type_of_value_is_judged_in_its_own_way() {
    let node = h100();
    for (text, is_met) in [
        ("device.memory >= 79G", true),
        ("device.memory >= 80Gi", false),
        ("device.memory > 0", true),
        ("device.shared_memory_per_block >= 66560", true),
        ("nvml.enforced_power_limit == 700 W", true),
        ("nvml.enforced_power_limit >= 700000", true),
        ("device.driver_version >= 580.95", true),
        ("device.driver_version == 580.178.4", true),
        ("device.driver_version == 580.*", true),
        ("host.kernel >= 3.10.0-1160.el7", true),
        ("device.vbios_version >= 96.00.0D.00.01", true),
        ("device.architecture >= sm_80", true),
        ("device.architecture != sm_200", true),
        ("device.name == \"NVIDIA H100 80GB HBM3\"", true),
        ("device.name != 'a, b and c'", true),
        ("device.max_block_dims >= 1024, 1024, 64", true),
        ("device.max_block_dims >= 1024, 2048, 1", false),
        ("device.matrix_types has bf16, fp8", true),
        ("device.matrix_types lacks fp4", true),
        ("nvml.compute_mode != prohibited", true),
        ("opencl.vendor_id == 0x10DE", true),
        ("node.source.cuda.status in ok, absent", true),
        ("device.driver_version != 580", false),
        ("device.driver_version != 58", true),
        ("device.name lacks H100 SXM5", true),
        ("device.vendor != ARM", true),
        ("device.vendor != Intel*", true),
        ("hip.warp_size != 64", false),
        ("later.key != 1", false),
    ] {
        let requirement: Requirement = text.parse().unwrap();
        assert_eq!(
            requirement.unmet(&Selection::whole(&node)).is_empty(),
            is_met,
            "{text}"
        );
    }
}

#[test]
fn what_could_not_fail_is_refused_with_what_was_probably_meant() {
    for (text, hint) in [
        (
            "device.driver_version >= 570, < 575",
            "requirement of its own",
        ),
        ("device.driver_version >= 570 575", "not a version"),
        ("device.driver_version >= 570-575", "not a version"),
        ("device.driver_version >= 570abc", "not a version"),
        (
            "device.driver_version >= 580.95 and device.fp64",
            "requirement of its own",
        ),
        ("device.name != A && device.fp64", "requirement of its own"),
        ("device.name != \"A\" B", "requirement of its own"),
        ("device.name != A, B", "only in, has and lacks"),
        ("device.name in [A, B]", "stray bracket"),
        ("device.name in A,", "missing"),
        ("device.name != H100", "lacks H100"),
        ("device.name lacks H100 H200", "several values"),
        (
            "nvml.vbios_version != 96.00.99.00.0D 96.00.74.00.01",
            "several values",
        ),
        ("pci.driver != nvidia nouveau", "several values"),
        ("pci.device != 2330", "0x2330"),
        ("device.vendor != nvida", "NVIDIA"),
        ("measured.launch_latency <= 2", "2 us"),
        ("device.name has ''", "cannot fail"),
        ("node.gpu_count >= 0", "cannot fail"),
        ("opencl.extensions lacks cl_khr_fp64 cl_khr_icd", "commas"),
        ("device.memory >= 141", "141 GiB"),
        ("device.memory >= 81920", "81920 MiB"),
        ("device.memory >= 80,000", "without commas"),
        ("device.shared_memory_per_block >= 227", "227 KiB"),
        ("device.clock >= 1500", "1500 MHz"),
        ("cuda.clock_rate >= 1980", "1980 MHz"),
        ("nvml.enforced_power_limit >= 700", "700 W"),
        ("device.memory_bandwidth >= 3000", "3000 GB/s"),
        ("device.fp32_flops >= 60", "60 TFLOP/s"),
        ("nvml.compute_mode != prohibted", "\"prohibited\""),
        (
            "nvml.current_clocks_event_reasons lacks hw_slowdwn",
            "\"hw_slowdown\"",
        ),
        ("node.source.cuda.status != faild", "\"failed\""),
        ("device.architecture != sm90", "\"sm_90\""),
        ("device.architecture != sm_90a", "\"sm_90\""),
        ("device.matrix_types lacks bf61", "\"bf16\""),
        ("opencl.vendor_id != nvidia", "not an id"),
    ] {
        let problem = text
            .parse::<Requirement>()
            .map(drop)
            .expect_err(text)
            .problem;
        assert!(problem.contains(hint), "{text}: {problem}");
    }
}

#[test]
fn a_cpu_never_stands_in_for_a_gpu() {
    let mut report = h100().report().clone();
    report.devices = vec![serde_json::from_str(
        r#"{"id": "cpu0", "name": "CPU", "properties": {"opencl.type": ["cpu"], "opencl.global_mem_size": 9000000000}}"#,
    )
    .unwrap()];
    let node = Node::new(Location::default(), report);
    let requirement: Requirement = "device.memory >= 1 GiB".parse().unwrap();
    assert!(!requirement.unmet(&Selection::whole(&node)).is_empty());
    assert!(
        requirement
            .unmet(&Selection::new(&node, Some("cpu0")).unwrap())
            .is_empty()
    );
}
