//! The wires that only OpenCL has.

use itertools::Itertools;
use schema::{Answer, PciAddress, Reason, Value, catalogue};

use crate::probes::support::wire;

pub fn decode(wire: &str, bytes: &[u8]) -> Answer {
    let wrong_size =
        || Reason::Malformed.because(format!("{} bytes where {wire} was expected", bytes.len()));
    let records = |size: usize| {
        bytes
            .len()
            .is_multiple_of(size)
            .then(|| bytes.chunks(size))
            .ok_or_else(wrong_size)
    };
    let record = |size| records(size)?.exactly_one().map_err(|_| wrong_size());
    match wire {
        "version" => Ok(catalogue::opencl_version(word(record(4)?, 0)).into()),
        // cl_name_version
        "named_versions" => {
            let named = records(68)?.map(|entry| {
                Ok(format!(
                    "{}:{}",
                    wire::text(&entry[4..])?,
                    catalogue::opencl_version(word(entry, 0))
                ))
            });
            named.process_results(|named| Value::names(named))
        }
        // cl_device_pci_bus_info_khr
        "pci_bus_info" => {
            let info = record(16)?;
            Ok(PciAddress::new(word(info, 0), info[4], info[8], info[12])
                .to_string()
                .into())
        }
        // cl_device_topology_amd, of which only type 1 is an address.
        "topology" => match *record(24)? {
            [1, 0, 0, 0, .., bus, device, function] => Ok(PciAddress {
                domain: None,
                bus,
                device: Some(device),
                function: Some(function),
            }
            .to_string()
            .into()),
            _ => Err(Reason::Unsupported.because("the device is not on PCIe")),
        },
        // cl_queue_family_properties_intel
        "queue_families" => {
            let families = records(88)?.map(|family| {
                let (options, abilities, count) =
                    (word(family, 0), word(family, 8), word(family, 16));
                Ok(format!(
                    "{}:count={count}:properties={options:#x}:capabilities={abilities:#x}",
                    wire::text(&family[20..84])?
                ))
            });
            families.process_results(|families| Value::names(families))
        }
        common => wire::decode(common, bytes),
    }
}

fn word(record: &[u8], offset: usize) -> u32 {
    u32::from_ne_bytes(
        *record[offset..]
            .first_chunk()
            .expect("the record's size was checked"),
    )
}
