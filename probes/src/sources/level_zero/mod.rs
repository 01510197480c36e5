//! The core interface of Level Zero, through its loader.

mod api;
mod tables;

use schema::join::DeviceIndex;
use schema::keys::level_zero::{self, cache_properties, memory_properties, pci_properties};
use schema::{Answer, Key, PciAddress, Reason, SourceId, Value};

use self::api::{Device, Driver, HEADER_BYTES, LevelZero, StructureType, fill};
use self::tables::*;
use crate::driver::functions::output;
use crate::driver::status::has_code;
use crate::driver::{device_nodes, library, ze_loader};
use crate::probe::Probe;
use crate::protocol::Failure;
use crate::session::Session;

pub const PROBE: Probe = Probe {
    source: SourceId::LevelZero,
    targets: |_| ze_loader::require(),
    run,
};

fn run(session: &Session) -> Result<(), Failure> {
    let api = start(session)?;
    // Devices are numbered through all drivers.
    let mut numbers = 0..;
    for driver in api.drivers()? {
        session.turn_to_system();
        let devices = api.devices(driver).unwrap_or_else(|why| {
            session.fault(why);
            Vec::new()
        });
        let mut described = Vec::new();
        for ((index, device), number) in (0..).zip(devices).zip(&mut numbers) {
            if session.turn_to_device(number) {
                api.describe(driver, device, index);
                api.describe_tiles(driver, device, number);
                described.push((number, device));
            }
        }
        // Intel's driver finds this out by allocating memory and, in some releases, by running a copy.
        if session.may_use_devices() {
            session.each_link(&described, |from, to| {
                session.ask(level_zero::CAN_ACCESS_PEER, || {
                    output(|can| api.zeDeviceCanAccessPeer(*from, *to, can))
                });
            });
        }
    }
    Ok(())
}

fn start(session: &Session) -> Result<LevelZero<'_>, Failure> {
    let api = library::start(session, Some(level_zero::OTHER_LIBRARIES), |loaded| {
        let library = loaded.library;
        Ok(LevelZero { session, library })
    })?;
    let Err(why) = api.zeInit(0) else {
        return Ok(api);
    };
    device_nodes::record(session, device_nodes::INTEL);
    Err(ze_loader::failure_to_start(why))
}

