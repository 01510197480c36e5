//! Level Zero, through its loader. The management interface (Sysman) is not used: it must be started first, and
//! faults on the core interface's handles.

use std::ffi::c_void;
use std::ptr::null_mut;

use itertools::Itertools;
use schema::Reason::{Denied, Error, NeedsVersion, Unsupported};
use schema::catalogue;
use schema::join::Slot;
use schema::{Answer, PciAddress, Value};

use super::Probe;
use super::support::wire::{self, Buffer};
use super::support::{Codes, believable, device_nodes, functions, library, out, returned};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "level_zero",
    targets: |_| library::require(&["libze_loader.so.1"], library::NO_FOLDERS),
    run,
};

const CODES: Codes = Codes(&[
    (0x7000_0001, "ZE_RESULT_ERROR_DEVICE_LOST", Error),
    (
        0x7001_0000,
        "ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS",
        Denied,
    ),
    (0x7001_0001, "ZE_RESULT_ERROR_NOT_AVAILABLE", Unsupported),
    (0x7002_0000, "ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE", Error),
    (0x7800_0001, "ZE_RESULT_ERROR_UNINITIALIZED", Error),
    (
        0x7800_0002,
        "ZE_RESULT_ERROR_UNSUPPORTED_VERSION",
        NeedsVersion,
    ),
    (
        0x7800_0003,
        "ZE_RESULT_ERROR_UNSUPPORTED_FEATURE",
        Unsupported,
    ),
    (0x7800_0004, "ZE_RESULT_ERROR_INVALID_ARGUMENT", Error),
    (0x7fff_fffe, "ZE_RESULT_ERROR_UNKNOWN", Error),
]);

