//! Paths, whose folders can name a user, a project or a site.

use std::sync::LazyLock;

use foldhash::HashSet;
use itertools::Itertools;

use super::own_names::OwnNames;
use super::pseudonyms::Pseudonyms;
use super::vocabulary;
use crate::pci::PciAddress;

const SEPARATORS: [char; 2] = ['/', '\\'];

/// What the folders of systems and of the vendors' packages are called, apart from their numbers.
///
/// Sites make folders of their own under `/usr`, `/opt` and `/dev/shm` too, so a path's start does not tell.
const SYSTEM_FOLDERS: &str = "
    .singularity.d aarch accel amdgpu bin bus c: caps card class compat compiler container cuda current dev device
    devices dri driver drivers drm dxg etc gnu hip hsa hwmon intel kfd latest lib libs linux local modeset module
    nodes nvidia nvidiactl oneapi opencl opengl opt pci powerpc64le pro proc renderd rocm run sbsa share stubs sys
    system targets tools topology usr uvm var vendors windows wsl x86_64
";

static SYSTEM_FOLDER_SET: LazyLock<HashSet<&str>> =
    LazyLock::new(|| SYSTEM_FOLDERS.split_whitespace().collect());

/// The kinds of file whose name stays. Any other last part may be a folder, as in `/home/first.last`.
const FILE_TYPES: [&str; 4] = ["so", "dll", "dylib", "icd"];

pub fn is_absolute(text: &str) -> bool {
    text.starts_with(['/', '~']) || has_drive_letter(text)
}

fn has_drive_letter(path: &str) -> bool {
    matches!(
        path.as_bytes(),
        [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\', ..]
    )
}

/// "libcuda.so.580.95.05"
pub fn is_library_name(name: &str) -> bool {
    let unversioned =
        name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let (_, file_type) = unversioned.rsplit_once('.').unwrap_or_default();
    // "so" is Somalia's domain too.
    FILE_TYPES.contains(&file_type) && (file_type != "so" || name.starts_with("lib"))
}

/// Redacts a path, or a list of them as in an environment variable.
pub fn redact_list(paths: &str, own: &OwnNames, pseudonyms: &Pseudonyms) -> String {
    let separator = if has_drive_letter(paths) { ";" } else { ":" };
    let paths = paths.split(separator);
    paths
        .map(|path| redact(path, own, pseudonyms))
        .join(separator)
}

/// A folder becomes a pseudonym and is not left out, so that paths which differ still do.
fn redact(path: &str, own: &OwnNames, pseudonyms: &Pseudonyms) -> String {
    let last_part = path.rsplit(SEPARATORS).next().unwrap_or(path);
    let file = if is_library_name(last_part) {
        last_part
    } else {
        ""
    };
    let folder = &path[..path.len() - file.len()];
    let file = redact_file_name(file, own);
    if folder.split(SEPARATORS).all(is_system_folder) {
        return format!("{}{file}", own.replace_in_identifier(folder));
    }
    let pseudonym = pseudonyms.of("folder", folder);
    if file.is_empty() {
        format!("/{pseudonym}")
    } else {
        format!("/{pseudonym}/{file}")
    }
}

pub fn redact_file_name(name: &str, own: &OwnNames) -> String {
    match name.strip_prefix("lib") {
        Some(stem) => format!("lib{}", own.replace_in_identifier(stem)),
        None => own.replace_in_identifier(name).into(),
    }
}

/// "lib64", "cuda-12.4" or "x86_64-linux-gnu"
fn is_system_folder(name: &str) -> bool {
    if vocabulary::is_short_number(name) || name.parse().is_ok_and(PciAddress::is_complete) {
        return true;
    }
    let is_listed = |word: &str| SYSTEM_FOLDER_SET.contains(&*word.to_ascii_lowercase());
    let words = match name.rsplit_once('-') {
        Some((words, version)) if vocabulary::is_short_number(version) => words,
        _ => name,
    };
    words
        .split('-')
        .all(|word| is_listed(word) || is_listed(word.trim_end_matches(char::is_numeric)))
}
