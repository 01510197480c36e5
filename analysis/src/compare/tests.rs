use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schema::keys::{cuda, nvml, opencl, pci};
use schema::{Device, Key, Location, Reason, Report, Value};

use super::*;
use crate::keys::KeyPatterns;
use crate::{Node, Selection};

/// A node with a GPU for each (name, VBIOS), at the address of its position. An empty name leaves the slot empty.
fn node(gpus: &[(&str, &str)]) -> Node {
    let present = gpus
        .iter()
        .enumerate()
        .filter(|(_, (name, _))| !name.is_empty());
    let devices = present.enumerate().map(|(index, (slot, (name, vbios)))| {
        let mut device = Device {
            id: format!("gpu{index}"),
            name: name.to_string(),
            ..Device::default()
        };
        device.insert(pci::ADDRESS, format!("0000:{:02x}:00.0", slot + 1).into());
        device.insert(nvml::NAME, (*name).into());
        device.insert(nvml::VBIOS_VERSION, (*vbios).into());
        device
    });
    Node::new(
        Location::new("node"),
        Report {
            devices: devices.collect(),
            ..Report::default()
        },
    )
}

fn diff(nodes: &[&Node]) -> Diff {
    Diff::new(
        &nodes
            .iter()
            .map(|node| Selection::whole(node))
            .collect_vec(),
        &KeyPatterns::default(),
    )
}

fn titles(diff: &Diff) -> Vec<String> {
    diff.devices
        .iter()
        .map(|table| table.columns.iter().map(|column| &column.title).join(" | "))
        .collect()
}

/// The row for one key of two devices.
fn row(key: Key, answers: [Option<schema::Answer>; 2]) -> Row {
    let nodes = answers.map(|answer| {
        let mut report = node(&[("A", "1")]).report().clone();
        if let Some(answer) = answer {
            report.devices[0].record(key, answer);
        }
        Node::new(Location::new("node"), report)
    });
    diff(&nodes.each_ref()).devices[0]
        .rows
        .iter()
        .find(|row| row.key == key)
        .unwrap()
        .clone()
}

#[test]
fn an_idle_link_is_left_out_of_a_row_that_is_still_compared() {
    let linked = |(lanes, performance_state): (u64, u64)| {
        let mut report = node(&[("A", "1")]).report().clone();
        for (key, number) in [
            (nvml::CURR_PCIE_LINK_WIDTH, lanes),
            (nvml::MAX_PCIE_LINK_WIDTH, 16),
            (nvml::CURR_PCIE_LINK_GENERATION, 1),
            (nvml::MAX_PCIE_LINK_GENERATION, 5),
            (nvml::PERFORMANCE_STATE, performance_state),
        ] {
            report.devices[0].insert(key, number.into());
        }
        Node::new(Location::new("node"), report)
    };
    let width_row = |links: [(u64, u64); 3]| {
        let diff = diff(&links.map(linked).each_ref());
        let mut rows = diff.devices[0].rows.iter();
        rows.find(|row| row.key == schema::keys::device::PCIE_WIDTH)
            .unwrap()
            .clone()
    };
    let idle = (4, 8);
    assert!(!width_row([idle, (16, 0), (16, 0)]).is_difference());
    let mut row = width_row([idle, (16, 0), (8, 0)]);
    assert!(row.is_difference());
    let changes = row.cells.iter().map(|cell| cell.change).collect_vec();
    assert_eq!(changes, [None, None, None]);
    row.add_floor();
    assert_eq!(row.floor, None);
}

#[test]
fn identical_devices_fold_whatever_their_number() {
    let diff = diff(&[&node(&[("H100", "1"); 8]), &node(&[("H200", "2")])]);
    assert_eq!(titles(&diff), ["8× H100 | H200"]);
    assert!(diff.unpaired.is_empty());
}

#[test]
fn an_odd_gpu_gets_a_table_of_its_own() {
    let diff = diff(&[
        &node(&[("A", "1"), ("A", "2"), ("A", "1")]),
        &node(&[("A", "1")]),
    ]);
    assert_eq!(titles(&diff), ["2× A | A", "A | A"]);
    assert_eq!(
        diff.devices.iter().map(Table::differs).collect_vec(),
        [false, true]
    );
}

#[test]
fn models_pair_with_their_like_and_the_rest_is_named() {
    let diff = diff(&[&node(&[("iGPU", "1"), ("A", "1")]), &node(&[("A", "1")])]);
    assert_eq!(titles(&diff), ["A | A"]);
    assert_eq!(diff.unpaired[0].title, "iGPU");
}

#[test]
fn a_lost_gpu_shifts_no_other_out_of_its_slot() {
    let diff = diff(&[
        &node(&[("A", "1"), ("A", "1"), ("A", "2")]),
        &node(&[("", ""), ("A", "1"), ("A", "2")]),
    ]);
    assert!(diff.differs && !diff.devices.iter().any(Table::differs));
}

#[test]
fn a_set_lists_what_it_gained_and_lost() {
    let row = row(
        opencl::EXTENSIONS,
        [["a", "b"], ["b", "c"]].map(|names| Some(Ok(Value::names(names)))),
    );
    assert_eq!(
        (&row.cells[1].gained, &row.cells[1].lost),
        (&vec!["c".into()], &vec!["a".into()])
    );
    assert_eq!(row.cells[1].change, Some(Change::Different));
}

#[test]
fn only_a_known_absence_differs_from_a_value() {
    let verdict = |other| row(cuda::CLUSTER_LAUNCH, [Some(Ok(true.into())), other]).verdict;
    assert_eq!(
        verdict(Some(Err(Reason::Unsupported.because("")))),
        Verdict::Differs
    );
    assert_eq!(
        verdict(Some(Err(Reason::Denied.because("")))),
        Verdict::NotCollected
    );
    assert_eq!(verdict(None), Verdict::NotCollected);
}

#[test]
fn values_that_would_round_alike_show_every_digit() {
    let row = row(
        cuda::TOTAL_MEM,
        [85_017_493_504_u64, 85_016_444_928].map(|bytes| Some(Ok(bytes.into()))),
    );
    assert_eq!(
        row.cells.iter().map(|cell| &cell.text).collect_vec(),
        ["85,017,493,504 B", "85,016,444,928 B"]
    );
    assert_eq!(row.cells[1].change, Some(Change::Worse));
}

#[test]
fn a_key_that_the_catalogue_lacks_is_diffed() {
    assert!(
        row(
            Key::parse("future.key"),
            [1, 2].map(|value| Some(Ok(value.into())))
        )
        .is_difference()
    );
}

fn any_node() -> impl Strategy<Value = Node> {
    let gpu = (
        prop::sample::select(&["", "A", "B", "C"]),
        prop::sample::select(&["1", "2"]),
    );
    prop::collection::vec(gpu, 0..7).prop_map(|gpus| node(&gpus))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_node_never_differs_from_itself(node in any_node()) {
        prop_assert!(!diff(&[&node, &Node::new(Location::new("copy"), node.report().clone())]).differs);
    }

    #[test]
    fn the_verdict_is_symmetric_and_no_device_is_dropped(a in any_node(), b in any_node()) {
        let b = Node::new(Location::new("other"), b.report().clone());
        let forward = diff(&[&a, &b]);
        prop_assert_eq!(forward.differs, diff(&[&b, &a]).differs);
        let columns = forward.devices.iter().flat_map(|table| &table.columns).chain(&forward.unpaired);
        let shown = columns.flat_map(|column| column.devices.iter().map(|id| (&column.node, id))).unique().count();
        prop_assert_eq!(shown, a.report().devices.len() + b.report().devices.len());
    }
}
