//! AMD's real ROCr and HIP on simulated GPUs, against rocminfo and a program that is compiled against HIP's header.

use itertools::Itertools;
use schema::catalogue::{Column, Group, Property};
use schema::keys::{hip, hsa};
use schema::{Device, SourceId, Status, Value};

use crate::support::fakes::{key_of, rows};
use crate::support::kfd::{MI210, MI300X, Node, RADEON_680M, RX_6800_XT, uuid};
use crate::support::machine::{Collected, Machine};
use crate::support::rocm::Rocm;
use crate::support::{Run, assert_has, keep_as_fixture, run, simulated_output};

const MI210_NODE: Node = Node::of(8, MI210);
const PARTITIONED: Node = Node::of(2, MI300X).divided_into(8);

/// Collects, and holds the report against both tools.
#[track_caller]
fn collect_and_compare(rocm: Rocm, machine: &Machine) -> Collected {
    let collected = machine.collect();
    collected.assert_source("hsa", Status::Ok, &[]);
    collected.assert_source("hip", Status::Ok, &[]);
    assert_hip_agrees(rocm, machine, &collected);

    let rocminfo = Run::of(&mut machine.program("rocminfo")).exits(0).stdout;
    let imported = read::reports(rocminfo.as_bytes()).unwrap().remove(0);
    let agents = |devices: &[Device]| -> Vec<Device> {
        let seen = devices
            .iter()
            .filter(|device| device.get(hsa::NODE).is_some());
        seen.cloned()
            .sorted_by_key(|agent| agent.integer(hsa::NODE))
            .collect()
    };
    for (theirs, ours) in agents(&imported.devices)
        .iter()
        .zip_eq(agents(&collected.report.devices))
    {
        assert!(theirs.values().count() > 35);
        for (key, value) in theirs.values().filter(|(key, _)| !is_of_unnamed_pool(*key)) {
            assert_eq!(
                ours.get(key),
                Some(value),
                "{key} of {} on {rocm:?}",
                ours.id
            );
        }
    }
    collected
}

/// rocminfo 5.2 prints no flag for ROCr 6's pool of extended scope, so that its import cannot name it as we do.
fn is_of_unnamed_pool(key: schema::Key) -> bool {
    key.instance() == Some("global")
}

fn assert_hip_agrees(rocm: Rocm, machine: &Machine, collected: &Collected) {
    let devices = collected.report.devices.iter();
    let by_index = devices.filter(|device| device.is_seen_by(SourceId::Hip));
    let by_index = by_index.sorted_by_key(|device| device.integer(hip::INDEX));
    for (device, theirs) in by_index.zip_eq(rocm.hip_values(machine).values()) {
        assert!(theirs.len() > 100, "only {} values", theirs.len());
        for row in rows(SourceId::Hip) {
            if let Some(name) = row.column(Column::Constant)
                && !(row.group == Group::Images && device.flag(hip::IMAGE_SUPPORT) == Some(false))
            {
                let ours = device.get(key_of(row));
                let expected = theirs.get(name).map(|bytes| from_c(row, bytes, ours));
                assert_eq!(ours, expected.as_ref(), "{name} on {rocm:?}");
            }
        }
    }
}

/// A C value in the form of ours. Its size is the compiler's, so a wrong width in the catalogue shows.
fn from_c(row: &Property, bytes: &[u8], ours: Option<&Value>) -> Value {
    let int = |bytes: &[u8]| i32::from_le_bytes(bytes.try_into().unwrap());
    let raw = match row.column(Column::Wire).unwrap_or("i32") {
        wire if wire.starts_with("text") => {
            let text = std::ffi::CStr::from_bytes_until_nul(bytes).unwrap();
            text.to_str().unwrap().into()
        }
        wire if wire.starts_with("bytes") => hex::encode(bytes).into(),
        _ if ours.is_some_and(|ours| ours.as_numbers().is_some()) => {
            Value::numbers(bytes.chunks(4).map(int))
        }
        _ if bytes.len() == 8 => u64::from_le_bytes(bytes.try_into().unwrap()).into(),
        _ => int(bytes).into(),
    };
    row.kind.decode(raw)
}

#[track_caller]
fn assert_healthy(collected: &Collected) {
    let verdict = run(["check", &collected.path]).exits(0).stdout;
    assert!(!verdict.contains("warning"), "{verdict}");
}

/// The ids of the GPUs that an API sees, in its own order.
fn order(collected: &Collected, index: schema::Key) -> String {
    let gpus = collected
        .report
        .devices
        .iter()
        .filter(|device| device.id.starts_with("gpu"));
    let numbered = gpus.filter_map(|gpu| Some((gpu.integer(index)?, &gpu.id)));
    numbered.sorted().map(|(_, id)| id).join(" ")
}

