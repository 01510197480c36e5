//! `collect --measure`. The kernels run on PoCL; NVIDIA's path is run on hardware by `bench measure`.

use schema::Status;
use serde_json::json;

use crate::support::fakes::Script;
use crate::support::nvidia::{bus, cuda, nvml};
use crate::support::{Run, Scratch, assert_has, assert_valid, gpucaps, run};

#[test]
fn pocl_is_measured_only_when_asked() {
    let collect = |arguments: &[&str]| {
        Run::of(
            gpucaps()
                .env("OCL_ICD_VENDORS", "pocl.icd")
                .args(["collect", "--only", "opencl"])
                .args(arguments),
        )
        .exits(0)
    };
    assert!(!collect(&[]).stdout.contains("measured"));
    let measured = collect(&["--measure", "--timeout", "300"]);
    assert_valid(&measured.json());
    let readings = &measured.json()["devices"][0]["readings"];
    for name in [
        "memory_bandwidth",
        "fp32_flops",
        "fp64_flops",
        "host_to_device_bandwidth",
        "device_to_host_bandwidth",
        "launch_latency",
    ] {
        assert!(
            readings[format!("measured.{name}")].as_f64() > Some(0.0)
                && readings[format!("measured.{name}_spread")].is_number(),
            "{name}: {}",
            measured.stdout
        );
    }
    assert!(
        readings["measured.launches_at_thread_limit"] == true
            && readings["measured.launches_at_shared_memory_limit"] == true
    );
}

#[test]
fn a_gpu_in_use_is_skipped_and_one_that_fails_costs_no_other_value() {
    // The fake CUDA cannot create a context.
    let machine = bus(2)
        .cuda(cuda(0..2))
        .nvml(nvml(0..2).on(0, "processes", 2));
    let collected = machine.collect_with(&["--measure"]);
    assert_eq!(collected.each("measured.fp32_flops"), ["(busy)", "-"]);
    assert_has(
        &collected.stderr,
        &["gpu0 is not measured: another process is using it"],
    );
    assert!(
        collected.source("measured").status.is_fault()
            && collected.source("cuda").status == Status::Ok
    );
    assert_eq!(collected.each("cuda.multiprocessor_count"), ["132", "132"]);
}

#[test]
fn measuring_uses_the_probes_library_and_not_a_stub_before_it() {
    let hanging = cuda(0..1).fault("cuDevicePrimaryCtxRetain", "hang");
    let machine = bus(1)
        .library(
            "cuda",
            "stubs/libcuda.so",
            &[],
            Script::default().fault("*", 34),
        )
        .cuda(hanging);
    machine
        .collect_with(&["--measure", "--timeout", "3"])
        .assert_source(
            "measured",
            Status::TimedOut,
            &["gpu0", "creating a context"],
        );
}

#[test]
fn noise_is_no_difference_but_a_slow_or_lying_device_is_found() {
    let scratch = Scratch::new();
    let scaled = |name: &str, factor: f64| {
        scratch.edited(&format!("fleet/{name}.json"), "h100", |report| {
            report["host"]["name"] = json!(name);
            let bandwidth = &mut report["devices"][0]["readings"]["measured.memory_bandwidth"];
            *bandwidth = json!(bandwidth.as_f64().unwrap() * factor);
        })
    };
    let [usual, noisy, _, lagging, throttled] = [
        ("n1", 1.0),
        ("n2", 0.98),
        ("n3", 1.01),
        ("n4", 0.8),
        ("n5", 0.4),
    ]
    .map(|(name, factor)| scaled(name, factor));
    let verdict = |other: &str| {
        run(["diff", &usual, other, "--all", "--format=csv"])
            .exits(0)
            .stdout
    };
    assert_has(
        &verdict(&noisy),
        &["measured.memory_bandwidth,Memory bandwidth,bytes_per_second,same"],
    );
    assert_has(
        &verdict(&lagging),
        &["measured.memory_bandwidth,Memory bandwidth,bytes_per_second,differs"],
    );
    assert_has(&run(["check", &lagging]).exits(0).stdout, &["no findings"]);
    assert_has(
        &run(["check", &throttled]).exits(0).stdout,
        &["measured.low"],
    );
    assert_eq!(
        run(["fleet", &scratch.path("fleet"), "--format=hosts"])
            .exits(1)
            .stdout,
        "n[4-5]\n"
    );

    for (key, value) in [
        ("warp_size", json!(64)),
        ("architecture", json!("sm_80")),
        ("launches_at_shared_memory_limit", json!(false)),
    ] {
        let lying = scratch.edited("lying.json", "h100", |report| {
            report["devices"][0]["readings"][format!("measured.{key}")] = value
        });
        assert_has(
            &run(["check", &lying]).exits(1).stdout,
            &["measured.claim_failed", key],
        );
    }
}
