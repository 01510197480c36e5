//! What every system's functions return.

use std::path::PathBuf;

use libloading::Library;

/// What a child process did next.
pub enum Event {
    /// It wrote a line to its channel.
    Line(Vec<u8>),
    /// It died. The text says how.
    Died(String),
    /// Nothing came in time.
    Silence,
}

pub struct LoadedLibrary {
    /// It is never unloaded, since drivers crash in their destructors.
    pub library: &'static Library,
    /// The file that the dynamic linker chose, with links resolved.
    pub path: PathBuf,
}

/// Who may open a file.
pub struct Permissions {
    pub mode: u32,
    pub group_id: u32,
}
