//! The functions of Level Zero's loader. Each struct comes back as its bytes, for the catalogue's offsets to decode.

use std::ffi::c_void;
use std::ptr::null_mut;

use schema::Answer;

use crate::driver::functions::{SafeArgument, functions};
use crate::driver::wire;
use crate::driver::ze_loader::{STATUSES, elements, handles};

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
        elements(
            MEMORY_BYTES,
            Some(StructureType::Memory as u32),
            |count, array| {
                // SAFETY: `elements` gives room for `count` structs of this size, or null.
                unsafe { self.zeDeviceGetMemoryProperties(device, count, array) }
            },
        )
    }

    pub fn caches(&self, device: Device) -> Answer<Vec<Vec<u8>>> {
        elements(
            CACHE_BYTES,
            Some(StructureType::Cache as u32),
            |count, array| {
                // SAFETY: `elements` gives room for `count` structs of this size, or null.
                unsafe { self.zeDeviceGetCacheProperties(device, count, array) }
            },
        )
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
