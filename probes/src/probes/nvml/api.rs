//! The edge to NVML: typed calls that announce themselves and cannot panic.

use std::path::Path;

use nvml_wrapper_sys::bindings::NvmlLib;
use schema::Answer;
use schema::Reason::{Denied, Error, NeedsVersion, Unsupported};

use crate::collect::{Failure, Session};
use crate::probes::support::library::Unusable;
use crate::probes::support::{Codes, not_exported, returned};

pub const CODES: Codes = Codes(&[
    (1, "NVML_ERROR_UNINITIALIZED", Error),
    (2, "NVML_ERROR_INVALID_ARGUMENT", Unsupported),
    (3, "NVML_ERROR_NOT_SUPPORTED", Unsupported),
    (4, "NVML_ERROR_NO_PERMISSION", Denied),
    (6, "NVML_ERROR_NOT_FOUND", Unsupported),
    (7, "NVML_ERROR_INSUFFICIENT_SIZE", Error),
    (8, "NVML_ERROR_INSUFFICIENT_POWER", Error),
    (9, "NVML_ERROR_DRIVER_NOT_LOADED", Error),
    (10, "NVML_ERROR_TIMEOUT", Error),
    (11, "NVML_ERROR_IRQ_ISSUE", Error),
    (12, "NVML_ERROR_LIBRARY_NOT_FOUND", Error),
    (13, "NVML_ERROR_FUNCTION_NOT_FOUND", NeedsVersion),
    (14, "NVML_ERROR_CORRUPTED_INFOROM", Error),
    (15, "NVML_ERROR_GPU_IS_LOST", Error),
    (16, "NVML_ERROR_RESET_REQUIRED", Error),
    (17, "NVML_ERROR_OPERATING_SYSTEM", Error),
    (18, "NVML_ERROR_LIB_RM_VERSION_MISMATCH", Error),
    (25, "NVML_ERROR_ARGUMENT_VERSION_MISMATCH", NeedsVersion),
    (26, "NVML_ERROR_DEPRECATED", Unsupported),
    (27, "NVML_ERROR_NOT_READY", Error),
    (28, "NVML_ERROR_GPU_NOT_FOUND", Error),
    (999, "NVML_ERROR_UNKNOWN", Error),
]);

pub struct Nvml<'a> {
    pub session: &'a Session,
    pub functions: &'static NvmlLib,
}

/// An output with room behind it: drivers have grown a struct without renaming its function.
#[repr(C)]
pub struct Padded<T> {
    pub value: T,
    slack: [u8; 256],
}

impl<T: Copy> Padded<T> {
    /// Only for NVML's own types.
    pub fn zeroed() -> Self {
        // SAFETY: NVML's outputs are integers, pointers, and structs and arrays of them.
        unsafe { std::mem::zeroed() }
    }

    pub fn pointer(&mut self) -> *mut T {
        std::ptr::from_mut(self).cast()
    }
}

/// Calls a function with exactly these arguments.
macro_rules! call {
    ($nvml:expr, $function:ident($($argument:expr),*)) => {
        $nvml.call(stringify!($function), $nvml.functions.$function.as_ref().ok(), |function| {
            // SAFETY: the bindings fix the types. Handles come from NVML, and outputs are live and large enough.
            unsafe { function($($argument),*) }
        })
    };
}

/// Calls a function whose last argument is its output, after any `version` field has been set.
macro_rules! get {
    ($nvml:expr, $function:ident($($argument:expr),*) $(, $struct:ident version $version:literal)?) => {{
        let mut output = $crate::probes::nvml::api::Padded$(::<$struct>)?::zeroed();
        $(output.value.version = size_of::<$struct>() as u32 | $version << 24;)?
        call!($nvml, $function($($argument,)* output.pointer())).map(|()| output.value)
    }};
}

/// Calls a function whose last two arguments are its outputs.
macro_rules! get_pair {
    ($nvml:expr, $function:ident($($argument:expr),*)) => {{
        let (mut first, mut second) = (0, 0);
        call!($nvml, $function($($argument,)* &raw mut first, &raw mut second)).map(|()| (first, second))
    }};
}

/// Calls a function whose last two arguments are a text buffer and its size.
macro_rules! get_text {
    ($nvml:expr, $function:ident($($argument:expr),*)) => {{
        let mut buffer = $crate::probes::support::wire::Buffer::default();
        let length = $crate::probes::support::wire::Buffer::TEXT_LENGTH as u32;
        call!($nvml, $function($($argument,)* buffer.0.as_mut_ptr().cast(), length)).and_then(|()| buffer.text())
    }};
}

pub(super) use {call, get, get_pair, get_text};

impl<'a> Nvml<'a> {
    pub fn initialise(session: &'a Session, path: &Path) -> Result<Self, Unusable> {
        // SAFETY: the library is already loaded, so this only looks up its symbols.
        let functions = unsafe { NvmlLib::new(path) }
            .map_err(|error| Unusable::Broken(Failure::failed(error)))?;
        let nvml = Self {
            session,
            functions: Box::leak(Box::new(functions)),
        };
        let started = call!(nvml, nvmlInit_v2());
        // The stub has no code of its own. It answers as the real library does on a machine with no driver.
        let is_stub = returned(&started, "NVML_ERROR_DRIVER_NOT_LOADED")
            && path.iter().any(|part| part == "stubs");
        match started {
            Ok(()) => Ok(nvml),
            Err(why) if is_stub => Err(Unusable::Stub(Failure::failed(format!(
                "only a stub was found: {}",
                why.detail
            )))),
            Err(why) => Err(why.into()),
        }
    }

    pub fn call<F>(
        &self,
        name: &str,
        function: Option<&F>,
        invoke: impl FnOnce(&F) -> u32,
    ) -> Answer<()> {
        let function = function.ok_or_else(|| not_exported(name))?;
        self.session.calling(name);
        CODES.check(name, invoke(function) as i32)
    }
}
