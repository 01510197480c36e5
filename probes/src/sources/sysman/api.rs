//! The functions and structs of `zes_api.h`.

use std::ffi::c_void;
use std::marker::PhantomData;

use schema::Answer;

use crate::driver::functions::{SafeArgument, functions};
use crate::driver::ze_loader::{STATUSES, handles};

/// The type parameter tells one kind of handle from another.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handle<Of>(*mut c_void, PhantomData<Of>);

#[derive(Clone, Copy)]
pub enum Driver {}
#[derive(Clone, Copy)]
pub enum Device {}
#[derive(Clone, Copy)]
pub enum ErrorSet {}
#[derive(Clone, Copy)]
pub enum MemoryModule {}
#[derive(Clone, Copy)]
pub enum FrequencyDomain {}
#[derive(Clone, Copy)]
pub enum FabricPort {}

/// The members of a struct from after its header to the last that is read.
///
/// # Safety
/// Every bit pattern must be a valid value.
pub unsafe trait Members {
    /// `zes_structure_type_t`
    const STRUCTURE_TYPE: u32;
}

/// A struct for the driver to fill in, with room for the members that are not read.
#[repr(C)]
pub struct Structure<M> {
    structure_type: u32,
    next: usize,
    members: M,
    rest: [u8; 1024],
}

// SAFETY: only the loader makes one.
unsafe impl<Of> SafeArgument for Handle<Of> {}
// SAFETY: it is larger than the whole struct, its pointer is null, and any bytes are valid members.
unsafe impl<M: Members> SafeArgument for &mut Structure<M> {}

