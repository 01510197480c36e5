//! The dynamic linker.

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::path::{Path, PathBuf};

use libloading::os::unix::Library;

use crate::files::resolve;
use crate::os::types::LoadedLibrary;

pub const LIBRARY_PATH_VARIABLE: &str = "LD_LIBRARY_PATH";

/// The public start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
}

/// Loads a library, and asks the dynamic linker which file it chose. Only a probe's process may call this.
pub fn load_library(name: &str) -> Result<LoadedLibrary, String> {
    // SAFETY: a library's constructors can do anything, which is why a probe's process is expendable.
    let opened = unsafe { Library::new(name) };
    let handle = opened
        .map_err(|error| error.source().unwrap_or(&error).to_string())?
        .into_raw();
    let mut map: *const LinkMap = std::ptr::null();
    // SAFETY: the handle is open. On success `map` points to the linker's own record.
    let path = unsafe {
        match libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) {
            0 => CStr::from_ptr((*map).name).to_string_lossy(),
            _ => name.into(),
        }
    };
    // SAFETY: the handle came from `into_raw`.
    let library = unsafe { Library::from_raw(handle) };
    Ok(LoadedLibrary {
        library: Box::leak(Box::new(library.into())),
        path: resolve(Path::new(&*path)),
    })
}

/// Whether the dynamic linker would find a library. None of the library's code runs.
pub fn linker_finds(soname: &str) -> bool {
    // SAFETY: with RTLD_NOLOAD nothing is mapped.
    let opened = unsafe { Library::open(Some(soname), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    // glibc searches as usual, and gives no message if it finds a file that is not loaded yet.
    matches!(opened, Ok(_) | Err(libloading::Error::DlOpenUnknown))
}

/// Where distributions install libraries.
pub fn system_library_folders() -> Vec<PathBuf> {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    vec![multiarch.into(), "/usr/lib64".into(), "/usr/lib".into()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_found_without_being_loaded() {
        let maps = || std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(linker_finds("libc.so.6"));
        assert!(!linker_finds("libgpucaps-missing.so.1"));
        assert!(linker_finds("libresolv.so.2"));
        assert!(!maps().contains("libresolv"));
        let loaded = load_library("libresolv.so.2").unwrap();
        assert!(loaded.path.is_absolute() && maps().contains(loaded.path.to_str().unwrap()));
    }
}
