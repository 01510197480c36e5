//! A system on which nothing is collected. No child is started here, so most of this is never called.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use super::types::{Event, LoadedLibrary, Permissions};

pub const CAN_COLLECT: bool = false;
pub const LIBRARY_PATH_VARIABLE: &str = "PATH";

pub const TOO_MANY_FILES: i32 = 24;

pub type Channel = io::Sink;

pub struct Child;

/// Where there are children, dropping one ends it.
impl Drop for Child {
    fn drop(&mut self) {}
}

impl Child {
    pub fn spawn(_: Command) -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn next_event(&mut self, _: Instant) -> Event {
        Event::Silence
    }

    pub fn take_output(&mut self) -> Option<String> {
        None
    }
}

pub fn isolate() -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn connect_to_supervisor() -> io::Result<Channel> {
    Err(ErrorKind::Unsupported.into())
}

pub fn flush_c_streams() {}

pub fn end_process_group() -> ! {
    std::process::abort()
}

pub fn load_library(_: &str) -> Result<LoadedLibrary, String> {
    Err(ErrorKind::Unsupported.to_string())
}

pub fn linker_finds(_: &str) -> bool {
    false
}

pub fn system_library_folders() -> Vec<PathBuf> {
    Vec::new()
}

pub fn open_file_limit() -> Option<u64> {
    None
}

pub fn host_name() -> Option<String> {
    None
}

pub fn permissions(_: &Path) -> Option<Permissions> {
    None
}

pub fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
