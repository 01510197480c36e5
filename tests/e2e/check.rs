//! Findings, requirements, baselines and occupancy.

use std::os::unix::fs::PermissionsExt;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::fakes::Script;
use crate::support::nvidia::{self, bus, cuda, nvml};
use crate::support::{Scratch, amd, assert_has, example, root, run};

const H100: &str = "examples/h100.json";

/// "severity id" of each finding.
fn findings(arguments: &[&str]) -> Vec<String> {
    let checked = run(["check", "--format", "json"].iter().chain(arguments));
    let findings = checked.json()[0]["findings"].as_array().unwrap().clone();
    let fails = findings
        .iter()
        .any(|finding| finding["severity"] == "error" && finding["waived"].is_null());
    checked.exits(fails.into());
    findings
        .iter()
        .map(|finding| format!("{} {}", finding["severity"], finding["id"]).replace('"', ""))
        .collect()
}

/// The example H100 with one value changed.
fn h100_with(scratch: &Scratch, key: &str, value: Json) -> String {
    scratch.edited("changed.json", "h100", |report| {
        let block = if report["devices"][0]["readings"].get(key).is_some() {
            "readings"
        } else {
            "properties"
        };
        report["devices"][0][block][key] = value;
    })
}

#[test]
fn healthy_machines_raise_no_alarm() {
    let (nvidia, amd) = (nvidia::machine(8).collect(), amd::machine(8).collect());
    for input in [H100, "examples/h200.json", &nvidia.path, &amd.path] {
        let alarms = findings(&[input])
            .into_iter()
            .filter(|finding| !finding.starts_with("note"))
            .collect_vec();
        assert_eq!(alarms, [""; 0], "{input}");
    }
    for architecture in analysis::architecture::all() {
        assert_eq!(
            findings(&[&format!("arch:{}", architecture.target)]),
            [""; 0]
        );
    }
}

#[test]
fn a_value_out_of_range_is_caught_in_every_checked_property() {
    let (scratch, table) = (
        Scratch::new(),
        std::fs::read_to_string(root().join("analysis/data/plausible.tsv")).unwrap(),
    );
    for (_, most, _, keys) in table
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect_tuple().unwrap())
    {
        for key in keys.split(' ').map(|key| key.replace('*', "global_coarse")) {
            let wrong = h100_with(
                &scratch,
                &key,
                json!(2.0 * most.parse::<f64>().unwrap() + 1.0),
            );
            assert_has(
                &run(["check", &wrong]).exits(1).stdout,
                &["value.implausible", &key],
            );
        }
    }
}

#[test]
fn a_wrong_value_is_caught_in_every_trait_that_is_live() {
    let (scratch, healthy) = (Scratch::new(), example("h100"));
    let live = schema::Key::of_source(schema::SourceId::Arch)
        .flat_map(schema::Key::live_keys)
        .map(schema::Key::name);
    let numbers = live
        .filter(|key| !key.contains("perf_ratio"))
        .filter_map(|key| Some((key, healthy["devices"][0]["properties"][key].as_u64()?)))
        .collect_vec();
    assert!(numbers.len() >= 10);
    for (key, right) in numbers {
        assert_has(
            &run(["check", &h100_with(&scratch, key, json!(right * 2))])
                .exits(1)
                .stdout,
            &[key],
        );
    }
}

#[test]
fn contradictions_and_ill_health_are_named() {
    let scratch = Scratch::new();
    for (key, value, expected) in [
        (
            "opencl.max_compute_units",
            json!(114),
            "error sources.disagree",
        ),
        (
            "cuda.max_shared_memory_per_block_optin",
            json!(101_376),
            "error arch.mismatch",
        ),
        ("nvml.curr_pcie_link_width", json!(8), "warning pcie.narrow"),
        (
            "nvml.total_ecc_errors.uncorrected.volatile",
            json!(2),
            "error ecc.uncorrected",
        ),
        (
            "nvml.total_ecc_errors.uncorrected.aggregate",
            json!(2),
            "note ecc.earlier",
        ),
        (
            "nvml.remapped_rows.is_pending",
            json!(true),
            "error memory.repair_pending",
        ),
        (
            "nvml.enforced_power_limit",
            json!(400_000),
            "warning power.limit_lowered",
        ),
        (
            "nvml.gpu_fabric_info.state",
            json!("in_progress"),
            "warning fabric.manager",
        ),
        ("pci.driver", json!("none"), "error driver.not_bound"),
    ] {
        assert_has(
            &findings(&[&h100_with(&scratch, key, value)]).join(", "),
            &[expected],
        );
    }
    assert_eq!(
        findings(&[&h100_with(
            &scratch,
            "nvml.curr_pcie_link_generation",
            json!(1)
        )]),
        [""; 0]
    );
}

#[test]
fn the_reason_that_an_api_sees_no_gpu_is_named() {
    let failing = |code| {
        bus(1)
            .nvml(nvml(0..1))
            .cuda(cuda(0..1).fault("cuInit", code))
    };
    let locked_out = amd::with_hsa(amd::bus(1), amd::hsa(&[]).fault("hsa_init", 0x1008))
        .file("dev/kfd", "")
        .without_privileges();
    std::fs::set_permissions(
        locked_out.scratch.path("root/dev/kfd"),
        PermissionsExt::from_mode(0o000),
    )
    .unwrap();
    let one_link_down = nvml(0..2)
        .all("nvlinks", 18)
        .on(1, "nvmlDeviceGetNvLinkState:3", 0);
    for (machine, expected) in [
        (failing(802), "error fabric.manager"),
        (failing(803), "error driver.version_mismatch"),
        (
            failing(100).variable("CUDA_VISIBLE_DEVICES", ""),
            "warning visibility.mask",
        ),
        (
            bus(1).nvml(
                nvml(0..1)
                    .fault("nvmlInit_v2", 18)
                    .fault("nvmlInitWithFlags", 18),
            ),
            "error driver.version_mismatch",
        ),
        (bus(2).cuda(cuda(0..1)), "error visibility.unseen"),
        (
            bus(1).library(
                "opencl",
                "lib/libnvidia-opencl.so.1",
                &[],
                nvidia::opencl(1),
            ),
            "warning opencl.unregistered",
        ),
        (locked_out, "error driver.permission"),
        (bus(2).nvml(one_link_down), "error nvlink.down"),
        (
            bus(1).library(
                "cuda",
                "stubs/libcuda.so.1",
                &[],
                Script::default().fault("*", 34),
            ),
            "driver.stub_library",
        ),
    ] {
        assert_has(
            &findings(&[&machine.collect().path]).join(", "),
            &[expected],
        );
    }
}

