//! AMD's compute topology from sysfs. It needs neither ROCm nor access to `/dev/kfd`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use schema::{Answer, Reason, Value};

use super::Probe;
use super::pci::device_name;
use super::support::sysroot::{attribute, entries, file_name};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "kfd",
    targets: |sysroot| {
        sysroot
            .require(NODES)
            .or_else(|_| sysroot.require(LINKED_NODES))
    },
    run,
};

const NODES: &str = "sys/devices/virtual/kfd/kfd/topology/nodes";
/// The same folder on a real system. A copied tree may have only one of the two.
const LINKED_NODES: &str = "sys/class/kfd/kfd/topology/nodes";

/// The `key value` lines of one file. Keys vary by kernel, so all are optional.
type Properties = BTreeMap<String, u64>;

fn run(session: &Session) -> Result<(), Failure> {
    let folder = Some(session.sysroot().join(NODES)).filter(|folder| folder.exists());
    let nodes = entries(&folder.unwrap_or_else(|| session.sysroot().join(LINKED_NODES)));
    let (mut gpus, mut cpus, mut denied) = (Vec::new(), BTreeSet::<u64>::new(), Vec::new());
    for (number, folder) in nodes
        .iter()
        .filter_map(|folder| Some((file_name(folder).parse::<u32>().ok()?, folder)))
    {
        match properties(session, folder) {
            Ok(node) if node.get("simd_count") > Some(&0) => gpus.push((number, folder, node)),
            Ok(_) => _ = cpus.insert(number.into()),
            // The device cgroup hides a GPU this way, as batch schedulers and containers do on purpose.
            Err(why) if why.reason == Reason::Denied => denied.push(number),
            Err(why) => session.fault(format_args!("node {number}: {}", why.detail)),
        }
    }
    if !denied.is_empty() {
        session.set("denied_nodes", Value::numbers(denied.clone()));
        if gpus.is_empty() {
            return Err(Failure::failed("this process is denied every GPU node"));
        }
    }

    let mut links = BTreeMap::new();
    let mut described = Vec::new();
    for (number, folder, node) in gpus
        .into_iter()
        .filter(|(number, ..)| session.turn_to_device(*number))
    {
        session.set("node", number);
        describe(session, folder, &node);
        // A direct link comes last, and replaces any indirect one to the same node.
        for (kind, link) in ["p2p_links", "io_links"].iter().flat_map(|kind| {
            each(session, folder, kind)
                .into_iter()
                .map(move |link| (*kind, link))
        }) {
            match link.get("node_to").copied() {
                Some(cpu) if cpus.contains(&cpu) && kind == "io_links" => set_all(
                    session,
                    "cpu_link",
                    &link,
                    &["node_to", "type", "max_bandwidth"],
                ),
                Some(other) => _ = links.insert((u64::from(number), other), link),
                None => {}
            }
        }
        described.push((number, u64::from(number)));
    }
    session.each_link(&described, |from, to| {
        if let Some(link) = links.get(&(*from, *to)) {
            set_all(
                session,
                "link",
                link,
                &["type", "weight", "max_bandwidth", "flags"],
            );
        }
    });
    Ok(())
}

fn describe(session: &Session, folder: &Path, node: &Properties) {
    node.iter()
        .for_each(|(key, value)| session.set(key, *value));
    if let (Some(vendor), Some(device)) = (node.get("vendor_id"), node.get("device_id")) {
        session.set("device_name", device_name(*vendor, *device));
    }
    session.record("name", attribute(session, &folder.join("name")));
    if let Some(id) = attribute(session, &folder.join("gpu_id"))
        .ok()
        .and_then(|id| id.parse::<u64>().ok())
    {
        session.set("gpu_id", id);
    }

    let heap = |bank: &Properties| match bank.get("heap_type") {
        Some(0) => "system".into(),
        Some(1) => "vram_public".into(),
        Some(2) => "vram_private".into(),
        other => format!("heap_{}", other.unwrap_or(&0)),
    };
    for (role, banks) in each(session, folder, "mem_banks")
        .into_iter()
        .into_group_map_by(heap)
    {
        set_all(
            session,
            &format!("mem_bank.{role}"),
            &banks[0],
            &["width", "mem_clk_max"],
        );
        sum(&banks, "size_in_bytes")
            .into_iter()
            .for_each(|size| session.set(&format!("mem_bank.{role}.size_in_bytes"), size));
    }

    const INSTRUCTION: u64 = 2;
    let role = |cache: &Properties| {
        let holds = if cache
            .get("type")
            .is_some_and(|kind| kind & INSTRUCTION != 0)
        {
            "instruction"
        } else {
            "data"
        };
        format!("cache.l{}_{holds}", cache.get("level").unwrap_or(&0))
    };
    for (role, caches) in each(session, folder, "caches")
        .into_iter()
        .into_group_map_by(role)
    {
        session.set(&format!("{role}.count"), caches.len());
        sum(&caches, "size")
            .into_iter()
            .for_each(|size| session.set(&format!("{role}.total_size"), size));
        let largest = caches.iter().max_by_key(|cache| cache.get("size"));
        largest
            .into_iter()
            .for_each(|cache| set_all(session, &role, cache, &["size", "cache_line_size"]));
    }
}

fn set_all(session: &Session, object: &str, properties: &Properties, keys: &[&str]) {
    for (key, value) in keys.iter().filter_map(|key| properties.get_key_value(*key)) {
        session.set(&format!("{object}.{key}"), *value);
    }
}

fn sum(objects: &[Properties], key: &str) -> Option<u64> {
    objects
        .iter()
        .filter_map(|object| object.get(key).copied())
        .reduce(u64::saturating_add)
}

fn each(session: &Session, node: &Path, kind: &str) -> Vec<Properties> {
    entries(&node.join(kind))
        .iter()
        .filter_map(|folder| properties(session, folder).ok())
        .collect()
}

fn properties(session: &Session, folder: &Path) -> Answer<Properties> {
    let text = attribute(session, &folder.join("properties"))?;
    let pairs = text.lines().filter_map(|line| line.split_once(' '));
    Ok(pairs
        .filter_map(|(key, value)| Some((key.into(), value.trim().parse().ok()?)))
        .collect())
}
