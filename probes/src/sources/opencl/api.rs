//! The functions of one OpenCL driver. It is entered directly, as a loader would, so no other driver starts.
//!
//! Types and signatures come from opencl-sys. opencl3's getters are not used, since they trust a driver's sizes.

use std::ffi::{CStr, c_void};
use std::mem::transmute_copy;
use std::ptr::null_mut;

use libloading::Library;
use opencl_sys::cl_function_types::{
    clGetDeviceIDs_t, clGetDeviceInfo_t, clGetExtensionFunctionAddress_t, clGetPlatformIDs_t,
    clGetPlatformInfo_t,
};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{
    CL_DEVICE_NOT_FOUND, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM, CL_INVALID_VALUE,
    CL_PLATFORM_NOT_FOUND_KHR, CL_SUCCESS, cl_device_id, cl_device_type, cl_int, cl_platform_id,
    clIcdGetFunctionAddressForPlatformKHR_t,
};
use opencl3::error_codes::error_text;
use schema::{Answer, DriverError, Reason};

use crate::driver::status::{check_count, not_exported};
use crate::session::Session;

/// No real answer comes near this. A driver that claims more is not given the memory.
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Takes the overrun of a driver that writes more than it said it would.
const SLACK_BYTES: usize = 256;
/// `CL_ICD2_TAG_KHR`, in the first entry of a dispatch table: the driver gives its functions by name instead.
const ICD2_TAG: u64 = 0x4f50_454e_434c_3331;

#[derive(Clone, Copy)]
pub enum Interface {
    /// An installable client driver (ICD), whose objects point to a table of its functions.
    Icd,
    /// A library that exports the API itself.
    Plain,
}

struct Functions {
    platform_info: clGetPlatformInfo_t,
    device_ids: clGetDeviceIDs_t,
    device_info: clGetDeviceInfo_t,
}

pub struct Platform<'a> {
    session: &'a Session,
    handle: cl_platform_id,
    functions: Functions,
}

pub struct Device<'a> {
    session: &'a Session,
    handle: cl_device_id,
    get_info: clGetDeviceInfo_t,
}

pub fn driver_error(function: Option<&str>, code: cl_int) -> DriverError {
    let unnamed = error_text(cl_int::MAX);
    let name = Some(error_text(code)).filter(|name| *name != unnamed);
    DriverError::new(function, code.into(), name)
}

fn check(function: &str, code: cl_int) -> Answer<()> {
    let reason = match code {
        CL_SUCCESS => return Ok(()),
        CL_INVALID_VALUE => Reason::Unsupported,
        _ => Reason::Error,
    };
    Err(reason.because_of(driver_error(Some(function), code)))
}

pub fn platforms<'a>(
    session: &'a Session,
    library: &'static Library,
    interface: Interface,
) -> Answer<Vec<Platform<'a>>> {
    let (name, address) = match interface {
        Interface::Icd => (
            "clIcdGetPlatformIDsKHR",
            icd_entry_point(library, c"clIcdGetPlatformIDsKHR"),
        ),
        Interface::Plain => ("clGetPlatformIDs", exported(library, c"clGetPlatformIDs")),
    };
    // SAFETY: both functions have this signature, and null becomes `None`.
    let get_ids: clGetPlatformIDs_t = unsafe { transmute_copy(&address) };
    let Some(get_ids) = get_ids else {
        return Err(Reason::Error.because(format!("the library has no {name}")));
    };
    let handles = list_handles(session, name, |capacity, handles, count| {
        // SAFETY: `list_handles` gives room for `capacity` handles, or null.
        unsafe { get_ids(capacity, handles, count) }
    })?;

    let mut platforms = Vec::new();
    for handle in handles {
        let functions = match interface {
            // SAFETY: the handle is a platform of this driver.
            Interface::Icd => unsafe { icd_functions(library, handle) },
            // SAFETY: the library exports the API's functions under their names.
            Interface::Plain => unsafe { functions_by_name(|name| exported(library, name)) },
        };
        platforms.push(Platform {
            session,
            handle,
            functions,
        });
    }
    Ok(platforms)
}

/// A symbol's address, or null.
fn exported(library: &Library, name: &CStr) -> *mut c_void {
    // SAFETY: the address is not used as any type here.
    unsafe { library.get::<*mut c_void>(name) }.map_or(null_mut(), |symbol| *symbol)
}

/// An installable driver need export only the function that finds the others.
fn icd_entry_point(library: &Library, name: &CStr) -> *mut c_void {
    let finder = exported(library, c"clGetExtensionFunctionAddress");
    // SAFETY: that is the function's signature, and the name ends in a NUL.
    let address = unsafe {
        let finder: clGetExtensionFunctionAddress_t = transmute_copy(&finder);
        finder.map_or(null_mut(), |find| find(name.as_ptr()))
    };
    if address.is_null() {
        exported(library, name)
    } else {
        address
    }
}

