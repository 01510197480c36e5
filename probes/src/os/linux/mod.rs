//! Linux, with glibc's dynamic linker.

mod child;
mod isolation;
mod library;

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use child::Child;
pub use isolation::{Channel, connect_to_supervisor, end_process_group, flush_c_streams, isolate};
pub use library::{LIBRARY_PATH_VARIABLE, linker_finds, load_library, system_library_folders};

use super::types::Permissions;

pub const CAN_COLLECT: bool = true;
pub const TOO_MANY_FILES: i32 = libc::EMFILE;

pub fn open_file_limit() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current
}

pub fn host_name() -> Option<String> {
    Some(rustix::system::uname().nodename().to_string_lossy().into())
}

pub fn permissions(path: &Path) -> Option<Permissions> {
    let metadata = path.metadata().ok()?;
    Some(Permissions {
        mode: metadata.mode() & 0o7777,
        group_id: metadata.gid(),
    })
}

pub fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

#[cfg(test)]
mod tests {
    use schema::{KNOWN_ERRORS, SourceId};

    #[test]
    fn the_catalogues_errors_are_libcs() {
        let known = KNOWN_ERRORS
            .iter()
            .filter(|known| known.source == SourceId::Host);
        assert_eq!(
            Vec::from_iter(known.map(|known| (known.name, known.code as i32))),
            [
                ("EPERM", libc::EPERM),
                ("ENOENT", libc::ENOENT),
                ("EACCES", libc::EACCES),
                ("EAGAIN", libc::EAGAIN),
                ("ENFILE", libc::ENFILE),
                ("EMFILE", libc::EMFILE)
            ]
        );
    }
}
