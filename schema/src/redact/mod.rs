//! Replaces what identifies a machine or a person, wherever in a report it appears.
//!
//! How a value is treated follows from its key's row:
//!
//! | Value | What stays |
//! |---|---|
//! | An id of one piece of hardware | Its form, so that the report still joins |
//! | A path | A system folder, and a library's file name |
//! | Any other value of the catalogue | All but the report's own names and ids, since comparisons rest on it |
//! | A message, or what the catalogue lacks | Only the words that are known to name nothing |

mod free_text;
mod id;
mod own_names;
mod path;
mod pseudonyms;
mod redactor;
mod scrubber;
#[cfg(test)]
mod tests;
mod vocabulary;
mod walk;

pub use own_names::LocalNames;
pub use redactor::Redactor;
