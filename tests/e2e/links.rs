//! Links between GPUs, and the matrix that `show` makes of them.

use itertools::Itertools;
use schema::SourceId;
use serde_json::json;

use crate::support::nvidia::{self, address, bus, cuda, nvml};
use crate::support::{amd, assert_has, corpus, run};

#[test]
fn eight_gpus_on_switches_have_every_link_and_an_index_map() {
    let collected = nvidia::machine(8).cuda(cuda((0..8).rev())).collect();
    assert_eq!(
        collected.outline(),
        (0..8)
            .map(|gpu| format!("gpu{gpu} cuda nvml opencl pci"))
            .collect_vec()
    );
    assert_eq!(collected.report.links.len(), 2 * 56);
    assert_has(
        &run(["show", &collected.path]).exits(0).stdout,
        &[
            "PCI address cuda opencl nvml pci",
            "gpu1 NVIDIA H100 80GB HBM3 0000:23:00.0 6 1 1 yes",
            "gpu1 NV18 X NV18 NV18 NV18 NV18 NV18 NV18 0-55 0 x16",
            "NV#: that many NVLinks.",
        ],
    );
}

#[test]
fn without_nvlink_the_matrix_has_the_pcie_path() {
    let bridged = nvml(0..8).each([(0, 1), (1, 0)], |script, (gpu, other)| {
        script
            .on(gpu, "nvlinks", 12)
            .on(gpu, "nvmlDeviceGetNvLinkState:11", 0)
            .each(0..12, |script, link| {
                script.on(gpu, format!("nvlink_to:{link}"), address(other))
            })
    });
    let collected = bus(8)
        .nvml(bridged)
        .cuda(cuda(0..8).on(2, "peer_access", 0))
        .collect();
    let rows = [
        "gpu0 X NV11 NODE NODE SYS SYS SYS SYS",
        "gpu2 NODE* NODE* X PIX* SYS*",
        "*: no peer access.",
    ];
    assert_has(&run(["show", &collected.path]).exits(0).stdout, &rows);
    collected.assert_values(
        0,
        "nvml.nvlink.count = 12\nnvml.nvlink.active_count = 11\nnvml.nvlink.switch_count = 0",
    );
    assert_eq!(
        collected.link_counts(),
        ["NODE 16", "NV11 2", "PIX 6", "SYS 32"]
    );
    assert_eq!(
        bus(8)
            .nvml(nvml(0..8))
            .collect_with(&["--skip", "pci"])
            .link_counts(),
        ["NODE 24", "SYS 32"]
    );
}

#[test]
fn links_are_directed_and_each_attribute_has_its_own_key() {
    let collected = bus(2)
        .cuda(
            cuda([1, 0])
                .on(0, "peer_access", 2)
                .on(0, "peer_atomics", 3)
                .on(0, "peer_arrays", 4)
                .on(1, "rank", 5),
        )
        .collect();
    let link = collected
        .report
        .links
        .iter()
        .find(|link| (&*link.from, &*link.to) == ("gpu1", "gpu0"))
        .unwrap();
    let expected = json!({"cuda.access_supported": 2, "cuda.native_atomic_supported": 3, "cuda.cuda_array_access_supported": 4, "cuda.performance_rank": 5});
    assert_eq!(json!(link.properties), expected);
}

#[test]
fn only_a_weight_of_one_hop_makes_a_gpu_link() {
    for (weight, links) in [(15, "2"), (41, "2"), (30, "1"), (0, "")] {
        let link = format!("type 11\nnode_to 2\nweight {weight}\nflags 1\n");
        let machine = amd::kfd(amd::bus(3), &[0, 1, 2].map(amd::location))
            .file(&format!("{}/1/io_links/2/properties", amd::KFD), link);
        assert_eq!(
            machine.collect().get("device.peer_links"),
            [links, "2", "2"]
        );
    }
}

#[test]
fn xgmi_comes_from_any_amd_source_and_peers_are_those_who_can_reach_the_memory() {
    let machine = amd::machine(3);
    let machine = amd::with_hsa(
        machine,
        amd::hsa(&[0, 1, 2].map(amd::location)).on(1, "barred_from:2", 1),
    );
    for only in ["hip", "kfd"] {
        let skipped = ["hip", "hsa", "kfd"]
            .into_iter()
            .filter(|source| *source != only)
            .join(",");
        assert_eq!(
            machine.collect_with(&["--skip", &skipped]).link_counts(),
            ["XGMI 6"]
        );
    }
    let collected = machine.collect();
    assert_eq!(
        collected.get("device.peers"),
        ["gpu1 gpu2", "gpu2", "gpu0 gpu1"]
    );
    let of = |source| {
        json!(
            collected
                .report
                .links
                .iter()
                .find(|link| link.source == source && link.to == "gpu2")
                .unwrap()
                .properties
        )
    };
    assert_eq!(
        of(SourceId::Hsa),
        json!({
            "hsa.access": "disallowed_by_default", "hsa.num_link_hops": 1, "hsa.link_info.link_type": "xgmi", "hsa.link_info.numa_distance": 15,
            "hsa.link_info.max_bandwidth": 64000, "hsa.link_info.atomic_support_64bit": true, "hsa.link_info.coherent_support": false,
        })
    );
    assert_eq!(
        of(SourceId::Hip),
        json!({
            "hip.performance_rank": 12, "hip.access_supported": true, "hip.native_atomic_supported": true,
            "hip.hip_array_access_supported": false, "hip.link_type": "xgmi", "hip.hop_count": 1,
        })
    );
}

#[test]
fn links_that_were_not_collected_are_said_to_be() {
    let missing = "The links between the GPUs were not collected";
    let only_the_bus = run(["show", &bus(2).collect().path]).exits(0).stdout;
    assert_has(&only_the_bus, &["gpu0 X PIX 0-55 0 x16", missing]);
    if let Some(output) = corpus("nvidia-smi-q/h100-sxm-x8.txt") {
        let imported = run(["show", output.to_str().unwrap()]).exits(0).stdout;
        assert_has(&imported, &["Links CPU affinity NUMA PCIe", missing]);
    }
}

#[test]
fn peer_access_that_is_refused_one_way_is_told() {
    let machine = bus(3).cuda(cuda(0..3).on(2, "peer_access", 0));
    assert_has(
        &run(["show", &machine.collect().path]).exits(0).stdout,
        &["gpu2 to gpu0, gpu2 to gpu1: Peer access is refused in this direction only."],
    );
}
