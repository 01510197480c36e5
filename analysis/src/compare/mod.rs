//! Devices and machines side by side.

mod diff;
mod pairing;
mod row;
mod table;
#[cfg(test)]
mod tests;

pub use diff::Diff;
pub use row::{Cell, Change, Row, Verdict};
pub use table::{Column, Filter, Section, Table};
