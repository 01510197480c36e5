//! The root under which `/sys`, `/proc`, `/dev` and `/etc` are read, so that a container or a test can move it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use schema::{Answer, Reason, Unavailable};
use serde::{Deserialize, Serialize};

use crate::collect::Session;
use crate::probes::Target;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Sysroot(pub PathBuf);

impl Default for Sysroot {
    fn default() -> Self {
        Self("/".into())
    }
}

impl Sysroot {
    pub fn join(&self, relative: &str) -> PathBuf {
        self.0.join(relative)
    }

    /// A file's trimmed text, if it can be read.
    pub fn read(&self, relative: &str) -> Option<String> {
        read_text(&self.join(relative)).ok()
    }

    /// One target, if the folder that a probe reads exists.
    pub fn require(&self, relative: &str) -> Result<Vec<Target>, String> {
        if self.join(relative).exists() {
            Ok(vec![Target::default()])
        } else {
            Err(format!("there is no /{relative}"))
        }
    }

    /// A path as the machine itself knows it.
    pub fn show(&self, path: &Path) -> String {
        Path::new("/")
            .join(path.strip_prefix(&self.0).unwrap_or(path))
            .display()
            .to_string()
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    std::fs::read(path).map(|bytes| {
        String::from_utf8_lossy(&bytes)
            .trim_matches(['\0', '\n', ' '])
            .to_string()
    })
}

/// Reads a file that a kernel driver serves, and that can hang when the driver does.
pub fn attribute(session: &Session, path: &Path) -> Answer<String> {
    session.calling(format_args!("reading {}", session.sysroot().show(path)));
    read_text(path).map_err(|error| unreadable(path, &error))
}

fn unreadable(path: &Path, error: &io::Error) -> Unavailable {
    let name = path.file_name().unwrap_or_default().display();
    match error.kind() {
        ErrorKind::NotFound => {
            Reason::Unsupported.because(format!("the kernel has no {name} file for it"))
        }
        ErrorKind::PermissionDenied => Reason::Denied.because(format!("{name}: {error}")),
        _ => Reason::Error.because(format!("{name}: {error}")),
    }
}

/// The entries of a folder, with `card2` before `card10`. A missing folder has none.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort_by(|a, b| (a.as_os_str().len(), a).cmp(&(b.as_os_str().len(), b)));
    paths
}

pub fn file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// The value on the line that starts with `key` and then `separator`.
pub fn field<'a>(text: &'a str, key: &str, separator: char) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once(separator));
    pairs
        .find(|(name, _)| name.trim() == key)
        .map(|(_, value)| value.trim())
}
