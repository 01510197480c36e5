//! What a source's values say about which device they describe.

use crate::{Device, PciAddress, Value};

/// Keys that hold a PCI address as text, the most complete first.
const ADDRESS_KEYS: &[&str] = &[
    "pci.address",
    "nvml.pci_info.bus_id",
    "cuda.pci_address",
    "hip.pci_address",
    "level_zero.pci_properties.address",
    "opencl.pci_bus_info_khr",
    "opencl.topology_amd",
];

/// Keys that hold the domain, bus and device of an address. Drivers disagree on what NVIDIA's OpenCL slot id is.
const ADDRESS_PART_KEYS: &[[&str; 3]] = &[
    [
        "cuda.pci_domain_id",
        "cuda.pci_bus_id",
        "cuda.pci_device_id",
    ],
    [
        "hip.properties.pci_domain_id",
        "hip.properties.pci_bus_id",
        "hip.properties.pci_device_id",
    ],
    ["hip.pci_domain_id", "hip.pci_bus_id", "hip.pci_device_id"],
    ["opencl.pci_domain_id_nv", "opencl.pci_bus_id_nv", ""],
];

/// Keys that hold a domain, and AMD's packed bus, device and function.
const LOCATION_KEYS: &[[&str; 2]] = &[
    ["kfd.domain", "kfd.location_id"],
    ["hsa.domain", "hsa.bdfid"],
];

const UUID_KEYS: &[&str] = &[
    "nvml.uuid",
    "cuda.uuid",
    "kfd.unique_id",
    "hsa.uuid",
    "level_zero.properties.uuid",
    "opencl.uuid_khr",
];

/// Keys that hold a device's name, the best first.
pub const NAME_KEYS: &[&str] = &[
    "cuda.name",
    "nvml.name",
    "hsa.product_name",
    "hip.properties.name",
    "level_zero.properties.name",
    "opencl.board_name_amd",
    "opencl.name",
    "drm.product_name",
    "pci.device_name",
    "drm.device_name",
    "kfd.device_name",
    "hsa.name",
];

pub fn address(device: &Device) -> Option<PciAddress> {
    let number = |key: &str| u32::try_from(device.get(key)?.as_u64()?).ok();
    let byte = |key: &str| u8::try_from(number(key)?).ok();
    let from_text = ADDRESS_KEYS
        .iter()
        .filter_map(|key| device.get(key)?.as_text()?.parse().ok());
    let from_parts = ADDRESS_PART_KEYS.iter().filter_map(|[domain, bus, slot]| {
        Some(PciAddress {
            domain: number(domain),
            bus: byte(bus)?,
            device: byte(slot),
            function: byte(slot).map(|_| 0),
        })
    });
    let from_location = LOCATION_KEYS.iter().filter_map(|[domain, location]| {
        // Some kernels put the partition number in the top four bits instead of the function's.
        let location = number(location)?;
        Some(PciAddress::from_location(
            number(domain),
            location | location >> 28,
        ))
    });
    // 0000:00:00.0 is the host bridge. Drivers give it for devices that are not on PCI.
    let is_placeholder = |address: &PciAddress| {
        address.domain.unwrap_or(0) == 0 && address.bus == 0 && address.device.unwrap_or(0) == 0
    };
    from_text
        .chain(from_parts)
        .chain(from_location)
        .next()
        .filter(|address| !is_placeholder(address))
}

/// The device's UUID as a number, whatever its spelling. Placeholders such as `GPU-XX` and zeros give none.
pub fn uuid(device: &Device) -> Option<u128> {
    let text = UUID_KEYS
        .iter()
        .find_map(|key| device.get(key)?.as_text())?;
    let digits = ["GPU-", "MIG-", "0x"]
        .iter()
        .find_map(|prefix| text.strip_prefix(prefix))
        .unwrap_or(text);
    u128::from_str_radix(&digits.replace('-', ""), 16)
        .ok()
        .filter(|uuid| ![0, u128::MAX].contains(uuid))
}

/// The best name that any source gives the device, with the key that holds it.
pub fn name(device: &Device) -> Option<(&'static str, &str)> {
    let names = NAME_KEYS
        .iter()
        .filter_map(|key| Some((*key, device.get(key)?.as_text()?.trim())));
    names.into_iter().find(|(_, name)| !name.is_empty())
}

pub fn is_mig_slice(device: &Device) -> bool {
    name(device).is_some_and(|(_, name)| name.contains(" MIG "))
}

/// Whether the address comes from AMD's compute stack, which puts a partition's number in the function.
pub fn is_amd_compute(device: &Device) -> bool {
    ["kfd", "hsa", "hip"]
        .iter()
        .any(|source| device.is_seen_by(source))
        || device.get("opencl.vendor_id").and_then(Value::as_u64) == Some(0x1002)
}

/// Whether an OpenCL platform serves other makers' hardware.
pub fn is_third_party(device: &Device) -> bool {
    let platform = device.get("opencl.platform_name").and_then(Value::as_text);
    platform.is_some_and(|name| {
        [
            "rusticl",
            "Clover",
            "Portable Computing Language",
            "clvk",
            "OpenCLOn12",
        ]
        .contains(&name)
    })
}
