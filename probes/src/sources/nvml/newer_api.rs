//! The functions of nvml.h that are newer than the bindings.

#![allow(non_snake_case)]

use nvml_wrapper_sys::bindings::nvmlDevice_t;
use schema::Answer;

use super::api::Gpu;
use super::call::Padded;
use super::status::STATUSES;
use crate::driver::status::not_exported;

/// `NVML_FI_DEV_REMAPPED_ROWS_COR_INACTIVE`
pub const ROWS_COR_INACTIVE_FIELD: u32 = 301;
/// `NVML_FI_DEV_REMAPPED_ROWS_UNC_INACTIVE`
pub const ROWS_UNC_INACTIVE_FIELD: u32 = 302;

/// `nvmlRemappedRowsInfo_v2_t`
#[repr(C)]
pub struct RemappedRowsInfo {
    pub corrected_active: u32,
    pub corrected_inactive: u32,
    pub uncorrected_active: u32,
    pub uncorrected_inactive: u32,
    pub is_pending: u32,
    pub has_failed: u32,
}

/// `nvmlGpuFabricInfo_v4_t`
#[repr(C)]
pub struct FabricInfoV4 {
    pub cluster_uuid: [u8; 16],
    pub status: u32,
    pub cliques: [Clique; 64],
    pub clique_count: u32,
    pub state: u8,
    pub health_mask: u32,
    pub health_summary: u8,
}

/// `nvmlGpuFabricClique_v1_t`
#[repr(C)]
pub struct Clique {
    pub kind: u8,
    pub id: u32,
}

impl Gpu<'_> {
    pub fn nvmlDeviceGetRemappedRows_v2(&self) -> Answer<RemappedRowsInfo> {
        // SAFETY: the struct repeats the header's.
        unsafe { self.get("nvmlDeviceGetRemappedRows_v2") }
    }

    pub fn nvmlDeviceGetGpuFabricInfo_v4(&self) -> Answer<FabricInfoV4> {
        // SAFETY: the struct repeats the header's.
        unsafe { self.get("nvmlDeviceGetGpuFabricInfo_v4") }
    }

    pub fn nvmlDeviceGetUnrepairableMemoryFlag_v1(&self) -> Answer<u32> {
        // SAFETY: the header's struct holds one number.
        unsafe { self.get("nvmlDeviceGetUnrepairableMemoryFlag_v1") }
    }

    /// # Safety
    /// The function must take a device and then fill in a `T`, which must be made of numbers.
    unsafe fn get<T>(&self, name: &str) -> Answer<T> {
        type Getter<T> = unsafe extern "C" fn(nvmlDevice_t, *mut T) -> i32;
        // SAFETY: passed on to the caller.
        unsafe {
            let found = self.functions.__library.get::<Getter<T>>(name.as_bytes());
            let function = found.map_err(|_| not_exported(name))?;
            let mut output = Padded::<T>::zeroed();
            self.session.before_call(name)?;
            STATUSES.check(name, function(self.handle, output.as_mut_ptr()))?;
            Ok(output.value)
        }
    }
}