/// # Safety
/// `platform` must be a platform of `library`, an installable driver.
unsafe fn icd_functions(library: &Library, platform: cl_platform_id) -> Functions {
    // SAFETY: by cl_khr_icd, every object starts with a pointer to its table. An old driver's table is shorter than
    // the type, so no reference to the whole is made.
    unsafe {
        let table = *platform.cast::<*const cl_icd_dispatch>();
        if *table.cast::<usize>() as u64 != ICD2_TAG {
            return Functions {
                platform_info: (*table).clGetPlatformInfo,
                device_ids: (*table).clGetDeviceIDs,
                device_info: (*table).clGetDeviceInfo,
            };
        }
    }
    let finder = icd_entry_point(library, c"clIcdGetFunctionAddressForPlatformKHR");
    // SAFETY: that is the function's signature, and it gives the API's functions by their names.
    unsafe {
        let finder: clIcdGetFunctionAddressForPlatformKHR_t = transmute_copy(&finder);
        functions_by_name(|name| match finder {
            Some(find) => find(platform, name.as_ptr()),
            None => exported(library, name),
        })
    }
}

/// # Safety
/// `address_of` must give the API's function of that name, or null.
unsafe fn functions_by_name(address_of: impl Fn(&CStr) -> *mut c_void) -> Functions {
    // SAFETY: each field has the signature of its function, and null becomes `None`.
    unsafe {
        Functions {
            platform_info: transmute_copy(&address_of(c"clGetPlatformInfo")),
            device_ids: transmute_copy(&address_of(c"clGetDeviceIDs")),
            device_info: transmute_copy(&address_of(c"clGetDeviceInfo")),
        }
    }
}

impl<'a> Platform<'a> {
    pub fn info(&self, id: u32) -> Answer<Vec<u8>> {
        const NAME: &str = "clGetPlatformInfo";
        let Some(get_info) = self.functions.platform_info else {
            return Err(not_exported(NAME));
        };
        read_info(self.session, NAME, |capacity, value, size| {
            // SAFETY: the handle is the driver's own, and `read_info` gives room for `capacity` bytes, or null.
            unsafe { get_info(self.handle, id, capacity, value, size) }
        })
    }

    pub fn devices(&self) -> Answer<Vec<Device<'a>>> {
        let mut handles = self.handles_of_type(CL_DEVICE_TYPE_ALL)?;
        // "All" leaves out custom devices.
        let custom_handles = self.handles_of_type(CL_DEVICE_TYPE_CUSTOM);
        for custom in custom_handles.unwrap_or_default() {
            if !handles.contains(&custom) {
                handles.push(custom);
            }
        }
        let device = |handle| Device {
            session: self.session,
            handle,
            get_info: self.functions.device_info,
        };
        Ok(handles.into_iter().map(device).collect())
    }

    fn handles_of_type(&self, device_type: cl_device_type) -> Answer<Vec<cl_device_id>> {
        const NAME: &str = "clGetDeviceIDs";
        let Some(get_ids) = self.functions.device_ids else {
            return Err(not_exported(NAME));
        };
        list_handles(self.session, NAME, |capacity, handles, count| {
            // SAFETY: the handle is the driver's own, and `list_handles` gives room for `capacity` handles, or null.
            unsafe { get_ids(self.handle, device_type, capacity, handles, count) }
        })
    }
}

impl Device<'_> {
    pub fn info(&self, id: u32) -> Answer<Vec<u8>> {
        const NAME: &str = "clGetDeviceInfo";
        let Some(get_info) = self.get_info else {
            return Err(not_exported(NAME));
        };
        read_info(self.session, NAME, |capacity, value, size| {
            // SAFETY: the handle is the driver's own, and `read_info` gives room for `capacity` bytes, or null.
            unsafe { get_info(self.handle, id, capacity, value, size) }
        })
    }

    /// The same device, for calls through the loader.
    pub fn to_opencl3(&self) -> opencl3::device::Device {
        opencl3::device::Device::new(self.handle)
    }
}

/// Asks for a count and then for that many handles. The codes for "none" give an empty list.
fn list_handles(
    session: &Session,
    function: &str,
    call: impl Fn(u32, *mut *mut c_void, *mut u32) -> cl_int,
) -> Answer<Vec<*mut c_void>> {
    let mut count = 0;
    session.before_call(function)?;
    match call(0, null_mut(), &raw mut count) {
        CL_DEVICE_NOT_FOUND | CL_PLATFORM_NOT_FOUND_KHR => return Ok(Vec::new()),
        code => check(function, code)?,
    }
    let mut handles = vec![null_mut(); check_count(function, count)? as usize];
    if count > 0 {
        check(function, call(count, handles.as_mut_ptr(), null_mut()))?;
    }
    handles.retain(|handle| !handle.is_null());
    Ok(handles)
}

/// Asks for an answer's size and then for that many bytes.
fn read_info(
    session: &Session,
    function: &str,
    call: impl Fn(usize, *mut c_void, *mut usize) -> cl_int,
) -> Answer<Vec<u8>> {
    let mut size = 0;
    session.before_call(function)?;
    check(function, call(0, null_mut(), &raw mut size))?;
    if size > MAX_ANSWER_BYTES {
        return Err(Reason::Malformed.because(format!("{function} claimed {size} bytes")));
    }
    let mut bytes = vec![0_u8; size + SLACK_BYTES];
    let mut written = size;
    if size > 0 {
        let status = call(size, bytes.as_mut_ptr().cast(), &raw mut written);
        check(function, status)?;
    }
    bytes.truncate(size.min(written));
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_status_has_a_name() {
        let name = |code| driver_error(None, code).name;
        assert_eq!(name(-1001).unwrap(), "CL_PLATFORM_NOT_FOUND_KHR");
        assert_eq!(name(-9999), None);
    }
}
