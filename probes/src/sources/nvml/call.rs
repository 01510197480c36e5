//! How an NVML function is called, for each shape of signature.
//!
//! The signatures are those of nvml-wrapper-sys. Its own methods are not called, since they panic on a missing symbol.

use std::ffi::c_char;

use nvml_wrapper_sys::bindings::nvmlReturn_enum_NVML_ERROR_INSUFFICIENT_SIZE as INSUFFICIENT_SIZE;
use schema::Answer;

use crate::driver::functions::{Buffer, TEXT_LENGTH};
use crate::driver::status::has_code;
use crate::driver::wire;

/// An output with room behind it: drivers have grown a struct without renaming its function.
#[repr(C)]
pub struct Padded<T> {
    pub value: T,
    slack: [u8; 256],
}

impl<T> Padded<T> {
    /// # Safety
    /// All zeros must be a valid `T`.
    pub unsafe fn zeroed() -> Self {
        // SAFETY: passed on to the caller.
        unsafe { std::mem::zeroed() }
    }

    pub fn as_mut_ptr(&mut self) -> *mut T {
        std::ptr::from_mut(self).cast()
    }
}

/// The `version` member that tells NVML which layout a struct has, as `NVML_STRUCT_VERSION` makes it.
pub const fn struct_version<T>(version: u32) -> u32 {
    size_of::<T>() as u32 | version << 24
}

/// Gives a call a buffer for text, and its size.
pub fn read_text(call: impl FnOnce(*mut c_char, u32) -> Answer<()>) -> Answer<String> {
    let mut buffer = Buffer::default();
    call((&raw mut buffer).cast(), TEXT_LENGTH.into())?;
    buffer.text()
}

/// The text in a member of a struct.
pub fn member_text<const N: usize>(member: &[c_char; N]) -> String {
    // `c_char` is signed on some processors only.
    let bytes = member.map(|character| character.to_ne_bytes()[0]);
    wire::text(&bytes).unwrap_or_default()
}

/// Given no room for a list, NVML tells how long it would be.
pub fn count_only(call: impl FnOnce(&mut u32) -> Answer<()>) -> Answer<u32> {
    let mut count = 0;
    match call(&mut count) {
        Err(why) if !has_code(&why, INSUFFICIENT_SIZE) => Err(why),
        _ => Ok(count),
    }
}

/// Announces and calls a function. It needs an `unsafe` block around it.
macro_rules! call {
    ($owner:ident.$function:ident($($argument:expr),*)) => {
        match &$owner.functions.$function {
            Ok(function) => $owner.session.before_call(stringify!($function)).and_then(|()| {
                let status = function($($argument),*) as i32;
                $crate::sources::nvml::status::STATUSES.check(stringify!($function), status)
            }),
            Err(_) => Err($crate::driver::status::not_exported(stringify!($function))),
        }
    };
}

/// Functions of a device that take any selectors and then fill in one value. A struct may need its version set.
macro_rules! value_getters {
    ($($function:ident($($selector:ident),*) -> $output:ty $(, version $version:literal)?;)*) => {$(
        pub fn $function(&self, $($selector: u32),*) -> Answer<$output> {
            // SAFETY: NVML's outputs are made of numbers, and this one has room for its value.
            unsafe {
                let mut output = Padded::<$output>::zeroed();
                $(output.value.version = struct_version::<$output>($version);)?
                call!(self.$function(self.handle, $($selector,)* output.as_mut_ptr()))?;
                Ok(output.value)
            }
        }
    )*};
}

/// Functions of a device that fill in several numbers, given in the order of the arguments.
macro_rules! number_getters {
    ($($function:ident() -> $output:ident { $($member:ident),* };)*) => {$(
        pub fn $function(&self) -> Answer<$output> {
            let mut output = $output::default();
            // SAFETY: each pointer leads to one number of the type that the bindings ask for.
            unsafe { call!(self.$function(self.handle, $(&raw mut output.$member),*)) }?;
            Ok(output)
        }
    )*};
}

/// Functions of a device whose last two arguments are a text buffer and its size.
macro_rules! text_getters {
    ($($function:ident($($selector:ident),*);)*) => {$(
        pub fn $function(&self, $($selector: u32),*) -> Answer<String> {
            // SAFETY: `read_text` gives room for `length` bytes.
            read_text(|text, length| unsafe { call!(self.$function(self.handle, $($selector,)* text, length)) })
        }
    )*};
}

pub(super) use {call, number_getters, text_getters, value_getters};
