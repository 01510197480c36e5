//! The edge to one OpenCL driver. It is entered directly, as a loader would, so no other driver starts.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;
use schema::Answer;
use schema::Reason::{Error, Malformed, Unsupported};

use crate::collect::Session;
use crate::probes::support::{Codes, believable, not_exported, returned};

/// No real answer comes near this. A driver that claims more is not given the memory.
const MAX_ANSWER_BYTES: usize = 1 << 20;
const ALL_DEVICE_TYPES: u64 = 0xffff_ffff;
const CUSTOM_DEVICE_TYPE: u64 = 1 << 4;
/// `CL_ICD2_TAG_KHR`: the driver leaves dispatch to the loader, and gives its functions by name.
const LOADER_MANAGED: u64 = 0x4f50_454e_434c_3331;

const CODES: Codes = Codes(&[
    (-1, "CL_DEVICE_NOT_FOUND", Error),
    (-5, "CL_OUT_OF_RESOURCES", Error),
    (-6, "CL_OUT_OF_HOST_MEMORY", Error),
    (-30, "CL_INVALID_VALUE", Unsupported),
    (-31, "CL_INVALID_DEVICE_TYPE", Error),
    (-32, "CL_INVALID_PLATFORM", Error),
    (-33, "CL_INVALID_DEVICE", Error),
    (-59, "CL_INVALID_OPERATION", Error),
    (-1001, "CL_PLATFORM_NOT_FOUND_KHR", Error),
]);

pub type Handle = *mut c_void;
type GetPlatformIds = unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> i32;
type GetDeviceIds = unsafe extern "C" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
type FindFunction = unsafe extern "C" fn(*const c_char) -> *mut c_void;

/// The start of `cl_icd_dispatch`, which every object of an installable driver points to.
#[derive(Clone, Copy)]
#[repr(C)]
struct Dispatch {
    tag: usize,
    platform_info: Option<GetInfo>,
    device_ids: Option<GetDeviceIds>,
    device_info: Option<GetInfo>,
}

pub struct Platform<'a> {
    session: &'a Session,
    handle: Handle,
    functions: Dispatch,
}

/// The platforms of an installable driver or, if `installable` is false, of a library with the plain API.
pub fn platforms<'a>(
    session: &'a Session,
    library: &Library,
    installable: bool,
) -> Answer<Vec<Platform<'a>>> {
    let name = if installable {
        c"clIcdGetPlatformIDsKHR"
    } else {
        c"clGetPlatformIDs"
    };
    let function = name.to_string_lossy();
    // SAFETY: both functions have this signature.
    let get_ids = unsafe { entry_point::<GetPlatformIds>(library, name) };
    let get_ids = get_ids.ok_or_else(|| Error.because(format!("the library has no {function}")))?;
    // SAFETY: `list` passes a buffer of `capacity` handles, or none.
    let handles = list(session, &function, |capacity, handles, count| unsafe {
        get_ids(capacity, handles, count)
    })?;
    // SAFETY: the handles are the driver's own.
    let functions = |handle| unsafe { dispatch(library, handle, installable) };
    Ok(handles
        .into_iter()
        .map(|handle| Platform {
            session,
            handle,
            functions: functions(handle),
        })
        .collect())
}

/// # Safety
/// `F` must be the function's signature.
unsafe fn entry_point<F: Copy>(library: &Library, name: &CStr) -> Option<F> {
    // SAFETY: passed on to the caller. Installable drivers need export only the function that finds the others.
    unsafe {
        let find = library
            .get::<FindFunction>(c"clGetExtensionFunctionAddress")
            .ok();
        let address = find
            .filter(|_| name.to_bytes().starts_with(b"clIcd"))
            .map(|find| find(name.as_ptr()));
        let found = address
            .filter(|address| !address.is_null())
            .map(|address| std::mem::transmute_copy(&address));
        found.or_else(|| library.get(name).ok().map(|symbol| *symbol))
    }
}

