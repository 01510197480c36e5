//! Where results go: data to standard output or a file, and messages to standard error.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::path::Path;

use analysis::render::{Document, printable};
use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Serialize;

use crate::terminal;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Csv,
}

impl Format {
    /// Prints one result, building only the form that is asked for.
    pub fn print(
        self,
        data: &impl Serialize,
        document: impl FnOnce() -> Document,
        csv: impl FnOnce() -> String,
    ) -> Result<()> {
        match self {
            Self::Text => print(terminal::render(&document())),
            Self::Json => print(json(data, true)?),
            Self::Markdown => print(document().to_markdown()),
            Self::Csv => print(csv()),
        }
    }
}

pub fn is_terminal() -> bool {
    std::io::stdout().is_terminal()
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    Ok(std::io::stdout().lock().write_all(text.as_ref())?)
}

/// Messages quote reports and file names, which must not act on the terminal.
pub fn message(text: impl Display) {
    _ = writeln!(
        std::io::stderr(),
        "gpucaps: {}",
        text.to_string().lines().map(printable).join("\n")
    );
}

pub fn json(data: &impl Serialize, pretty: bool) -> Result<String> {
    let text = if pretty {
        serde_json::to_string_pretty(data)
    } else {
        serde_json::to_string(data)
    }?;
    // JSON leaves the C1 controls as they are, and some terminals act on them.
    let is_c1 = |character: char| ('\u{7f}'..='\u{9f}').contains(&character);
    let escape = |character| {
        if is_c1(character) {
            format!("\\u{:04x}", u32::from(character))
        } else {
            character.into()
        }
    };
    Ok(if text.contains(is_c1) {
        text.chars().map(escape).collect()
    } else {
        text
    } + "\n")
}

/// Replaces a file in one step. A reader, a crash or a full disk leaves the old one whole.
pub fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let existing = path.metadata().ok();
        // A device or a pipe is written to, never replaced.
        if existing
            .as_ref()
            .is_some_and(|metadata| !metadata.is_file())
        {
            return std::fs::write(path, contents);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".gpucaps-");
        // As for any new file, and not a temporary one's private mode.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder
            .tempfile_in(path.parent().unwrap_or(&path))
            .map_err(|error| error.kind())?;
        if let Some(metadata) = existing {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        file.as_file_mut().write_all(contents)?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
