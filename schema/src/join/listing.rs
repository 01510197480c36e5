//! The devices as each source lists them, before they are joined.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::identity;
use crate::catalogue::SourceId;
use crate::device::{Device, DeviceKind};
use crate::key_map::Values;
use crate::keys::{drm, hip, opencl};
use crate::order::Order;
use crate::pci::PciAddress;
use crate::source::Source;
use crate::value::Value;

/// A source's own number for a device, and for a partition of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DeviceIndex {
    pub device: u32,
    pub partition: Option<u32>,
}

impl From<u32> for DeviceIndex {
    fn from(device: u32) -> Self {
        Self {
            device,
            partition: None,
        }
    }
}

/// All that one source saw.
#[derive(Clone, Debug)]
pub struct Listing {
    pub source: Source,
    pub devices: BTreeMap<DeviceIndex, Device>,
    pub links: BTreeMap<(DeviceIndex, DeviceIndex), Values>,
}

impl From<Source> for Listing {
    fn from(source: Source) -> Self {
        Self {
            source,
            devices: BTreeMap::new(),
            links: BTreeMap::new(),
        }
    }
}

/// A source, or one platform of an OpenCL driver. It lists each device once, so two of its entries never join.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Enumerator {
    /// A position among the listings.
    pub listing: usize,
    platform: Option<String>,
}

/// One device as one source lists it.
pub(super) struct ListedDevice {
    pub enumerator: Enumerator,
    pub index: DeviceIndex,
    pub address: Option<PciAddress>,
    pub uuid: Option<u128>,
    /// Its enumerator gives the same address to another device.
    pub shares_address: bool,
    /// Its source is known to give PCI functions other than 0.
    pub source_tells_functions: bool,
    pub device: Device,
}

/// Takes the devices out of the listings, in the order in which they join.
pub(super) fn take_devices(listings: &mut [Listing]) -> Vec<ListedDevice> {
    let mut all = Vec::new();
    for (position, listing) in listings.iter_mut().enumerate() {
        for (index, device) in std::mem::take(&mut listing.devices) {
            all.push(ListedDevice {
                enumerator: Enumerator {
                    listing: position,
                    platform: device.text(opencl::PLATFORM_NAME).map(Into::into),
                },
                index,
                address: identity::address(&device).filter(|_| device.kind() != DeviceKind::Cpu),
                uuid: identity::uuid(&device),
                shares_address: false,
                source_tells_functions: is_hip_with_functions(&listing.source),
                device,
            });
        }
    }
    mark_ambiguities(&mut all);
    all.order_by_key(|listed| {
        let source = listings[listed.enumerator.listing].source.name;
        (
            source.descriptor().join_order,
            crate::opencl::is_third_party(&listed.device),
        )
    });
    all
}

fn is_hip_with_functions(source: &Source) -> bool {
    /// HIP 6.2. Before it, `hipDeviceGetPCIBusId` prints 0 for every function.
    const FIRST_RELEASE: u64 = 60_200_000;
    let release = source.properties.get(hip::RUNTIME_VERSION);
    release.and_then(Value::as_u64) >= Some(FIRST_RELEASE)
}

/// Drops the UUIDs that do not tell devices apart, and marks the addresses that do not.
fn mark_ambiguities(all: &mut [ListedDevice]) {
    let uuids = all
        .iter()
        .filter_map(|listed| Some((&listed.enumerator, listed.uuid?)));
    let repeated_uuids: HashSet<u128> = uuids.duplicates().map(|(_, uuid)| uuid).collect();

    let physical = all.iter().filter(|listed| listed.index.partition.is_none());
    let addresses = physical.map(|listed| (listed.enumerator.clone(), listed.address));
    let repeated_addresses: HashSet<_> = addresses.duplicates().collect();

    let with_function = all.iter().filter(|listed| {
        listed
            .address
            .is_some_and(|address| address.function > Some(0))
    });
    let telling_functions: HashSet<usize> = with_function
        .map(|listed| listed.enumerator.listing)
        .collect();

    for listed in all {
        listed.uuid = listed.uuid.filter(|uuid| !repeated_uuids.contains(uuid));
        listed.shares_address =
            repeated_addresses.contains(&(listed.enumerator.clone(), listed.address));
        listed.source_tells_functions |= telling_functions.contains(&listed.enumerator.listing);
    }
}

/// Function 0 of each AMD GPU that is divided: its mode says so, or ROCm reports functions that the bus lacks.
pub(super) fn partitioned_gpus(all: &[ListedDevice]) -> Vec<PciAddress> {
    const DIVIDED_MODES: [&str; 4] = ["DPX", "TPX", "QPX", "CPX"];
    let on_bus = all
        .iter()
        .filter(|listed| listed.device.is_seen_by(SourceId::Pci));
    let bus_addresses = on_bus.filter_map(|listed| listed.address).collect_vec();
    let mut partitioned = Vec::new();
    for listed in all {
        let Some(address) = listed.address else {
            continue;
        };
        let mode = listed.device.text(drm::CURRENT_COMPUTE_PARTITION);
        let has_made_up_function = address.function > Some(0)
            && identity::is_amd_compute(&listed.device)
            && !bus_addresses.iter().any(|real| real.may_equal(address));
        if has_made_up_function || mode.is_some_and(|mode| DIVIDED_MODES.contains(&mode)) {
            partitioned.push(PciAddress {
                function: Some(0),
                ..address
            });
        }
    }
    partitioned.into_iter().unique().collect()
}