/// # Safety
/// `platform` must be a platform of `library`.
unsafe fn dispatch(library: &Library, platform: Handle, installable: bool) -> Dispatch {
    type FindForPlatform = unsafe extern "C" fn(Handle, *const c_char) -> usize;
    // SAFETY: cl_khr_icd fixes the layout of objects and the signatures, and a null function becomes `None`.
    unsafe {
        let table = installable.then(|| **platform.cast::<*const Dispatch>());
        if let Some(table) = table.filter(|table| table.tag as u64 != LOADER_MANAGED) {
            return table;
        }
        let address = |name: &CStr| match entry_point::<FindForPlatform>(
            library,
            c"clIcdGetFunctionAddressForPlatformKHR",
        ) {
            Some(find) if installable => find(platform, name.as_ptr()),
            _ => entry_point(library, name).unwrap_or(0),
        };
        let [platform_info, device_ids, device_info] =
            [c"clGetPlatformInfo", c"clGetDeviceIDs", c"clGetDeviceInfo"].map(address);
        std::mem::transmute::<[usize; 4], Dispatch>([0, platform_info, device_ids, device_info])
    }
}

/// Asks for a count and then for that many handles. The codes for "none" give an empty list.
fn list(
    session: &Session,
    function: &str,
    call: impl Fn(u32, *mut Handle, *mut u32) -> i32,
) -> Answer<Vec<Handle>> {
    let mut count = 0;
    session.calling(function);
    let counted = CODES.check(function, call(0, null_mut(), &raw mut count));
    if returned(&counted, "CL_DEVICE_NOT_FOUND") || returned(&counted, "CL_PLATFORM_NOT_FOUND_KHR")
    {
        return Ok(Vec::new());
    }
    counted?;
    let mut handles = vec![null_mut(); believable(function, count)? as usize];
    if count > 0 {
        CODES.check(function, call(count, handles.as_mut_ptr(), null_mut()))?;
    }
    handles.retain(|handle| !handle.is_null());
    Ok(handles)
}

impl Platform<'_> {
    /// "All" leaves out custom devices, which are asked for apart.
    pub fn devices(&self) -> Answer<Vec<Handle>> {
        let get_ids = self
            .functions
            .device_ids
            .ok_or_else(|| not_exported("clGetDeviceIDs"))?;
        let of_type = |kind| {
            // SAFETY: `list` passes a buffer of `capacity` handles, or none.
            let call = |capacity, handles, count| unsafe {
                get_ids(self.handle, kind, capacity, handles, count)
            };
            list(self.session, "clGetDeviceIDs", call)
        };
        let mut devices = of_type(ALL_DEVICE_TYPES)?;
        let mut custom = of_type(CUSTOM_DEVICE_TYPE).unwrap_or_default();
        custom.retain(|device| !devices.contains(device));
        devices.extend(custom);
        Ok(devices)
    }

    pub fn info(&self, id: u32) -> Answer<Vec<u8>> {
        self.query(
            "clGetPlatformInfo",
            self.functions.platform_info,
            self.handle,
            id,
        )
    }

    pub fn device_info(&self, device: Handle, id: u32) -> Answer<Vec<u8>> {
        self.query("clGetDeviceInfo", self.functions.device_info, device, id)
    }

    fn query(
        &self,
        name: &str,
        function: Option<GetInfo>,
        object: Handle,
        id: u32,
    ) -> Answer<Vec<u8>> {
        /// Takes the overrun of a driver that writes more than it said it would.
        const SLACK_BYTES: usize = 256;
        let function = function.ok_or_else(|| not_exported(name))?;
        let mut size = 0;
        self.session.calling(name);
        // SAFETY: the object is the driver's own, and no buffer is passed.
        CODES.check(name, unsafe {
            function(object, id, 0, null_mut(), &raw mut size)
        })?;
        if size > MAX_ANSWER_BYTES {
            return Err(Malformed.because(format!("{name} claimed {size} bytes")));
        }
        let (mut bytes, mut written) = (vec![0_u8; size + SLACK_BYTES], size);
        if size > 0 {
            // SAFETY: the buffer holds more than `size` bytes.
            CODES.check(name, unsafe {
                function(
                    object,
                    id,
                    size,
                    bytes.as_mut_ptr().cast(),
                    &raw mut written,
                )
            })?;
        }
        bytes.truncate(size.min(written));
        Ok(bytes)
    }
}
