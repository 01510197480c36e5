//! The PCI inventory and the host, on made-up trees.

use schema::Status;

use crate::support::machine::Machine;
use crate::support::nvidia::{bus, nvml};
use crate::support::{assert_has, run};

#[test]
fn a_gpu_with_no_driver_appears_by_name_and_a_management_chip_does_not() {
    let machine = bus(1)
        .nvml(nvml([0]))
        .pci(
            "pci0000:80/0000:80:01.0/0000:81:00.0",
            "class=0x030200, vendor=0x10de, device=0x20b2",
        )
        .pci(
            "pci0000:00/0000:00:1c.0/0000:03:00.0",
            "class=0x030000, vendor=0x1a03, device=0x2000, driver=ast",
        )
        .pci(
            "pci0000:00/0000:00:0b.0",
            "class=0x120000, vendor=0x8086, device=0x7d1d",
        )
        .pci(
            "pci0000:80/0000:80:02.0/0000:82:00.0",
            "class=0x068000, vendor=0x10de, device=0x22a3",
        );
    let collected = machine.collect();
    assert_eq!(collected.outline(), ["gpu0 nvml pci", "gpu1 pci"]);
    assert_eq!(
        collected.report.devices[1].name,
        "NVIDIA GA100 [A100 SXM4 80GB]"
    );
    assert_eq!(collected.each("pci.driver"), ["nvidia", "none"]);
    assert_eq!(collected.get("pci.other_displays"), ["1a03:2000"]);
    assert_eq!(collected.get("node.gpu_count"), ["2"]);
}

#[test]
fn an_unknown_makers_chip_is_a_gpu_only_if_its_class_says_so() {
    let machine = bus(1)
        .pci(
            "pci0000:00/0000:00:04.0",
            "class=0x030000, vendor=0x1bd4, device=0x0750, driver=inspur-drm",
        )
        .pci(
            "pci0000:00/0000:00:05.0",
            "class=0x030000, vendor=0x1912, device=0x0001",
        )
        .pci(
            "pci0000:00/0000:00:0a.0",
            "class=0x030200, vendor=0xabcd, device=0x0001",
        );
    let collected = machine.collect();
    assert_eq!(collected.get("pci.other_displays"), ["1912:0001 1bd4:0750"]);
    assert_eq!(collected.get("node.gpu_count"), ["2"]);
}

#[test]
fn the_narrowest_link_is_found_upstream_and_a_cards_own_switch_is_passed_over() {
    let link = |vendor, current, max| {
        format!(
            "class=0x060400, vendor={vendor}, current_link_width={current}, max_link_width={max}"
        )
    };
    let collected = Machine::new()
        .pci("pci0000:00/0000:00:01.0/0000:01:00.0", &link("0x8086", 8, 8))
        .pci("pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:01.0", &link("0x8086", 1, 1))
        .pci(
            "pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:01.0/0000:03:00.0",
            "class=0x030000, vendor=0x8086, device=0xe20b, current_link_width=1, max_link_width=1",
        )
        .pci("pci0000:00/0000:00:03.0/0000:05:00.0", &link("0x1000", 8, 16))
        .pci(
            "pci0000:00/0000:00:03.0/0000:05:00.0/0000:06:00.0/0000:07:00.0",
            "class=0x030200, vendor=0x10de, device=0x2330, current_link_width=16, max_link_width=16",
        )
        .pci(
            "pci0000:00/0000:00:02.0",
            "class=0x030000, vendor=0x8086, device=0x9a49, current_link_width=0, current_link_speed=Unknown",
        )
        .collect();
    assert_eq!(
        collected.each("pci.current_link_width"),
        ["(unsupported)", "1", "16"]
    );
    assert_eq!(collected.each("pci.narrowest_link.width"), ["-", "8", "8"]);
    assert_eq!(
        collected.each("pci.narrowest_link.max_width"),
        ["-", "8", "16"]
    );
    assert_eq!(
        collected.each("pci.narrowest_link.address"),
        ["-", "0000:01:00.0", "0000:05:00.0"]
    );
}

