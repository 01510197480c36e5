//! `nvidia-smi -q`, as text and as XML. Both are trees of named values, with nearly the same field names.

mod command;
#[cfg(test)]
mod damage_tests;
mod failures;
#[cfg(test)]
mod fault_tests;
mod gpu;
mod line;
mod log;
mod messages;
mod outline;
mod placement;
#[cfg(test)]
mod tests;
mod text;
mod unread;
mod xml;

pub use failures::record_failures;
pub use text::IMPORTER as TEXT;
pub use xml::IMPORTER as XML;
