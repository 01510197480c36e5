//! Parses a block once for each distinct text. Like devices have the same bytes there, so a fleet has few.

use std::sync::Arc;

use foldhash::HashMap;
use schema::Block;
use serde::de::DeserializeOwned;

use super::cursor::{Cursor, parse_all};

/// Where every node differs, remembering more would only hold on to memory.
const MAX_REMEMBERED_BYTES: usize = 4 << 20;
/// Enough for the kinds of device in one node.
const RECENT_BLOCKS: usize = 4;

pub struct BlockCache<T> {
    /// The latest first. The next block is mostly one of them, which shows without looking for its end.
    recent: Vec<ParsedBlock<T>>,
    by_text: HashMap<Arc<[u8]>, Block<T>>,
    remembered_bytes: usize,
}

struct ParsedBlock<T> {
    text: Arc<[u8]>,
    block: Block<T>,
}

impl<T> Default for BlockCache<T> {
    fn default() -> Self {
        Self {
            recent: Vec::new(),
            by_text: HashMap::default(),
            remembered_bytes: 0,
        }
    }
}

impl<T: DeserializeOwned> BlockCache<T> {
    /// `upgrade` is applied to a block when it is parsed.
    pub fn read(&mut self, cursor: &mut Cursor, upgrade: impl FnOnce(&mut T)) -> Option<Block<T>> {
        // An object or array ends with its bracket, so text that starts with one holds that very value.
        match self
            .recent
            .iter()
            .position(|parsed| cursor.skip(&parsed.text))
        {
            Some(position) => self.recent[..=position].rotate_right(1),
            None => {
                let parsed = self.find_or_parse(cursor.container()?, upgrade)?;
                self.recent.truncate(RECENT_BLOCKS - 1);
                self.recent.insert(0, parsed);
            }
        }
        Some(self.recent[0].block.clone())
    }

    fn find_or_parse(
        &mut self,
        text: &[u8],
        upgrade: impl FnOnce(&mut T),
    ) -> Option<ParsedBlock<T>> {
        if let Some((text, block)) = self.by_text.get_key_value(text) {
            return Some(ParsedBlock {
                text: text.clone(),
                block: block.clone(),
            });
        }
        let mut content = parse_all(text)?;
        upgrade(&mut content);
        let parsed = ParsedBlock {
            text: text.into(),
            block: content.into(),
        };
        if self.remembered_bytes > MAX_REMEMBERED_BYTES {
            self.by_text.clear();
            self.remembered_bytes = 0;
        }
        self.remembered_bytes += text.len();
        self.by_text
            .insert(parsed.text.clone(), parsed.block.clone());
        Some(parsed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinct_blocks_do_not_pile_up() {
        let mut cache = BlockCache::<Vec<String>>::default();
        for number in 0..200 {
            let zeros = "0".repeat(MAX_REMEMBERED_BYTES / 64);
            let text = format!("[\"{zeros}{number}\"]");
            let mut cursor = Cursor {
                rest: text.as_bytes(),
            };
            let block = cache.read(&mut cursor, |_| {}).unwrap();
            assert_eq!(block[0].parse(), Ok(number));
            assert!(cache.by_text.len() <= 65);
        }
    }
}
