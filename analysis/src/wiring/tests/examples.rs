use schema::keys::{nvml, pci};
use schema::{DriverError, Reason};

use super::*;
use crate::findings::fixture::h100_seen_by;

#[track_caller]
fn assert_odd(machine: Machine, expected: &[&str]) {
    assert_eq!(oddities(&machine.wiring()), expected);
}

#[test]
fn pci_paths_give_sockets_bridges_and_switches() {
    let wiring = switched(5)
        .on(
            1,
            json!({"pci.path": "pci0000:00/root0/up0/down1/upB/downB/upC/downC/gpu1"}),
        )
        .on(3, json!({"pci.path": "pci0000:01/root9/gpu3"}))
        .on(
            4,
            json!({"pci.path": "pci0000:02/root/up/down/gpu4", "pci.has_own_switch": true}),
        )
        .wiring();
    let expected = [
        "NumaNode(0): 0 1 3 2",
        " HostBridge: 0 1",
        "  Switches(1): 0 1",
        "   Switches(2): 1",
        " HostBridge: 3 2",
        "  Switches(1): 2",
        "NumaNode(1): 4",
        " HostBridge: 4",
    ];
    assert_eq!(outline(&wiring.tree), expected);
}

#[test]
fn without_paths_the_drivers_distances_give_the_tree() {
    let distance = |a, b| match (a, b) {
        (0, 2) => "single",
        (0 | 2, 3) => "multiple",
        (1, _) | (_, 1) => "system",
        _ => "node",
    };
    let machine = (0..5).fold(Machine::nvidia(), |machine, _| machine.device(h100()));
    let wiring = machine
        .each_pair(|a, b| json!({"nvml.topology_common_ancestor": distance(a, b)}))
        .wiring();
    let expected = [
        "Cpu: 3 0 2 4",
        " HostBridge: 3 0 2",
        "  Switches(1): 3 0 2",
        "   Switches(1): 0 2",
        " HostBridge: 4",
        "Cpu: 1",
        " HostBridge: 1",
    ];
    assert_eq!(outline(&wiring.tree), expected);
}

#[test]
fn healthy_fabrics_have_their_shapes_and_nothing_odd() {
    let ring = hives(4, 4)
        .both_ways(0, 2, xgmi(30))
        .both_ways(1, 3, xgmi(30));
    let pair_and_card =
        directly_linked(3, 12, |_, b| if b == 1 { 12 } else { 0 }).on(2, nvlinks(12, 0, 0));
    for (machine, expected) in [
        (switched(4), &["NVLink Switched [0, 1, 2, 3] x18"][..]),
        (directly_linked(2, 0, |_, _| 0), &[]),
        (
            directly_linked(4, 12, |_, _| 4),
            &["NVLink Mesh [0, 1, 2, 3] x12"],
        ),
        (
            directly_linked(4, 12, |a, b| if a / 2 == b / 2 { 12 } else { 0 }),
            &["NVLink Pair [0, 1] x12", "NVLink Pair [2, 3] x12"],
        ),
        (pair_and_card, &["NVLink Pair [0, 1] x12"]),
        (
            directly_linked(8, 6, cube_mesh_links),
            &["NVLink Irregular [0, 1, 2, 3, 4, 5, 6, 7] x6"],
        ),
        (
            hives(8, 4),
            &["XGMI Mesh [0, 1, 2, 3] x3", "XGMI Mesh [4, 5, 6, 7] x3"],
        ),
        (ring, &["XGMI Irregular [0, 1, 2, 3] x2"]),
    ] {
        let wiring = machine.wiring();
        assert_eq!(islands(&wiring), expected);
        assert_eq!(wiring.oddities, [], "{expected:?}");
        assert!(wiring.fabric.uncollected.is_empty());
    }
}

#[test]
fn links_that_were_not_collected_make_no_fabric_and_leave_the_tree() {
    for sources in [&["nvml"][..], &["pci"], &["pci", "nvml"], &["cuda"]] {
        let add = |machine: Machine, _| machine.device(h100_seen_by(sources));
        let bare = (0..2).fold(Machine::default(), add);
        let placed = bare.clone().on(0, place(0)).on(1, place(1)).wiring();
        assert_eq!(outline(&bare.wiring().tree), ["Unknown: 0 1"]);
        assert_eq!(placed.tree.branches.len(), 3);
        assert_eq!(placed.fabric.uncollected, [0, 1], "{sources:?}");
        assert!(placed.fabric.islands.is_empty());
    }
}

