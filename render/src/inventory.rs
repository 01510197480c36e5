//! A fleet's GPUs as CSV.

use analysis::DeviceView;
use analysis::fleet::{Fleet, Freshness};
use itertools::Itertools;
use schema::keys::{device, nvml};
use schema::{Key, Role};

use crate::csv::Writer;

const OF_NODE: [&str; 4] = ["host", "group", "status", "collected_at"];
const OF_GPU: [&str; 5] = ["device", "name", "pci_address", "serial", "uuid"];
const KEYS: [Key; 4] = [
    device::MEMORY,
    device::DRIVER_VERSION,
    device::VBIOS_VERSION,
    nvml::BOARD_PART_NUMBER,
];

/// A record for each GPU, and one for each node that has none or gave no report.
pub fn csv(fleet: &Fleet) -> String {
    let mut writer =
        Writer::with_header(OF_NODE.into_iter().chain(OF_GPU).chain(KEYS.map(Key::name)));
    let no_gpu = [""; OF_GPU.len() + KEYS.len()];
    for group in &fleet.groups {
        let hardware = group.hardware.to_string();
        for &position in &group.nodes {
            let node = &fleet.nodes[position];
            let time = node.node().report().collected_at.iter().join("");
            let of_node = [&node.name, &hardware, status(fleet, position), &time];
            if node.node().gpus().len() == 0 {
                writer.record(of_node.into_iter().chain(no_gpu));
            }
            for gpu in node.node().gpus() {
                let values = KEYS.map(|key| gpu.get(key).iter().join(""));
                writer.record(
                    of_node
                        .into_iter()
                        .chain(identities(gpu))
                        .chain(values.iter().map(String::as_str)),
                );
            }
        }
    }
    for (hosts, status) in [
        (&fleet.coverage.silence.hosts, "silent"),
        (&fleet.coverage.unreadable_hosts, "unreadable"),
    ] {
        for host in hosts.iter() {
            writer.record([host, "", status, ""].into_iter().chain(no_gpu));
        }
    }
    writer.finish()
}

fn status(fleet: &Fleet, position: usize) -> &'static str {
    match fleet.nodes[position].freshness {
        Freshness::Stale => "stale",
        Freshness::FutureDated => "future_dated",
        Freshness::Current if fleet.outlying.contains(&position) => "outlier",
        Freshness::Current => "ok",
    }
}

fn identities(gpu: DeviceView<'_>) -> [&str; OF_GPU.len()] {
    let [address, serial, uuid] = [
        gpu.address(),
        gpu.text_with_role(Role::Serial),
        gpu.text_with_role(Role::Uuid),
    ]
    .map(Option::unwrap_or_default);
    [&gpu.device().id, &gpu.device().name, address, serial, uuid]
}
