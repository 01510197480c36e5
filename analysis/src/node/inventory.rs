//! The devices of a node: their types, their partitions, and which of them are its GPUs.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use schema::catalogue::Class;
use schema::keys::{opencl, pci};
use schema::order::Ordered;
use schema::{Block, Device, DeviceKind, Role, SourceId, Status, Value, Values};

use super::device_type::DeviceType;
use super::spec::NodeSpec;
use super::xgmi::XgmiPeers;
use crate::derived::{DeviceSpec, SourceState};

/// A device in its place in a node type. Every `usize` is a position in the report's devices.
#[derive(Debug)]
pub struct InstalledDevice {
    pub index: usize,
    pub id: String,
    pub device_type: Arc<DeviceType>,
    pub parent: Option<usize>,
    pub partitions: Vec<usize>,
    /// The values with the role `Placement`.
    pub placement: Values,
}

impl InstalledDevice {
    pub fn spec(&self) -> &DeviceSpec {
        &self.device_type.spec
    }

    pub fn address(&self) -> Option<&str> {
        self.placement.get(pci::ADDRESS)?.as_text()
    }
}

#[derive(Debug)]
pub struct Inventory {
    pub devices: Vec<InstalledDevice>,
    gpus: Vec<usize>,
    by_id: HashMap<String, usize>,
}

impl Inventory {
    pub(super) fn new(
        node: &NodeSpec,
        mut type_of: impl FnMut(DeviceSpec) -> Arc<DeviceType>,
    ) -> Self {
        let builder = SpecBuilder::new(node);
        let mut devices = Vec::new();
        for (index, shared) in node.devices.iter().enumerate() {
            let placement = shared.device.with_role(Role::Placement);
            devices.push(InstalledDevice {
                index,
                id: shared.device.id.clone(),
                device_type: type_of(builder.spec(index)),
                parent: builder.parents[index],
                partitions: builder.partitions[index].clone(),
                placement: placement.map(|(key, value)| (key, value.clone())).collect(),
            });
        }
        let mut inventory = Self {
            devices,
            gpus: Vec::new(),
            by_id: builder.by_id,
        };
        inventory.gpus = inventory.count_gpus();
        inventory
    }

    /// The physical GPUs, each once. This is the one count of GPUs.
    pub fn gpus(&self) -> impl ExactSizeIterator<Item = &InstalledDevice> + Clone {
        self.gpus.iter().map(|index| &self.devices[*index])
    }

    pub fn is_gpu(&self, index: usize) -> bool {
        self.gpus.binary_search(&index).is_ok()
    }

    pub fn with_id(&self, id: &str) -> Option<&InstalledDevice> {
        Some(&self.devices[*self.by_id.get(id)?])
    }

    /// A device and its partitions.
    pub fn family<'a>(
        &'a self,
        device: &'a InstalledDevice,
    ) -> impl Iterator<Item = &'a InstalledDevice> + Clone {
        std::iter::once(device).chain(device.partitions.iter().map(|index| &self.devices[*index]))
    }

    /// Whether a source sees a device or one of its partitions.
    pub fn family_is_seen_by(&self, device: &InstalledDevice, source: SourceId) -> bool {
        self.family(device)
            .any(|member| member.spec().is_seen_by(source))
    }

    pub fn partition_count(&self) -> usize {
        let devices = self.devices.iter();
        devices.map(|device| self.partition_count_of(device)).sum()
    }

    /// Entries for one partition stay apart where a source does not say which it is, so each GPU counts with the
    /// source that lists most of them.
    pub fn partition_count_of(&self, device: &InstalledDevice) -> usize {
        let counts = self.family(device).skip(1).flat_map(listers).counts();
        counts
            .into_values()
            .max()
            .unwrap_or(device.partitions.len())
    }

    /// An entry that could not be joined has no address. It counts only if it cannot be one of the others, which it
    /// can if it has their vendor and no source lists both.
    fn count_gpus(&self) -> Vec<usize> {
        let is_physical_gpu = |device: &&InstalledDevice| {
            device.spec().kind == DeviceKind::Gpu && device.parent.is_none()
        };
        let candidates = self
            .devices
            .iter()
            .filter(is_physical_gpu)
            .ordered_by_key(|gpu| gpu.address().is_none());
        let mut counted: Vec<(&InstalledDevice, Vec<&str>)> = Vec::new();
        for gpu in candidates {
            let listers = self.family(gpu).flat_map(listers).unique().collect_vec();
            let may_be = |(other, other_listers): &&mut (&InstalledDevice, Vec<&str>)| {
                let vendors = gpu.device_type.vendor.zip(other.device_type.vendor);
                vendors.is_none_or(|(ours, theirs)| ours == theirs)
                    && !listers.iter().any(|lister| other_listers.contains(lister))
                    && !have_other_makers(gpu, other)
            };
            let same = if gpu.address().is_none() {
                counted.iter_mut().find(may_be)
            } else {
                None
            };
            match same {
                Some((_, other_listers)) => other_listers.extend(listers),
                None => counted.push((gpu, listers)),
            }
        }
        counted
            .into_iter()
            .map(|(gpu, _)| gpu.index)
            .ordered()
            .collect()
    }
}

/// The sources that list a device. OpenCL platforms count apart, since two of them can list one GPU.
fn listers(device: &InstalledDevice) -> impl Iterator<Item = &str> {
    let platform = device.spec().device.text(opencl::PLATFORM_NAME);
    device
        .spec()
        .seen_by
        .iter()
        .map(move |source| match (source.id, platform) {
            (SourceId::Opencl, Some(platform)) => platform,
            _ => source.id.name(),
        })
}

