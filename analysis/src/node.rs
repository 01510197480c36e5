//! A report together with what is worked out from it on reading.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use itertools::Itertools;
use schema::{Device, DeviceKind, Report, Source, Status, Value, Values, catalogue};

use crate::common::{self, Fact, Facts};
use crate::topology::Topology;

/// One machine's report.
#[derive(Debug)]
pub struct Node {
    /// Where the report came from, such as a file's name.
    pub origin: String,
    pub report: Report,
    facts: Vec<OnceLock<Facts>>,
    totals: OnceLock<Values>,
    topology: OnceLock<Topology>,
}

impl Node {
    pub fn new(origin: impl Into<String>, report: Report) -> Self {
        let facts = report.devices.iter().map(|_| OnceLock::new()).collect();
        Self {
            origin: origin.into(),
            report,
            facts,
            totals: OnceLock::new(),
            topology: OnceLock::new(),
        }
    }

    /// The host's name, or else that of the file.
    pub fn title(&self) -> &str {
        self.report
            .host
            .name
            .as_deref()
            .unwrap_or_else(|| self.origin.rsplit(['/', '\\']).next().unwrap_or_default())
    }

    /// A title for each node, such that different reports of one host can be told apart.
    pub fn distinct_titles(nodes: &[&Node]) -> Vec<String> {
        let distinct = nodes
            .iter()
            .unique_by(|node| std::ptr::from_ref::<Node>(node))
            .collect_vec();
        let (titles, origins) = (
            distinct.iter().counts_by(|node| node.title()),
            distinct.iter().counts_by(|node| &node.origin),
        );
        let title = |node: &&Node| match (
            titles[node.title()],
            origins[&node.origin],
            &node.report.collected_at,
        ) {
            (1, ..) => node.title().to_string(),
            (_, 2.., Some(time)) => format!("{} at {time}", node.title()),
            _ => node.origin.clone(),
        };
        nodes.iter().map(title).collect()
    }

    pub fn device(&self, index: usize) -> DeviceView<'_> {
        DeviceView { node: self, index }
    }

    pub fn devices(&self) -> impl Iterator<Item = DeviceView<'_>> + Clone {
        (0..self.report.devices.len()).map(|index| self.device(index))
    }

    /// The devices that commands are about unless others are selected: CPUs only where there is nothing else.
    pub fn main_devices(&self) -> Vec<DeviceView<'_>> {
        let (cpus, others): (Vec<_>, Vec<_>) = self
            .devices()
            .partition(|device| device.kind() == DeviceKind::Cpu);
        if others.is_empty() { cpus } else { others }
    }

    /// The physical GPUs, each once.
    ///
    /// An entry that could not be joined has no address. It counts only if it cannot be one of the others.
    pub fn gpus(&self) -> Vec<DeviceView<'_>> {
        let wholes = self
            .devices()
            .filter(|device| device.kind() == DeviceKind::Gpu && device.parent.is_none());
        let mut counted: Vec<(DeviceView, Vec<&str>)> = Vec::new();
        for gpu in wholes.sorted_by_key(|gpu| gpu.address().is_none()) {
            let witnesses = gpu.family().flat_map(DeviceView::witnesses).collect_vec();
            let may_be = |(other, seen): &&mut (DeviceView, Vec<&str>)| {
                gpu.vendor().zip(other.vendor()).is_none_or(|(a, b)| a == b)
                    && !witnesses.iter().any(|witness| seen.contains(witness))
            };
            match gpu
                .address()
                .is_none()
                .then(|| counted.iter_mut().find(may_be))
                .flatten()
            {
                Some((_, seen)) => seen.extend(witnesses),
                None => counted.push((gpu, witnesses)),
            }
        }
        counted.into_iter().map(|(gpu, _)| gpu).collect()
    }

    /// The entries of one API. OpenCL has one for each driver.
    pub fn sources(&self, name: &str) -> impl Iterator<Item = &Source> {
        self.report
            .sources
            .iter()
            .filter(move |source| source.name == name)
    }

    /// A value of the machine as a whole: the host's, a source's or a total.
    pub fn get(&self, key: &str) -> Option<&Value> {
        if key.starts_with("node.") {
            return self.totals().get(key);
        }
        let of_sources = || {
            self.report
                .sources
                .iter()
                .find_map(|source| source.properties.get(key))
        };
        self.report.host.properties.get(key).or_else(of_sources)
    }

    pub fn topology(&self) -> &Topology {
        self.topology.get_or_init(|| Topology::of(self))
    }

    /// Whether this is a bare architecture and no machine.
    pub fn is_architecture(&self) -> bool {
        self.report.sources.is_empty()
            && self
                .report
                .devices
                .iter()
                .any(|device| device.get("arch.target").is_some())
    }

    /// The `node.*` rows.
    pub fn totals(&self) -> &Values {
        self.totals.get_or_init(|| {
            let gpus = self.gpus();
            let mut totals = Values::from([
                ("node.gpu_count".into(), gpus.len().into()),
                (
                    "node.partition_count".into(),
                    self.devices()
                        .filter(|device| device.parent.is_some())
                        .count()
                        .into(),
                ),
            ]);
            let topology = self.topology();
            totals.extend(
                topology
                    .tally(|path| path.link.as_deref())
                    .map(|tally| ("node.links".into(), tally)),
            );
            let access = topology.tally(|path| Some(if path.peer_access? { "yes" } else { "no" }));
            totals.extend(access.map(|tally| ("node.peer_access".into(), tally)));
            // Whether a node was free to be measured says nothing of the node.
            let asked = self
                .report
                .sources
                .iter()
                .filter(|source| source.status != Status::Skipped && source.name != "measured");
            for (name, drivers) in asked.into_group_map_by(|source| &source.name) {
                let statuses = drivers.iter().map(|source| source.status);
                let telling =
                    statuses.max_by_key(|status| (status.is_fault(), *status == Status::Ok));
                totals.extend(telling.map(|status| {
                    (
                        format!("node.source.{name}.status"),
                        status.to_string().into(),
                    )
                }));
                // A GPU that its driver has lost is still on the bus, so only this count shows it.
                if name != "pci" && telling == Some(Status::Ok) {
                    let seen = gpus
                        .iter()
                        .filter(|gpu| gpu.family().any(|part| part.is_seen_by(name)));
                    totals.insert(format!("node.source.{name}.gpu_count"), seen.count().into());
                }
                if name == "opencl" && drivers.iter().all(|source| source.imported_from.is_none()) {
                    let working = drivers.iter().filter(|source| source.status == Status::Ok);
                    totals.insert(
                        "node.opencl_drivers".into(),
                        Value::names(working.filter_map(|source| source.driver.clone())),
                    );
                }
            }
            totals
        })
    }
}