fn assert_whole_node(rocm: Rocm, node: Node) -> Collected {
    let machine = rocm.on(node);
    let collected = collect_and_compare(rocm, &machine);
    assert_healthy(&collected);
    let rocminfo = Run::of(&mut machine.program("rocminfo")).stdout;
    collected.assert_same_as(&rocminfo);

    let board = node.board;
    let last = |key| collected.get(key).pop().unwrap();
    let share = |whole: u64| (whole / node.partitions as u64).to_string();
    assert_eq!(last("node.gpu_count"), node.gpus.to_string());
    assert_eq!(collected.get("device.name")[0], board.name);
    assert_eq!(last("device.architecture"), board.target);
    assert_eq!(
        last("device.compute_units"),
        share((board.dies * board.units_per_die).into())
    );
    assert_eq!(last("device.memory"), share(board.memory));
    assert_eq!(last("device.integrated"), board.is_apu.to_string());
    collected
}

#[test]
fn rocminfos_saved_outputs_agree_with_the_runtime() {
    let mut nodes = vec![
        ("mi210", Rocm::Five, Node::of(2, MI210)),
        ("rx6800xt", Rocm::Five, Node::of(1, RX_6800_XT)),
        ("radeon680m", Rocm::Five, Node::of(1, RADEON_680M)),
    ];
    nodes.extend(Rocm::six().map(|six| ("mi300x-dpx", six, Node::of(2, MI300X).divided_into(2))));
    for (name, rocm, node) in nodes {
        let machine = rocm.on(node);
        let file = format!("{name}-rocminfo.txt");
        keep_as_fixture(
            &file,
            &Run::of(&mut machine.program("rocminfo")).exits(0).stdout,
        );
        machine.collect().assert_same_as(&simulated_output(&file));
    }
}

#[test]
fn hip_infos_saved_output_agrees_with_the_runtime() {
    let collected = Rocm::Five.on(Node::of(2, RX_6800_XT)).collect();
    collected.assert_same_as(&simulated_output("rx6800xt-hipInfo.txt"));
}

#[test]
fn an_mi210_node_has_two_hives_of_four() {
    for rocm in Rocm::installed() {
        let collected = assert_whole_node(rocm, MI210_NODE);
        let gpus = (0..8).map(|gpu| format!("gpu{gpu} drm hip hsa kfd pci"));
        assert_eq!(
            collected.outline(),
            gpus.chain(["cpu0 hsa".into()]).collect_vec()
        );
        assert_eq!(collected.link_counts(), ["PHB 32", "XGMI 24"]);
        assert_eq!(collected.get("device.peer_links"), ["3"; 8]);
        let links = collected
            .report
            .links
            .iter()
            .counts_by(|link| link.source.name());
        assert_eq!([links["hip"], links["hsa"], links["kfd"]], [56; 3]);
    }
}

#[test]
fn a_gpu_has_every_field_of_hc_info() {
    let collected = Rocm::Five.on(Node::of(3, MI210)).collect();
    let select = |selector| format!("{}#{selector}", collected.path);
    let get = |key, selector| run(["get", key, &select(selector)]).exits(0).stdout;
    for (key, value) in [
        (
            "device.description",
            "AMD Instinct MI210: HSA agent gfx90a on node 2",
        ),
        ("device.hsa_version", "1.1"),
        ("device.memory_dedicated", "68702699520"),
        ("device.shared_memory_per_block", "65536"),
        ("device.default_cpu_access", "none"),
        ("device.fp64", "true"),
        ("device.debug_support", "true"),
        ("device.has_display", "false"),
        ("device.hsa_profile", "base"),
        ("device.peers", "gpu0 gpu2"),
        ("device.is_default", "false"),
    ] {
        assert_eq!(get(key, "gfx90a2").trim(), value, "{key}");
    }
    assert_eq!(get("device.hsa_path", "default").trim(), "gfx90a1");
    let shown = run(["show", &collected.path, "--filter", "emulated"]);
    assert_has(&shown.stdout, &["no AMD interface tells"]);
    assert_has(
        &run(["show", &select("gfx90a9")]).exits(2).stderr,
        &["gfx90a1", "gfx90a3"],
    );
}

