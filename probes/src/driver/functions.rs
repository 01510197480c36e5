//! Calls the C functions of a library that was loaded at run time.

use std::ffi::c_int;

use schema::Answer;

use super::wire;

/// A zeroed output for a call that takes no size, or that may write more than it was asked to.
#[repr(C, align(16))]
pub struct Buffer([u8; 4096]);

impl Default for Buffer {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn text(&self) -> Answer<String> {
        wire::text(&self.0)
    }
}

/// The size that a driver is told a [`Buffer`] for text has. The rest takes any overrun.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct TextLength(c_int);

pub const TEXT_LENGTH: TextLength = TextLength(256);

impl From<TextLength> for u32 {
    fn from(length: TextLength) -> Self {
        length.0.unsigned_abs()
    }
}

/// What a function that is declared `safe` may take. A raw pointer is not among these.
///
/// # Safety
/// Safe code must not be able to make a value of the type that leads a driver to memory that it may not use.
pub unsafe trait SafeArgument {}

macro_rules! safe_arguments {
    ($($type:ty),*) => {$(
        // SAFETY: a number, or an output of which every bit pattern is valid.
        unsafe impl SafeArgument for $type {}
    )*};
}
safe_arguments!(u8, i32, u32, TextLength, &mut Buffer);
safe_arguments!(&mut u8, &mut i32, &mut u32, &mut usize);
safe_arguments!(&mut [u8; 16], &mut [i32; 4]);

/// Runs a call that fills in one value.
pub fn output<T: Default>(call: impl FnOnce(&mut T) -> Answer<()>) -> Answer<T> {
    let mut value = T::default();
    call(&mut value)?;
    Ok(value)
}

/// Declares a struct whose methods are a driver's C functions, each of which returns one of `$statuses`.
///
/// As in an `unsafe extern` block, each declaration must repeat the vendor's header, and is `safe` or `unsafe`.
/// A function is looked up when it is called, so an old driver loses single values.
macro_rules! functions {
    (
        unsafe extern $api:ident, $statuses:expr;
        $($visibility:vis $safety:ident fn $name:ident($($argument:ident: $type:ty),*);)*
    ) => {
        pub struct $api<'a> {
            pub session: &'a $crate::session::Session,
            pub library: &'static libloading::Library,
        }

        #[allow(non_snake_case)]
        impl $api<'_> {
            $(functions!(@method $statuses, $visibility, $safety $name($($argument: $type),*));)*
        }
    };
    (@method $statuses:expr, $visibility:vis, safe $name:ident($($argument:ident: $type:ty),*)) => {
        $visibility fn $name(&self, $($argument: $type),*) -> schema::Answer<()> {
            $(let _: &dyn $crate::driver::functions::SafeArgument = &$argument;)*
            functions!(@call self, $statuses, $name($($argument: $type),*))
        }
    };
    (@method $statuses:expr, $visibility:vis, unsafe $name:ident($($argument:ident: $type:ty),*)) => {
        $visibility unsafe fn $name(&self, $($argument: $type),*) -> schema::Answer<()> {
            functions!(@call self, $statuses, $name($($argument: $type),*))
        }
    };
    (@call $api:ident, $statuses:expr, $name:ident($($argument:ident: $type:ty),*)) => {{
        let name = stringify!($name);
        // SAFETY: the declaration repeats the vendor's header, and the library is never unloaded.
        let found = unsafe { $api.library.get::<unsafe extern "C" fn($($type),*) -> i32>(name) };
        let function = found.map_err(|_| $crate::driver::status::not_exported(name))?;
        $api.session.before_call(name)?;
        // SAFETY: every argument is a `SafeArgument`, or else the method is unsafe itself.
        $statuses.check(name, unsafe { function($($argument),*) })
    }};
}
pub(crate) use functions;
