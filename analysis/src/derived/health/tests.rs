use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schema::catalogue::{Class, Kind};
use schema::keys::{drm, sysman};
use schema::{DriverError, Reason, SourceId};

use super::inputs::Condition;
use super::*;

fn rows(gpu: &Device) -> DerivedRows {
    let mut rows = DerivedRows::default();
    add_rows(&mut rows, gpu, &SwitchedModels::default());
    rows
}

#[test]
fn every_row_has_an_input_and_every_input_is_a_reading() {
    for row in Key::of_source(SourceId::Health) {
        assert!(
            inputs::all().any(|(_, _, meaning)| meaning.row() == row),
            "{row}"
        );
    }
    for (key, _, _) in inputs::all() {
        assert_eq!(key.class(), Some(Class::Reading), "{key}");
    }
}

/// A misspelt name would be a check that never fails.
#[test]
fn every_name_in_a_condition_is_one_that_its_key_can_have() {
    for (key, condition, _) in inputs::all() {
        let names = match condition {
            Condition::Raised | Condition::Lowered => continue,
            Condition::AnyOf(names) => names.to_vec(),
            Condition::Not(name) => vec![name],
            Condition::Without(name, others) => [&[name], others].concat(),
        };
        if key.property().unwrap().kind == Kind::Names {
            continue;
        }
        let possible = (0..64)
            .flat_map(|number| [number, 1_u64 << number])
            .map(|raw| key.decode(raw.into()))
            .collect_vec();
        for name in names {
            let is_possible = possible
                .iter()
                .any(|value| value.as_text() == Some(name) || value.has(name));
            assert!(is_possible, "{key} has no {name}");
        }
    }
}

#[test]
fn a_gpu_of_which_nothing_was_read_has_no_rows() {
    assert_eq!(rows(&Device::default()), DerivedRows::default());
}

#[test]
fn an_error_that_asks_for_a_reset_outranks_the_recovery_action() {
    let mut gpu = Device::default();
    gpu.insert(nvml::GPU_RECOVERY_ACTION, "none".into());
    assert_eq!(rows(&gpu).get(health::RESET_NEEDED), Some(&false.into()));
    let error = DriverError::new(None, 16, Some("NVML_ERROR_RESET_REQUIRED"));
    gpu.record(nvml::TEMPERATURE, Err(Reason::Error.because_of(error)));
    assert_eq!(rows(&gpu).get(health::RESET_NEEDED), Some(&true.into()));
}

#[test]
fn the_worst_state_is_that_of_the_links() {
    let mut gpu = Device::default();
    gpu.insert(nvml::nvlink::COUNT, 18_u64.into());
    let mut state_with = |key, value: Value| {
        gpu.insert(key, value);
        rows(&gpu).get(health::LINK_STATE).map(Value::to_string)
    };
    assert_eq!(state_with(nvml::nvlink::ACTIVE_COUNT, 0_u64.into()), None);
    assert_eq!(
        state_with(nvml::nvlink::ACTIVE_COUNT, 18_u64.into()).unwrap(),
        "up"
    );
    assert_eq!(
        state_with(
            nvml::gpu_fabric_info::HEALTH_SUMMARY,
            "limited_capacity".into()
        )
        .unwrap(),
        "degraded"
    );
    assert_eq!(
        state_with(nvml::nvlink::ACTIVE_COUNT, 17_u64.into()).unwrap(),
        "down"
    );
}

#[test]
fn an_input_that_failed_leaves_its_row_empty_unless_another_shows_a_fault() {
    use nvml::gpu_fabric_info::HEALTH_SUMMARY;
    use nvml::remapped_rows::IS_PENDING;
    use nvml::repair_status::TPC_REPAIR_PENDING;
    let (gfx, umc) = (drm::ras::UE.with("gfx"), drm::ras::UE.with("umc"));
    let cases: [(Key, Key, Key, Value, Value); 3] = [
        (
            health::UNCORRECTED_ERRORS,
            umc,
            gfx,
            0_u64.into(),
            2_u64.into(),
        ),
        (
            health::REPAIR_PENDING,
            IS_PENDING,
            TPC_REPAIR_PENDING,
            false.into(),
            true.into(),
        ),
        (
            health::LINK_STATE,
            nvml::nvlink::ACTIVE_COUNT,
            HEALTH_SUMMARY,
            "healthy".into(),
            "unhealthy".into(),
        ),
    ];
    for (row, failed, other, good, bad) in cases {
        let has_row = |reason: Reason, value: &Value| {
            let mut gpu = Device::default();
            gpu.record(failed, Err(reason.because("")));
            gpu.insert(other, value.clone());
            rows(&gpu).get(row).is_some()
        };
        assert!(!has_row(Reason::Error, &good), "{row}");
        assert!(!has_row(Reason::Denied, &good), "{row}");
        assert!(has_row(Reason::Error, &bad), "{row}");
        assert!(has_row(Reason::Unsupported, &good), "{row}");
    }
}

#[test]
fn memory_of_unknown_health_rules_out_no_failed_repair() {
    let repair_failed = |states: &[&str]| {
        let mut gpu = Device::default();
        let states = states.iter().map(ToString::to_string);
        gpu.insert(sysman::memory::HEALTH, Value::names(states));
        rows(&gpu).get(health::REPAIR_FAILED)?.as_bool()
    };
    assert_eq!(repair_failed(&["ok"]), Some(false));
    assert_eq!(repair_failed(&["unknown"]), None);
    assert_eq!(repair_failed(&["ok", "unknown"]), None);
    assert_eq!(repair_failed(&["critical", "unknown"]), Some(true));
}

#[test]
fn a_supplement_shows_a_fault_and_rules_none_out() {
    let mut gpu = Device::default();
    let mut row_with = |key, is_raised: bool| {
        gpu.insert(key, is_raised.into());
        rows(&gpu)
            .get(health::REPAIR_FAILED)
            .and_then(Value::as_bool)
    };
    assert_eq!(row_with(nvml::UNREPAIRABLE_MEMORY, true), Some(true));
    assert_eq!(row_with(nvml::UNREPAIRABLE_MEMORY, false), None);
    assert_eq!(
        row_with(nvml::remapped_rows::FAILURE_OCCURRED, false),
        Some(false)
    );
}

#[test]
fn all_ones_is_no_count() {
    let mut gpu = Device::default();
    gpu.insert(
        nvml::total_ecc_errors::uncorrected::VOLATILE,
        u64::MAX.into(),
    );
    assert_eq!(rows(&gpu), DerivedRows::default());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_count_is_the_sum_of_the_blocks_and_is_zero_only_without_a_signal(counts in prop::collection::vec(0..3_u64, 1..12)) {
        let mut gpu = Device::default();
        for (block, count) in counts.iter().enumerate() {
            gpu.insert(drm::ras::UE.with(format!("block{block}")), (*count).into());
        }
        let sum: u64 = counts.iter().sum();
        prop_assert_eq!(rows(&gpu).get(health::UNCORRECTED_ERRORS).cloned(), Some(sum.into()));
        prop_assert_eq!(signals(&gpu.readings).any(|signal| signal.holds), sum > 0);
    }
}
