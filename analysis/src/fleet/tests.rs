//! Fleets made of one small machine, with faults planted in them.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use schema::keys::{host, measured, nvml, pci};
use schema::{Device, Key, Location, Report, Time, Value};
use serde_json::json;

use super::*;
use crate::check::{Checker, DiffVerdict, Rules};
use crate::compare::{Comparer, Filter, Table};
use crate::findings::{FindingId, Severity};
use crate::hosts::HostSet;
use crate::keys::KeyPatterns;
use crate::{Node, Selection, TypeCache};

const GPUS: usize = 3;
const NOW: &str = "2027-01-02T09:00:00Z";

fn healthy(number: usize) -> Report {
    let gpu = |index: usize| {
        json!({
            "id": format!("gpu{index}"), "name": "NVIDIA H100",
            "identity": {
                "pci.address": format!("0000:{:02x}:00.0", 0x18 + index), "nvml.index": index, "cuda.index": index,
                "nvml.uuid": format!("GPU-{number:08x}-{index}"), "nvml.serial": format!("{number}{index}"),
            },
            "properties": {
                "nvml.name": "NVIDIA H100", "nvml.memory_info.total": 85_520_809_984_u64, "nvml.vbios_version": "96.00.99",
                "nvml.pci_info.pci_sub_system_id": "0x16c110de", "nvml.ecc_mode.current": true, "nvml.compute_mode": "default",
                "nvml.enforced_power_limit": 700_000, "nvml.power_management_default_limit": 700_000,
                "nvml.curr_pcie_link_width": 16, "nvml.max_pcie_link_width": 16, "nvml.persistence_mode": true,
                "nvml.nvlink.count": 18, "nvml.nvlink.active_count": 18, "nvml.nvlink.switch_count": 18,
                "cuda.total_mem": 85_017_493_504_u64, "cuda.multiprocessor_count": 132, "cuda.warp_size": 32,
                "cuda.compute_capability_major": 9, "cuda.compute_capability_minor": 0,
            },
            "readings": {
                "nvml.total_ecc_errors.uncorrected.volatile": 0, "nvml.total_ecc_errors.corrected.volatile": 0,
                "nvml.temperature": 30 + number % 9, "measured.host_to_device_bandwidth": 55e9 + 1e7 * number as f64,
            },
        })
    };
    let report = json!({
        "schema_version": 1, "tool": {"name": "gpucaps", "version": "0.1.0"}, "collected_at": "2027-01-02T08:00:00Z",
        "host": {"name": format!("n{number}"), "properties": {
            "host.cpu_model": "Xeon", "host.kernel": "6.8.0", "host.memory": (1_u64 << 40) + 4096 * (number as u64 % 5),
        }},
        "sources": [{"name": "cuda", "status": "ok"}, {"name": "nvml", "status": "ok", "properties": {"nvml.driver_version": "580.95"}}],
        "devices": (0..GPUS).map(gpu).collect_vec(),
    });
    serde_json::from_value(report).unwrap()
}

/// Something that happens to a node, on one of its GPUs where that matters.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    LostGpu,
    LostAllGpus,
    CudaFailed,
    OlderDriver,
    OlderKernel,
    OlderVbios,
    LostHostMemory,
    LostGpuMemory,
    NarrowLink,
    NvLinkDown,
    LowerPowerLimit,
    EccOff,
    Prohibited,
    EccErrors,
    Slow,
    Stale,
    // These make no node worse.
    OtherBoard,
    SlightlyLessMemory,
    Warmer,
}

use Event::*;

const FAULTS: &[Event] = &[
    LostGpu,
    LostAllGpus,
    CudaFailed,
    OlderDriver,
    OlderKernel,
    OlderVbios,
    LostHostMemory,
    LostGpuMemory,
    NarrowLink,
    NvLinkDown,
    LowerPowerLimit,
    EccOff,
    Prohibited,
    EccErrors,
    Slow,
    Stale,
];
const HARMLESS: &[Event] = &[OtherBoard, SlightlyLessMemory, Warmer];