/// Tells apart the makers that `Vendor` lacks, by the names that their drivers give.
fn have_other_makers(a: &InstalledDevice, b: &InstalledDevice) -> bool {
    fn maker(device: &InstalledDevice) -> Option<&Value> {
        device.device_type.get(schema::keys::device::VENDOR)
    }
    let is_unlisted = a.device_type.vendor.is_none() || b.device_type.vendor.is_none();
    is_unlisted && maker(a).zip(maker(b)).is_some_and(|(a, b)| a != b)
}

/// The physical device of each partition. An SR-IOV virtual function is one too, though the bus lists it by itself.
fn find_parents(node: &NodeSpec, by_id: &HashMap<String, usize>) -> Vec<Option<usize>> {
    let devices = || node.devices.iter().map(|shared| &shared.device);
    let is_physical =
        |device: &Device| device.parent.is_none() && device.get(pci::PHYSFN).is_none();
    let mut by_address = HashMap::default();
    for (index, device) in devices()
        .enumerate()
        .filter(|(_, device)| is_physical(device))
    {
        by_address.extend(device.text(pci::ADDRESS).map(|address| (address, index)));
    }
    let physical_function = |device: &Device| by_address.get(device.text(pci::PHYSFN)?).copied();
    let parent = |device: &Device| {
        let Some(id) = &device.parent else {
            return physical_function(device);
        };
        let index = *by_id.get(id)?;
        let named = &node.devices[index].device;
        physical_function(named).or(named.parent.is_none().then_some(index))
    };
    devices().map(parent).collect()
}

/// Gathers from a node what the specs of its devices hold.
struct SpecBuilder<'a> {
    node: &'a NodeSpec,
    by_id: HashMap<String, usize>,
    parents: Vec<Option<usize>>,
    partitions: Vec<Vec<usize>>,
    host: Block<Values>,
    xgmi_peers: XgmiPeers,
}

impl<'a> SpecBuilder<'a> {
    fn new(node: &'a NodeSpec) -> Self {
        let devices = node.devices.iter().map(|shared| &shared.device).enumerate();
        let by_id: HashMap<String, usize> = devices
            .rev()
            .map(|(index, device)| (device.id.clone(), index))
            .collect();
        let parents = find_parents(node, &by_id);
        let mut partitions = vec![Vec::new(); node.devices.len()];
        for (index, parent) in parents.iter().enumerate() {
            if let Some(parent) = parent {
                partitions[*parent].push(index);
            }
        }
        let mut host = node.host.clone();
        host.retain(|key, _| key.class().is_some_and(Class::is_compared));
        let mut builder = Self {
            node,
            by_id,
            parents,
            partitions,
            host: host.into(),
            xgmi_peers: XgmiPeers::default(),
        };
        builder.xgmi_peers = XgmiPeers::new(node, |id| builder.physical(id));
        builder
    }

    fn physical(&self, id: &str) -> Option<usize> {
        let index = *self.by_id.get(id)?;
        Some(self.parents[index].unwrap_or(index))
    }

    fn spec(&self, index: usize) -> DeviceSpec {
        let device = &self.node.devices[index].device;
        let sources = self.sources_of(index);
        let mut family = std::iter::once(&index).chain(&self.partitions[index]);
        let has_kfd = self.parents[index].is_none()
            && family.any(|member| self.sources_of(*member).contains(&SourceId::Kfd));
        DeviceSpec {
            device: self.unplaced(index),
            kind: device.kind_if_seen_by(&sources),
            parent: self.parents[index].map(|parent| self.unplaced(parent)),
            partitions: self.partitions[index]
                .iter()
                .map(|partition| self.unplaced(*partition))
                .unique()
                .collect(),
            seen_by: sources
                .iter()
                .map(|source| self.state_of(*source))
                .collect(),
            system: self.system_values(&sources).into(),
            host: self.host.clone(),
            has_pci_path: device.get(pci::PATH).is_some(),
            has_vram_vendor: self.node.devices[index].has_vram_vendor,
            host_link_is_idle: self.node.devices[index].host_link_is_idle,
            xgmi_peers: self.xgmi_peers.count(index).filter(|_| has_kfd),
        }
    }

    /// Being measured is not being seen: it says nothing of which APIs work.
    fn sources_of(&self, index: usize) -> Vec<SourceId> {
        let shared = &self.node.devices[index];
        let all = shared
            .device
            .sources()
            .into_iter()
            .chain(shared.other_sources.iter().copied());
        all.filter(|source| *source != SourceId::Measured)
            .ordered()
            .dedup()
            .collect()
    }

    /// The device without what tells it from its like in the same node.
    fn unplaced(&self, index: usize) -> Device {
        let mut device = Device {
            id: String::new(),
            parent: None,
            ..self.node.devices[index].device.clone()
        };
        device.identity.retain(|key, _| !key.has(Role::Placement));
        device
    }

    fn state_of(&self, id: SourceId) -> SourceState {
        let mut drivers = self.node.sources.iter().filter(|source| source.name == id);
        SourceState {
            id,
            is_ok: drivers.clone().all(|source| source.status == Status::Ok),
            is_truncated: drivers.clone().any(|source| source.truncated),
            is_imported: drivers.any(|source| source.is_imported()),
        }
    }

    fn system_values(&self, seen_by: &[SourceId]) -> Values {
        let serving =
            self.node.sources.iter().filter(|source| {
                seen_by.contains(&source.name) && describes_its_devices(source.name)
            });
        let values = serving.rev().flat_map(|source| source.properties.iter());
        values.map(|(key, value)| (key, value.clone())).collect()
    }
}

/// Whether a source's system-wide values hold for each device that it sees. OpenCL's are those of its empty
/// platforms, and PCI's are of the devices that it leaves out.
pub(super) fn describes_its_devices(source: SourceId) -> bool {
    !matches!(source, SourceId::Opencl | SourceId::Pci)
}