/// One device, with access to its node.
#[derive(Clone, Copy, Debug)]
pub struct DeviceView<'a> {
    pub node: &'a Node,
    pub index: usize,
}

impl PartialEq for DeviceView<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.node, other.node) && self.index == other.index
    }
}

impl std::ops::Deref for DeviceView<'_> {
    type Target = Device;

    fn deref(&self) -> &Device {
        self.device()
    }
}

impl<'a> DeviceView<'a> {
    pub fn device(self) -> &'a Device {
        &self.node.report.devices[self.index]
    }

    /// Any value: a common row, the device's own, or a system-wide one of a source that sees the device.
    pub fn get(self, key: &str) -> Option<&'a Value> {
        match catalogue::source_of(key) {
            "device" | "arch" => self.fact(key).map(|fact| &fact.value),
            _ => self.raw(key),
        }
    }

    /// As [`Self::get`], without the rows that are worked out.
    pub fn raw(self, key: &str) -> Option<&'a Value> {
        self.device().get(key).or_else(|| {
            self.serving_sources()
                .find_map(|source| source.properties.get(key))
        })
    }

    pub fn number(self, key: &str) -> Option<f64> {
        self.get(key)?.as_f64()
    }

    pub fn text(self, key: &str) -> Option<&'a str> {
        self.get(key)?.as_text()
    }

    pub fn vendor(self) -> Option<&'a str> {
        common::vendor(self).map(|(_, vendor)| vendor)
    }

    pub fn address(self) -> Option<&'a str> {
        self.device().get("pci.address")?.as_text()
    }

    /// The worked-out rows. Each has the answer of every source that gives one, the best first.
    pub fn facts(self) -> &'a Facts {
        self.node.facts[self.index].get_or_init(|| common::work_out(self))
    }

    pub fn fact(self, key: &str) -> Option<&'a Fact> {
        self.facts().known.get(key)?.first()
    }

    pub fn whole(self) -> Self {
        let parent = self
            .parent
            .as_ref()
            .and_then(|id| self.node.devices().find(|other| other.id == *id));
        parent.unwrap_or(self)
    }

    pub fn parts(self) -> impl Iterator<Item = Self> {
        self.node
            .devices()
            .filter(move |other| other.parent.as_ref() == Some(&self.id))
    }

    /// The device and its parts.
    pub fn family(self) -> impl Iterator<Item = Self> {
        std::iter::once(self).chain(self.parts())
    }

    /// The names of the sources that see the device.
    pub fn seen_by(self) -> impl Iterator<Item = &'a str> {
        let names = self
            .node
            .report
            .sources
            .iter()
            .map(|source| source.name.as_str())
            .dedup();
        names.filter(move |name| *name != "measured" && self.is_seen_by(name))
    }

    /// As [`Self::seen_by`], but OpenCL platforms count apart, since two of them can list one GPU.
    fn witnesses(self) -> impl Iterator<Item = &'a str> {
        let platform = self
            .device()
            .get("opencl.platform_name")
            .and_then(Value::as_text);
        self.seen_by()
            .map(move |name| platform.filter(|_| name == "opencl").unwrap_or(name))
    }

    /// The sources whose system-wide values hold for this device. OpenCL's are those of its empty platforms.
    pub fn serving_sources(self) -> impl Iterator<Item = &'a Source> {
        let sources = self
            .node
            .report
            .sources
            .iter()
            .filter(|source| !source.properties.is_empty());
        sources.filter(move |source| {
            !["opencl", "pci"].contains(&&*source.name) && self.is_seen_by(&source.name)
        })
    }

    /// The prefix of each OpenCL driver's keys, by its platform's name.
    pub fn opencl_prefixes(self) -> BTreeMap<&'a str, &'a str> {
        let named = self
            .device()
            .properties
            .iter()
            .filter(|(key, _)| key.starts_with("opencl"));
        named
            .filter_map(|(key, value)| {
                Some((key.strip_suffix(".platform_name")?, value.as_text()?))
            })
            .collect()
    }

    /// Whether no comparison could tell the two apart.
    pub fn is_identical_to(self, other: Self) -> bool {
        let systems = |device: Self| device.serving_sources().map(|source| &source.properties);
        self.name == other.name
            && self.parent.is_some() == other.parent.is_some()
            && self.properties == other.properties
            && self.unavailable == other.unavailable
            && (std::ptr::eq(self.node, other.node) || systems(self).eq(systems(other)))
    }
}