#[test]
fn findings_keep_their_severity() {
    let narrow = json!({"nvml.curr_pcie_link_width": 8, "nvml.max_pcie_link_width": 16});
    let slow = json!({
        "nvml.curr_pcie_link_generation": 3, "nvml.max_pcie_link_generation": 5,
        "nvml.utilization_rates.gpu": 99, "nvml.performance_state": 0,
    });
    let idle = json!({"nvml.curr_pcie_link_generation": 1, "nvml.max_pcie_link_generation": 5});
    assert_odd(
        switched(8)
            .on(1, narrow)
            .on(2, slow)
            .on(3, idle)
            .on(6, nvlinks(18, 0, 0)),
        &[
            "error [6] FewerLinks(Shortfall { actual: 0, expected: 18 })",
            "warning [1] NarrowPcie(Shortfall { actual: 8, expected: 16 })",
            "warning [2] SlowPcie(Shortfall { actual: 3, expected: 5 })",
        ],
    );
}

#[test]
fn a_waived_finding_is_a_note() {
    let machine = switched(2).on(1, nvlinks(18, 16, 16));
    let mut findings = machine.clone().findings();
    findings[0].waived = Some("a known fault".into());
    assert_eq!(
        oddities(&Wiring::new(&machine.node(), &findings)),
        ["note [1] FewerLinks(Shortfall { actual: 16, expected: 18 })"]
    );
}

#[test]
fn a_lost_gpu_keeps_its_place() {
    let error = DriverError::new(Some("query"), 15, Some("NVML_ERROR_GPU_IS_LOST"));
    let lost = switched(4).unavailable(nvml::TEMPERATURE, Reason::Error.because_of(error));
    assert_odd(lost, &["error [3] Lost"]);

    let unseen = switched(3)
        .device(h100_seen_by(&["pci"]))
        .set(place(3))
        .wiring();
    assert_eq!(unseen.oddities[0].fault, Fault::Unseen);
    assert_eq!(unseen.oddities[0].gpus, [3]);
    assert_eq!(unseen.fabric.uncollected, [3]);
    assert_eq!(islands(&unseen), ["NVLink Switched [0, 1, 2] x18"]);
}

#[test]
fn what_differs_and_has_no_finding_is_a_note() {
    let off_switch = json!({"nvml.p2p_status.nvlink": "not_supported"});
    let slower = json!({"kfd.link.max_bandwidth": 32_000});
    let over_pcie = nvidia(8, nvlinks(0, 0, 0)).each_pair(|_, _| access(true));
    let out_of_hive = hives(8, 7);
    for (machine, expected) in [
        (
            switched(8).link(5, 2, access(false)),
            "[2, 5] Between(OneWayAccess, [[5, 2]])",
        ),
        (
            switched(8).both_ways(5, 2, access(false)),
            "[2, 5] Between(NoAccess, [[2, 5]])",
        ),
        (
            over_pcie.both_ways(5, 2, access(false)),
            "[2, 5] Between(NoAccess, [[2, 5]])",
        ),
        (
            switched(8).link(5, 2, off_switch),
            "[2, 5] Between(OverPcie, [[2, 5]])",
        ),
        (
            switched(2).on(1, nvlinks(16, 16, 16)),
            "[1] FewerLinks(Shortfall { actual: 16, expected: 18 })",
        ),
        (
            hives(8, 8).both_ways(1, 4, slower),
            "[1, 4] Between(Weaker, [[1, 4]])",
        ),
        (
            out_of_hive,
            "[7] FewerLinks(Shortfall { actual: 0, expected: 6 })",
        ),
        (
            switched(8)
                .link(5, 2, access(false))
                .link(5, 3, access(false)),
            "[5] Between(OneWayAccess, [[5, 2], [5, 3]])",
        ),
    ] {
        assert_odd(machine, &[&format!("note {expected}")]);
    }
}

#[test]
fn no_peer_access_across_sockets_or_under_mig_is_normal() {
    assert_odd(
        nvidia(8, nvlinks(0, 0, 0)).each_pair(|a, b| access(a / 4 == b / 4)),
        &[],
    );
    let mig = switched(4)
        .on(3, nvlinks(18, 0, 0))
        .on(3, json!({"nvml.mig_mode.current": true}));
    let wiring = mig.link(3, 0, access(false)).wiring();
    assert_eq!(islands(&wiring), ["NVLink Switched [0, 1, 2] x18"]);
    assert_eq!(wiring.oddities, []);
}

#[test]
fn partitions_and_virtual_functions_are_parts_of_their_gpu() {
    let mut machine = hives(2, 2).device(json!({"kfd.simd_count": 152}));
    machine.last_device().parent = Some("gpu0".into());
    let address = machine.report.devices[1]
        .text(pci::ADDRESS)
        .unwrap()
        .to_string();
    let function = |of: &str| json!({"pci.vendor": "0x1002", "pci.physfn": of});
    let wiring = machine
        .device(function(&address))
        .device(function("elsewhere"))
        .wiring();
    let gpus = wiring
        .gpus
        .iter()
        .map(|gpu| (&*gpu.id, gpu.partitions, gpu.is_virtual));
    assert_eq!(
        gpus.collect_vec(),
        [("gpu0", 1, false), ("gpu1", 1, false), ("gpu4", 0, true)]
    );
}