impl LevelZero<'_> {
    fn describe_tiles(&self, driver: Driver, device: Device, number: u32) {
        for (index, tile) in (0..).zip(self.tiles(device).unwrap_or_default()) {
            let partition = DeviceIndex {
                device: number,
                partition: Some(index),
            };
            if self.session.turn_to_device(partition) {
                self.describe(driver, tile, index);
            }
        }
    }

    fn describe(&self, driver: Driver, device: Device, index: u32) {
        self.session.set(level_zero::INDEX, index);
        self.identify(device);
        self.describe_capabilities(device);
        self.describe_memory(device);
        // A machine can have several drivers, so their values go with each device.
        self.describe_driver(driver);
    }

    /// The address and the type come first, so that the device is known for what it is even after a crash.
    fn identify(&self, device: Device) {
        let pci = fill(StructureType::Pci, |out| {
            self.zeDevicePciGetPropertiesExt(device, out)
        })
        .map_err(|mut why| {
            // Intel's driver says this of a device that it knows no address for.
            if has_code(&why, ze_loader::UNINITIALIZED) {
                why.reason = Reason::Unsupported;
            }
            why
        });
        self.session
            .record_member(pci_properties::ADDRESS, &pci, |pci| address(pci));
        self.record(ZE_PCI_EXT_PROPERTIES_T, pci);
        let properties = fill(StructureType::Device, |out| {
            self.zeDeviceGetProperties(device, out)
        });
        self.record(ZE_DEVICE_PROPERTIES_T, properties);
    }

    fn describe_capabilities(&self, device: Device) {
        let eu_count = self.extension(device, StructureType::EuCount, "ZE_extension_eu_count");
        self.record(ZE_EU_COUNT_EXT_T, eu_count);
        let ip_version = self.extension(
            device,
            StructureType::IpVersion,
            "ZE_extension_device_ip_version",
        );
        self.record(ZE_DEVICE_IP_VERSION_EXT_T, ip_version);
        let compute = fill(StructureType::Compute, |out| {
            self.zeDeviceGetComputeProperties(device, out)
        });
        self.record(ZE_DEVICE_COMPUTE_PROPERTIES_T, compute);
        let module = fill(StructureType::Module, |out| {
            self.zeDeviceGetModuleProperties(device, out)
        });
        self.record(ZE_DEVICE_MODULE_PROPERTIES_T, module);
        let image = fill(StructureType::Image, |out| {
            self.zeDeviceGetImageProperties(device, out)
        });
        self.record(ZE_DEVICE_IMAGE_PROPERTIES_T, image);
    }

    fn describe_memory(&self, device: Device) {
        let access = fill(StructureType::MemoryAccess, |out| {
            self.zeDeviceGetMemoryAccessProperties(device, out)
        });
        self.record(ZE_DEVICE_MEMORY_ACCESS_PROPERTIES_T, access);
        self.record_first(
            ZE_DEVICE_CACHE_PROPERTIES_T,
            cache_properties::COUNT,
            self.caches(device),
        );

        let memories = self.memories(device);
        let total_size = memories.as_deref().ok().and_then(total_size);
        self.record_first(
            ZE_DEVICE_MEMORY_PROPERTIES_T,
            memory_properties::COUNT,
            memories,
        );
        if let Some(size) = total_size {
            self.session.set(memory_properties::TOTAL_SIZE, size);
        }
    }

    fn describe_driver(&self, driver: Driver) {
        let properties = fill(StructureType::Driver, |out| {
            self.zeDriverGetProperties(driver, out)
        });
        self.record(ZE_DRIVER_PROPERTIES_T, properties);
        self.session.ask(level_zero::API_VERSION, || {
            let version = output(|version| self.zeDriverGetApiVersion(driver, version))?;
            Ok(format!("{}.{}", version >> 16, version & 0xffff))
        });
        self.session.ask(level_zero::EXTENSIONS, || {
            self.extension_names(driver).map(Value::names)
        });
    }

    fn extension(
        &self,
        device: Device,
        structure_type: StructureType,
        name: &str,
    ) -> Answer<Vec<u8>> {
        let structure = self.chained(device, structure_type)?;
        if structure.iter().all(|byte| *byte == 0) {
            return Err(Reason::NeedsExtension.because(name));
        }
        Ok(structure)
    }

    /// Records how many structs an array has, and the members of the first.
    fn record_first(&self, members: &[Member], count_key: Key, array: Answer<Vec<Vec<u8>>>) {
        self.session.record_member(count_key, &array, Vec::len);
        let none_listed = || Reason::Unsupported.because("the driver lists none");
        let first = array.and_then(|array| array.into_iter().next().ok_or_else(none_listed));
        self.record(members, first);
    }

    fn record(&self, members: &[Member], structure: Answer<Vec<u8>>) {
        for member in members {
            let answer = match &structure {
                Ok(bytes) => decode(member, bytes),
                Err(why) => Err(why.clone()),
            };
            self.session.record(member.key, answer);
        }
    }
}

fn decode(member: &Member, structure: &[u8]) -> Answer {
    match member.wire.decode_at(structure, member.offset)? {
        // The only list is of sub-group sizes, whose unused places are zero.
        Value::Numbers(mut sizes) => {
            sizes.retain(|size| size.as_u64() != Some(0));
            Ok(Value::numbers(sizes))
        }
        value => Ok(value),
    }
}

/// The size of all of a device's memory modules.
fn total_size(memories: &[Vec<u8>]) -> Option<u64> {
    let mut members = ZE_DEVICE_MEMORY_PROPERTIES_T.iter();
    let size = members.find(|member| member.key == memory_properties::TOTAL_SIZE)?;
    memories
        .iter()
        .filter_map(|memory| decode(size, memory).ok()?.as_u64())
        .reduce(u64::saturating_add)
}

/// `ze_pci_address_ext_t`, which follows the header of the PCI properties.
fn address(pci_properties: &[u8]) -> String {
    let (words, _) = pci_properties[HEADER_BYTES..].as_chunks();
    let [domain, bus, device, function] = [0, 1, 2, 3].map(|word| u32::from_ne_bytes(words[word]));
    PciAddress::new(domain, bus as u8, device as u8, function as u8).to_string()
}
