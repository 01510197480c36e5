//! The `gpucaps` command.

mod collect;
mod commands;
mod input;
mod output;
mod page;
#[cfg(target_os = "linux")]
mod probes;
mod redact;
mod sweep;
mod terminal;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

/// Reading a fleet makes millions of small allocations.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit codes, as diff(1) has them.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Outcome {
    /// The same, or passed.
    Fine = 0,
    /// Different, or failed.
    Flagged = 1,
    Trouble = 2,
}

impl Outcome {
    pub fn flagged_if(condition: bool) -> Self {
        if condition { Self::Flagged } else { Self::Fine }
    }
}

fn main() -> ExitCode {
    let outcome = run().unwrap_or_else(|error| {
        // A reader such as `head` that has had enough needs no message.
        if error
            .downcast_ref::<std::io::Error>()
            .is_none_or(|error| error.kind() != ErrorKind::BrokenPipe)
        {
            output::message(format_args!("{error:#}"));
        }
        Outcome::Trouble
    });
    ExitCode::from(outcome as u8)
}

fn run() -> anyhow::Result<Outcome> {
    #[cfg(target_os = "linux")]
    collect::serve_if_child()?;
    commands::Cli::parse().run()
}
