//! HIP, HSA and KFD, on fake drivers and on the real libraries with no GPU.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use itertools::Itertools;
use schema::keys::kfd;
use schema::{Status, Value};

use crate::support::amd::{self, Hip, KFD, address, hsa, hsa_set, location, with_hsa};
use crate::support::fakes::Script;
use crate::support::machine::Machine;
use crate::support::opencl::OpenCl;
use crate::support::{assert_has, run};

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
fn eight_gpus_are_eight_devices_with_every_field_of_hc_info() {
    let collected = amd::machine(8).collect();
    let gpus = (0..8).map(|gpu| format!("gpu{gpu} drm hip hsa kfd pci"));
    assert_eq!(
        collected.outline(),
        gpus.chain(["cpu0 hsa".into()]).collect_vec()
    );
    let links = collected
        .report
        .links
        .iter()
        .counts_by(|link| link.source.name());
    assert_eq!([links["hip"], links["hsa"], links["kfd"]], [56; 3]);
    collected.assert_values(1, "kfd.new_key = 7\nkfd.unique_id = 0xffffffffffffffdc\nkfd.cpu_link.type = pcie\ndrm.vbios_version = 113-M3000100-102");

    let get = |key, selector| {
        run(["get", key, &format!("{}#{selector}", collected.path)])
            .exits(0)
            .stdout
            .trim()
            .to_string()
    };
    for (key, value) in [
        (
            "device.description",
            "AMD Instinct MI300X: HSA agent gfx942 on node 2",
        ),
        ("device.hsa_version", "1.1"),
        ("device.memory_dedicated", "206141652992"),
        ("device.integrated", "false"),
        ("device.shared_memory_per_block", "65536"),
        ("device.default_cpu_access", "none"),
        ("device.compute_units", "304"),
        ("device.fp64", "true"),
        ("device.debug_support", "true"),
        ("device.has_display", "false"),
        ("device.hsa_profile", "base"),
        ("device.peers", "gpu0 gpu2 gpu3 gpu4 gpu5 gpu6 gpu7"),
        ("device.peer_links", "7"),
        ("device.is_default", "false"),
        ("hsa.isa.generic.name", "amdgcn-amd-amdhsa--gfx9-4-generic"),
    ] {
        assert_eq!(get(key, "gfx9422"), value, "{key}");
    }
    assert_eq!(get("device.hsa_path", "default"), "gfx9421");
    assert_has(
        &run(["show", &collected.path, "--filter", "emulated"]).stdout,
        &["no AMD interface tells"],
    );
    assert_has(
        &run(["show", &format!("{}#gfx9429", collected.path)])
            .exits(2)
            .stderr,
        &["gfx9421", "gfx9428"],
    );
}

#[test]
fn stacked_masks_give_each_runtime_its_own_count() {
    let (hip, locations) = (Hip::five(), [0, 1, 2, 3].map(location));
    let machine = with_hsa(
        amd::kfd(amd::bus(4), &locations),
        hsa(&[location(1), location(3)]),
    );
    let machine = hip
        .install(machine, hip.mi300x(&[address(3)]))
        .variable("ROCR_VISIBLE_DEVICES", "1,3");
    let collected = machine.variable("HIP_VISIBLE_DEVICES", "1").collect();
    assert_eq!(collected.each("hsa.index")[..4], ["-", "0", "-", "1"]);
    assert_eq!(collected.each("hip.index")[..4], ["-", "-", "-", "0"]);
    assert_eq!(collected.get("host.env.ROCR_VISIBLE_DEVICES"), ["1,3"]);
    assert_eq!(
        collected.get("device.is_default"),
        ["false", "false", "false", "true"]
    );
}

#[test]
fn partitions_sit_under_one_gpu_and_their_memory_is_not_summed() {
    let (hip, locations) = (Hip::five(), [0, 1, 2].map(|part| location(0) + part));
    let addresses = [0, 1, 2].map(|part| address(0).replace("00.0", &format!("00.{part}")));
    let machine = with_hsa(amd::kfd(amd::bus(1), &locations), hsa(&locations));
    let machine = machine.file(
        "sys/class/drm/card0/device/current_compute_partition",
        "TPX\n",
    );
    let collected = hip
        .install(
            machine.file(
                "sys/class/drm/card0/device/current_memory_partition",
                "NPS1\n",
            ),
            hip.mi300x(&addresses),
        )
        .collect();
    assert_eq!(
        collected.outline(),
        [
            "gpu0 drm pci",
            "gpu0.0 hip hsa kfd",
            "gpu0.1 hip hsa kfd",
            "gpu0.2 hip hsa kfd",
            "cpu0 hsa"
        ]
    );
    collected.assert_values(
        0,
        "drm.current_compute_partition = TPX\ndrm.current_memory_partition = NPS1",
    );
    assert_eq!(collected.get("device.memory")[0], "");
    assert_eq!(collected.get("device.memory_bandwidth"), [""; 4]);
    assert_eq!(collected.get("node.gpu_count"), ["1"]);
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
fn an_override_is_recorded_beside_the_kernels_target() {
    let script = hsa_set(hsa(&[location(0)]), 1, 0, "HSA_AGENT_INFO_NAME", b"gfx1201");
    let collected = with_hsa(amd::kfd(Machine::new(), &[location(0)]), script)
        .variable("HSA_OVERRIDE_GFX_VERSION", "12.0.1")
        .collect();
    collected.assert_values(0, "hsa.name = gfx1201\nkfd.gfx_target_version = 90402");
    assert_eq!(collected.get("device.architecture"), ["gfx942"]);
    assert_has(
        &run(["check", &collected.path]).stdout,
        &[
            "arch.override",
            "ROCm reports gfx1201; the kernel says gfx942",
        ],
    );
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
        &["hipDeviceGetAttribute on device 0"],
    );
    collected.assert_source("hsa", Status::Failed, &["hsa_iterate_agents"]);
    assert_eq!(collected.each("hip.warp_size"), ["-", "64"]);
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
