//! What hides or disguises a GPU from AMD's real runtimes: masks, overrides and missing device nodes.

use itertools::Itertools;
use schema::keys::{hip, hsa};

use crate::support::kfd::{MI210, MI300X, Node, RX_6800_XT, uuid};
use crate::support::machine::{Collected, Machine};
use crate::support::rocm::Rocm;
use crate::support::rocm_tools::{assert_healthy, collect_and_compare};
use crate::support::{assert_has, run};

const PARTITIONED: Node = Node::of(2, MI300X).divided_into(8);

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
            let mut machine = rocm.on(Node::of(8, MI210));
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
            let verdict = run(["check", &collected.path]).exits(0);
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
