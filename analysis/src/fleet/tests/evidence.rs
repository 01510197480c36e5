use super::*;

/// "n1 gpu0", or "n1" for the machine.
fn name_of(fleet: &Fleet, side: &Side) -> String {
    [&fleet.nodes[side.node].name]
        .into_iter()
        .chain(&side.device)
        .join(" ")
}

fn sides(fleet: &Fleet, node: usize, key: Key, devices: &[&str]) -> Option<[String; 2]> {
    let devices = devices.iter().map(|id| id.to_string()).collect_vec();
    let evidence = fleet.evidence(node, &[key], &devices)?;
    Some([&evidence.own, &evidence.peer].map(|side| name_of(fleet, side)))
}

fn fleet_where(count: usize, numbers: &[usize], event: Event) -> Fleet {
    fleet(count, |number, report| {
        if numbers.contains(&number) {
            *report = with(report.clone(), event, 2);
        }
    })
}

#[test]
fn a_slow_gpu_stands_beside_the_same_slot_of_a_sound_node() {
    let fleet = fleet_where(6, &[1, 4], Slow);
    let sides = sides(&fleet, 3, measured::HOST_TO_DEVICE_BANDWIDTH, &["gpu2"]);
    assert_eq!(sides.unwrap(), ["n4 gpu2", "n2 gpu2"]);
}

#[test]
fn each_side_of_an_even_split_gets_a_peer_of_the_other() {
    let fleet = fleet_where(4, &[1, 2], OlderKernel);
    assert_eq!(sides(&fleet, 0, host::KERNEL, &[]).unwrap(), ["n1", "n3"]);
    assert_eq!(sides(&fleet, 3, host::KERNEL, &[]).unwrap(), ["n4", "n1"]);
}

#[test]
fn a_peer_that_lacks_the_value_is_passed_over() {
    let fleet = fleet(4, |number, report| match number {
        1 => report.host.properties.retain(|key, _| key != host::KERNEL),
        4 => *report = with(report.clone(), OlderKernel, 0),
        _ => {}
    });
    assert_eq!(sides(&fleet, 3, host::KERNEL, &[]).unwrap(), ["n4", "n2"]);
}

#[test]
fn a_node_with_no_peer_is_compared_with_its_own_gpus() {
    let fleet = fleet_where(1, &[1], NarrowLink);
    let sides = sides(&fleet, 0, nvml::CURR_PCIE_LINK_WIDTH, &["gpu2"]);
    assert_eq!(sides.unwrap(), ["n1 gpu2", "n1 gpu0"]);
}

#[test]
fn a_key_in_which_all_agree_is_no_evidence() {
    assert_eq!(sides(&fleet(3, |_, _| {}), 1, host::KERNEL, &[]), None);
}
