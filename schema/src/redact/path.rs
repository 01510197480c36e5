//! Paths, whose folders can name a user, a project or a site.

use std::sync::LazyLock;

use foldhash::HashSet;
use itertools::Itertools;

use super::own_names::Rarity;
use super::vocabulary::{self, Vocabulary};
use super::word_filter::{Policy, WordFilter};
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
pub fn redact_list(paths: &str, filter: WordFilter) -> String {
    let separator = if has_drive_letter(paths) { ";" } else { ":" };
    let paths = paths.split(separator);
    paths.map(|path| redact(path, filter)).join(separator)
}

/// A folder becomes a pseudonym and is not left out, so that paths which differ still do.
fn redact(path: &str, filter: WordFilter) -> String {
    let last_part = path.rsplit(SEPARATORS).next().unwrap_or(path);
    let file = if is_library_name(last_part) {
        last_part
    } else {
        ""
    };
    let folder = &path[..path.len() - file.len()];
    let file = redact_file_name(file, filter);
    let is_own_name = |name| filter.own.leading_name(name, Rarity::Label).is_some();
    if folder
        .split(SEPARATORS)
        .all(|name| is_system_folder(name) && !is_own_name(name))
    {
        return format!("{folder}{file}");
    }
    let pseudonym = filter.pseudonyms.of("folder", folder);
    if file.is_empty() {
        format!("/{pseudonym}")
    } else {
        format!("/{pseudonym}/{file}")
    }
}

pub fn redact_file_name(name: &str, filter: WordFilter) -> String {
    let stem = name.strip_prefix("lib").unwrap_or(name);
    let prefix = &name[..name.len() - stem.len()];
    // The version can have four parts, like an address.
    let unversioned =
        stem.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let version = &stem[unversioned.len()..];
    format!(
        "{prefix}{}{version}",
        filter.apply(unversioned, Policy::IDENTIFIER)
    )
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
    let is_numbered = |word: &str| {
        is_listed(word.trim_end_matches(char::is_numeric)) && Vocabulary::Common.allows(word)
    };
    words
        .split('-')
        .all(|word| is_listed(word) || is_numbered(word))
}