macro_rules! members {
    ($($(#[$doc:meta])* $name:ident = $structure_type:literal { $($visibility:vis $member:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[repr(C)]
        pub struct $name { $($visibility $member: $type),* }

        // SAFETY: each member is a number or an array of numbers.
        unsafe impl Members for $name {
            const STRUCTURE_TYPE: u32 = $structure_type;
        }
    )*};
}

members! {
    /// `zes_device_properties_t`, which starts with a whole `ze_device_properties_t`.
    DeviceProperties = 0x1 { core_type: u32, core_next: usize, pub kind: u32, pub vendor_id: u32, others: [u8; 88], pub name: [u8; 256] }
    /// `zes_pci_properties_t`
    PciProperties = 0x2 { pub domain: u32, pub bus: u32, pub device: u32, pub function: u32 }
    /// `zes_ras_properties_t`
    ErrorSetProperties = 0xf { pub error_type: u32 }
    /// `zes_device_state_t`
    DeviceState = 0x15 { pub reset: u32, pub repaired: u32 }
    /// `zes_fabric_port_state_t`
    FabricPortState = 0x19 { pub status: u32 }
    /// `zes_freq_state_t`
    FrequencyState = 0x1b { voltage_and_frequencies: [f64; 5], pub throttle_reasons: u32 }
    /// `zes_mem_state_t`
    MemoryState = 0x1e { pub health: u32 }
    /// `zes_ras_state_t`
    ErrorCounts = 0x22 { pub by_category: [u64; 7] }
}

// The unsafe ones write `count` handles, or only count them if the array is null.
functions! {
    unsafe extern Sysman, STATUSES;
    pub safe fn zesInit(flags: u32);
    pub safe fn zeInit(flags: u32);
    pub safe fn zesDeviceGetProperties(device: Handle<Device>, out: &mut Structure<DeviceProperties>);
    pub safe fn zesDevicePciGetProperties(device: Handle<Device>, out: &mut Structure<PciProperties>);
    pub safe fn zesDeviceGetState(device: Handle<Device>, out: &mut Structure<DeviceState>);
    pub safe fn zesRasGetProperties(set: Handle<ErrorSet>, out: &mut Structure<ErrorSetProperties>);
    pub safe fn zesMemoryGetState(module: Handle<MemoryModule>, out: &mut Structure<MemoryState>);
    pub safe fn zesFrequencyGetState(domain: Handle<FrequencyDomain>, out: &mut Structure<FrequencyState>);
    pub safe fn zesFabricPortGetState(port: Handle<FabricPort>, out: &mut Structure<FabricPortState>);
    safe fn zesRasGetState(set: Handle<ErrorSet>, clear: u8, out: &mut Structure<ErrorCounts>);
    unsafe fn zesDriverGet(count: &mut u32, drivers: *mut u64);
    unsafe fn zeDriverGet(count: &mut u32, drivers: *mut u64);
    unsafe fn zesDeviceGet(driver: Handle<Driver>, count: &mut u32, devices: *mut u64);
    unsafe fn zeDeviceGet(driver: Handle<Driver>, count: &mut u32, devices: *mut u64);
    unsafe fn zesDeviceEnumRasErrorSets(device: Handle<Device>, count: &mut u32, sets: *mut u64);
    unsafe fn zesDeviceEnumMemoryModules(device: Handle<Device>, count: &mut u32, modules: *mut u64);
    unsafe fn zesDeviceEnumFrequencyDomains(device: Handle<Device>, count: &mut u32, domains: *mut u64);
    unsafe fn zesDeviceEnumFabricPorts(device: Handle<Device>, count: &mut u32, ports: *mut u64);
}

/// Has a call fill in one struct.
pub fn fill<M: Members>(call: impl FnOnce(&mut Structure<M>) -> Answer<()>) -> Answer<M> {
    // SAFETY: any bytes are valid members, and the rest is numbers.
    let mut structure: Structure<M> = unsafe { std::mem::zeroed() };
    structure.structure_type = M::STRUCTURE_TYPE;
    call(&mut structure)?;
    Ok(structure.members)
}

/// Calls one of the functions that list handles.
macro_rules! list {
    ($api:ident.$function:ident($($parent:ident)?)) => {
        // SAFETY: `handles` gives room for `count` handles, or null.
        handles(|count, array| unsafe { $api.$function($($parent,)? count, array) })
            .map(|all| Vec::from_iter(all.into_iter().map(|raw| Handle(raw, PhantomData))))
    };
}

/// Which call started Sysman. Before `zesInit` there was only `zeInit`, whose handles then serve both interfaces.
#[derive(Clone, Copy)]
pub enum Start {
    ByItself,
    WithCore,
}

impl Sysman<'_> {
    pub fn drivers(&self, start: Start) -> Answer<Vec<Handle<Driver>>> {
        match start {
            Start::ByItself => list!(self.zesDriverGet()),
            Start::WithCore => list!(self.zeDriverGet()),
        }
    }

    pub fn devices(&self, start: Start, driver: Handle<Driver>) -> Answer<Vec<Handle<Device>>> {
        match start {
            Start::ByItself => list!(self.zesDeviceGet(driver)),
            Start::WithCore => list!(self.zeDeviceGet(driver)),
        }
    }

    pub fn error_sets(&self, device: Handle<Device>) -> Answer<Vec<Handle<ErrorSet>>> {
        list!(self.zesDeviceEnumRasErrorSets(device))
    }

    pub fn memory_modules(&self, device: Handle<Device>) -> Answer<Vec<Handle<MemoryModule>>> {
        list!(self.zesDeviceEnumMemoryModules(device))
    }

    pub fn frequency_domains(
        &self,
        device: Handle<Device>,
    ) -> Answer<Vec<Handle<FrequencyDomain>>> {
        list!(self.zesDeviceEnumFrequencyDomains(device))
    }

    pub fn fabric_ports(&self, device: Handle<Device>) -> Answer<Vec<Handle<FabricPort>>> {
        list!(self.zesDeviceEnumFabricPorts(device))
    }

    /// Leaves the counters as they are, since other programs read them too.
    pub fn error_counts(&self, set: Handle<ErrorSet>) -> Answer<ErrorCounts> {
        fill(|out| self.zesRasGetState(set, 0, out))
    }
}
