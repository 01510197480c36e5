//! Finds and loads vendor libraries.

use std::error::Error;
use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use libloading::Library;
use schema::Value;

use super::sysroot::file_name;
use crate::collect::{Failure, Session};
use crate::probes::Target;

pub const NO_FOLDERS: &[&str] = &[];

/// Where NVIDIA's libraries are when the dynamic linker has not been told: WSL, Kubernetes and NixOS.
pub const NVIDIA_FOLDERS: &[&str] = &[
    "/usr/lib/wsl/lib",
    "/usr/local/nvidia/lib64",
    "/run/opengl-driver/lib",
];

/// Where ROCm installs, which is rarely on the dynamic linker's path.
pub fn rocm_folders() -> Vec<String> {
    let chosen = ["ROCM_PATH", "HIP_PATH"]
        .iter()
        .filter_map(|name| std::env::var(name).ok());
    let roots = chosen
        .map(|root| glob::Pattern::escape(&root))
        .chain(["/opt/rocm", "/opt/rocm/core*", "/opt/rocm-*"].map(String::from));
    roots
        .flat_map(|root| ["lib", "lib64", "hip/lib"].map(|folder| format!("{root}/{folder}")))
        .collect()
}

/// Every copy of a library, in the dynamic linker's order and then in `folders`, which may hold wildcards.
pub fn find(sonames: &[&str], folders: &[impl AsRef<str>]) -> Vec<PathBuf> {
    static CACHED_FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        // The cache ends in a table of NUL-terminated paths.
        let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
        let paths = cache
            .split(|byte| *byte == 0)
            .filter(|text| text.len() > 4 && text.starts_with(b"/"));
        let folders = paths.filter_map(|path| Some(str::from_utf8(path).ok()?.rsplit_once('/')?.0));
        folders.dedup().unique().map(PathBuf::from).collect()
    });
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    // Newer releases sort later, and are tried first.
    let matches = |pattern: &str| {
        glob::glob(pattern)
            .into_iter()
            .flatten()
            .flatten()
            .collect_vec()
            .into_iter()
            .rev()
    };
    std::env::split_paths(&search_path)
        .filter(|folder| !folder.as_os_str().is_empty())
        .chain(CACHED_FOLDERS.iter().cloned())
        .chain([multiarch.as_str(), "/usr/lib64", "/usr/lib"].map(PathBuf::from))
        .chain(folders.iter().flat_map(|pattern| matches(pattern.as_ref())))
        .flat_map(|folder| sonames.iter().map(move |soname| folder.join(soname)))
        .filter(|path| path.exists())
        .unique_by(|path| resolve(path))
        .collect()
}

/// The one target of a probe that needs a library, if it is installed.
pub fn require(sonames: &[&str], folders: &[impl AsRef<str>]) -> Result<Vec<Target>, String> {
    let copies = find(sonames, folders);
    let first = copies.first().ok_or_else(|| {
        format!(
            "{} is not installed",
            if let [only] = sonames {
                only
            } else {
                sonames[0].split(".so").next().unwrap_or_default()
            }
        )
    })?;
    // The bare name comes first, so the copy that is probed is the one that programs get.
    let libraries = std::iter::once(file_name(first).into())
        .chain(copies.iter().map(|path| path.display().to_string()));
    Ok(vec![Target {
        libraries: libraries.collect(),
        ..Target::default()
    }])
}

/// Why a library that loaded could not be used.
pub enum Unusable {
    /// It is a toolkit's link-time stub, and a later copy may be the real one.
    Stub(Failure),
    Broken(Failure),
}

impl From<schema::Unavailable> for Unusable {
    fn from(why: schema::Unavailable) -> Self {
        Self::Broken(why.into())
    }
}

/// Starts the first of the target's libraries that loads and is not a stub. It is never unloaded.
pub fn start<T>(
    session: &Session,
    initialise: impl Fn(&'static Library, &Path) -> Result<T, Unusable>,
) -> Result<T, Failure> {
    let candidates = &session.target().libraries;
    let mut stubs = Vec::new();
    let mut failure = None;
    for candidate in candidates {
        session.calling(format_args!("loading {candidate}"));
        let (library, path) = match load(candidate) {
            Ok((_, path)) if stubs.contains(&path) => continue,
            Ok(loaded) => loaded,
            Err(error) => {
                // A bare name is often simply off the search path. The error for a file says more.
                if stubs.is_empty() && (failure.is_none() || candidate.contains('/')) {
                    failure = Some(Failure::failed(error));
                }
                continue;
            }
        };
        session.loaded(path.display());
        let copies = candidates
            .iter()
            .filter(|other| other.starts_with('/'))
            .map(|other| resolve(other.as_ref()));
        let others = copies.filter(|other| *other != path).collect_vec();
        if !others.is_empty() {
            session.set("other_libraries", paths(&others));
        }
        match initialise(library, &path) {
            Ok(started) => return Ok(started),
            Err(Unusable::Broken(failure)) => return Err(failure),
            Err(Unusable::Stub(why)) => failure = Some(why),
        }
        stubs.push(path);
        session.set("skipped_stubs", paths(&stubs));
    }
    Err(failure.unwrap_or_else(|| Failure::failed("no library is named")))
}

fn paths(paths: &[PathBuf]) -> Value {
    Value::names(paths.iter().map(|path| path.display().to_string()))
}

pub fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// Loads a library, and asks the dynamic linker which file it chose.
fn load(name: &str) -> Result<(&'static Library, PathBuf), String> {
    /// The public start of glibc's `struct link_map`.
    #[repr(C)]
    struct LinkMap {
        base: usize,
        name: *const c_char,
    }
    // SAFETY: a library's constructors can do anything, which is why this process is expendable.
    let library = unsafe { libloading::os::unix::Library::new(name) };
    let handle = library
        .map_err(|error| error.source().unwrap_or(&error).to_string())?
        .into_raw();
    let mut map: *const LinkMap = std::ptr::null();
    // SAFETY: the handle is open and is given back to its owner. On success `map` points to the linker's own record.
    let (library, path) = unsafe {
        let known = libc::dlinfo(
            handle,
            libc::RTLD_DI_LINKMAP,
            (&raw mut map).cast::<c_void>(),
        ) == 0;
        let path = if known {
            CStr::from_ptr((*map).name).to_string_lossy()
        } else {
            name.into()
        };
        (libloading::os::unix::Library::from_raw(handle), path)
    };
    Ok((
        Box::leak(Box::new(library.into())),
        resolve(Path::new(&*path)),
    ))
}
