//! The health of AMD's and Intel's GPUs, from what their drivers say to the verdict.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schema::Status;

use crate::support::fakes::{Script, constants};
use crate::support::machine::{Collected, Machine};
use crate::support::run;

/// The findings on a GPU's health, without those that come of asking no compute API.
fn findings(collected: &Collected) -> Vec<String> {
    let verdict = run(["check", &collected.path, "--format", "json"]).json();
    let text =
        |finding: &serde_json::Value, field: &str| finding[field].as_str().unwrap().to_string();
    let all = verdict[0]["findings"].as_array().unwrap().iter();
    all.filter(|finding| finding["id"] != "gpu.unverified")
        .map(|finding| {
            format!(
                "{} {}: {}",
                text(finding, "severity"),
                text(finding, "id"),
                text(finding, "evidence")
            )
        })
        .collect()
}

fn amdgpu(files: &[(&str, &[u8])]) -> Collected {
    let folder = "sys/class/drm/card0/device";
    let mut machine = Machine::new().asking("drm").file(
        &format!("{folder}/uevent"),
        "DRIVER=amdgpu\nPCI_ID=1002:74A1\nPCI_SLOT_NAME=0000:05:00.0\n",
    );
    for (name, contents) in files {
        machine = machine.file(&format!("{folder}/{name}"), contents);
    }
    machine.collect()
}

/// A `gpu_metrics` of format 1 with one member set.
fn metrics(revision: u8, offset: usize, member: &[u8]) -> Vec<u8> {
    let mut table = vec![0xff; 400];
    table[2..4].copy_from_slice(&[1, revision]);
    table[offset..][..member.len()].copy_from_slice(member);
    table
}

fn xgmi_links(last: u8) -> Vec<u8> {
    metrics(7, 266, &[1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, last, 0])
}

#[test]
fn a_healthy_instinct_has_its_rows_and_no_finding() {
    let collected = amdgpu(&[
        ("ras/aca_umc", b"ue: 0\nce: 3\nde: 0\n"),
        ("ras/aca_xgmi_wafl", b"ue: 0\nce: 4\nde: 0\n"),
        (
            "ras/gpu_vram_bad_pages",
            b"0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : R\n",
        ),
        ("pcie_replay_count", b"5\n"),
        ("gpu_metrics", &xgmi_links(1)),
    ]);
    for (row, value) in [
        ("uncorrected_errors", "0"),
        ("corrected_errors", "7"),
        ("retired_memory", "2"),
        ("repair_pending", "false"),
        ("pcie_replays", "5"),
        ("link_state", "up"),
    ] {
        assert_eq!(collected.get(&format!("health.{row}")), [value], "{row}");
    }
    assert_eq!(collected.each("drm.gpu_metrics.xgmi_links_up"), ["7"]);
    assert_eq!(findings(&collected), [""; 0]);
}

#[test]
fn each_of_amdgpus_faults_is_found() {
    let throttlers = |bits: u64| metrics(3, 112, &bits.to_le_bytes());
    let cases: [(&str, &[u8], &str); 9] = [
        (
            "ras/umc_err_count",
            b"ue: 1\nce: 0\n",
            "error ecc.uncorrected: drm.ras.umc.ue is 1",
        ),
        (
            "ras/aca_gfx",
            b"ue: 2\nce: 0\nde: 0\n",
            "error ecc.uncorrected: drm.ras.gfx.ue is 2",
        ),
        (
            "ras/aca_umc",
            b"ue: 0\nce: 0\nde: 1\n",
            "warning ecc.deferred: drm.ras.umc.de is 1",
        ),
        (
            "ras/aca_umc",
            b"Query currently inaccessible\n",
            "warning value.unreadable: drm.ras.umc.ue (error: aca_umc: Query currently inaccessible)",
        ),
        (
            "ras/gpu_vram_bad_pages",
            b"0x00000001 : 0x00001000 : P\n",
            "error memory.repair_pending: drm.bad_pages.pending is 1",
        ),
        (
            "ras/gpu_vram_bad_pages",
            b"0x00000001 : 0x00001000 : F\n",
            "error memory.repair_failed: drm.bad_pages.unreservable is 1",
        ),
        (
            "gpu_metrics",
            &xgmi_links(0),
            "error link.down: drm.gpu_metrics.xgmi_links_down is 1",
        ),
        (
            "gpu_metrics",
            &throttlers(1 << 44),
            "warning gpu.slowdown: drm.gpu_metrics.indep_throttle_status is vrhot0",
        ),
        ("gpu_metrics", &throttlers(1 << 36 | 1), ""),
    ];
    for (file, contents, expected) in cases {
        assert_eq!(findings(&amdgpu(&[(file, contents)])).join("\n"), expected);
    }
}

#[test]
fn the_present_power_level_tells_an_idle_link() {
    let collected = amdgpu(&[(
        "pp_dpm_pcie",
        b"0: 2.5GT/s, x1 78Mhz *\n1: 16.0GT/s, x16 623Mhz \n",
    )]);
    collected.assert_values(
        0,
        "drm.pp_dpm_pcie.width = 1\ndrm.pp_dpm_pcie.max_width = 16",
    );
}

fn zes(name: &str) -> i64 {
    static CONSTANTS: LazyLock<BTreeMap<String, i64>> = LazyLock::new(|| {
        let groups = "MEM_HEALTH|RESET_REASON_FLAG|FREQ_THROTTLE_REASON_FLAG|FABRIC_PORT_STATUS";
        constants("level_zero/zes_api.h", &format!(r"ZES_(?:{groups})_\w+"))
    });
    CONSTANTS[&format!("ZES_{name}")]
}

