//! What all forms of clinfo's output share: platforms with their devices, and the values that clinfo alters.

use std::sync::LazyLock;

use itertools::Itertools;
use schema::join::Listing;
use schema::keys::opencl;
use schema::{PciAddress, SourceId, Value};

use super::builder::DeviceBuilder;
use super::clinfo_errors::ClinfoError;
use super::device_list::DeviceList;
use super::failure::Failure;
use super::field_name::normalize;
use super::table::{self, Table};
use super::values;
use crate::error::ReadError;
use crate::limits::MAX_DEVICES;

/// OpenCL's constants, which `--raw` and `--json` print as field names.
pub static CONSTANTS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(SourceId::Opencl, &table::CLINFO_RAW).with_catalogue(|_, row| row.constant())
});

pub struct Platform {
    pub properties: DeviceBuilder,
    pub devices: DeviceList,
    pub failure: Option<Failure>,
    /// The first line of what the compiler said of clinfo's kernel.
    pub build_log: Option<String>,
}

impl Platform {
    pub fn new(table: &'static Table) -> Self {
        Self {
            properties: DeviceBuilder::new(table),
            devices: DeviceList::new(table),
            failure: None,
            build_log: None,
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.properties.get(opencl::PLATFORM_NAME)?.as_text()
    }

    pub fn add_to_device(&mut self, field_name: &str, text: &str) {
        self.note_failure(text);
        add_line(self.devices.current(), field_name, text);
    }

    /// Keeps the error that stands for a value, if it shows the driver to be broken.
    pub fn note_failure(&mut self, text: &str) {
        let Some(mut failure) = ClinfoError::parse(text).and_then(|error| error.to_failure())
        else {
            return;
        };
        let device = self.devices.last();
        let value = |key| device?.get(key);
        if value(opencl::COMPILER_AVAILABLE) == Some(&Value::Bool(false)) {
            return;
        }
        if let Some(name) = value(opencl::NAME) {
            failure.detail += &format!(" on {name}");
        }
        if let Some(log) = self.build_log.take() {
            failure.detail += &format!("; the build log says: {log}");
        }
        self.failure.get_or_insert(failure);
    }

    /// Each device gets the platform's values, as when collecting. The source keeps them only if there is no device.
    fn into_listing(self, truncated: bool) -> Listing {
        // The failure is why there are no devices.
        let is_explained = self.failure.is_some() && self.devices.is_empty();
        let mut listing = self.devices.into_listing(truncated && !is_explained);
        if let Some(failure) = self.failure {
            failure.record(&mut listing.source);
        }
        listing.source.driver = driver_name(&self.properties);
        if listing.devices.is_empty() {
            listing.source.properties = self.properties.to_values();
        }
        let properties = self.properties.into_device();
        for (index, device) in &mut listing.devices {
            device.insert(opencl::INDEX, index.device.into());
            device.absorb(properties.clone(), |key| key);
        }
        listing
    }
}

/// The first word of the platform's name.
fn driver_name(platform: &DeviceBuilder) -> Option<String> {
    let name = platform.get(opencl::PLATFORM_NAME)?.as_text()?;
    match normalize(name.split([' ', '(']).next()?).as_str() {
        "" => None,
        "portable" => Some("pocl".into()),
        word => Some(word.into()),
    }
}

pub fn device_count(platforms: &[Platform]) -> usize {
    let counts = platforms.iter().map(|platform| platform.devices.len());
    counts.sum()
}

/// One listing for each platform, as the collector has one for each driver.
pub fn listings(platforms: Vec<Platform>, truncated: bool) -> Result<Vec<Listing>, ReadError> {
    if device_count(&platforms) > MAX_DEVICES {
        return Err(ReadError::TooManyDevices);
    }
    if platforms.is_empty() {
        return Ok(vec![DeviceList::new(&CONSTANTS).into_listing(truncated)]);
    }
    let platforms = platforms.into_iter();
    Ok(platforms
        .map(|platform| platform.into_listing(truncated))
        .collect())
}

/// Takes a line of a device, undoing what clinfo does to some values.
fn add_line(device: &mut DeviceBuilder, field_name: &str, text: &str) {
    if let Some(error) = ClinfoError::parse(text) {
        return device.set_unavailable(field_name, error.to_unavailable());
    }
    let has_luid = device.get(opencl::LUID_VALID_KHR) == Some(&Value::Bool(true));
    match device.table.key(field_name) {
        // clinfo prints whatever was in its buffer.
        Some(opencl::LUID_KHR | opencl::NODE_MASK_KHR) if !has_luid => {}
        Some(opencl::LUID_KHR) => device.add_line(field_name, &text.replace('-', "")),
        Some(opencl::PCI_BUS_INFO_KHR) => {
            if let Some(address) = last_word_as_address(text) {
                device.set(opencl::PCI_BUS_INFO_KHR, address.to_string());
            }
        }
        Some(opencl::TOPOLOGY_AMD) => {
            if let Some(address) = amd_topology(text) {
                device.set(opencl::TOPOLOGY_AMD, address.to_string());
            }
        }
        Some(opencl::PCI_BUS_ID_NV) if let Some(address) = last_word_as_address(text) => {
            set_nvidia_topology(device, address);
        }
        // "64, Little-Endian"
        Some(opencl::ADDRESS_BITS) if let Some((bits, byte_order)) = text.split_once(", ") => {
            device.add_line(field_name, bits);
            if let Some(is_little) = values::flag(&byte_order.replace('-', " ")) {
                device.set(opencl::ENDIAN_LITTLE, is_little);
            }
        }
        _ => device.add_line(field_name, text),
    }
}

/// "PCI-E, 0000:18:00.0"
fn last_word_as_address(text: &str) -> Option<PciAddress> {
    text.rsplit(' ').next()?.parse().ok()
}

/// An address, or "PCI[ B#3, D#0, F#0 ]" from AMD's clinfo, where a bus past 127 is negative.
fn amd_topology(text: &str) -> Option<PciAddress> {
    let byte = |part: &str| Some(part.split([',', ' ']).next()?.parse::<i16>().ok()? as u8);
    let address = match text.split('#').skip(1).filter_map(byte).collect_tuple() {
        Some((bus, slot, function)) => PciAddress::new(0, bus, slot, function),
        None => last_word_as_address(text)?,
    };
    // The query has no domain, and the one that clinfo prints is made up.
    Some(PciAddress {
        domain: None,
        ..address
    })
}

/// For people, clinfo shows NVIDIA's three ids as an address, as if the slot id held a function too.
fn set_nvidia_topology(device: &mut DeviceBuilder, address: PciAddress) {
    if let Some(domain) = address.domain {
        device.set(opencl::PCI_DOMAIN_ID_NV, domain);
    }
    device.set(opencl::PCI_BUS_ID_NV, address.bus);
    let slot_id = address.device.unwrap_or(0) << 3 | address.function.unwrap_or(0);
    device.set(opencl::PCI_SLOT_ID_NV, slot_id);
}
