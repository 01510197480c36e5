//! Reads other tools' output into the keys and units of a collected report.
//!
//! Each tool has a module that finds its devices and lines, and a table in `imports/` that maps its field names.

mod builder;
mod clinfo;
mod clinfo_errors;
mod clinfo_fields;
mod clinfo_json;
mod clinfo_platform;
mod cupy;
mod device_list;
mod device_query;
mod failure;
#[cfg(test)]
mod failure_tests;
mod field_name;
mod hip_info;
mod importer;
mod machines;
mod numbers;
mod nvidia_smi;
mod outputs;
mod paste;
#[cfg(test)]
mod paste_tests;
mod rocminfo;
mod rocminfo_errors;
#[cfg(test)]
mod simulated_tests;
mod table;
#[cfg(test)]
mod tests;
mod values;
mod wrapping;

pub use machines::{NotOneMachine, machines, one_machine};
pub use outputs::outputs;