#[test]
fn requirements_know_units_sets_counts_and_versions() {
    for (requirement, code) in [
        ("device.memory >= 79 GiB", 0),
        ("device.memory >= 80GiB", 1),
        ("device.memory >= 80 GB", 0),
        ("cuda.clock_rate > 1.9 GHz", 0),
        ("opencl.extensions has cl_khr_fp64", 0),
        ("opencl.extensions has cl_khr_fp16", 1),
        ("device.architecture in sm_80, sm_90", 0),
        ("device.name lacks *h100*", 1),
        ("device.matrix_types lacks BF16", 1),
        ("node.gpu_count == 1", 0),
        ("node.gpu_count >= 8", 1),
        ("device.driver_version > 580.95", 0),
        ("cuda.driver_version >= 13.1", 1),
        ("hip.warp_size != 64", 1),
        ("device.memory >= 79 GHz", 2),
        ("device.memory", 2),
    ] {
        assert_eq!(
            run(["check", H100, "--require", requirement]).code,
            code,
            "{requirement}"
        );
    }
    assert_has(
        &run(["check", H100, "--require", "device.memroy > 1"])
            .exits(2)
            .stderr,
        &["Did you mean \"device.memory\""],
    );
}

#[test]
fn a_gate_accepts_an_upgrade_and_refuses_a_loss() {
    let scratch = Scratch::new();
    let upgraded = scratch.edited("upgraded.json", "h100", |report| {
        *report = serde_json::from_str(
            &report
                .to_string()
                .replace("580.178.04", "590.48.01")
                .replace("85017493504", "85005959168"),
        )
        .unwrap();
        report["devices"][0]["properties"]["nvml.memory_info.reserved"] = json!(514_850_816);
    });
    let gate = run([
        "check",
        &upgraded,
        "--baseline",
        H100,
        "--require",
        "device.driver_version == 590.48.01",
        "--format",
        "markdown",
    ]);
    assert_has(
        &gate.exits(0).stdout,
        &[
            "580.178.04 → 590.48.01",
            "nvml.memory_info.reserved: 480 MiB → 491 MiB",
        ],
    );
    assert!(
        findings(&[H100, "--baseline", &upgraded]).contains(&"error baseline.downgraded".into())
    );

    let before = nvidia::machine(2).collect();
    for (after, expected) in [
        (nvidia::machine(1), "error baseline.device_lost"),
        (
            bus(2)
                .cuda(cuda(0..2))
                .nvml(nvml(0..2).all("nvlinks", 18))
                .asking("opencl"),
            "error baseline.source_lost",
        ),
    ] {
        assert_has(
            &findings(&[&after.collect().path, "--baseline", &before.path]).join(", "),
            &[expected],
        );
    }

    let lesser = h100_with(&scratch, "opencl.extensions", json!(["cl_khr_icd"]));
    let junit = run(["check", &lesser, "--baseline", H100, "--format", "junit"])
        .exits(1)
        .stdout;
    assert_has(
        &junit,
        &[
            "<testsuite name=\"example-h100\"",
            "<failure type=\"baseline.regressed\"",
            "−cl_khr_fp64",
        ],
    );
    let rules = scratch.write(
        "rules.toml",
        "\u{feff}```toml\r\n[[waive]]\r\nkey = \"*extensions\"\r\nreason = \"No OpenCL here\"\r\n```\r\n",
    );
    assert_has(
        &run(["check", &lesser, "--baseline", H100, "--rules", &rules])
            .exits(0)
            .stdout,
        &["waived", "No OpenCL here"],
    );
    assert_has(
        &run(["check", H100, "--rules", &scratch.write("empty.toml", "")])
            .exits(2)
            .stderr,
        &["it is empty"],
    );
}

#[test]
fn a_kernel_author_sees_honest_rows_across_vendors() {
    let amd = amd::machine(1).collect();
    let table = run(["diff", "arch:sm_80", H100, &amd.path, "--floor"])
        .exits(1)
        .stdout;
    assert_has(
        &table,
        &[
            "Common floor",
            "Shared memory per compute unit 164 KiB 228 KiB (1.39×) 64 KiB (0.39×) 64 KiB",
            "which is one die's",
        ],
    );
    assert!(!table.contains("hip.warp_size"));
    let fit = run([
        "occupancy",
        H100,
        &amd.path,
        "--threads",
        "256",
        "--registers",
        "nvidia=64,amd=96",
        "--shared",
        "66560",
    ]);
    assert_has(
        &fit.exits(1).stdout,
        &[
            "yes 3 SM 38% shared memory",
            "66560 bytes of shared memory wanted, 65536 allowed",
        ],
    );
    assert_has(
        &run(["diff", "arch:sm_80", "arch:gfx942"]).exits(1).stdout,
        &["Warp size 32 64"],
    );
}