#[test]
fn an_mi300x_node_is_fully_linked_whole_or_in_partitions() {
    let Some(rocm) = Rocm::six() else { return };
    let whole = assert_whole_node(rocm, Node::of(8, MI300X));
    assert_eq!(whole.get("device.peer_links"), ["7"; 8]);
    assert_eq!(whole.get("node.partition_count"), ["0"]);

    for (partitions, mode) in [(2, "DPX"), (8, "CPX")] {
        let divided = assert_whole_node(rocm, Node::of(3, MI300X).divided_into(partitions));
        assert_eq!(
            divided.outline()[..2],
            ["gpu0 drm pci", "gpu0.0 hip hsa kfd"]
        );
        assert_eq!(divided.each("drm.current_compute_partition")[0], mode);
        assert_eq!(
            divided.get("node.partition_count"),
            [(3 * partitions).to_string()]
        );
        assert_eq!(divided.get("device.peer_links")[0], "2");
        assert_eq!(divided.link_counts(), ["XGMI 6"]);
        // Each partition reports the whole bus, and the partitions may share one pool of memory.
        assert!(divided.get("device.memory_bandwidth").concat().is_empty());
        assert_eq!(divided.get("device.memory")[0], "");
    }
}

#[test]
fn the_texture_limits_that_hip_leaves_unwritten_on_an_mi300x_are_no_values() {
    let Some(rocm) = Rocm::six() else { return };
    let collected = rocm.on(Node::of(1, MI300X)).collect();
    collected.assert_values(
        0,
        "hip.image_support = false
        hip.max_texture2d_height = (unsupported)
        hip.max_texture3d_depth = (unsupported)
        hip.properties.max_surface3d = (unsupported)",
    );
    let again = rocm.on(Node::of(1, MI300X)).collect();
    run(["diff", &collected.path, &again.path]).exits(0);
}

#[test]
fn a_runtime_that_is_older_than_the_gpu_leaves_none_usable() {
    let collected = Rocm::Five.on(Node::of(1, MI300X)).collect();
    collected.assert_source("hip", Status::NoDevices, &["hipErrorNoDevice"]);
    assert_has(
        &run(["check", &collected.path]).exits(1).stdout,
        &["gpu.none"],
    );
}

#[test]
fn rdna_counts_compute_units_where_hip_counts_pairs() {
    for rocm in Rocm::installed() {
        let collected = assert_whole_node(rocm, Node::of(2, RX_6800_XT));
        collected.assert_values(0, "hip.multiprocessor_count = 36\nhip.warp_size = 32");
        assert_eq!(collected.get("device.peer_links"), ["0"; 2]);
    }
}

#[test]
fn an_apu_says_that_it_is_one() {
    for rocm in Rocm::installed() {
        let collected = assert_whole_node(rocm, Node::of(1, RADEON_680M));
        let flags = if rocm == Rocm::Six {
            "agent_is_apu"
        } else {
            "(unsupported)"
        };
        assert_eq!(collected.each("hsa.memory_properties")[0], flags);
    }
}

#[test]
fn a_mask_renumbers_the_gpus_and_leaves_the_node_healthy() {
    let all = "gpu0 gpu1 gpu2 gpu3 gpu4 gpu5 gpu6 gpu7";
    let by_uuid = format!("{},{}", uuid(6), uuid(2));
    for rocm in Rocm::installed() {
        let mut cases = vec![
            (Some("5,1"), None, "gpu5 gpu1", "gpu5 gpu1"),
            (None, Some("7,0"), all, "gpu7 gpu0"),
            (Some("1,3"), Some("1"), "gpu1 gpu3", "gpu3"),
            (Some(&by_uuid), None, "gpu6 gpu2", "gpu6 gpu2"),
        ];
        // HIP 5.2 takes only indices.
        cases.extend((rocm == Rocm::Six).then_some((None, Some(&*by_uuid), all, "gpu6 gpu2")));
        for (for_rocr, for_hip, hsa_order, hip_order) in cases {
            let mut machine = rocm.on(MI210_NODE);
            for (name, mask) in [
                ("ROCR_VISIBLE_DEVICES", for_rocr),
                ("HIP_VISIBLE_DEVICES", for_hip),
            ] {
                if let Some(mask) = mask {
                    machine = machine.variable(name, mask);
                }
            }
            let collected = collect_and_compare(rocm, &machine);
            assert_healthy(&collected);
            assert_eq!(order(&collected, hsa::INDEX), hsa_order);
            assert_eq!(order(&collected, hip::INDEX), hip_order);
            let default = run(["get", "kfd.node", &format!("{}#default", collected.path)]);
            assert_eq!(
                format!("gpu{}", default.stdout.trim().parse::<u32>().unwrap() - 1),
                hip_order[..4]
            );
            assert_eq!(collected.get("device.peers")[1], all.replace("gpu1 ", ""));
        }
    }
}

