use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn bars(fleet: &Fleet, key: Key) -> Vec<String> {
    let describe = |distribution: Distribution| {
        let total = crate::units::count(distribution.total(), distribution.noun);
        let mut bars = distribution
            .bars
            .iter()
            .map(|bar| format!("{} ({})", bar.text, bar.count));
        format!("{}, {total}: {}", distribution.title, bars.join(", "))
    };
    distributions(key, fleet)
        .into_iter()
        .map(describe)
        .collect()
}

#[test]
fn models_are_kept_apart() {
    let fleet = fleet(3, |number, report| {
        for gpu in report.devices.iter_mut().filter(|_| number == 3) {
            gpu.name = "NVIDIA H200".into();
            set(gpu, nvml::NAME, "NVIDIA H200");
            set(gpu, nvml::VBIOS_VERSION, "96.00.A5");
        }
    });
    assert_eq!(
        bars(&fleet, nvml::VBIOS_VERSION),
        [
            "NVIDIA H100, 6 GPUs: 96.00.99 (6)",
            "NVIDIA H200, 3 GPUs: 96.00.A5 (3)"
        ]
    );
}

#[test]
fn a_variable_that_one_node_sets_is_listed_and_counted_by_node() {
    let key = Key::parse("host.env.CUDA_VISIBLE_DEVICES");
    let fleet = fleet(3, |number, report| {
        if number == 2 {
            report.host.properties.insert(key, "0,1,2".into());
        }
    });
    assert!(keys_of(&fleet.nodes).contains(&key));
    assert_eq!(
        bars(&fleet, key),
        ["3× NVIDIA H100, 3 nodes: no value (2), 0,1,2 (1)"]
    );
}

#[test]
fn each_partition_counts_where_only_partitions_have_the_key() {
    let key = nvml::attributes::MULTIPROCESSOR_COUNT;
    let fleet = fleet(1, |_, report| {
        for (gpu, slices) in [(0, 7), (1, 2)] {
            for number in 0..slices {
                let slice = json!({
                    "id": format!("gpu{gpu}.{number}"), "parent": format!("gpu{gpu}"), "name": "NVIDIA H100",
                    "properties": {key.name(): 16},
                });
                report.devices.push(serde_json::from_value(slice).unwrap());
            }
        }
    });
    assert_eq!(
        bars(&fleet, key),
        [
            "NVIDIA H100, 1 GPU: no value (1)",
            "NVIDIA H100, 9 partitions: 16 (9)"
        ]
    );
}

#[test]
fn a_lone_slow_gpu_has_one_empty_range_between_it_and_the_rest() {
    let fleet = fleet(20, |number, report| {
        if number == 4 {
            *report = with(report.clone(), Slow, 1);
        }
    });
    assert_eq!(
        bars(&fleet, measured::HOST_TO_DEVICE_BANDWIDTH),
        [
            "NVIDIA H100, 60 GPUs: 12 GB/s to 15.6 GB/s (1), 15.6 GB/s to 51.6 GB/s (0), 51.6 GB/s to 55.2 GB/s (59)"
        ]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_gpu_is_in_one_bar_and_no_two_bars_read_the_same(
        steps in prop::collection::vec(0..1000_u64, 1..30),
        scale in 0..10_u32,
    ) {
        let key = measured::HOST_TO_DEVICE_BANDWIDTH;
        let fleet = fleet(steps.len(), |number, report| {
            set(&mut report.devices[0], key, 55_000_000_000 + steps[number - 1] * 10_u64.pow(scale));
        });
        let [distribution] = &distributions(key, &fleet)[..] else { panic!("one model") };
        prop_assert_eq!(distribution.total(), steps.len() * GPUS);
        prop_assert!(distribution.bars.iter().map(|bar| &bar.text).all_unique());
        for (from, to) in distribution.bars.iter().filter_map(|bar| bar.text.split_once(" to ")) {
            prop_assert_ne!(from, to);
        }
    }
}
