//! Devices and machines side by side.

mod column;
mod diff;
mod pairing;
mod row;
mod table;
#[cfg(test)]
mod tests;

pub use column::{Column, fold, id_range};
pub use diff::Diff;
pub use row::{Cell, Change, Row, Verdict};
pub(crate) use row::{change, order};
pub use table::{Filter, Section, Table};
