//! A part of an input.

use schema::Location;

use crate::error::ReadError;
use crate::label::ReportLabels;

/// What a `Splitter` gives, and a `Reader` takes.
pub struct Piece {
    pub(crate) location: Location,
    pub(crate) content: Content,
}

pub enum Content {
    /// Text that starts as a report does, with whatever follows it before the next.
    Report { bytes: Vec<u8>, lines_before: usize },
    /// A line of a saved page.
    PageBatch(Vec<u8>),
    /// Every line of the input that is in no other piece: tools' output, messages, or a report in quotes.
    Text {
        bytes: Vec<u8>,
        surroundings: Surroundings,
    },
    /// The input ends here.
    Failure(ReadError),
}

/// What the other pieces of the input were.
#[derive(Clone, Copy, Default)]
pub struct Surroundings {
    pub has_pieces: bool,
    pub labels: ReportLabels,
}
