//! Finds the installed OpenCL drivers, where the ICD loaders would.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::driver::library::{self, NO_FOLDERS, NVIDIA_FOLDERS};
use crate::files::{entries, file_name, resolve};
use crate::probe::Absent;
use crate::protocol::ProbeTarget;
use crate::sysroot::Sysroot;

pub const LOADER: &str = "libOpenCL.so.1";

/// Vendors' drivers, with the folders that they install to.
const VENDOR_DRIVERS: &[(&str, &[&str])] = &[
    ("libnvidia-opencl.so.1", NVIDIA_FOLDERS),
    (
        "libamdocl64.so",
        &["/opt/rocm*/lib", "/opt/rocm*/opencl/lib"],
    ),
    (
        "libigdrcl.so",
        &["/usr/lib/*/intel-opencl", "/usr/lib64/intel-opencl"],
    ),
];

struct Registration {
    /// The name of the `.icd` file, or of the library where a variable registers it.
    file_name: String,
    library: String,
}

impl Registration {
    fn of_library(library: &str) -> Self {
        Self {
            file_name: file_name(library.as_ref()).into(),
            library: library.into(),
        }
    }

    fn read(icd_file: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(icd_file).ok()?;
        let library = text.lines().next()?.trim();
        if library.is_empty() {
            return None;
        }
        Some(Self {
            file_name: file_name(icd_file).into(),
            library: library.into(),
        })
    }

    /// What tells whether two registrations are of one driver.
    fn library_file(&self) -> PathBuf {
        if !self.library.contains('/')
            && let Some(copy) = library::find_copies(&[&self.library], NO_FOLDERS).first()
        {
            return resolve(copy);
        }
        resolve(self.library.as_ref())
    }
}

/// One target for each registered driver, so that a bad one cannot hide the others.
///
/// With none registered, the target is `libOpenCL.so.1` itself, which on some systems is a vendor's whole driver.
pub fn targets(sysroot: &Sysroot) -> Result<Vec<ProbeTarget>, Absent> {
    let mut used_names = HashSet::new();
    let mut targets = Vec::new();
    let registrations = registrations(sysroot).into_iter();
    for registration in registrations.unique_by(Registration::library_file) {
        let name = unused_name(&driver_name(&registration.file_name), &mut used_names);
        targets.push(ProbeTarget {
            driver: Some(name),
            libraries: vec![registration.library],
            ..ProbeTarget::default()
        });
    }
    if !targets.is_empty() {
        return Ok(targets);
    }
    match library::require(&[LOADER], NO_FOLDERS) {
        Ok(loader) => Ok(loader),
        // A process with no library still records the drivers that are not registered.
        Err(_) if !unregistered(sysroot).is_empty() => Ok(vec![ProbeTarget::default()]),
        Err(Absent(detail)) => Err(Absent(format!("no driver is registered, and {detail}"))),
    }
}

/// Vendors' drivers that are installed, but that programs will not be offered.
pub fn unregistered(sysroot: &Sysroot) -> Vec<&'static str> {
    let registrations = registrations(sysroot);
    let mut unregistered = Vec::new();
    for (soname, folders) in VENDOR_DRIVERS {
        let stem = library::without_suffix(soname);
        let is_registered = registrations
            .iter()
            .any(|registration| registration.library.contains(stem));
        if !is_registered && library::is_installed(soname, folders) {
            unregistered.push(*soname);
        }
    }
    unregistered
}

fn registrations(sysroot: &Sysroot) -> Vec<Registration> {
    let folder = match variable("OPENCL_VENDOR_PATH") {
        Some(folder) => folder.into(),
        None => sysroot.join("etc/OpenCL/vendors"),
    };
    let mut registrations = match variable("OCL_ICD_VENDORS") {
        Some(choice) => chosen_registrations(&choice, &folder),
        None => registrations_in(&folder),
    };
    for library in variable("OCL_ICD_FILENAMES").unwrap_or_default().split(':') {
        if !library.is_empty() {
            registrations.push(Registration::of_library(library));
        }
    }
    registrations
}

/// `OCL_ICD_VENDORS` names a folder, an `.icd` file or a library.
fn chosen_registrations(choice: &str, usual_folder: &Path) -> Vec<Registration> {
    let path = Path::new(choice);
    if path.is_dir() {
        registrations_in(path)
    } else if is_icd_file(path) {
        let in_usual_folder = Registration::read(&usual_folder.join(path));
        Vec::from_iter(in_usual_folder.or_else(|| Registration::read(path)))
    } else if choice.contains(".so") {
        vec![Registration::of_library(choice)]
    } else {
        Vec::new()
    }
}

fn registrations_in(folder: &Path) -> Vec<Registration> {
    let icd_files = entries(folder).into_iter().filter(|path| is_icd_file(path));
    icd_files
        .sorted()
        .filter_map(|path| Registration::read(&path))
        .collect()
}

fn is_icd_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// `nvidia` for both `nvidia.icd` and `libnvidia-opencl.so.1`. It becomes a part of keys, so it has no dots.
fn driver_name(file_name: &str) -> String {
    let stem = file_name.split('.').next().unwrap_or("").to_lowercase();
    let mut name = stem.strip_prefix("lib").unwrap_or(&stem);
    name = name.trim_end_matches("opencl").trim_end_matches('-');
    // AMD appends its build number, as in `amdocl64_60200_66`.
    if let Some(start) = name.find("64_") {
        name = &name[..start + "64".len()];
    }
    if name.is_empty() {
        return "driver".into();
    }
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

fn unused_name(preferred: &str, used: &mut HashSet<String>) -> String {
    let mut name = preferred.to_string();
    let mut number = 1;
    while !used.insert(name.clone()) {
        number += 1;
        name = format!("{preferred}_{number}");
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_is_named_after_its_file_and_numbered_if_that_name_is_taken() {
        let mut used = HashSet::new();
        let files = [
            "nvidia.icd",
            "libnvidia-opencl.so.1",
            "amdocl64_60200_66.icd",
            "a b.icd",
            "libOpenCL.so",
        ];
        assert_eq!(
            files.map(|file| unused_name(&driver_name(file), &mut used)),
            ["nvidia", "nvidia_2", "amdocl64", "a_b", "driver"]
        );
    }
}
