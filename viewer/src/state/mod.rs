//! What the page holds and shows. Nothing here needs a browser.

mod analyser;
mod annotated;
mod columns;
mod files;
#[cfg(test)]
mod fixture;
mod fleet;
mod landing;
mod library;
mod search;
mod url;

pub use analyser::{NewReport, ReportAnalyser};
pub use annotated::AnnotatedTable;
pub use columns::{ColumnEdit, Comparison, Entry, columns_of};
pub use files::{LocatedFile, group_files};
pub use fleet::{LoadedFleet, NodeAnswers, expected_hosts};
pub use landing::after_loading;
pub use library::{Library, LibraryReport};
pub use search::{Suggestion, suggest_columns, suggest_machines};
pub use url::{Screen, TableState, UrlState, toggle};
