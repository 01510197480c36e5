//! Lays results out as documents, which become terminal text or Markdown, and as CSV.
//!
//! Any text here may come from a report or a driver, so each output escapes all of it.

mod check;
mod comparison;
pub mod csv;
mod document;
mod fleet;
mod summary;

pub use document::{Block, Document, Grid, Line, Text, Tone, printable};