/// A struct that the driver fills in: its name in keys, and its `ze_structure_type_t`.
type Structure = (&'static str, u32);
const DRIVER: Structure = ("driver_properties", 0x1);
const DEVICE: Structure = ("properties", 0x3);
const COMPUTE: Structure = ("compute_properties", 0x4);
const MODULE: Structure = ("module_properties", 0x5);
const MEMORY: Structure = ("memory_properties", 0x7);
const MEMORY_ACCESS: Structure = ("memory_access_properties", 0x8);
const CACHE: Structure = ("cache_properties", 0x9);
const IMAGE: Structure = ("image_properties", 0xa);
const EU_COUNT: Structure = ("eu_count", 0x10005);
const PCI: Structure = ("pci_properties", 0x10008);
const IP_VERSION: Structure = ("ip_version", 0x1000f);

/// The sizes of the structs that come in arrays.
const MEMORY_BYTES: usize = 296;
const CACHE_BYTES: usize = 32;
const EXTENSION_BYTES: usize = 260;
/// Every struct starts with its type, and a pointer to any extension at this offset.
const NEXT_OFFSET: usize = 8;
const HEADER_BYTES: usize = 16;

type Handle = *mut c_void;

// The calls with a count write that many elements, and only count them if the array is null.
functions! { LevelZero, CODES;
    zeInit(flags: u32);
    zeDriverGet(count: &mut u32, drivers: *mut u64);
    zeDriverGetApiVersion(driver: Handle, version: &mut u32);
    zeDriverGetProperties(driver: Handle, properties: &mut Buffer);
    zeDriverGetExtensionProperties(driver: Handle, count: &mut u32, extensions: *mut u64);
    zeDeviceGet(driver: Handle, count: &mut u32, devices: *mut u64);
    zeDeviceGetSubDevices(device: Handle, count: &mut u32, tiles: *mut u64);
    zeDeviceGetProperties(device: Handle, properties: &mut Buffer);
    zeDeviceGetComputeProperties(device: Handle, properties: &mut Buffer);
    zeDeviceGetModuleProperties(device: Handle, properties: &mut Buffer);
    zeDeviceGetMemoryProperties(device: Handle, count: &mut u32, properties: *mut u64);
    zeDeviceGetMemoryAccessProperties(device: Handle, properties: &mut Buffer);
    zeDeviceGetCacheProperties(device: Handle, count: &mut u32, properties: *mut u64);
    zeDeviceGetImageProperties(device: Handle, properties: &mut Buffer);
    zeDevicePciGetPropertiesExt(device: Handle, properties: &mut Buffer);
    zeDeviceCanAccessPeer(device: Handle, peer: Handle, can: &mut u8);
}

fn run(session: &Session) -> Result<(), Failure> {
    let api = library::start(session, |library, _| Ok(LevelZero { session, library }))?;
    let started = api.zeInit(0);
    if let Err(why) = &started {
        device_nodes::record(session, device_nodes::RENDER);
        let found_none = returned(&started, "ZE_RESULT_ERROR_UNINITIALIZED");
        return Err(if found_none {
            Failure::no_devices(format!("no driver found a device: {}", why.detail))
        } else {
            why.clone().into()
        });
    }
    let mut slots = 0..;
    for driver in handles(|count, drivers| api.zeDriverGet(count, drivers))? {
        session.turn_to_system();
        let devices = handles(|count, devices| api.zeDeviceGet(driver, count, devices));
        let devices = devices
            .inspect_err(|why| session.fault(&why.detail))
            .unwrap_or_default();
        let mut described = Vec::new();
        for ((index, device), slot) in devices.into_iter().enumerate().zip(&mut slots) {
            if !session.turn_to_device(slot) {
                continue;
            }
            api.describe(driver, device, index);
            described.push((slot, device));
            let tiles = handles(|count, tiles| api.zeDeviceGetSubDevices(device, count, tiles))
                .unwrap_or_default();
            for (index, tile) in tiles.into_iter().enumerate() {
                if session.turn_to_device(Slot {
                    device: slot,
                    part: Some(index as u32),
                }) {
                    api.describe(driver, tile, index);
                }
            }
        }
        session.each_link(&described, |from, to| {
            session.ask("can_access_peer", || {
                out(|can| api.zeDeviceCanAccessPeer(*from, *to, can))
            })
        });
    }
    Ok(())
}

/// Counts the elements of an array and then has them filled in. Each starts with `first_word`, a struct's type.
fn array(
    size: usize,
    first_word: u32,
    call: impl Fn(&mut u32, *mut u64) -> Answer<()>,
) -> Answer<Vec<Vec<u8>>> {
    let room = believable("the driver", out(|count| call(count, null_mut()))?)?;
    if room == 0 {
        return Ok(Vec::new());
    }
    // Words keep the structs aligned, and one spare struct takes any overrun.
    let mut words = vec![0_u64; (room as usize + 1) * size.div_ceil(8)];
    words
        .iter_mut()
        .step_by(size.div_ceil(8))
        .for_each(|word| *word = first_word.into());
    let mut count = room;
    call(&mut count, words.as_mut_ptr())?;
    let bytes = words
        .iter()
        .flat_map(|word| word.to_ne_bytes())
        .collect_vec();
    Ok(bytes
        .chunks(size)
        .take(count.min(room) as usize)
        .map(<[u8]>::to_vec)
        .collect())
}

fn handles(call: impl Fn(&mut u32, *mut u64) -> Answer<()>) -> Answer<Vec<Handle>> {
    let addresses = array(size_of::<Handle>(), 0, call)?
        .into_iter()
        .filter_map(|bytes| Some(usize::from_ne_bytes(*bytes.first_chunk()?)));
    Ok(addresses
        .map(std::ptr::with_exposed_provenance_mut)
        .collect())
}

fn blank((_, kind): Structure) -> Buffer {
    let mut buffer = Buffer::default();
    buffer.0[..4].copy_from_slice(&kind.to_ne_bytes());
    buffer
}

fn filled(structure: Structure, call: impl FnOnce(&mut Buffer) -> Answer<()>) -> Answer<Vec<u8>> {
    let mut buffer = blank(structure);
    call(&mut buffer).map(|()| buffer.0.to_vec())
}

/// A member of a filled struct, by its name in the catalogue.
fn member(name: &str, bytes: &[u8]) -> Option<Answer> {
    let property = catalogue::find(&format!("level_zero.{name}"))?;
    Some(wire::member(
        property.column("wire")?,
        bytes,
        property.column("offset")?.parse().ok()?,
    ))
}

impl LevelZero<'_> {
    fn describe(&self, driver: Handle, device: Handle, index: usize) {
        let session = self.session;
        session.set("index", index);
        let pci = filled(PCI, |pci| self.zeDevicePciGetPropertiesExt(device, pci));
        session.record(
            "pci_properties.address",
            pci.clone()
                .map(|pci| address(&pci[HEADER_BYTES..]).to_string()),
        );
        self.record(PCI, pci);
        self.record(
            DEVICE,
            filled(DEVICE, |properties| {
                self.zeDeviceGetProperties(device, properties)
            }),
        );
        self.record(
            EU_COUNT,
            self.extension(device, EU_COUNT, "ZE_extension_eu_count"),
        );
        self.record(
            IP_VERSION,
            self.extension(device, IP_VERSION, "ZE_extension_device_ip_version"),
        );
        self.record(
            COMPUTE,
            filled(COMPUTE, |properties| {
                self.zeDeviceGetComputeProperties(device, properties)
            }),
        );
        self.record(
            MODULE,
            filled(MODULE, |properties| {
                self.zeDeviceGetModuleProperties(device, properties)
            }),
        );
        self.record(
            MEMORY_ACCESS,
            filled(MEMORY_ACCESS, |access| {
                self.zeDeviceGetMemoryAccessProperties(device, access)
            }),
        );
        self.record(
            IMAGE,
            filled(IMAGE, |properties| {
                self.zeDeviceGetImageProperties(device, properties)
            }),
        );
        self.record_first(
            CACHE,
            array(CACHE_BYTES, CACHE.1, |count, caches| {
                self.zeDeviceGetCacheProperties(device, count, caches)
            }),
        );

        let modules = array(MEMORY_BYTES, MEMORY.1, |count, modules| {
            self.zeDeviceGetMemoryProperties(device, count, modules)
        });
        let sizes = modules.iter().flatten().filter_map(|module| {
            member("memory_properties.total_size", module)?
                .ok()?
                .as_u64()
        });
        let total = sizes.reduce(u64::saturating_add);
        self.record_first(MEMORY, modules);
        total
            .into_iter()
            .for_each(|total| session.set("memory_properties.total_size", total));

        // A machine can have several drivers, so their values go with each device.
        self.record(
            DRIVER,
            filled(DRIVER, |properties| {
                self.zeDriverGetProperties(driver, properties)
            }),
        );
        session.ask("api_version", || {
            out(|version| self.zeDriverGetApiVersion(driver, version))
                .map(|version| format!("{}.{}", version >> 16, version & 0xffff))
        });
        session.ask("extensions", || {
            let extensions = array(EXTENSION_BYTES, 0, |count, all| {
                self.zeDriverGetExtensionProperties(driver, count, all)
            })?;
            extensions
                .iter()
                .map(|extension| wire::text(&extension[..256]))
                .process_results(|names| Value::names(names))
        });
    }

    /// A struct that is chained to the device's properties. A driver that does not know it leaves it at zero.
    fn extension(&self, device: Handle, structure: Structure, name: &str) -> Answer<Vec<u8>> {
        let (mut properties, mut chained) = (blank(DEVICE), blank(structure));
        properties.0[NEXT_OFFSET..HEADER_BYTES]
            .copy_from_slice(&(&raw mut chained).expose_provenance().to_ne_bytes());
        self.zeDeviceGetProperties(device, &mut properties)?;
        let is_filled = chained.0[HEADER_BYTES..].iter().any(|byte| *byte != 0);
        is_filled
            .then(|| chained.0.to_vec())
            .ok_or_else(|| schema::Reason::NeedsExtension.because(name))
    }

    fn record_first(&self, structure: Structure, array: Answer<Vec<Vec<u8>>>) {
        self.session.record(
            &format!("{}.count", structure.0),
            array.as_ref().map(Vec::len).map_err(Clone::clone),
        );
        let first = |array: Vec<_>| {
            array
                .into_iter()
                .next()
                .ok_or_else(|| Unsupported.because("the driver lists none"))
        };
        self.record(structure, array.and_then(first));
    }

    fn record(&self, (structure, _): Structure, bytes: Answer<Vec<u8>>) {
        let own = catalogue::of_source("level_zero")
            .filter(|property| property.column("offset").is_some());
        for name in own
            .map(|property| property.name())
            .filter(|name| name.split('.').next() == Some(structure))
        {
            let answer = bytes
                .as_ref()
                .map_err(Clone::clone)
                .and_then(|bytes| member(name, bytes).expect("the row has an offset"));
            // The only list is of sub-group sizes, whose unused places are zero.
            let in_use = |value: Value| match value {
                Value::Numbers(sizes) => {
                    Value::numbers(sizes.into_iter().filter(|size| size.as_u64() != Some(0)))
                }
                other => other,
            };
            self.session.record(name, answer.map(in_use));
        }
    }
}

/// `ze_pci_address_ext_t`
fn address(bytes: &[u8]) -> PciAddress {
    PciAddress::new(
        u32::from_ne_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        bytes[4],
        bytes[8],
        bytes[12],
    )
}