fn set(gpu: &mut Device, key: Key, value: impl Into<Value>) {
    gpu.insert(key, value.into());
}

fn with(mut report: Report, event: Event, index: usize) -> Report {
    let gpu = &mut report.devices[index];
    match event {
        LostGpu => drop(report.devices.remove(index)),
        LostAllGpus => report.devices.clear(),
        CudaFailed => {
            report.sources[0].status = schema::Status::Failed;
            for gpu in &mut report.devices {
                gpu.identity
                    .retain(|key, _| key.source() != schema::SourceId::Cuda);
                gpu.properties
                    .to_mut()
                    .retain(|key, _| key.source() != schema::SourceId::Cuda);
            }
        }
        OlderDriver => report.sources[1]
            .properties
            .insert(nvml::DRIVER_VERSION, "570.1".into()),
        OlderKernel => report.host.properties.insert(host::KERNEL, "5.15.0".into()),
        LostHostMemory => report
            .host
            .properties
            .insert(host::MEMORY, (15_u64 << 36).into()),
        OlderVbios => set(gpu, nvml::VBIOS_VERSION, "96.00.74"),
        LostGpuMemory => set(gpu, nvml::memory_info::TOTAL, 80_000_000_000_u64),
        NarrowLink => set(gpu, nvml::CURR_PCIE_LINK_WIDTH, 8),
        NvLinkDown => {
            set(gpu, nvml::nvlink::ACTIVE_COUNT, 16);
            set(gpu, nvml::nvlink::SWITCH_COUNT, 16);
        }
        LowerPowerLimit => set(gpu, nvml::ENFORCED_POWER_LIMIT, 500_000),
        EccOff => set(gpu, nvml::ecc_mode::CURRENT, false),
        Prohibited => set(gpu, nvml::COMPUTE_MODE, "prohibited"),
        EccErrors => set(gpu, nvml::total_ecc_errors::uncorrected::VOLATILE, 3),
        Slow => set(gpu, measured::HOST_TO_DEVICE_BANDWIDTH, 12_000_000_000_u64),
        Stale => report.collected_at = Some(Time::parse("2026-06-01T00:00:00Z")),
        OtherBoard => {
            set(gpu, nvml::pci_info::PCI_SUB_SYSTEM_ID, "0x179910de");
            set(gpu, nvml::VBIOS_VERSION, "96.00.01");
        }
        SlightlyLessMemory => set(gpu, schema::keys::cuda::TOTAL_MEM, 85_015_396_352_u64),
        Warmer => set(gpu, nvml::TEMPERATURE, 70),
    }
    report
}

fn node(report: Report) -> Node {
    Node::new(Location::new("reports"), report)
}

fn checked_nodes(reports: impl IntoIterator<Item = Report>) -> Vec<Arc<CheckedNode>> {
    let (rules, mut types) = (Rules::default(), TypeCache::default());
    let mut checker = Checker::new(&rules);
    let nodes = reports
        .into_iter()
        .map(|report| Node::with_cache(Location::new("reports"), report, &mut types));
    nodes
        .map(|node| Arc::new(CheckedNode::new(node, &mut checker).without_unused_values()))
        .collect()
}

fn fleet_with(reports: impl IntoIterator<Item = Report>, options: Options) -> Fleet {
    Fleet::new(
        checked_nodes(reports),
        &[],
        &Options {
            now: NOW.parse::<Timestamp>().ok(),
            ..options
        },
    )
}

fn fleet(count: usize, edit: impl Fn(usize, &mut Report)) -> Fleet {
    let edited = |number| {
        let mut report = healthy(number);
        edit(number, &mut report);
        report
    };
    fleet_with((1..=count).map(edited), Options::default())
}

fn excluded(fleet: &Fleet) -> String {
    fleet.hosts_to_exclude().to_string()
}

#[test]
fn a_lost_gpu_is_told_once_with_its_slot() {
    let fleet = fleet(5, |number, report| {
        if number <= 3 {
            report.devices.remove(1);
        }
    });
    let departure = fleet.groups[0].departures.iter().exactly_one().unwrap();
    assert_eq!(departure.hosts.to_string(), "n[1-3]");
    assert_eq!(
        departure
            .causes()
            .iter()
            .map(|cause| &cause.text)
            .collect_vec(),
        ["2, not 3; none at 0000:19:00.0"]
    );
    assert_eq!(fleet.groups[0].hardware.to_string(), "3× NVIDIA H100");
}

