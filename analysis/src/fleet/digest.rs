//! Boils a report down to what a fleet needs, so that the report itself can be dropped.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use schema::{DeviceKind, Report, Value, catalogue};

use super::profile::{Interner, Profile, address};
use crate::check::{self, Finding, Requirement};
use crate::{DeviceView, Node, Selection, keys, measured, sheet};

/// Where every node differs, remembering their blocks would only hold on to memory.
const MAX_REMEMBERED: usize = 256;

#[derive(Clone, Debug)]
pub struct Digest {
    /// The caller's own number for the report.
    pub number: usize,
    pub origin: String,
    /// `None` for a report that names no host. Such reports never count as one host.
    pub host: Option<String>,
    pub collected_at: Option<String>,
    pub labels: std::collections::BTreeMap<String, String>,
    pub findings: Vec<Finding>,
    pub(super) machine: Profile,
    pub(super) totals: Profile,
    /// Each GPU, followed by its partitions.
    pub devices: Vec<Member>,
}

/// One GPU or partition of a node.
#[derive(Clone, Debug)]
pub struct Member {
    pub id: String,
    pub is_partition: bool,
    pub address: Option<String>,
    pub serial: Option<String>,
    pub uuid: Option<String>,
    pub(super) kind: Arc<Kind>,
    pub(super) readings: Profile,
}

/// What like devices share.
#[derive(Debug)]
pub(super) struct Kind {
    pub name: String,
    /// No driver names it, so its name is the PCI database's.
    pub is_unnamed: bool,
    pub profile: Profile,
    findings: Vec<Finding>,
}

/// What like nodes share.
struct Shape {
    /// The positions in the report of the GPUs and their partitions.
    members: Vec<(usize, Arc<Kind>)>,
    totals: Profile,
    findings: Vec<Finding>,
    /// Shapes are known by the addresses of this report's blocks, which must not be used again meanwhile.
    _blocks: Report,
}

/// Works out each distinct device and shape of node once. Each thread has its own.
#[derive(Default)]
pub struct Digester {
    keeps_readings: bool,
    /// Those that hold for like nodes alike, and those that must be tested on each.
    requirements: (Vec<Requirement>, Vec<Requirement>),
    interner: Interner,
    hasher: foldhash::quality::RandomState,
    kinds: HashMap<u64, Arc<Kind>>,
    shapes: HashMap<u64, Shape>,
}

impl Digester {
    /// One that keeps every reading for [`super::Survey`], and not the measured rates alone.
    pub fn with_readings() -> Self {
        Self {
            keeps_readings: true,
            ..Self::default()
        }
    }

    /// One whose digests have a finding for each requirement that is not met.
    pub fn requiring(requirements: &[Requirement]) -> Self {
        let is_lasting = |requirement: &Requirement| {
            catalogue::find(requirement.key())
                .is_some_and(|property| property.class.is_compared() && property.source() != "host")
        };
        Self {
            requirements: requirements.iter().cloned().partition(is_lasting),
            ..Self::default()
        }
    }

    pub fn digest(&mut self, node: &Node) -> Digest {
        let signature = self.signature(&node.report);
        if !self.shapes.contains_key(&signature) {
            if self.shapes.len() > MAX_REMEMBERED {
                (self.shapes, self.kinds) = Default::default();
            }
            let shape = self.shape(node);
            self.shapes.insert(signature, shape);
        }
        let (shape, interner, keeps_readings) = (
            &self.shapes[&signature],
            &mut self.interner,
            self.keeps_readings,
        );
        let mut findings = shape
            .findings
            .iter()
            .cloned()
            .chain(unmet(&self.requirements.1, node))
            .collect_vec();
        let member = |(index, kind): &(usize, Arc<Kind>)| {
            let device = node.device(*index);
            findings.extend(check::passing(device, |key| {
                super::profile::find(&kind.profile, key)?.value.as_ref()
            }));
            let text = |keys: &[&str]| {
                keys.iter()
                    .find_map(|key| device.identity.get(*key))
                    .map(Value::to_string)
            };
            Member {
                id: device.id.clone(),
                is_partition: device.parent.is_some(),
                address: text(&["pci.address"]),
                serial: text(&["nvml.serial", "drm.serial_number"]),
                uuid: text(&keys::UUIDS),
                kind: kind.clone(),
                readings: interner.plain(device.readings.iter().filter(|(key, _)| {
                    keeps_readings || measured::tolerances().any(|(rate, _)| rate == *key)
                })),
            }
        };
        let devices = shape.members.iter().map(member).collect();
        let Report {
            host, collected_at, ..
        } = &node.report;
        Digest {
            number: 0,
            origin: node.origin.clone(),
            host: host.name.clone(),
            collected_at: collected_at.clone(),
            labels: host.labels.clone(),
            findings: check::merge(findings),
            machine: interner.compared(&sheet::of_host(node)),
            totals: shape.totals.clone(),
            devices,
        }
    }

