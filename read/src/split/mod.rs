//! Cuts an input into pieces that can be read by themselves, on any thread, without parsing it.

mod cri;
mod indented;
mod labelled;
mod lines;
mod piece;
mod report_start;
mod splitter;

pub use piece::{Content, Piece, Surroundings};
pub use splitter::Splitter;