#[test]
fn no_node_is_excluded_for_being_better() {
    let raised = fleet(5, |number, report| {
        if number == 2 {
            set(&mut report.devices[0], nvml::ENFORCED_POWER_LIMIT, 750_000);
        }
    });
    assert_eq!(
        (excluded(&raised), raised.groups[0].departures[0].severity),
        (String::new(), Severity::Note)
    );

    let with_display_gpu = fleet(9, |number, report| {
        if number == 2 {
            let mut extra = Device {
                id: "gpu3".into(),
                name: "NVIDIA T400".into(),
                ..Device::default()
            };
            set(&mut extra, nvml::NAME, "NVIDIA T400");
            set(&mut extra, pci::ADDRESS, "0000:c1:00.0");
            report.devices.push(extra);
        }
    });
    assert_eq!(excluded(&with_display_gpu), "");
}

#[test]
fn a_renamed_gpu_stays_in_its_group_and_a_lone_other_server_is_only_a_warning() {
    let renamed = fleet(3, |number, report| {
        for gpu in &mut report.devices {
            set(gpu, nvml::pci_info::PCI_DEVICE_ID, "0x233010de");
            if number == 3 {
                set(gpu, nvml::NAME, "NVIDIA Graphics Device");
            }
        }
        report.devices.truncate(if number == 3 { 2 } else { GPUS });
    });
    assert_eq!((renamed.groups.len(), excluded(&renamed)), (1, "n3".into()));

    let lone = fleet(3, |number, report| {
        if number == 3 {
            report
                .host
                .properties
                .insert(host::CPU_MODEL, "EPYC".into());
            report.devices.truncate(1);
            set(
                &mut report.devices[0],
                measured::HOST_TO_DEVICE_BANDWIDTH,
                26_000_000_000_u64,
            );
        }
    });
    assert_eq!(
        (excluded(&lone), lone.groups[0].departures[0].severity),
        (String::new(), Severity::Warning)
    );
}

#[test]
fn a_smaller_kind_of_server_is_not_a_broken_one() {
    let mixed = fleet(6, |number, report| {
        if number <= 3 {
            report
                .host
                .properties
                .insert(host::CPU_MODEL, "EPYC".into());
            report
                .host
                .properties
                .insert(host::MEMORY, (1_u64 << 39).into());
            report.devices.truncate(if number == 1 { 1 } else { 2 });
        }
    });
    assert_eq!(excluded(&mixed), "n1");
}

#[test]
fn a_setting_with_no_better_side_goes_by_the_majority_and_a_split_fails() {
    let persistence_off = |count: usize, off: usize| {
        fleet(count, move |number, report| {
            set(&mut report.devices[0], nvml::PERSISTENCE_MODE, number > off);
        })
    };
    assert_eq!(excluded(&persistence_off(5, 1)), "n1");
    let split = persistence_off(4, 2);
    assert_eq!(
        (excluded(&split), split.passed, split.groups[0].splits.len()),
        (String::new(), false, 2)
    );
}

#[test]
fn only_a_current_report_vouches_for_its_host() {
    let at = |time: &'static str| {
        move |number: usize, report: &mut Report| {
            if number == 2 {
                report.collected_at = Some(Time::parse(time));
            }
        }
    };
    for time in [
        "2026-01-02T08:00:00Z",
        "2027-01-02T08:00:00+09:00",
        "2031-01-01T00:00:00Z",
        "last week",
    ] {
        let fleet = fleet(3, at(time));
        assert_eq!(
            (excluded(&fleet), fleet.passed),
            ("n2".into(), false),
            "{time}"
        );
    }
    assert!(fleet(3, at("2027-01-02T00:30:00-08:00")).passed);
    assert!(
        fleet(3, |_, report| report.collected_at =
            Some(Time::parse("2031-01-01T00:00:00Z")))
        .passed
    );
}

