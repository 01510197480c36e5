//! Each `--format json` output, as programs read it. `make docs` rewrites the files in `tests/snapshots/`.

use serde_json::json;

use crate::support::{Run, Scratch, assert_current, gpucaps};

#[test]
fn every_json_output_is_as_it_was() {
    let scratch = Scratch::new();
    scratch.small_fleet("before", 3, |_, _| {});
    scratch.small_fleet("after", 3, |number, report| {
        report["collected_at"] = json!("2025-01-03T08:00:00Z");
        let gpus = report["devices"].as_array_mut().unwrap();
        match number {
            2 => drop(gpus.remove(0)),
            3 => {
                gpus[1]["properties"]["nvml.enforced_power_limit"] = json!(500_000);
                gpus[1]["readings"]["nvml.total_ecc_errors.uncorrected.volatile"] = json!(2);
            }
            _ => {}
        }
    });
    for (name, arguments, code) in [
        ("show", "show after/n3.json#1", 0),
        ("get", "get device.power_limit after", 0),
        ("diff", "diff before/n3.json after/n3.json", 1),
        ("diff-folders", "diff before after", 1),
        (
            "check",
            "check after/n3.json --baseline before/n3.json --require device.ecc_enabled",
            1,
        ),
        ("fleet", "fleet after --expect n[1-4]", 1),
        (
            "occupancy",
            "occupancy arch:sm_90 arch:gfx942 --threads 256 --shared 65KiB",
            1,
        ),
    ] {
        let mut command = gpucaps();
        command
            .current_dir(scratch.path(""))
            .args(arguments.split(' '))
            .args(["--format", "json"]);
        assert_current(
            &format!("tests/snapshots/{name}.json"),
            &Run::of(&mut command).exits(code).stdout,
        );
    }
}
