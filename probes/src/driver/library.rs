//! Finds and starts a vendor's library.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use schema::{Key, Role, Unavailable, Value};

use crate::files::{file_name, resolve};
use crate::os::{self, LoadedLibrary};
use crate::probe::Absent;
use crate::protocol::{Failure, ProbeTarget};
use crate::session::Session;

pub const NO_FOLDERS: &[&str] = &[];

/// Where NVIDIA's libraries are when the dynamic linker has not been told: WSL, Kubernetes and NixOS.
pub const NVIDIA_FOLDERS: &[&str] = &[
    "/usr/lib/wsl/lib",
    "/usr/local/nvidia/lib64",
    "/run/opengl-driver/lib",
];

/// Where ROCm installs, which is rarely on the dynamic linker's path.
pub fn rocm_folders() -> Vec<String> {
    let mut roots = Vec::new();
    for variable in ["ROCM_PATH", "HIP_PATH"] {
        if let Ok(root) = std::env::var(variable) {
            roots.push(glob::Pattern::escape(&root));
        }
    }
    roots.extend(["/opt/rocm", "/opt/rocm/core*", "/opt/rocm-*"].map(String::from));
    itertools::iproduct!(roots, ["lib", "lib64", "hip/lib"])
        .map(|(root, folder)| format!("{root}/{folder}"))
        .collect()
}

/// The copies of a library on the user's library path, in the system's folders, and in the vendor's, which may hold
/// wildcards. The dynamic linker may know of yet another.
pub fn find_copies(sonames: &[&str], vendor_folders: &[impl AsRef<str>]) -> Vec<PathBuf> {
    let mut folders = library_path();
    folders.extend(os::system_library_folders());
    for pattern in vendor_folders {
        if let Ok(matches) = glob::glob(pattern.as_ref()) {
            // Newer releases sort later, and are tried first.
            folders.extend(matches.flatten().collect_vec().into_iter().rev());
        }
    }
    copies_in(&folders, sonames)
}

pub fn is_installed(soname: &str, vendor_folders: &[&str]) -> bool {
    os::linker_finds(soname) || !find_copies(&[soname], vendor_folders).is_empty()
}

pub fn library_path() -> Vec<PathBuf> {
    let variable = std::env::var_os(os::LIBRARY_PATH_VARIABLE).unwrap_or_default();
    std::env::split_paths(&variable)
        .filter(|folder| !folder.as_os_str().is_empty())
        .collect()
}

fn copies_in(folders: &[PathBuf], sonames: &[&str]) -> Vec<PathBuf> {
    itertools::iproduct!(folders, sonames)
        .map(|(folder, soname)| folder.join(soname))
        .filter(|path| path.exists())
        .unique_by(|path| resolve(path))
        .collect()
}

/// The one target of a probe that needs a library, if it is installed. The preferred soname comes first.
pub fn require(
    sonames: &[&str],
    vendor_folders: &[impl AsRef<str>],
) -> Result<Vec<ProbeTarget>, Absent> {
    // A bare soname comes first, so that the copy that is probed is the one that programs get.
    let mut libraries = Vec::from_iter(soname_for_linker(sonames));
    for copy in find_copies(sonames, vendor_folders) {
        libraries.push(copy.display().to_string());
    }
    if libraries.is_empty() {
        let name = match sonames {
            [only] => only,
            _ => without_suffix(sonames[0]),
        };
        return Err(Absent(format!("{name} is not installed")));
    }
    Ok(vec![ProbeTarget {
        libraries,
        ..ProbeTarget::default()
    }])
}

/// A release that the user has put on the library path wins over a newer one of the system's.
fn soname_for_linker(sonames: &[&str]) -> Option<String> {
    if let Some(copy) = copies_in(&library_path(), sonames).first() {
        return Some(file_name(copy).into());
    }
    let found = sonames.iter().find(|soname| os::linker_finds(soname))?;
    Some(found.to_string())
}

/// `libcuda` for `libcuda.so.1`.
pub fn without_suffix(soname: &str) -> &str {
    soname.split_once(".so").map_or(soname, |(name, _)| name)
}

/// Why a library that loaded could not be used.
pub enum Unusable {
    /// It is a toolkit's link-time stub, and a later copy may be the real one.
    Stub(Unavailable),
    Broken(Failure),
}

impl From<Unavailable> for Unusable {
    fn from(why: Unavailable) -> Self {
        Self::Broken(why.into())
    }
}

/// Initialises the first of the target's libraries that loads and is not a stub. The rest go under `others_key`.
pub fn start<T>(
    session: &Session,
    others_key: Option<Key>,
    initialise: impl Fn(&LoadedLibrary) -> Result<T, Unusable>,
) -> Result<T, Failure> {
    let mut stubs = Vec::new();
    let mut failure = Failure::failed("no library is named");
    for candidate in &session.target().libraries {
        session.doing(format_args!("loading {candidate}"));
        let loaded = match os::load_library(candidate) {
            Ok(loaded) if stubs.contains(&loaded.path) => continue,
            Ok(loaded) => loaded,
            Err(_) if !stubs.is_empty() => continue,
            Err(message) => {
                failure = Failure::failed(message);
                continue;
            }
        };
        session.loaded(loaded.path.display());
        if let Some(key) = others_key {
            record_other_copies(session, key, &loaded.path);
        }
        match initialise(&loaded) {
            Ok(started) => return Ok(started),
            Err(Unusable::Broken(failure)) => return Err(failure),
            Err(Unusable::Stub(why)) => {
                let detail = format!("only a stub was found: {}", why.detail);
                failure = Failure::failed(detail).caused_by(&why);
                stubs.push(loaded.path);
                record_stubs(session, &stubs);
            }
        }
    }
    Err(failure)
}

fn record_other_copies(session: &Session, key: Key, loaded: &Path) {
    let candidates = session.target().libraries.iter().map(Path::new);
    let others = candidates
        .filter(|candidate| candidate.is_absolute())
        .map(resolve)
        .filter(|copy| copy != loaded)
        .collect_vec();
    if !others.is_empty() {
        session.set(key, path_names(&others));
    }
}

fn record_stubs(session: &Session, stubs: &[PathBuf]) {
    for key in Key::with_role(Role::SkippedStubs) {
        if key.source() == session.source() {
            session.set(*key, path_names(stubs));
        }
    }
}

fn path_names(paths: &[PathBuf]) -> Value {
    Value::names(paths.iter().map(|path| path.display().to_string()))
}
