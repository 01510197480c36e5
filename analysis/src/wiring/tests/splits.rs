//! Fabrics that are in parts, or known only in part.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

impl Machine {
    /// Forgets all that is said of some pairs.
    fn without_pairs(mut self, is_dropped: impl Fn(usize, usize) -> bool) -> Self {
        let number = |id: &str| id["gpu".len()..].parse().unwrap();
        let mut links = self.report.links.to_vec();
        links.retain(|link| !is_dropped(number(&link.from), number(&link.to)));
        self.report.links = links.into();
        self
    }
}

/// Each GPU has its links up, and is joined only to those of its part.
fn switched_in_parts(parts: &[usize]) -> Machine {
    let status = |is_joined| if is_joined { "ok" } else { "not_supported" };
    nvidia(parts.len(), nvlinks(18, 18, 18))
        .each_pair(|a, b| access(parts[a] == parts[b]))
        .each_pair(|a, b| json!({"nvml.p2p_status.nvlink": status(parts[a] == parts[b])}))
}

fn hive_in_parts(parts: &[usize]) -> Machine {
    let links = json!({"drm.gpu_metrics.xgmi_links_up": 7});
    (0..parts.len())
        .fold(hives(parts.len(), 1), |machine, gpu| {
            machine.on(gpu, links.clone())
        })
        .each_pair(|a, b| {
            if parts[a] == parts[b] {
                xgmi(15)
            } else {
                kfd_pcie()
            }
        })
}

#[test]
fn a_gpu_with_no_link_up_is_not_on_the_switches() {
    let contradictory = switched(4)
        .on(1, nvlinks(18, 0, 18))
        .on(2, nvlinks(18, 0, 18));
    assert_eq!(
        islands(&contradictory.wiring()),
        ["NVLink Switched [0, 3] x18"]
    );

    let wiring = switched(4).on(2, nvlinks(18, 0, 0)).wiring();
    assert_eq!(islands(&wiring), ["NVLink Switched [0, 1, 3] x18"]);
    assert_eq!(
        oddities(&wiring),
        ["error [2] FewerLinks(Shortfall { actual: 0, expected: 18 })"]
    );
}

#[test]
fn silence_between_two_parts_does_not_show_that_they_are_apart() {
    let wiring = switched(4).without_pairs(|a, b| a / 2 != b / 2).wiring();
    assert_eq!(
        oddities(&wiring),
        ["note [] Split(Split { islands: [[0, 1], [2, 3]], is_certain: false })"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_split_has_its_islands_and_one_note(parts in prop::collection::vec(0..5_usize, 2..=8)) {
        let sets = parts.iter().unique().map(|part| parts.iter().positions(|own| own == part).collect_vec());
        let (islands, alone): (Vec<_>, Vec<_>) = sets.partition(|set| set.len() > 1);
        let is_split = !parts.iter().all_equal();
        for machine in [switched_in_parts(&parts), hive_in_parts(&parts)] {
            let Wiring { fabric, oddities, .. } = machine.wiring();
            prop_assert_eq!(&fabric.islands.iter().map(Island::gpus).collect_vec(), &islands);
            prop_assert_eq!(fabric.cut_off.iter().map(|member| member.gpu).collect_vec(), alone.concat());
            let split = Fault::Split(Split { islands: islands.clone(), is_certain: true });
            let found = oddities.into_iter().map(|oddity| (oddity.fault, oddity.gpus)).collect_vec();
            prop_assert_eq!(found, Vec::from_iter(is_split.then_some((split, alone.concat()))));
        }
    }

    #[test]
    fn gpus_with_no_word_on_their_pairs_are_unknown(silent in prop::sample::subsequence(Vec::from_iter(0..8), 1..=6)) {
        let known = (0..8).filter(|gpu| !silent.contains(gpu)).collect_vec();
        for machine in [switched(8), hive_in_parts(&[0; 8]), directly_linked(8, 14, |_, _| 2)] {
            let wiring = machine.without_pairs(|a, b| silent.contains(&a) || silent.contains(&b)).wiring();
            prop_assert_eq!(&wiring.fabric.uncollected, &silent);
            prop_assert_eq!(wiring.fabric.islands.iter().map(Island::gpus).collect_vec(), [&known[..]]);
            prop_assert_eq!(wiring.oddities, []);
        }
    }
}
