//! Intel's real driver in its simulation mode, through OpenCL, Level Zero and Sysman, against clinfo.

use std::process::Command;

use schema::Status;

use crate::support::machine::Machine;
use crate::support::{Run, keep_as_fixture, root, run};

/// A GPU in the words of the driver's debug variables.
struct Gpu {
    family: &'static str,
    /// Slices, subslices in each, and execution units in each of those.
    shape: &'static str,
    device_id: &'static str,
}

impl Gpu {
    fn machine(&self) -> Machine {
        let driver = root().join(".tools/intel");
        Machine::new()
            .asking("opencl")
            .asking("level_zero")
            .asking("sysman")
            .variable("LD_LIBRARY_PATH", driver.display())
            .variable("OCL_ICD_VENDORS", driver.join("libigdrcl.so").display())
            .variable("NEOReadDebugKeys", 1)
            // Commands go to a file instead of a GPU.
            .variable("SetCommandStreamReceiver", 1)
            .variable("ProductFamilyOverride", self.family)
            .variable("HardwareInfoOverride", self.shape)
            .variable("ForceDeviceId", self.device_id)
    }

    /// Holds the report against each form of clinfo's output, and then checks `key = value` lines of common rows.
    fn assert_rows(&self, rows: &str) {
        let machine = self.machine();
        let collected = machine.collect();
        collected.assert_source("level_zero", Status::Ok, &[]);
        assert_eq!(collected.outline(), ["gpu0 level_zero opencl"]);
        // The simulated GPU is on no bus, and Sysman's probe leaves out a device with no address.
        collected.assert_source("sysman", Status::NoDevices, &[]);
        assert!(collected.source("sysman").library.is_some());
        run(["check", &collected.path, "--fail-on", "warning"]).exits(0);

        for (file, option) in [
            ("clinfo.txt", "--human"),
            ("clinfo-raw.txt", "--raw"),
            ("clinfo.json", "--json"),
        ] {
            let output = Run::of(machine.program("/usr/bin/clinfo").arg(option)).exits(0);
            collected.assert_same_as(&output.stdout);
            keep_as_fixture(&format!("{}-{file}", self.family), &output.stdout);
            machine.scratch.write(file, output.stdout);
        }
        let mut crosscheck = Command::new("python3");
        crosscheck
            .arg(root().join("tools/crosscheck"))
            .args(["--only", "clinfo", "--report", &collected.path])
            .args(["--saved", &machine.scratch.path("")]);
        let summary = Run::of(&mut crosscheck).exits(0).stdout;
        let checked: usize = summary.split(' ').nth(1).unwrap().parse().unwrap();
        assert!(checked > 110, "{summary}");

        for line in rows.trim().lines() {
            let (key, value) = line.trim().split_once(" = ").unwrap();
            assert_eq!(collected.get(key), [value], "{key}");
        }
    }
}

#[test]
fn gen9() {
    let skylake = Gpu {
        family: "skl",
        shape: "1x3x8",
        device_id: "0x1912",
    };
    skylake.assert_rows(
        "device.architecture = gen9
        device.eu_count = 24
        device.compute_units = 3
        device.hardware_threads = 168
        device.integrated = true
        device.fp64 = true
        device.systolic = false",
    );
}

#[test]
fn xe_lp() {
    let tiger_lake = Gpu {
        family: "tgllp",
        shape: "1x6x16",
        device_id: "0x9a49",
    };
    tiger_lake.assert_rows(
        "device.architecture = xe_lp
        device.eu_count = 96
        device.compute_units = 6
        device.hardware_threads = 672
        device.integrated = true
        device.fp64 = false
        device.systolic = false",
    );
}

#[test]
fn xe_hpg() {
    let arc_a770 = Gpu {
        family: "dg2",
        shape: "8x4x16",
        device_id: "0x56a0",
    };
    arc_a770.assert_rows(
        "device.architecture = xe_hpg
        device.eu_count = 512
        device.compute_units = 32
        device.hardware_threads = 4096
        device.integrated = false
        device.sub_group_sizes = 8 16 32
        device.fp64 = false
        device.systolic = true",
    );
}

#[test]
fn xe_hpc() {
    let max_1550_tile = Gpu {
        family: "pvc",
        shape: "8x8x8",
        device_id: "0x0bd5",
    };
    max_1550_tile.assert_rows(
        "device.architecture = xe_hpc
        device.eu_count = 512
        device.compute_units = 64
        device.hardware_threads = 4096
        device.integrated = false
        device.sub_group_sizes = 16 32
        device.fp64 = true
        device.systolic = true",
    );
}