/// A card of two tiles, each with its memory, clock, port and two sets of error counts.
fn healthy_max() -> Script {
    let parts = Script::default()
        .all("error_sets", 4)
        .all("modules", 2)
        .all("domains", 2)
        .all("ports", 2);
    parts.each(0..2, |script, tile| {
        script
            .all(format!("health:{tile}"), zes("MEM_HEALTH_OK"))
            .all(format!("status:{tile}"), zes("FABRIC_PORT_STATUS_HEALTHY"))
    })
}

fn sysman(flags: &[&str], script: Script) -> Collected {
    Machine::new()
        .library("sysman", "lib/libze_loader.so.1", flags, script)
        .pci(
            "pci0000:00/0000:29:00.0",
            "class=0x038000, vendor=0x8086, device=0x0bd5, driver=i915",
        )
        .collect()
}

#[test]
fn sysman_sums_a_cards_tiles_under_a_new_loader_and_an_old_one() {
    for flags in [&[][..], &["-DOLD_LOADER"]] {
        let script = healthy_max()
            .all("cache_errors:0", 2)
            .all("compute_errors:2", 3)
            .all("reset:1", 4)
            .all("programming_errors:3", 5)
            .all("driver_errors:3", 6)
            .all("throttle:1", zes("FREQ_THROTTLE_REASON_FLAG_AVE_PWR_CAP"));
        let collected = sysman(flags, script);
        assert_eq!(collected.outline(), ["gpu0 pci sysman"]);
        collected.assert_values(
            0,
            "sysman.name = Max 1550
            sysman.type = gpu
            sysman.vendor_id = 0x8086
            sysman.state.repaired = not_performed
            sysman.memory.health = ok
            sysman.ras.uncorrectable.reset = 4
            sysman.ras.uncorrectable.programming_errors = 5
            sysman.ras.uncorrectable.driver_errors = 6
            sysman.fabric_ports.healthy = 2",
        );
        for (row, value) in [
            ("corrected_errors", "5"),
            ("uncorrected_errors", "0"),
            ("reset_needed", "false"),
            ("throttling", "power_limit"),
            ("link_state", "up"),
        ] {
            assert_eq!(collected.get(&format!("health.{row}")), [value], "{row}");
        }
        assert_eq!(findings(&collected), [""; 0]);
    }
}

#[test]
fn each_of_sysmans_faults_is_found() {
    for (name, value, expected) in [
        (
            "reset",
            zes("RESET_REASON_FLAG_WEDGED"),
            "error gpu.recovery: sysman.state.reset is wedged",
        ),
        (
            "reset",
            zes("RESET_REASON_FLAG_REPAIR"),
            "error memory.repair_pending: sysman.state.reset is repair",
        ),
        (
            "health:1",
            zes("MEM_HEALTH_DEGRADED"),
            "error gpu.recovery: sysman.memory.health is degraded, ok",
        ),
        (
            "health:1",
            zes("MEM_HEALTH_REPLACE"),
            "error memory.repair_failed: sysman.memory.health is ok, replace",
        ),
        (
            "non_compute_errors:3",
            1,
            "error ecc.uncorrected: sysman.ras.uncorrectable.non_compute_errors is 1",
        ),
        (
            "status:1",
            zes("FABRIC_PORT_STATUS_FAILED"),
            "error link.down: sysman.fabric_ports.failed is 1",
        ),
        (
            "status:1",
            zes("FABRIC_PORT_STATUS_DEGRADED"),
            "warning link.degraded: sysman.fabric_ports.degraded is 1",
        ),
        ("status:1", zes("FABRIC_PORT_STATUS_DISABLED"), ""),
        (
            "throttle:0",
            zes("FREQ_THROTTLE_REASON_FLAG_PSU_ALERT"),
            "warning gpu.slowdown: sysman.frequency.throttle_reasons is psu_alert",
        ),
    ] {
        assert_eq!(
            findings(&sysman(&[], healthy_max().all(name, value))).join("\n"),
            expected
        );
    }
}

#[test]
fn a_card_that_crashes_sysman_when_asked_its_address_costs_the_later_ones_nothing() {
    let script = healthy_max()
        .all("count", 3)
        .fault_on(0, "zesDevicePciGetProperties", "segv");
    let collected = sysman(&[], script);
    collected.assert_source("sysman", schema::Status::Crashed, &["on device 0"]);
    assert_eq!(collected.each("sysman.memory.health"), ["-", "ok", "ok"]);
}

#[test]
fn an_error_of_sysmans_is_a_finding_only_if_it_speaks_of_the_gpu() {
    let failing = |function, code: &str| {
        findings(&sysman(&[], healthy_max().fault(function, code))).join("\n")
    };
    assert!(failing("zesDeviceGetState", "0x70000006").starts_with("error gpu.recovery"));
    assert!(failing("zesDevicePciGetProperties", "0x70000001").starts_with("error gpu.lost"));
    assert_eq!(failing("zesMemoryGetState", "0x7ffffffe"), "");
    assert_eq!(failing("zesRasGetState", "0x70010000"), "");
}

#[test]
fn health_that_was_not_read_meets_no_requirement() {
    let collected = sysman(&[], healthy_max().all("error_sets", 0));
    run([
        "check",
        &collected.path,
        "--require",
        "health.uncorrected_errors == 0",
    ])
    .exits(1);
    run([
        "check",
        &collected.path,
        "--require",
        "health.reset_needed == false",
    ])
    .exits(0);
}

#[test]
fn a_device_with_no_address_adds_no_gpu() {
    let collected = sysman(&[], healthy_max().all("bus", 0));
    collected.assert_source("sysman", Status::NoDevices, &[]);
    assert_eq!(collected.outline(), ["gpu0 pci"]);
    assert_eq!(findings(&collected), [""; 0]);
}