#[test]
fn one_name_is_one_machine_only_if_the_gpus_are_the_same() {
    let renamed = fleet(3, |_, report| report.host.name = Some("localhost".into()));
    assert_eq!(
        (renamed.node_count, renamed.coverage.shared_names.len()),
        (3, 1)
    );

    let mut later = with(healthy(1), EccErrors, 0);
    later.collected_at = Some(Time::parse("2027-01-02T00:30:00-08:00"));
    let twice = fleet_with([later, healthy(1), healthy(2)], Options::default());
    assert_eq!((twice.node_count, excluded(&twice)), (2, "n1".into()));
}

#[test]
fn ignoring_accepts_a_difference_and_never_a_finding() {
    let reports = [
        with(healthy(1), OlderVbios, 0),
        with(healthy(2), EccErrors, 0),
        healthy(3),
    ];
    let fleet = fleet_with(
        reports,
        Options {
            ignore: KeyPatterns::new(["*"]),
            ..Options::default()
        },
    );
    assert_eq!(excluded(&fleet), "n2");
}

#[test]
fn counters_and_throttling_far_from_the_peers_are_warnings() {
    let fleet = fleet(4, |number, report| match number {
        1 => set(
            &mut report.devices[0],
            nvml::total_ecc_errors::corrected::VOLATILE,
            90_000,
        ),
        2 => set(
            &mut report.devices[0],
            nvml::total_ecc_errors::corrected::VOLATILE,
            2,
        ),
        3 => set(
            &mut report.devices[1],
            nvml::CURRENT_CLOCKS_EVENT_REASONS,
            Value::names(["sw_thermal_slowdown"]),
        ),
        _ => {}
    });
    let warned = fleet.groups[0]
        .departures
        .iter()
        .map(|departure| (departure.hosts.to_string(), departure.severity));
    assert_eq!(
        warned.collect_vec(),
        [
            ("n1".into(), Severity::Warning),
            ("n3".into(), Severity::Warning)
        ]
    );
}

#[test]
fn every_finding_against_a_baseline_has_its_cause() {
    type Edit = fn(&mut Report);
    let cases: [(FindingId, Edit); 12] = [
        (FindingId::BaselineDeviceLost, |report| {
            drop(report.devices.pop())
        }),
        (FindingId::BaselineSourceLost, |report| {
            report.sources[0].status = schema::Status::Skipped
        }),
        (FindingId::BaselineRegressed, |report| {
            set(&mut report.devices[0], nvml::CURR_PCIE_LINK_WIDTH, 8)
        }),
        (FindingId::BaselineDowngraded, |report| {
            set(&mut report.devices[0], nvml::VBIOS_VERSION, "96.00.74")
        }),
        (FindingId::BaselineChanged, |report| {
            set(&mut report.devices[0], nvml::VBIOS_VERSION, "96.00.DA")
        }),
        (FindingId::BaselineDifferentModel, |report| {
            set(&mut report.devices[0], nvml::NAME, "NVIDIA H200")
        }),
        (FindingId::BaselineChanged, |report| {
            set(&mut report.devices[0], nvml::NAME, "H100")
        }),
        (FindingId::BaselineReconfigured, |report| {
            set(&mut report.devices[0], nvml::PERSISTENCE_MODE, false)
        }),
        (FindingId::BaselineValueLost, |report| {
            drop(report.devices[0].remove(nvml::COMPUTE_MODE))
        }),
        (FindingId::BaselineSlower, |report| {
            set(
                &mut report.devices[0],
                measured::HOST_TO_DEVICE_BANDWIDTH,
                1000,
            )
        }),
        (FindingId::BaselineReplaced, |report| {
            set(&mut report.devices[0], nvml::SERIAL, "777")
        }),
        (FindingId::BaselineCounterGrew, |report| {
            set(
                &mut report.devices[0],
                nvml::total_ecc_errors::corrected::VOLATILE,
                4,
            )
        }),
    ];
    let is_of_baseline = |id: &FindingId| id.name().starts_with("baseline.");
    let (before, rules) = (node(healthy(1)), Rules::default());
    for (id, edit) in cases {
        let mut report = healthy(1);
        edit(&mut report);
        let check = Checker::new(&rules).check(
            &Selection::whole(&node(report)),
            Some(&Selection::whole(&before)),
        );
        assert_eq!(
            check
                .findings
                .iter()
                .map(|finding| finding.id)
                .filter(is_of_baseline)
                .unique()
                .collect_vec(),
            [id]
        );
    }
    let covered: BTreeSet<_> = cases.iter().map(|(id, _)| *id).collect();
    assert_eq!(
        covered,
        FindingId::ALL
            .iter()
            .copied()
            .filter(is_of_baseline)
            .collect()
    );
}

