//! The root under which `/sys`, `/proc`, `/dev` and `/etc` are read, so that a container or a test can move it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::read_text;

#[derive(Clone, Serialize, Deserialize)]
pub struct Sysroot(PathBuf);

impl Sysroot {
    pub fn new(root: &Path) -> Self {
        Self(root.into())
    }

    /// Whether this is the root that the process itself runs under.
    pub fn is_own(&self) -> bool {
        self.0 == Path::new("/")
    }

    pub fn join(&self, relative: &str) -> PathBuf {
        self.0.join(relative)
    }

    /// A file's trimmed text, if it can be read.
    pub fn read(&self, relative: &str) -> Option<String> {
        read_text(&self.join(relative)).ok()
    }

    /// A path as the machine itself knows it.
    pub fn show(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.0).unwrap_or(path);
        Path::new("/").join(relative).display().to_string()
    }
}
