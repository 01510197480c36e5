//! Joins what several sources saw into one list of devices.
//!
//! Devices join by PCI address or by a trustworthy UUID, never by index. What cannot be joined for certain
//! stays apart.

mod clues;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub use clues::{NAME_KEYS, is_third_party, name};
use itertools::Itertools;

use crate::{Device, DeviceKind, Link, PciAddress, Report, Source, Value, Values};

/// The order in which sources join. Those that know full addresses and partitions come before those that may not.
const JOIN_ORDER: &[&str] = &[
    "pci",
    "drm",
    "kfd",
    "nvml",
    "level_zero",
    "hsa",
    "cuda",
    "hip",
    "opencl",
];

/// A source's own number for a device, and for a part of it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Slot {
    pub device: u32,
    pub part: Option<u32>,
}

impl From<u32> for Slot {
    fn from(device: u32) -> Self {
        Self { device, part: None }
    }
}

/// All that one source saw.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub source: Source,
    pub devices: BTreeMap<Slot, Device>,
    pub links: BTreeMap<(Slot, Slot), Values>,
}

impl From<Source> for View {
    fn from(source: Source) -> Self {
        Self {
            source,
            ..Self::default()
        }
    }
}

/// One device as one source saw it.
struct Sighting {
    view: usize,
    slot: Slot,
    /// A source, or one OpenCL platform. A witness lists each device once, so its sightings never join.
    witness: (usize, Option<Value>),
    address: Option<PciAddress>,
    uuid: Option<u128>,
    /// Its witness gives the same address to another device.
    shares_address: bool,
    /// Its witness gives some device a function other than 0.
    tells_functions: bool,
    device: Device,
}

#[derive(Clone, Copy, PartialEq)]
struct Part {
    parent: usize,
    number: Option<u32>,
}

/// One device as all sources so far saw it.
#[derive(Default)]
struct Joined {
    witnesses: Vec<(usize, Option<Value>)>,
    address: Option<PciAddress>,
    uuids: Vec<u128>,
    part: Option<Part>,
    device: Device,
}

#[derive(Default)]
struct Joiner {
    joined: Vec<Joined>,
    /// Where each view's slots went.
    placed: BTreeMap<(usize, Slot), usize>,
    /// Function 0 of each AMD GPU that is divided into partitions.
    partitioned: Vec<PciAddress>,
}

/// Builds a report's sources, devices and links. Sources keep their order.
pub fn join(mut views: Vec<View>) -> Report {
    let sightings = sightings(&mut views);
    let mut joiner = Joiner {
        partitioned: partitioned(&sightings),
        ..Joiner::default()
    };
    for sighting in sightings {
        let source = &views[sighting.view].source;
        joiner.add(sighting, source);
    }
    let order = joiner.finish();
    let id = |view, slot| {
        joiner
            .placed
            .get(&(view, slot))
            .map(|index| joiner.joined[*index].device.id.clone())
    };
    let links = views.iter().enumerate().flat_map(|(index, view)| {
        view.links.iter().filter_map(move |((from, to), values)| {
            let (source, properties) = (view.source.name.clone(), Arc::new(values.clone()));
            Some(Link {
                from: id(index, *from)?,
                to: id(index, *to)?,
                source,
                properties,
                ..Link::default()
            })
        })
    });
    let links = links
        .sorted_by(|a, b| (&a.source, &a.from, &a.to).cmp(&(&b.source, &b.from, &b.to)))
        .collect_vec()
        .into();
    Report {
        devices: order
            .into_iter()
            .map(|index| std::mem::take(&mut joiner.joined[index].device))
            .collect(),
        sources: views.into_iter().map(|view| view.source).collect(),
        links,
        ..Report::default()
    }
}

