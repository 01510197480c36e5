//! The names of the sources, from `catalogue/sources.tsv`.

use crate::intern::{intern, named_in_json};

include!(concat!(env!("OUT_DIR"), "/source_ids.rs"));

impl SourceId {
    /// For names from outside the program. One that this release does not know is kept.
    pub fn parse(name: &str) -> Self {
        let known = Self::ALL.iter().find(|source| source.name() == name);
        known.copied().unwrap_or_else(|| Self::Other(intern(name)))
    }
}

named_in_json!(SourceId, { "type": "string" });