#[test]
fn masked_partitions_keep_their_places() {
    let Some(rocm) = Rocm::six() else { return };
    for (name, mask, expected) in [
        ("HIP_VISIBLE_DEVICES", "8,0", "gpu1.0 gpu0.0"),
        ("ROCR_VISIBLE_DEVICES", "11,3", "gpu1.3 gpu0.3"),
    ] {
        let collected = collect_and_compare(rocm, &rocm.on(PARTITIONED).variable(name, mask));
        assert_healthy(&collected);
        assert_eq!(order(&collected, hip::INDEX), expected);
        assert_eq!(collected.get("node.partition_count"), ["16"]);
        assert_has(
            &run(["check", &collected.path]).stdout,
            &["hip sees 2 of 16 partitions under"],
        );
    }
}

fn without_render_node(machine: Machine, minor: u32) -> Machine {
    std::fs::remove_file(
        machine
            .scratch
            .path(&format!("root/dev/dri/renderD{minor}")),
    )
    .unwrap();
    machine
}

#[test]
fn a_lost_gpu_is_excused_by_a_container_and_not_by_a_mask_that_hides_nothing() {
    let lost = || without_render_node(Rocm::Five.on(Node::of(4, MI210)), 130);
    for (name, mask) in [
        ("ROCR_VISIBLE_DEVICES", "0,1,2,3"),
        ("GPU_DEVICE_ORDINAL", "0"),
    ] {
        let verdict = run(["check", &lost().variable(name, mask).collect().path]).exits(1);
        assert_has(
            &verdict.stdout,
            &["visibility.unseen", "gpu2: hip sees 3 of 4 GPUs\n"],
        );
    }
    let in_container = collect_and_compare(Rocm::Five, &lost().file(".dockerenv", ""));
    assert_healthy(&in_container);
    assert_eq!(order(&in_container, hip::INDEX), "gpu0 gpu1 gpu3");
}

#[test]
fn a_lost_partition_is_an_error() {
    let Some(rocm) = Rocm::six() else { return };
    let collected = without_render_node(rocm.on(PARTITIONED), 139).collect();
    assert_has(
        &run(["check", &collected.path]).exits(1).stdout,
        &["gpu1: hsa sees 15 of 16 partitions"],
    );
}

#[test]
fn an_override_changes_the_runtimes_target_and_not_the_architecture() {
    for rocm in Rocm::installed() {
        let mut cases = vec![("HSA_OVERRIDE_GFX_VERSION", ["gfx1031", "gfx1031"])];
        // ROCr 5.2 does not know the form for one node.
        cases.extend(
            (rocm == Rocm::Six).then_some(("HSA_OVERRIDE_GFX_VERSION_2", ["gfx1030", "gfx1031"])),
        );
        for (name, targets) in cases {
            let machine = rocm.on(Node::of(2, RX_6800_XT)).variable(name, "10.3.1");
            let collected = collect_and_compare(rocm, &machine);
            assert_eq!(collected.each("hsa.name")[..2], targets);
            assert_eq!(collected.get("device.architecture"), ["gfx1030"; 2]);
            let verdict = run(["check", &collected.path]);
            assert_has(
                &verdict.stdout,
                &[
                    "arch.override",
                    "ROCm reports gfx1031; the kernel says gfx1030",
                ],
            );
        }
    }
}

#[test]
fn a_query_that_aborts_rocr_on_every_gpu_costs_only_its_own_value() {
    let mut without_caches = MI210;
    without_caches.caches = &[];
    let collected = Rocm::Five.on(Node::of(8, without_caches)).collect();
    collected.assert_source(
        "hsa",
        Status::Crashed,
        &["SIGABRT in hsa_agent_get_info (hsa.cache_size)"],
    );
    let healthy = Rocm::Five.on(MI210_NODE).collect();
    for (ours, whole) in collected
        .report
        .devices
        .iter()
        .zip_eq(&healthy.report.devices)
        .take(8)
    {
        let lost = whole
            .values()
            .map(|(key, _)| key)
            .filter(|key| key.source() == SourceId::Hsa && ours.get(*key).is_none());
        // The rest are of the caches that the tree lacks.
        assert_eq!(
            lost.map(|key| key.name()).sorted().collect_vec(),
            ["hsa.cache.l1.size", "hsa.cache.l2.size", "hsa.cache_size"]
        );
    }
    assert_eq!(collected.get("device.peers"), healthy.get("device.peers"));
    let verdict = run(["check", &collected.path]).exits(1).stdout;
    assert!(!verdict.contains("sources.disagree"), "{verdict}");
}
