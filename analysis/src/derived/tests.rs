use schema::{Device, Report, Values};
use serde_json::json;

use super::architecture;
use crate::Node;

fn node(values: serde_json::Value) -> Node {
    let mut report = Report {
        devices: vec![Device {
            id: "gpu0".into(),
            ..Device::default()
        }],
        ..Report::default()
    };
    for (key, value) in serde_json::from_value::<Values>(values).unwrap() {
        match key.as_str() {
            "name" => report.devices[0].name = value.to_string(),
            _ if key.starts_with("host.") => _ = report.host.properties.insert(key, value),
            _ => report.devices[0].insert(key, value),
        }
    }
    Node::new("test", report)
}

/// Asserts `key=value` pairs, where `-` is no value.
#[track_caller]
fn assert_rows(node: &Node, expected: &str) {
    for (key, value) in expected
        .split([';', '\n'])
        .filter_map(|pair| pair.trim().split_once('='))
    {
        assert_eq!(
            node.device(0)
                .get(key)
                .map_or("-".into(), ToString::to_string),
            value,
            "{key}"
        );
    }
}

#[test]
fn every_cell_of_every_table_is_read() {
    for architecture in architecture::all() {
        let node = Node::new("", architecture.to_report());
        let facts = node.device(0).facts();
        assert!(
            facts.known.contains_key("arch.source") && facts.known.len() > 10,
            "{}",
            architecture.target
        );
        let absent = [
            "arch.oversized_shared_memory_per_block",
            "arch.cus_per_wgp",
            "arch.lds_per_wgp_bytes",
            "arch.sgpr_allocation_unit",
        ];
        assert!(
            facts
                .missing
                .keys()
                .all(|key| absent.contains(key) || *key == "device.l2_cache"),
            "{:?}",
            facts.missing
        );
    }
}

#[test]
fn an_mi300x_is_not_taken_at_hips_word() {
    let hip = json!({
        "hip.properties.gcn_arch_name": "gfx942:sramecc+:xnack-", "hip.multiprocessor_count": 304, "hip.clock_rate": 2_100_000,
        "hip.shared_mem_per_multiprocessor": 19_922_944, "hip.max_shared_memory_per_multiprocessor": 19_922_944,
        "hip.l2_cache_size": 4_194_304, "hip.memory_bus_width": 8192, "hip.memory_clock_rate": 1_300_000,
    });
    let rows =
        "device.compute_units=304; device.shared_memory_per_unit=65536; device.fp64_flops=81715200000000
        device.matrix_types=bf16 fp16 fp32 fp64 fp8_fnuz int8 tf32";
    assert_rows(
        &node(hip.clone()),
        &format!("{rows}; device.l2_cache=-; device.memory_bandwidth=-; device.last_level_cache=-"),
    );
    let mut with_dies = hip;
    with_dies["kfd.num_xcc"] = 8.into();
    assert_rows(
        &node(with_dies),
        "device.l2_cache=33554432; device.memory_bandwidth=5324800000000",
    );
}

#[test]
fn pairs_of_compute_units_are_counted_singly() {
    let rdna = json!({"hip.properties.gcn_arch_name": "gfx1100", "hip.multiprocessor_count": 48, "hip.memory_bus_width": 0});
    assert_rows(
        &node(rdna),
        "device.compute_units=96; device.memory_bus_width=-; device.max_threads_per_unit=1024",
    );
    let single = json!({"hip.properties.gcn_arch_name": "gfx1100", "hip.multiprocessor_count": 96, "host.env.GPU_ENABLE_WGP_MODE": "0"});
    assert_rows(&node(single), "device.compute_units=96");
    let mesa = json!({
        "opencl.vendor_id": "0x1002", "opencl.platform_name": "rusticl", "opencl.name": "Radeon (radeonsi, gfx1150, LLVM 21)",
        "opencl.max_compute_units": 12, "opencl.global_mem_size": 536_870_912,
    });
    assert_rows(
        &node(mesa),
        "device.compute_units=12; device.integrated=true; device.memory=-",
    );
}

