//! What the probes share.

pub mod device_nodes;
pub mod library;
pub mod sysroot;
pub mod wire;

use schema::{Answer, Reason};

/// More devices than any node has. A driver that claims more is not believed.
pub const MAX_DEVICES: u32 = 1024;

/// An API's status codes: each with its name, and what it means for the value that was asked for.
pub struct Codes(pub &'static [(i32, &'static str, Reason)]);

impl Codes {
    /// Zero is success in every API.
    pub fn check(&self, function: &str, code: i32) -> Answer<()> {
        let number = if code >= 0x1000 {
            format!("{code:#x}")
        } else {
            code.to_string()
        };
        match self.0.iter().find(|known| known.0 == code) {
            _ if code == 0 => Ok(()),
            Some((_, name, reason)) => Err(reason
                .clone()
                .because(format!("{function} returned {number} ({name})"))),
            None => Err(Reason::Error.because(format!("{function} returned {number}"))),
        }
    }
}

/// Whether a call failed with the code of this name.
pub fn returned<T>(answer: &Answer<T>, name: &str) -> bool {
    answer
        .as_ref()
        .is_err_and(|why| why.detail.ends_with(&format!("({name})")))
}

pub fn not_exported(function: &str) -> schema::Unavailable {
    Reason::NeedsVersion.because(format!("a driver that has {function}"))
}

/// Checks a count that a buffer or a loop will be sized by.
pub fn believable(function: &str, count: impl Into<i64>) -> Answer<u32> {
    let count = count.into();
    let count_in_range = u32::try_from(count)
        .ok()
        .filter(|count| *count <= MAX_DEVICES);
    count_in_range
        .ok_or_else(|| Reason::Malformed.because(format!("{function} gave a count of {count}")))
}

/// Reads `major.minor`.
pub fn parse_version(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// Runs a call that fills in one value.
pub fn out<T: Default>(call: impl FnOnce(&mut T) -> Answer<()>) -> Answer<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

/// Declares a driver's C functions, each of which returns a status from `$codes`.
///
/// A function is looked up when it is called, so an old driver loses single values. Results are plain
/// integers, since an unknown code in a Rust enum would be undefined behaviour.
macro_rules! functions {
    ($api:ident, $codes:expr; $($name:ident($($argument:ident: $type:ty),*);)*) => {
        struct $api<'a> {
            session: &'a $crate::collect::Session,
            library: &'static libloading::Library,
        }

        #[allow(non_snake_case)]
        impl $api<'_> {$(
            fn $name(&self, $($argument: $type),*) -> schema::Answer<()> {
                let name = stringify!($name);
                // SAFETY: the declaration repeats the vendor's header, and the library is never unloaded.
                let function = unsafe { self.library.get::<unsafe extern "C" fn($($type),*) -> i32>(name) };
                let function = function.map_err(|_| $crate::probes::support::not_exported(name))?;
                self.session.calling(name);
                // SAFETY: each pointer is the driver's own, or leads to at least as much memory as the header asks for.
                $codes.check(name, unsafe { function($($argument),*) })
            }
        )*}
    };
}
pub(super) use functions;
