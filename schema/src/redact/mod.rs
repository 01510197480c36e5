//! Replaces what identifies a machine or a person, wherever in a report it appears.
//!
//! How a value is treated follows from its key's row:
//!
//! | Value | What stays |
//! |---|---|
//! | An id of one piece of hardware | Its form, so that the report still joins |
//! | A path | A system folder, and the known words of a library's file name |
//! | A version | Its numbers, and so its order, and the known words of products |
//! | Any other value of the catalogue | Short numbers, models' codes, and the known words of products |
//! | The name of a key, a field or a function | The same, without the words of products |
//! | A message, or what the catalogue lacks | Only the words that are known to name nothing |

mod address;
mod block_cache;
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
mod word_filter;
mod word_lists;

pub use own_names::{LocalNames, holds_id};
pub use redactor::Redactor;
