//! The table of properties, on the Compare and Machine screens.

mod annotated;
mod card;
mod detail;
mod grid;
mod lines;
mod rows;

pub use annotated::AnnotatedTable;
pub use card::TableCard;
