//! Each importer on what the real tool printed for simulated hardware.

use schema::keys::{hip, hsa, opencl, pci};
use schema::{DeviceKind, Report, Status, Value};

/// Reads a file of `tests/fixtures/simulated/`, which must be whole.
fn import(name: &str) -> Report {
    let path = format!(
        "{}/../tests/fixtures/simulated/{name}",
        env!("CARGO_MANIFEST_DIR")
    );
    let report = crate::reports(&std::fs::read(path).unwrap())
        .unwrap()
        .remove(0);
    for source in &report.sources {
        assert_eq!(
            (source.status, source.truncated),
            (Status::Ok, false),
            "{name}"
        );
    }
    report
}

#[test]
fn rocminfo_gives_each_board() {
    for (name, target, units, memory) in [
        ("mi210", "gfx90a", 104, 68_702_699_520),
        ("rx6800xt", "gfx1030", 72, 17_163_091_968),
        ("radeon680m", "gfx1035", 12, 8 << 30),
    ] {
        let report = import(&format!("{name}-rocminfo.txt"));
        let gpu = &report.devices[0];
        assert_eq!(gpu.integer(hsa::BDFID), Some(0x1300));
        assert_eq!(gpu.text(hsa::NAME), Some(target));
        assert_eq!(gpu.integer(hsa::COMPUTE_UNIT_COUNT), Some(units));
        assert_eq!(
            gpu.integer(hsa::pool::SIZE.with("global_coarse")),
            Some(memory)
        );
        assert_eq!(report.devices.last().unwrap().kind(), DeviceKind::Cpu);
    }
}

#[test]
fn rocminfo_gives_partitions_under_their_gpus() {
    let report = import("mi300x-dpx-rocminfo.txt");
    let ids = Vec::from_iter(report.devices.iter().map(|device| &device.id));
    assert_eq!(
        ids,
        [
            "gpu0", "gpu0.0", "gpu0.1", "gpu1", "gpu1.0", "gpu1.1", "cpu0"
        ]
    );
    assert_eq!(
        report.devices[5].integer(hsa::COMPUTE_UNIT_COUNT),
        Some(152)
    );
}

#[test]
fn hip_info_gives_both_cards_and_their_links() {
    let report = import("rx6800xt-hipInfo.txt");
    let second = &report.devices[1];
    assert_eq!(second.text(pci::ADDRESS), Some("0000:23:00.0"));
    assert_eq!(second.integer(hip::properties::CLOCK_RATE), Some(2_575_000));
    assert_eq!(
        second.get(hip::properties::MAX_TEXTURE3D),
        Some(&Value::numbers([16384, 16384, 8192]))
    );
    assert_eq!(report.links.len(), 2);
}

#[test]
fn every_form_of_clinfo_gives_each_of_intels_generations() {
    let forms = ["clinfo.txt", "clinfo-raw.txt", "clinfo.json"];
    let gpus = [
        ("skl", 24, 256),
        ("tgllp", 96, 512),
        ("dg2", 512, 512),
        ("pvc", 512, 1024),
    ];
    let files = itertools::iproduct!(gpus, forms).chain([(gpus[2], "amd-clinfo.txt")]);
    for ((family, units, group_size), form) in files {
        let gpu = import(&format!("{family}-{form}")).devices.remove(0);
        assert_eq!(gpu.kind(), DeviceKind::Gpu);
        assert_eq!(gpu.text(opencl::VENDOR_ID), Some("0x8086"));
        assert_eq!(gpu.integer(opencl::MAX_COMPUTE_UNITS), Some(units));
        assert_eq!(
            gpu.integer(opencl::MAX_WORK_GROUP_SIZE),
            Some(group_size),
            "{family}"
        );
    }
}
