//! The table of properties, on the Compare and Machine screens.

mod card;
mod detail;
mod grid;
mod layout;
mod lines;
mod rows;
mod scroller;

pub use card::TableCard;