    /// A hash of all that a [`Shape`] rests on.
    fn signature(&self, report: &Report) -> u64 {
        let devices = report.devices.iter().map(|device| {
            let place =
                ["pci.address", "pci.path", "pci.numa_node"].map(|key| device.identity.get(key));
            (
                &device.id,
                &device.name,
                &device.parent,
                address(&device.properties),
                address(&device.unavailable),
                place,
            )
        });
        let sources = report.sources.iter().map(|source| {
            (
                &source.name,
                &source.driver,
                source.status,
                &source.library,
                &source.detail,
                &source.output,
                &source.imported_from,
                source.truncated,
                &source.properties,
            )
        });
        let host = report
            .host
            .properties
            .iter()
            .filter(|(key, _)| *key != "host.memory");
        self.hasher.hash_one((
            devices.collect_vec(),
            sources.collect_vec(),
            host.collect_vec(),
            address(&report.links),
        ))
    }

    fn shape(&mut self, node: &Node) -> Shape {
        let gpus = node.gpus().into_iter().sorted_by_key(|gpu| gpu.index);
        let accelerators = node
            .devices()
            .filter(|device| device.kind() == DeviceKind::Accelerator && device.parent.is_none());
        let members = gpus
            .chain(accelerators)
            .flat_map(DeviceView::family)
            .map(|device| (device.index, self.kind(device)))
            .collect_vec();
        let of_members = members.iter().flat_map(|(index, kind)| {
            kind.findings
                .iter()
                .map(|finding| finding.clone().on(node.device(*index)))
        });
        let findings = check::merge(
            check::of_drivers(node)
                .into_iter()
                .chain(of_members)
                .chain(unmet(&self.requirements.0, node)),
        );
        Shape {
            totals: self.interner.compared(&sheet::of_sources(node)),
            members,
            findings,
            _blocks: node.report.clone(),
        }
    }

    fn kind(&mut self, device: DeviceView) -> Arc<Kind> {
        let sources = device
            .node
            .report
            .sources
            .iter()
            .map(|source| (source.status, &source.properties))
            .collect_vec();
        let is_overridden = device
            .node
            .get("host.env.HSA_OVERRIDE_GFX_VERSION")
            .is_some();
        let blocks =
            |device: DeviceView| (address(&device.properties), address(&device.unavailable));
        let signature = self.hasher.hash_one((
            &device.name,
            blocks(device),
            blocks(device.whole()),
            device.parts().count(),
            sources,
            is_overridden,
        ));
        let mut work_out = || Kind {
            name: device.name.clone(),
            is_unnamed: device
                .seen_by()
                .all(|source| ["pci", "drm", "kfd"].contains(&source)),
            profile: self.interner.compared(&sheet::of_device(device)),
            findings: check::lasting(device)
                .into_iter()
                .map(|finding| Finding {
                    devices: Vec::new(),
                    ..finding
                })
                .collect(),
        };
        self.kinds
            .entry(signature)
            .or_insert_with(|| work_out().into())
            .clone()
    }
}

fn unmet(requirements: &[Requirement], node: &Node) -> impl Iterator<Item = Finding> {
    requirements
        .iter()
        .flat_map(|requirement| requirement.unmet(&Selection::whole(node)))
}

impl Digest {
    pub fn numbered(self, number: usize) -> Self {
        Self { number, ..self }
    }

    /// "8× NVIDIA H100 80GB HBM3"
    pub fn hardware(&self) -> String {
        let models = self
            .gpus()
            .map(Member::name)
            .sorted()
            .dedup_with_count()
            .map(|(count, model)| format!("{count}× {model}"))
            .join(" + ");
        if models.is_empty() {
            "no GPU".into()
        } else {
            models
        }
    }

    /// The host's name, or else where the report came from.
    pub fn title(&self) -> &str {
        self.host.as_deref().unwrap_or(&self.origin)
    }

    pub fn gpus(&self) -> impl Iterator<Item = &Member> + Clone {
        self.devices.iter().filter(|device| !device.is_partition)
    }

    /// A value of the host or the node as a whole.
    pub fn get(&self, key: &str) -> Option<&Value> {
        [&self.machine, &self.totals]
            .into_iter()
            .find_map(|profile| super::profile::find(profile, key))?
            .value
            .as_ref()
    }
}

impl Member {
    pub fn name(&self) -> &str {
        &self.kind.name
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        [&self.readings, &self.kind.profile]
            .into_iter()
            .find_map(|profile| super::profile::find(profile, key))?
            .value
            .as_ref()
    }
}
