//! Remembers results by their inputs.

use std::hash::Hash;

use foldhash::HashMap;

/// Where every node differs, remembering more would only hold on to memory.
const CAPACITY: usize = 1024;

/// The key must be all that the result is worked out from, or the memo would change an answer.
pub struct Memo<K, V> {
    results: HashMap<K, V>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self {
            results: HashMap::default(),
        }
    }
}

impl<K: Hash + Eq, V> Memo<K, V> {
    pub fn get_or_insert_with(&mut self, key: K, work_out: impl FnOnce(&K) -> V) -> &V {
        if self.results.len() >= CAPACITY && !self.results.contains_key(&key) {
            self.results.clear();
        }
        self.results.entry(key).or_insert_with_key(work_out)
    }
}
