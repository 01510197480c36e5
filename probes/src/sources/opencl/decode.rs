//! Decodes an OpenCL query's answer, which can be a struct that only OpenCL has.

use std::mem::offset_of;

use opencl_sys::{
    CL_QUEUE_FAMILY_MAX_NAME_SIZE_INTEL, cl_amd_device_topology as Topology,
    cl_device_pci_bus_info_khr as PciBusInfo, cl_name_version as NamedVersion,
    cl_queue_family_properties_intel as QueueFamily, cl_version,
};
use schema::opencl::version;
use schema::{Answer, PciAddress, Reason, Value};

use crate::driver::wire::{self, Wire, wrong_size};

/// `CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD`
const PCIE_TOPOLOGY: u32 = 1;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Format {
    #[strum(to_string = "{0}")]
    Common(Wire),
    Version,
    NamedVersions,
    PciBusInfo,
    Topology,
    QueueFamilies,
}

impl Format {
    pub fn decode(self, bytes: &[u8]) -> Answer {
        match self {
            Self::Common(wire) => wire.decode(bytes),
            Self::Version => Ok(version(word(self.one::<cl_version>(bytes)?, 0)).into()),
            Self::NamedVersions => self.names::<NamedVersion>(bytes, named_version),
            Self::PciBusInfo => Ok(pci_bus_info(self.one::<PciBusInfo>(bytes)?)),
            Self::Topology => topology(self.one::<Topology>(bytes)?),
            Self::QueueFamilies => self.names::<QueueFamily>(bytes, queue_family),
        }
    }

    /// Checks that the bytes are one `T`.
    fn one<T>(self, bytes: &[u8]) -> Answer<&[u8]> {
        if bytes.len() == size_of::<T>() {
            Ok(bytes)
        } else {
            Err(wrong_size(bytes, self))
        }
    }

    /// Gives a name for each `T` of an array.
    fn names<T>(self, bytes: &[u8], name: fn(&[u8]) -> Answer<String>) -> Answer {
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err(wrong_size(bytes, self));
        }
        let names: Answer<Vec<String>> = bytes.chunks(size_of::<T>()).map(name).collect();
        Ok(Value::names(names?))
    }
}

fn named_version(entry: &[u8]) -> Answer<String> {
    let name = wire::text(&entry[offset_of!(NamedVersion, name)..])?;
    let packed = word(entry, offset_of!(NamedVersion, version));
    Ok(format!("{name}:{}", version(packed)))
}

fn pci_bus_info(info: &[u8]) -> Value {
    let address = PciAddress::new(
        word(info, offset_of!(PciBusInfo, pci_domain)),
        word(info, offset_of!(PciBusInfo, pci_bus)) as u8,
        word(info, offset_of!(PciBusInfo, pci_device)) as u8,
        word(info, offset_of!(PciBusInfo, pci_function)) as u8,
    );
    address.to_string().into()
}

fn topology(topology: &[u8]) -> Answer {
    if word(topology, 0) != PCIE_TOPOLOGY {
        return Err(Reason::Unsupported.because("the device is not on PCIe"));
    }
    let address = PciAddress {
        domain: None,
        bus: topology[offset_of!(Topology, bus)],
        device: Some(topology[offset_of!(Topology, device)]),
        function: Some(topology[offset_of!(Topology, function)]),
    };
    Ok(address.to_string().into())
}

fn queue_family(family: &[u8]) -> Answer<String> {
    let name = &family[offset_of!(QueueFamily, name)..][..CL_QUEUE_FAMILY_MAX_NAME_SIZE_INTEL];
    Ok(format!(
        "{}:count={}:properties={:#x}:capabilities={:#x}",
        wire::text(name)?,
        word(family, offset_of!(QueueFamily, count)),
        word(family, offset_of!(QueueFamily, properties)),
        word(family, offset_of!(QueueFamily, capabilities)),
    ))
}

fn word(structure: &[u8], offset: usize) -> u32 {
    let bytes = structure[offset..].first_chunk();
    u32::from_ne_bytes(*bytes.expect("the struct's size was checked"))
}