#[test]
fn the_host_is_read_under_the_sysroot() {
    let machine = (1..9)
        .fold(Machine::new(), |machine, node| {
            machine.file(&format!("sys/devices/system/node/node{node}/cpulist"), "\n")
        })
        .file("sys/devices/system/node/node0/cpulist", "0-71\n")
        .file("sys/devices/system/cpu/online", "0-70,72\n")
        .file(
            "etc/os-release",
            "NAME=Other\nPRETTY_NAME=\"Rocky Linux 9.4\"\n",
        )
        .file(
            "proc/sys/kernel/osrelease",
            "5.15.167.4-microsoft-standard-WSL2\n",
        )
        .file("proc/meminfo", "MemTotal:       8000000000 kB\n")
        .file("run/.containerenv", "");
    let collected = machine.collect();
    assert_eq!(collected.report.host.name.as_deref(), Some("node017"));
    collected.assert_source("pci", Status::Absent, &["/sys/bus/pci/devices"]);
    collected.assert_source("cuda", Status::Skipped, &[]);
    for (key, value) in [
        ("os", "Rocky Linux 9.4"),
        ("wsl", "true"),
        ("container", "podman"),
        ("cpu_count", "72"),
        ("memory", "8192000000000"),
        ("numa_cpu_nodes", "1"),
        ("numa_memory_nodes", "8"),
    ] {
        assert_eq!(collected.get(&format!("host.{key}")), [value]);
    }
    assert_has(
        &run(["show", &collected.path]).exits(0).stdout,
        &["No source saw a device"],
    );
}

fn port(vendor: &str, current: u32, max: u32) -> String {
    format!("class=0x060400, vendor={vendor}, current_link_width={current}, max_link_width={max}")
}

#[test]
fn a_switch_with_amds_other_id_is_the_cards_unless_it_has_several_ports() {
    let upstream = "pci0000:00/0000:00:01.0/0000:01:00.0";
    let card = || {
        Machine::new()
            .pci(upstream, &port("0x1022", 16, 16))
            .pci(&format!("{upstream}/0000:02:00.0"), &port("0x1022", 4, 4))
            .pci(
                &format!("{upstream}/0000:02:00.0/0000:03:00.0"),
                "class=0x030000, vendor=0x1002, device=0x687f, current_link_width=4, max_link_width=16",
            )
    };
    assert_eq!(card().collect().get("device.pcie_width"), ["16"]);
    let chipset = card().pci(&format!("{upstream}/0000:02:01.0"), &port("0x1022", 1, 1));
    assert_eq!(chipset.collect().get("device.pcie_width"), ["4"]);
}

#[test]
fn a_hypervisors_switch_is_no_narrow_link() {
    let upstream = "pci0000:00/0000:00:02.0/0000:01:00.0";
    let collected = Machine::new()
        .pci(upstream, &port("0x104c", 1, 1))
        .pci(
            &format!("{upstream}/0000:02:00.0/0000:03:00.0"),
            "class=0x030200, vendor=0x10de, device=0x2330, current_link_width=8, max_link_width=16",
        )
        .collect();
    collected.assert_values(
        0,
        "pci.narrowest_link.width = 1\npci.narrowest_multilane_link.width = 8",
    );
    assert_eq!(collected.get("device.pcie_width"), ["8"]);
}

#[test]
fn a_card_with_its_own_switch_has_the_width_of_its_slot_below_a_usb4_tunnel() {
    let tunnel = "pci0000:00/0000:00:02.0/0000:01:00.0";
    let upstream = format!("{tunnel}/0000:02:00.0/0000:03:00.0");
    let collected = Machine::new()
        .pci(tunnel, &port("0x1b21", 1, 1))
        .pci(&upstream, &port("0x8086", 4, 8))
        .pci(&format!("{upstream}/0000:04:00.0"), &port("0x8086", 1, 1))
        .pci(
            &format!("{upstream}/0000:04:00.0/0000:05:00.0"),
            "class=0x030000, vendor=0x8086, device=0xe20b, current_link_width=1, max_link_width=1",
        )
        .collect();
    assert_eq!(collected.get("device.pcie_width"), ["4"]);
}

#[test]
fn virtual_functions_are_partitions_of_their_gpu() {
    let mut machine = bus(1).nvml(nvml([0]));
    let gpu = machine.collect().each("pci.address").remove(0);
    for function in 4..8 {
        let path = format!("pci0000:00/{}{function}", gpu.trim_end_matches('0'));
        machine = machine
            .pci(&path, "class=0x030200, vendor=0x10de, device=0x2330")
            .symlink(
                &format!("sys/devices/{path}/physfn"),
                &format!("sys/bus/pci/devices/{gpu}"),
            );
    }
    let collected = machine.collect();
    assert_eq!(collected.get("node.gpu_count"), ["1"]);
    assert_eq!(collected.get("node.partition_count"), ["4"]);
    run(["check", &collected.path]).exits(0);
}
