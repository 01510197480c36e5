//! What reports mean. The terminal and the browser both render these results, and decide nothing themselves.
//!
//! Nothing here does I/O.

pub mod check;
mod common;
pub mod compare;
pub mod fleet;
pub mod keys;
pub mod measured;
mod node;
pub mod occupancy;
pub mod render;
mod select;
mod sheet;
mod summary;
pub mod topology;
pub mod units;

pub use common::architecture;
pub use node::{DeviceView, Node};
pub use select::{SelectError, Selection};
pub use summary::Summary;