/// Takes the devices out of the views, in the order in which they join.
fn sightings(views: &mut [View]) -> Vec<Sighting> {
    let mut all = Vec::new();
    for (index, view) in views.iter_mut().enumerate() {
        all.extend(
            std::mem::take(&mut view.devices)
                .into_iter()
                .map(|(slot, device)| Sighting {
                    view: index,
                    slot,
                    witness: (index, device.get("opencl.platform_name").cloned()),
                    address: clues::address(&device).filter(|_| device.kind() != DeviceKind::Cpu),
                    uuid: clues::uuid(&device),
                    shares_address: false,
                    tells_functions: false,
                    device,
                }),
        );
    }
    let repeated_uuids: HashSet<u128> = all
        .iter()
        .filter_map(|seen| Some((&seen.witness, seen.uuid?)))
        .duplicates()
        .map(|pair| pair.1)
        .collect();
    let wholes = all.iter().filter(|seen| seen.slot.part.is_none());
    let shared: HashSet<_> = wholes
        .map(|seen| (seen.witness.clone(), seen.address))
        .duplicates()
        .collect();
    let with_functions = all.iter().filter(|seen| {
        seen.address
            .is_some_and(|address| address.function > Some(0))
    });
    let telling: HashSet<usize> = with_functions.map(|seen| seen.view).collect();
    for seen in &mut all {
        seen.tells_functions = telling.contains(&seen.view);
        seen.uuid = seen.uuid.filter(|uuid| !repeated_uuids.contains(uuid));
        seen.shares_address = shared.contains(&(seen.witness.clone(), seen.address));
    }
    all.sort_by_cached_key(|seen| {
        let rank = JOIN_ORDER
            .iter()
            .position(|name| *name == views[seen.view].source.name);
        (
            rank.unwrap_or(usize::MAX),
            clues::is_third_party(&seen.device),
        )
    });
    all
}

/// Finds the AMD GPUs whose compute stack reports functions that the PCI bus does not have.
fn partitioned(sightings: &[Sighting]) -> Vec<PciAddress> {
    let on_bus = |address: PciAddress| {
        let mut inventory = sightings
            .iter()
            .filter(|seen| seen.device.is_seen_by("pci"));
        inventory.any(|seen| seen.address.is_some_and(|real| real.may_equal(address)))
    };
    let divided = sightings.iter().filter_map(|seen| {
        let address = seen.address?;
        let mode = seen
            .device
            .get("drm.current_compute_partition")
            .and_then(Value::as_text);
        let phantom =
            address.function > Some(0) && clues::is_amd_compute(&seen.device) && !on_bus(address);
        let divided =
            phantom || mode.is_some_and(|mode| ["DPX", "TPX", "QPX", "CPX"].contains(&mode));
        divided.then_some(PciAddress {
            function: Some(0),
            ..address
        })
    });
    divided.unique().collect()
}

impl Joiner {
    fn add(&mut self, seen: Sighting, source: &Source) {
        let part = self.part(&seen);
        let index = self
            .by_uuid(&seen, part)
            .or_else(|| self.by_place(&seen, part))
            .unwrap_or_else(|| {
                self.joined.push(Joined {
                    part,
                    ..Joined::default()
                });
                self.joined.len() - 1
            });
        self.placed.insert((seen.view, seen.slot), index);
        let joined = &mut self.joined[index];
        if joined.part.is_none() && !joined.address.is_some_and(PciAddress::is_complete) {
            joined.address = seen.address.or(joined.address);
        }
        joined.uuids.extend(seen.uuid);
        joined.witnesses.push(seen.witness);
        // A second driver of one API gets a prefix of its own.
        let prefixes = std::iter::once(source.name.clone())
            .chain([source.title()])
            .chain((2..).map(|number| format!("{}@{number}", source.name)));
        let mut free = prefixes.filter(|prefix| !joined.device.is_seen_by(prefix));
        let prefix = free.next().expect("the prefixes never end");
        joined
            .device
            .absorb(seen.device, |key| match key.strip_prefix(&source.name) {
                Some(name) if prefix != source.name => format!("{prefix}{name}"),
                _ => key,
            });
    }

    /// The physical device that the sighting is a part of, if it is one.
    fn part(&mut self, seen: &Sighting) -> Option<Part> {
        if seen.slot.part.is_some() {
            let parent = *self.placed.get(&(seen.view, seen.slot.device.into()))?;
            return Some(Part {
                parent,
                number: None,
            });
        }
        let address = seen.address?;
        let first_function = PciAddress {
            function: Some(0),
            ..address
        };
        if clues::is_amd_compute(&seen.device)
            && self
                .partitioned
                .iter()
                .any(|gpu| gpu.may_equal(first_function))
        {
            // Some HIP releases print function 0 for every partition.
            let doubtful =
                seen.shares_address || (seen.device.is_seen_by("hip") && !seen.tells_functions);
            let number = address.function.filter(|_| !doubtful).map(u32::from);
            return Some(Part {
                parent: self.whole_or_new(first_function)?,
                number,
            });
        }
        // With MIG on, programs are offered slices and never the GPU itself.
        let under_mig = self.whole_at(address).is_some_and(|index| {
            self.joined[index].device.get("nvml.mig_mode.current") == Some(&Value::Bool(true))
        });
        let is_part = under_mig
            || clues::is_mig_slice(&seen.device)
            || (seen.shares_address && address.is_complete());
        is_part.then(|| {
            Some(Part {
                parent: self.whole_or_new(address)?,
                number: None,
            })
        })?
    }

