//! Finds the installed OpenCL drivers, where the ICD loaders would.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::probes::support::library;
use crate::probes::support::sysroot::{entries, file_name};
use crate::probes::{Sysroot, Target};

pub const LOADER: &str = "libOpenCL.so.1";

/// Vendors' drivers, with the folders that they install to.
const VENDOR_DRIVERS: &[(&str, &[&str])] = &[
    ("libnvidia-opencl.so.1", library::NVIDIA_FOLDERS),
    (
        "libamdocl64.so",
        &["/opt/rocm*/lib", "/opt/rocm*/opencl/lib"],
    ),
    (
        "libigdrcl.so",
        &["/usr/lib/*/intel-opencl", "/usr/lib64/intel-opencl"],
    ),
];

/// One target for each registered driver, so that a bad one cannot hide the others.
///
/// With none registered, the target is `libOpenCL.so.1` itself, which on some systems is a vendor's whole driver.
pub fn targets(sysroot: &Sysroot) -> Result<Vec<Target>, String> {
    let mut names = Vec::new();
    let targets = registered(sysroot).into_iter().map(|(stem, library)| {
        let stem = driver_name(&stem);
        let mut choices =
            std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        let name = choices.find(|name| !names.contains(name));
        names.extend(name.clone());
        Target {
            driver: name,
            libraries: vec![library],
            ..Target::default()
        }
    });
    let targets = targets.collect_vec();
    match library::require(&[LOADER], library::NO_FOLDERS) {
        _ if !targets.is_empty() => Ok(targets),
        Err(_) if !unregistered(sysroot).is_empty() => Ok(vec![Target::default()]),
        loader => loader.map_err(|detail| format!("no driver is registered, and {detail}")),
    }
}

/// Vendors' drivers that are installed, but that programs will not be offered.
pub fn unregistered(sysroot: &Sysroot) -> Vec<String> {
    let registered = registered(sysroot);
    let is_registered = |soname: &str| {
        let stem = soname.split(".so").next().unwrap_or(soname);
        registered.iter().any(|(_, library)| library.contains(stem))
    };
    let missing = VENDOR_DRIVERS
        .iter()
        .filter(|(soname, _)| !is_registered(soname));
    missing
        .filter(|(soname, folders)| !library::find(&[soname], folders).is_empty())
        .map(|row| row.0.into())
        .collect()
}

/// Each driver's library, with the name of the file that registers it.
fn registered(sysroot: &Sysroot) -> Vec<(String, String)> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let folder = variable("OPENCL_VENDOR_PATH")
        .map_or_else(|| sysroot.join("etc/OpenCL/vendors"), PathBuf::from);
    let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let by_name = |library: &str| (file_name(library.as_ref()).to_string(), library.to_string());
    let by_file = |path: &Path| {
        let library = std::fs::read_to_string(path)
            .ok()?
            .lines()
            .next()?
            .trim()
            .to_string();
        (!library.is_empty()).then(|| (file_name(path).to_string(), library))
    };
    let in_folder = |folder: &Path| {
        entries(folder)
            .iter()
            .sorted()
            .filter(|path| is_icd(path))
            .filter_map(|path| by_file(path))
            .collect_vec()
    };
    let vendors = match variable("OCL_ICD_VENDORS") {
        None => in_folder(&folder),
        Some(path) if Path::new(&path).is_dir() => in_folder(path.as_ref()),
        Some(file) if is_icd(file.as_ref()) => by_file(&folder.join(&file))
            .or(by_file(file.as_ref()))
            .into_iter()
            .collect(),
        Some(library) if library.contains(".so") => vec![by_name(&library)],
        Some(_) => Vec::new(),
    };
    let listed = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    let listed = listed
        .split(':')
        .filter(|library| !library.is_empty())
        .map(by_name);
    vendors
        .into_iter()
        .chain(listed)
        .unique_by(|(_, name)| resolve(name))
        .collect()
}

fn resolve(library: &str) -> PathBuf {
    let found = if library.contains('/') {
        None
    } else {
        library::find(&[library], library::NO_FOLDERS)
            .into_iter()
            .next()
    };
    library::resolve(&found.unwrap_or_else(|| library.into()))
}

/// `nvidia` for both `nvidia.icd` and `libnvidia-opencl.so.1`. It becomes a part of keys, so it has no dots.
fn driver_name(file: &str) -> String {
    let stem = file.split('.').next().unwrap_or(file).to_lowercase();
    let stem = stem
        .strip_prefix("lib")
        .unwrap_or(&stem)
        .trim_end_matches("opencl")
        .trim_end_matches('-');
    // AMD appends its build number.
    let stem = stem
        .split_once("64_")
        .map_or_else(|| stem.to_string(), |(name, _)| format!("{name}64"));
    let name = stem.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    if name.is_empty() {
        "driver".into()
    } else {
        name
    }
}