#[test]
fn swapped_gpus_are_moved_and_not_replaced() {
    let mut after = healthy(1);
    set(&mut after.devices[0], nvml::SERIAL, "11");
    set(&mut after.devices[1], nvml::SERIAL, "10");
    let changes = FleetChanges::new(
        checked_nodes([healthy(1)]),
        checked_nodes([after]),
        &[],
        &KeyPatterns::default(),
    );
    let texts = changes.changed[0]
        .differences
        .iter()
        .map(|value| &value.text)
        .collect_vec();
    assert_eq!(
        texts,
        [
            "0000:19:00.0 → 0000:18:00.0, so the GPU was moved",
            "0000:18:00.0 → 0000:19:00.0, so the GPU was moved"
        ]
    );
}

fn any_event() -> impl Strategy<Value = (Event, usize)> {
    (select([FAULTS, HARMLESS].concat()), 0..GPUS)
}

/// For each node, what happens to it, if anything. The first is left healthy, since worse needs something to be worse than.
fn any_events() -> impl Strategy<Value = Vec<Option<(Event, usize)>>> {
    let few_kinds = prop::collection::vec(any_event(), 1..4);
    (
        prop_oneof![1..4_usize, 1..200_usize],
        0.01..0.99,
        few_kinds,
        any::<bool>(),
    )
        .prop_flat_map(|(others, share, kinds, is_mixed)| {
            let event = if is_mixed {
                any_event().boxed()
            } else {
                select(kinds).boxed()
            };
            let events = prop::collection::vec(prop::option::weighted(share, event), others);
            events
                .prop_map(|events| [vec![None], events].concat())
                .prop_shuffle()
        })
}

