use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::findings::Severity;

/// A number of GPUs, and two of them.
fn count_and_pair() -> impl Strategy<Value = (usize, usize, usize)> {
    (4..12_usize).prop_flat_map(|count| {
        (0..count, 1..count).prop_map(move |(a, step)| (count, a, (a + step) % count))
    })
}

fn any_link() -> impl Strategy<Value = Json> {
    let ancestor = |level: &str| json!({"nvml.topology_common_ancestor": level});
    let mut links = Vec::from(["single", "multiple", "hostbridge", "node", "system"].map(ancestor));
    links.extend([
        xgmi(15),
        xgmi(30),
        kfd_pcie(),
        access(false),
        access(true),
        json!({"nvml.nvlink_count": 2}),
    ]);
    prop::sample::select(links)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_a_report_says_each_gpu_has_one_place(
        gpus in prop::collection::vec((prop::option::of("[ab](/[ab]){0,7}"), -1..3, 0..3_u64), 1..10),
        links in prop::collection::vec((0..10_usize, 0..10_usize, any_link()), 0..40),
    ) {
        let mut machine = Machine::nvidia();
        for (path, numa_node, switches) in &gpus {
            machine = machine.device(h100()).set(json!({"pci.numa_node": numa_node})).set(nvlinks(2, 2, *switches));
            if let Some(path) = path {
                machine = machine.set(json!({"pci.path": path}));
            }
        }
        let Wiring { tree, fabric, .. } = links.into_iter().fold(machine, |machine, (a, b, link)| machine.link(a, b, link)).wiring();

        prop_assert!(tree.leaves.iter().map(gpu_of).sorted().eq(0..gpus.len()));
        for (position, leaf) in tree.leaves.iter().enumerate() {
            let above = tree.branches.iter().filter(|branch| branch.leaves.contains(&position));
            prop_assert!(above.map(|branch| branch.level).eq(0..=tree.branches[leaf.parent].level));
        }
        prop_assert!(fabric.islands.iter().flat_map(Island::gpus).chain(fabric.uncollected).all_unique());
    }

    #[test]
    fn a_uniform_machine_is_one_island_with_nothing_odd(count in 2..17_usize) {
        for machine in [switched(count), hives(count, count), directly_linked(count, 2 * (count as u64 - 1), |_, _| 2)] {
            let wiring = machine.wiring();
            prop_assert_eq!(wiring.fabric.islands.len(), 1);
            prop_assert_ne!(wiring.fabric.islands[0].shape, Shape::Irregular);
            prop_assert_eq!(wiring.oddities, []);
        }
    }

    #[test]
    fn no_part_of_a_cube_mesh_is_odd(kept in prop::sample::subsequence(Vec::from_iter(0..8), 2..=8), most in 1..=2_u64) {
        let machine = directly_linked(kept.len(), 6, |a, b| cube_mesh_links(kept[a], kept[b]).min(most));
        prop_assert_eq!(machine.wiring().oddities, []);
    }

    #[test]
    fn a_planted_weak_link_is_reported_and_nothing_else((count, a, b) in count_and_pair(), up in 0..18_u64) {
        let mesh = directly_linked(count, 2 * (count as u64 - 1), |_, _| 2);
        let (one, both) = (vec![a], vec![a.min(b), a.max(b)]);
        for (machine, expected) in [
            (switched(count).on(a, nvlinks(18, up, up)), &one),
            (switched(count).on(a, nvlinks(up, up, up)), &one),
            (switched(count).on(a, json!({"pci.current_link_width": 4, "pci.max_link_width": 16})), &one),
            (switched(count).link(a, b, access(false)), &both),
            (switched(count).link(a, b, json!({"nvml.p2p_status.nvlink": "not_supported"})), &both),
            (mesh.both_ways(a, b, json!({"nvml.nvlink_count": up % 2})), &both),
            (hives(count, count).link(a, b, kfd_pcie()), &both),
            (hives(count, count).both_ways(a, b, xgmi(30)), &both),
            (hives(count, count).on(a, json!({"drm.gpu_metrics.xgmi_links_down": 1})), &one),
        ] {
            let findings = machine.clone().findings();
            let oddities = machine.wiring().oddities;
            prop_assert_eq!(oddities.iter().map(|oddity| &oddity.gpus).collect_vec(), [expected]);
            let finding = findings.iter().find(|finding| Some(finding.id) == oddities[0].finding);
            prop_assert_eq!(oddities[0].severity, finding.map_or(Severity::Note, |finding| finding.severity));
        }
    }
}
