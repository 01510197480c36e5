//! What the page holds and shows. Nothing here needs a browser.

mod analyser;
mod files;
#[cfg(test)]
mod fixture;
mod fleet;
mod landing;
mod library;
mod search;
mod url;

pub use analyser::{NewReport, ReportAnalyser};
pub use files::{LocatedFile, group_files};
pub use fleet::LoadedFleet;
pub use landing::after_loading;
pub use library::{ChosenReport, Library, LibraryReport};
pub use search::{Suggestion, suggest_columns, suggest_machines};
pub use url::{Screen, UrlState};
