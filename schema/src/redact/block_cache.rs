//! What each distinct block has become, since like devices and nodes share theirs.

use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::own_names::OwnNames;
use crate::block::Block;
use crate::key_map::{KeyMap, Values};
use crate::report::Link;
use crate::unavailable::Unavailable;

#[derive(Default)]
pub struct BlockCaches {
    pub properties: BlockCache<Values>,
    pub unavailable: BlockCache<KeyMap<Unavailable>>,
    pub links: BlockCache<Vec<Link>>,
}

/// Holds only the blocks whose redaction would be the same in any report.
#[derive(Default)]
pub struct BlockCache<T>(Mutex<HashMap<Block<T>, Block<T>>>);

/// Holds the other blocks, for one report.
#[derive(Default)]
pub struct ReportBlocks<T>(HashMap<Block<T>, Block<T>>);

impl<T: Hash + Eq> BlockCache<T> {
    /// `redact` gives `None` where nothing changes.
    pub fn get_or_redact(
        &self,
        block: Block<T>,
        own: &OwnNames,
        of_report: &mut ReportBlocks<T>,
        redact: impl FnOnce(&T) -> Option<T>,
    ) -> Block<T> {
        if let Some(redacted) = of_report.0.get(&block) {
            return redacted.clone();
        }
        if !own.has_names()
            && let Some(redacted) = self.lock().get(&block)
        {
            return redacted.clone();
        }
        let lookups_before = own.id_lookups();
        let redacted = redact(&block).map_or_else(|| block.clone(), Block::from);
        if own.has_names() || own.id_lookups() != lookups_before {
            of_report.0.insert(block, redacted.clone());
        } else {
            self.lock().insert(block, redacted.clone());
        }
        redacted
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Block<T>, Block<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
