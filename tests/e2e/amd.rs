//! HIP, HSA and KFD where `simulated_amd` cannot go: faults, releases that cannot be installed, and no GPU at all.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use schema::keys::kfd;
use schema::{Status, Value};

use crate::support::amd::{self, KFD, address, hsa, location, with_hsa};
use crate::support::assert_has;
use crate::support::fakes::Script;
use crate::support::hip::Hip;
use crate::support::machine::Machine;
use crate::support::opencl::OpenCl;

#[test]
fn rocm_is_found_off_the_library_path_and_a_runtime_that_fails_every_call_is_reported() {
    let machine = Machine::new().asking("hip");
    let folder = machine.scratch.path("rocm");
    machine.scratch.write(
        "rocm/lib/libamdhip64.so.5",
        std::fs::read(crate::support::fakes::library("hip", &[])).unwrap(),
    );
    // The distribution's own runtime comes first, so this copy shows as another.
    assert_has(
        &machine
            .variable("ROCM_PATH", &folder)
            .collect()
            .get("hip.other_libraries")[0],
        &[&folder],
    );
    let failing = Hip::five()
        .install(Machine::new(), Script::default().fault("*", 999))
        .collect();
    failing.assert_source("hip", Status::Failed, &["hipGetDeviceCount returned 999"]);
}

#[test]
fn what_only_a_later_kernel_or_runtime_gives_is_kept() {
    let collected = amd::machine(2).collect();
    collected.assert_values(
        1,
        "kfd.new_key = 7
        kfd.unique_id = 0xffffffffffffffdc
        kfd.cpu_link.type = pcie
        hsa.isa.generic.name = amdgcn-amd-amdhsa--gfx9-4-generic",
    );
}

#[test]
fn partitions_that_hip_does_not_tell_apart_are_counted_once() {
    let hip = Hip::five();
    let machine = amd::kfd(amd::bus(1), &[0, 1, 2].map(|part| location(0) + part));
    let collected = hip
        .install(machine, hip.mi300x(&vec![address(0); 3]))
        .collect();
    assert_eq!(collected.get("node.gpu_count"), ["1"]);
    assert_eq!(collected.get("node.partition_count"), ["3"]);
}

#[test]
fn gpus_that_differ_only_in_their_domain_are_not_joined_by_amds_opencl_query() {
    let topology = [&[1, 0, 0, 0][..], &[0; 17], &[2, 0, 0]].concat();
    let script = Script::platform("AMD APP", "gfx942", 0x1002, "cl_amd_device_attribute_query")
        .all("count", 4)
        .bytes("*", "CL_DEVICE_TOPOLOGY_AMD", &topology);
    let machine = (0..4).fold(Machine::new(), |machine, domain| {
        machine.pci(
            &format!("pci000{domain}:00/000{domain}:02:00.0"),
            "class=0x120000, vendor=0x1002, device=0x74a0",
        )
    });
    let collected = machine.opencl("amd", script).collect();
    assert_eq!(collected.outline()[3..5], ["gpu3 pci", "gpu4 opencl"]);
    assert_eq!(collected.each("opencl.topology_amd")[4], "02:00.0");
    assert_eq!(collected.get("node.gpu_count"), ["4"]);
}

#[test]
fn a_runtime_that_cannot_open_its_node_gives_the_real_error() {
    let machine = with_hsa(Machine::new(), hsa(&[]).fault("hsa_init", 0x1008))
        .file("dev/dri/renderD128/in the way", "");
    let node = machine.scratch.path("root/dev/kfd");
    std::fs::set_permissions(&node, PermissionsExt::from_mode(0o660)).unwrap();
    let group = std::fs::metadata(&node).unwrap().gid();
    let collected = machine
        .file(
            "etc/group",
            format!("video:x:{}:\nrender:x:{group}:\n", group + 1),
        )
        .collect();
    collected.assert_source(
        "hsa",
        Status::Failed,
        &["0x1008 (HSA_STATUS_ERROR_OUT_OF_RESOURCES)"],
    );
    assert_has(
        &collected.get("host.device_node.renderD128.open")[0],
        &["os error 21"],
    );
    assert_eq!(collected.get("host.device_node.renderD128.errno"), ["21"]);
    assert_eq!(collected.get("host.device_node.kfd.mode"), ["0660"]);
    // A user's own group is not named.
    let name = if group < 1000 {
        "render".into()
    } else {
        group.to_string()
    };
    assert_eq!(collected.get("host.device_node.kfd.group"), [name]);
}

#[test]
fn a_crash_or_an_endless_list_in_an_amd_runtime_costs_only_its_own_values() {
    let hip = Hip::five();
    let machine = hip.install(
        amd::machine(2),
        hip.mi300x(&[address(0), address(1)])
            .fault_on(0, "hipDeviceGetAttribute", "segv"),
    );
    std::fs::remove_file(machine.scratch.path("lib/libamdhip64.so.6")).unwrap();
    let collected = with_hsa(machine, hsa(&[]).all("count", i64::MAX)).collect();
    collected.assert_source(
        "hip",
        Status::Crashed,
        &["SIGSEGV in hipDeviceGetAttribute (hip.", "on device 0"],
    );
    collected.assert_source("hsa", Status::Failed, &["hsa_iterate_agents"]);
    assert_eq!(collected.each("hip.warp_size"), ["(error)", "64"]);
    assert_eq!(collected.each("hip.properties.warp_size"), ["64", "64"]);
}

#[test]
fn a_kfd_node_that_is_denied_or_broken_costs_only_itself() {
    let machine = amd::kfd(Machine::new(), &[0, 1, 2].map(location))
        .file(&format!("{KFD}/4/properties/a folder"), "");
    std::fs::set_permissions(
        machine.scratch.path(&format!("root/{KFD}/2/properties")),
        PermissionsExt::from_mode(0o000),
    )
    .unwrap();
    let collected = machine.without_privileges().collect();
    assert_eq!(collected.each("kfd.node"), ["1", "3"]);
    assert_eq!(
        collected.source("kfd").properties.get(kfd::DENIED_NODES),
        Some(&Value::numbers([2]))
    );
    collected.assert_source("kfd", Status::Failed, &["node 4"]);
    assert_eq!(collected.error("kfd"), (None, 21, None));
}

#[test]
fn the_real_libraries_with_no_gpu_say_so() {
    let collected = Machine::new()
        .asking("hip")
        .asking("hsa")
        .asking("level_zero")
        .collect();
    for (source, detail) in [
        ("hip", "hipErrorNoDevice"),
        ("hsa", "there is no /dev/kfd"),
        ("level_zero", "ZE_RESULT_ERROR_UNINITIALIZED"),
    ] {
        // On a machine that has such a GPU, they find it.
        if collected.source(source).status != Status::Ok {
            collected.assert_source(source, Status::NoDevices, &[detail]);
        }
        assert!(
            collected
                .source(source)
                .library
                .as_ref()
                .unwrap()
                .starts_with("/usr/lib")
        );
    }
}
