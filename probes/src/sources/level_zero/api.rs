//! The functions of Level Zero's loader. Each struct comes back as its bytes, for the catalogue's offsets to decode.

use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use schema::Answer;
use schema::Reason::{Denied, Error, NeedsVersion, Unsupported};

use crate::driver::functions::{SafeArgument, functions, output};
use crate::driver::status::{Statuses, check_count};
use crate::driver::wire;

pub const UNINITIALIZED: i32 = 0x7800_0001;

const STATUSES: Statuses = Statuses(&[
    (0x7000_0001, "ZE_RESULT_ERROR_DEVICE_LOST", Error),
    (
        0x7001_0000,
        "ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS",
        Denied,
    ),
    (0x7001_0001, "ZE_RESULT_ERROR_NOT_AVAILABLE", Unsupported),
    (0x7002_0000, "ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE", Error),
    (UNINITIALIZED, "ZE_RESULT_ERROR_UNINITIALIZED", Error),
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

/// `ze_structure_type_t`
#[derive(Clone, Copy)]
pub enum StructureType {
    Driver = 0x1,
    Device = 0x3,
    Compute = 0x4,
    Module = 0x5,
    Memory = 0x7,
    MemoryAccess = 0x8,
    Cache = 0x9,
    Image = 0xa,
    EuCount = 0x10005,
    Pci = 0x10008,
    IpVersion = 0x1000f,
}

/// The type and the pointer with which every struct starts.
pub const HEADER_BYTES: usize = 16;

/// The sizes of the structs that come in arrays.
const MEMORY_BYTES: usize = 296;
const CACHE_BYTES: usize = 32;
const EXTENSION_BYTES: usize = 260;
const EXTENSION_NAME_BYTES: usize = 256;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Driver(*mut c_void);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Device(*mut c_void);

/// Room for any struct that the driver fills in.
#[repr(C)]
pub struct Structure {
    structure_type: u32,
    /// Only the driver follows it, since the driver may have overwritten it.
    next: *mut Structure,
    body: [u8; 4096],
}

// SAFETY: only the loader makes one.
unsafe impl SafeArgument for Driver {}
// SAFETY: only the loader makes one.
unsafe impl SafeArgument for Device {}
// SAFETY: it is larger than any struct that is asked for, and its pointer is null or leads to another that outlives the call.
unsafe impl SafeArgument for &mut Structure {}

impl Structure {
    fn new(structure_type: StructureType) -> Self {
        Self {
            structure_type: structure_type as u32,
            next: null_mut(),
            body: [0; _],
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        [&[0; HEADER_BYTES][..], &self.body].concat()
    }
}

// The unsafe ones write `count` elements, or only count them if the array is null.
functions! {
    unsafe extern LevelZero, STATUSES;
    pub safe fn zeInit(flags: u32);
    pub safe fn zeDriverGetApiVersion(driver: Driver, version: &mut u32);
    pub safe fn zeDriverGetProperties(driver: Driver, properties: &mut Structure);
    pub safe fn zeDeviceGetProperties(device: Device, properties: &mut Structure);
    pub safe fn zeDeviceGetComputeProperties(device: Device, properties: &mut Structure);
    pub safe fn zeDeviceGetModuleProperties(device: Device, properties: &mut Structure);
    pub safe fn zeDeviceGetMemoryAccessProperties(device: Device, properties: &mut Structure);
    pub safe fn zeDeviceGetImageProperties(device: Device, properties: &mut Structure);
    pub safe fn zeDevicePciGetPropertiesExt(device: Device, properties: &mut Structure);
    pub safe fn zeDeviceCanAccessPeer(device: Device, peer: Device, can: &mut u8);
    unsafe fn zeDriverGet(count: &mut u32, drivers: *mut u64);
    unsafe fn zeDriverGetExtensionProperties(driver: Driver, count: &mut u32, extensions: *mut u64);
    unsafe fn zeDeviceGet(driver: Driver, count: &mut u32, devices: *mut u64);
    unsafe fn zeDeviceGetSubDevices(device: Device, count: &mut u32, tiles: *mut u64);
    unsafe fn zeDeviceGetMemoryProperties(device: Device, count: &mut u32, properties: *mut u64);
    unsafe fn zeDeviceGetCacheProperties(device: Device, count: &mut u32, properties: *mut u64);
}

/// Has a call fill in one struct.
pub fn fill(
    structure_type: StructureType,
    call: impl FnOnce(&mut Structure) -> Answer<()>,
) -> Answer<Vec<u8>> {
    let mut structure = Structure::new(structure_type);
    call(&mut structure)?;
    Ok(structure.to_bytes())
}

impl LevelZero<'_> {
    pub fn drivers(&self) -> Answer<Vec<Driver>> {
        // SAFETY: `handles` gives room for `count` handles, or null.
        let handles = handles(|count, array| unsafe { self.zeDriverGet(count, array) })?;
        Ok(handles.into_iter().map(Driver).collect())
    }

    pub fn devices(&self, driver: Driver) -> Answer<Vec<Device>> {
        // SAFETY: `handles` gives room for `count` handles, or null.
        let handles = handles(|count, array| unsafe { self.zeDeviceGet(driver, count, array) })?;
        Ok(handles.into_iter().map(Device).collect())
    }

    pub fn tiles(&self, device: Device) -> Answer<Vec<Device>> {
        let handles = handles(|count, array| {
            // SAFETY: `handles` gives room for `count` handles, or null.
            unsafe { self.zeDeviceGetSubDevices(device, count, array) }
        })?;
        Ok(handles.into_iter().map(Device).collect())
    }

    pub fn memories(&self, device: Device) -> Answer<Vec<Vec<u8>>> {
        elements(MEMORY_BYTES, Some(StructureType::Memory), |count, array| {
            // SAFETY: `elements` gives room for `count` structs of this size, or null.
            unsafe { self.zeDeviceGetMemoryProperties(device, count, array) }
        })
    }

    pub fn caches(&self, device: Device) -> Answer<Vec<Vec<u8>>> {
        elements(CACHE_BYTES, Some(StructureType::Cache), |count, array| {
            // SAFETY: `elements` gives room for `count` structs of this size, or null.
            unsafe { self.zeDeviceGetCacheProperties(device, count, array) }
        })
    }

    pub fn extension_names(&self, driver: Driver) -> Answer<Vec<String>> {
        let extensions = elements(EXTENSION_BYTES, None, |count, array| {
            // SAFETY: `elements` gives room for `count` structs of this size, or null.
            unsafe { self.zeDriverGetExtensionProperties(driver, count, array) }
        })?;
        let name = |extension: Vec<u8>| wire::text(&extension[..EXTENSION_NAME_BYTES]);
        extensions.into_iter().map(name).collect()
    }

    /// A struct that is chained to the device's properties. A driver that does not know it leaves it at zero.
    pub fn chained(&self, device: Device, structure_type: StructureType) -> Answer<Vec<u8>> {
        let mut chained = Structure::new(structure_type);
        let mut properties = Structure::new(StructureType::Device);
        properties.next = &raw mut chained;
        self.zeDeviceGetProperties(device, &mut properties)?;
        Ok(chained.to_bytes())
    }
}

/// Counts the elements of an array, and then has them filled in.
fn elements(
    element_bytes: usize,
    structure_type: Option<StructureType>,
    call: impl Fn(&mut u32, *mut u64) -> Answer<()>,
) -> Answer<Vec<Vec<u8>>> {
    let capacity = check_count("the driver", output(|count| call(count, null_mut()))?)?;
    if capacity == 0 {
        return Ok(Vec::new());
    }
    // Words keep the structs aligned, and one spare element takes any overrun.
    let element_words = element_bytes.div_ceil(8);
    let mut words = vec![0_u64; (capacity as usize + 1) * element_words];
    if let Some(structure_type) = structure_type {
        for element in words.chunks_mut(element_words) {
            element[0] = structure_type as u64;
        }
    }
    let mut count = capacity;
    call(&mut count, words.as_mut_ptr())?;
    let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
    let filled = count.min(capacity) as usize;
    Ok(bytes
        .chunks(element_bytes)
        .take(filled)
        .map(Vec::from)
        .collect())
}

fn handles(call: impl Fn(&mut u32, *mut u64) -> Answer<()>) -> Answer<Vec<*mut c_void>> {
    let bytes = elements(size_of::<usize>(), None, call)?.concat();
    let (addresses, _) = bytes.as_chunks();
    let handle = |address: &_| with_exposed_provenance_mut(usize::from_ne_bytes(*address));
    Ok(addresses.iter().map(handle).collect())
}