#[test]
fn the_kernels_target_outranks_an_override() {
    assert_rows(
        &node(json!({"hsa.name": "gfx1201", "kfd.gfx_target_version": 110_501})),
        "device.architecture=gfx1151",
    );
    assert_rows(
        &node(json!({"kfd.gfx_target_version": 90_010})),
        "device.architecture=gfx90a",
    );
}

#[test]
fn nvidias_opencl_is_no_source_for_caches_shared_memory_or_fp16() {
    let opencl = json!({
        "opencl.vendor_id": "0x10de", "opencl.compute_capability_major_nv": 9, "opencl.compute_capability_minor_nv": 0,
        "opencl.local_mem_size": 49_152, "opencl.global_mem_cache_size": 4_325_376, "opencl.extensions": ["cl_khr_fp64"],
    });
    assert_rows(
        &node(opencl),
        "device.l2_cache=-; device.shared_memory_per_block=232448; device.fp16=true",
    );
}

#[test]
fn a_newer_capability_takes_its_limits_from_the_driver_and_guesses_nothing() {
    let future = json!({
        "cuda.compute_capability_major": 99, "cuda.compute_capability_minor": 9, "cuda.multiprocessor_count": 200, "cuda.warp_size": 32,
        "cuda.clock_rate": 2_000_000, "cuda.max_threads_per_multiprocessor": 4096, "cuda.tensor_map_access_supported": true,
    });
    assert_rows(
        &node(future),
        "device.compute_capability=99.9; arch.max_warps_per_multiprocessor=128; arch.tma_supported=true
        arch.fp32_lanes_per_sm=-; device.fp32_flops=-; device.matrix_types=-; arch.max_resident_grids=-",
    );
}

#[test]
fn a_gtx_16_has_no_tensor_cores() {
    let turing = |name| {
        node(
            json!({"name": name, "cuda.compute_capability_major": 7, "cuda.compute_capability_minor": 5}),
        )
    };
    assert_rows(&turing("GeForce GTX 1660"), "device.systolic=false");
    assert_rows(&turing("Tesla T4"), "device.matrix_types=fp16 int4 int8");
}

#[test]
fn both_encodings_of_intels_ip_version_are_read() {
    for (packed, target, stepping) in [
        ("0x03000000", "xe_lp", 0),
        ("0x030dc008", "xe_hpg", 8),
        ("0x030f0007", "xe_hpc", 7),
        ("0x0311c004", "xe_hpg", 4),
        ("0x05010004", "xe2", 4),
        ("0x07800004", "xe3", 4),
        ("0x08c2c000", "-", 0),
        ("0x90000", "gen9", 0),
        ("0xc0701", "xe_hpg", 1),
        ("0xc0803", "xe_hpc", 3),
    ] {
        let intel = node(json!({"opencl.vendor_id": "0x8086", "opencl.ip_version_intel": packed}));
        assert_rows(
            &intel,
            &format!("device.architecture={target}; device.stepping={stepping}"),
        );
    }
}

#[test]
fn an_intel_gpu_gets_its_threads_and_its_implied_extensions() {
    let meteor_lake = json!({
        "opencl.vendor_id": "0x8086", "opencl.ip_version_intel": "0x0311c004", "opencl.max_compute_units": 128,
        "opencl.extensions": ["cl_intel_dot_accumulate", "cl_khr_fp64"], "opencl.global_mem_cache_size": 4_194_304,
    });
    assert_rows(&node(meteor_lake), "device.eu_count=128; device.compute_units=8; device.systolic=false
        device.hardware_threads=1024; device.hardware_threads_large_grf=512; device.last_level_cache=4194304; arch.slm_banks=32
        device.implied_extensions=cl_intel_global_float_atomics cl_intel_subgroup_local_block_io cl_intel_variable_eu_thread_count");
}