    fn wholes_at(&self, address: PciAddress) -> impl Iterator<Item = usize> {
        self.joined
            .iter()
            .positions(move |joined| joined.address.is_some_and(|known| known.may_equal(address)))
    }

    /// The physical device at an address, unless the address is too incomplete to tell which.
    fn whole_at(&self, address: PciAddress) -> Option<usize> {
        self.wholes_at(address).exactly_one().ok()
    }

    fn whole_or_new(&mut self, address: PciAddress) -> Option<usize> {
        if self.wholes_at(address).next().is_none() {
            self.joined.push(Joined {
                address: Some(address),
                ..Joined::default()
            });
        }
        self.whole_at(address)
    }

    fn by_uuid(&self, seen: &Sighting, part: Option<Part>) -> Option<usize> {
        let uuid = seen.uuid?;
        self.joined.iter().position(|joined| {
            let fits = match (part, joined.part) {
                (Some(ours), Some(theirs)) => {
                    ours.parent == theirs.parent
                        && ours.number.zip(theirs.number).is_none_or(|(a, b)| a == b)
                }
                (Some(_), None) => false,
                (None, theirs) => {
                    let known =
                        theirs.map_or(joined.address, |theirs| self.joined[theirs.parent].address);
                    known
                        .zip(seen.address)
                        .is_none_or(|(known, ours)| known.may_equal(ours))
                }
            };
            fits && joined.uuids.contains(&uuid) && !joined.witnesses.contains(&seen.witness)
        })
    }

    fn by_place(&self, seen: &Sighting, part: Option<Part>) -> Option<usize> {
        let index = match part {
            Some(Part {
                number: Some(_), ..
            }) => self.joined.iter().position(|joined| joined.part == part)?,
            None if !seen.shares_address => self.whole_at(seen.address?)?,
            _ => return None,
        };
        (!self.joined[index].witnesses.contains(&seen.witness)).then_some(index)
    }

    /// Gives every device its id, name and address, and returns the order of the report.
    fn finish(&mut self) -> Vec<usize> {
        let wholes = self
            .joined
            .iter()
            .positions(|joined| joined.part.is_none())
            .sorted_by_key(|index| {
                let Joined {
                    device, address, ..
                } = &self.joined[*index];
                (
                    device.kind(),
                    !address.is_some_and(PciAddress::is_complete),
                    *address,
                )
            });
        let mut counts = BTreeMap::<DeviceKind, usize>::new();
        let mut order = Vec::new();
        for whole in wholes {
            let kind = self.joined[whole].device.kind();
            let count = counts.entry(kind).or_default();
            let id = format!("{kind}{count}");
            *count += 1;
            let parts = self
                .joined
                .iter()
                .positions(|joined| joined.part.is_some_and(|part| part.parent == whole));
            let parts = parts.sorted_by_key(|index| {
                self.joined[*index]
                    .part
                    .and_then(|part| part.number)
                    .unwrap_or(u32::MAX)
            });
            let family = std::iter::once(whole).chain(parts).collect_vec();
            // A GPU that is only known through its parts is named after them.
            let family_name = family
                .iter()
                .find_map(|index| clues::name(&self.joined[*index].device));
            let family_name = family_name.map_or(UNNAMED, |(_, name)| {
                name.split(" MIG ").next().unwrap_or(name)
            });
            let (family_name, address) = (family_name.to_string(), self.joined[whole].address);
            for (position, index) in family.iter().enumerate() {
                let device = &mut self.joined[*index].device;
                device.name = clues::name(device)
                    .map_or_else(|| family_name.clone(), |(_, name)| name.into());
                device.id = if position == 0 {
                    id.clone()
                } else {
                    format!("{id}.{}", position - 1)
                };
                device.parent = (position > 0).then(|| id.clone());
                if let Some(address) = address.filter(|address| address.is_complete()) {
                    device.insert("pci.address".into(), address.to_string().into());
                }
            }
            order.extend(family);
        }
        order
    }
}

/// The name of a device that no source names.
pub const UNNAMED: &str = "Unknown device";