fn reports_after(events: &[Option<(Event, usize)>]) -> Vec<Report> {
    let report = |(number, event): (usize, &Option<_>)| match *event {
        Some((event, index)) => with(healthy(number), event, index),
        None => healthy(number),
    };
    events.iter().enumerate().map(report).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, ..Default::default() })]

    #[test]
    fn the_host_list_is_exactly_the_nodes_that_were_made_worse(events in any_events()) {
        let worse = events.iter().positions(|event| event.is_some_and(|(event, _)| FAULTS.contains(&event)));
        let worse: HostSet = worse.map(|number| format!("n{number}")).collect();
        let fleet = fleet_with(reports_after(&events), Options::default());
        prop_assert_eq!(fleet.passed, worse.is_empty());
        prop_assert_eq!(fleet.hosts_to_exclude(), worse);
        let uncached = reports_after(&events).into_iter().map(|report| Arc::new(CheckedNode::new(node(report), &mut Checker::new(&Rules::default()))));
        let fresh = Fleet::new(uncached.collect(), &[], &Options::default());
        prop_assert_eq!(json!(fresh), json!(fleet));
        let listed = fleet.groups.iter().flat_map(|group| &group.departures).flat_map(|departure| &departure.nodes);
        prop_assert_eq!(listed.duplicates().count(), 0);
    }

    #[test]
    fn check_fleet_and_diff_agree_on_a_pair_of_reports(before in prop::option::of(any_event()), after in any_event()) {
        // A baseline with an error of its own would make no error new.
        let before = before.filter(|(event, _)| !matches!(event, LostAllGpus | CudaFailed | Prohibited | EccErrors | NvLinkDown));
        prop_assume!(after.0 != Stale);
        let old = reports_after(&[before]).remove(0);
        let mut new = with(healthy(0), after.0, after.1);
        new.collected_at = Some(Time::parse("2027-01-02T08:30:00Z"));
        let (old_node, new_node) = (node(old.clone()), node(new.clone()));
        let sides = [Selection::whole(&old_node), Selection::whole(&new_node)];

        let passes = Checker::new(&Rules::default()).check(&sides[1], Some(&sides[0])).passed;
        let fleet = fleet_with([new.clone()], Options { baseline: Some(node(old.clone())), ..Options::default() });
        let folders = FleetChanges::new(checked_nodes([old]), checked_nodes([new]), &[], &KeyPatterns::default());
        let files = DiffVerdict::new(&sides, &[], &KeyPatterns::default());
        prop_assert_eq!(fleet.passed, passes);
        prop_assert_eq!(folders.changed.iter().all(|change| change.severity != Severity::Error), passes);
        prop_assert_eq!(files.diff.differs, folders.differs);
        prop_assert!(passes || files.diff.differs);
        prop_assert!(before.is_some() || after.0 == OtherBoard || passes != FAULTS.contains(&after.0));
    }

    #[test]
    fn a_cache_changes_no_answer(events in prop::collection::vec(prop::option::of(any_event()), 1..6), changed in any_changed_value()) {
        let mut reports = reports_after(&events);
        // Twins that differ in one value, wherever it is kept, are what a cache with too short a key confuses.
        for mut twin in reports.clone() {
            let (key, value, place) = changed.clone();
            match (place, twin.devices.first_mut()) {
                (0, _) | (_, None) => twin.host.properties.insert(key, value),
                (1, _) => twin.sources[1].properties.insert(key, value),
                (2, Some(gpu)) => gpu.identity.insert(key, value),
                (3, Some(gpu)) => gpu.readings.insert(key, value),
                (_, Some(gpu)) => gpu.insert(key, value),
            }
            reports.push(twin);
        }
        let (rules, baseline) = (Rules::default(), node(healthy(0)));
        let baseline = Selection::whole(&baseline);
        let (mut types, mut checker, mut comparer) = (TypeCache::default(), Checker::new(&rules), Comparer::new(0.01));
        for report in reports {
            let cached = Node::with_cache(Location::new("reports"), report.clone(), &mut types);
            let fresh = node(report);
            let (cached, fresh) = (Selection::whole(&cached), Selection::whole(&fresh));
            prop_assert_eq!(checker.check(&cached, Some(&baseline)), Checker::new(&rules).check(&fresh, Some(&baseline)));
            prop_assert_eq!(comparer.changes(&baseline, &cached), Comparer::new(0.01).changes(&baseline, &fresh));
            prop_assert_eq!(every_row(&cached), every_row(&fresh));
        }
    }
}

fn any_changed_value() -> impl Strategy<Value = (Key, Value, u8)> {
    let read_by_rules = select(vec![
        host::AMDGPU_MODULE_VERSION,
        host::env::CUDA_VISIBLE_DEVICES,
        host::MEMORY,
        pci::PATH,
        pci::NUMA_NODE,
        pci::DRIVER,
        pci::DEVICE_NAME,
        nvml::DRIVER_VERSION,
        nvml::mig_mode::CURRENT,
        nvml::remapped_rows::IS_PENDING,
    ]);
    let key = prop_oneof![read_by_rules, select(Key::all())];
    let value = prop_oneof![
        any::<bool>().prop_map(Value::from),
        (0..200_u32).prop_map(Value::from),
        "[a-z0-9./]{1,4}".prop_map(Value::from)
    ];
    (key, value, 0..6_u8)
}

fn every_row(selection: &Selection) -> Vec<crate::compare::Row> {
    let nothing = KeyPatterns::default();
    let tables = [
        Table::of_devices(&selection.devices, &nothing),
        Table::of_nodes(&[selection.node], &nothing),
    ];
    tables
        .iter()
        .flat_map(|table| table.visible(&Filter::default()).cloned().collect_vec())
        .collect()
}
