//! What a gpucaps report is: its types, the catalogue of its properties, and how files become reports.
//!
//! Nothing here does I/O, so the terminal and the browser read a file the same way.

pub mod bundle;
pub mod catalogue;
mod import;
pub mod join;
mod pci;
mod read;
mod report;
mod value;

pub use pci::PciAddress;
pub use read::*;
pub use report::*;
pub use value::Value;

/// The JSON Schema of the current report format.
pub fn json_schema() -> serde_json::Value {
    schemars::schema_for!(Report).to_value()
}
