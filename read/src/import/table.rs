//! What to do with a line, by its label. The build script makes these maps from the tables in `imports/`.

use std::collections::HashMap;

use schema::catalogue::Property;
use schema::{Key, KeyTemplate, SourceId, keys};

use super::label::normalize;

/// A table's actions by normalized label.
pub type Rows = phf::Map<&'static str, Action>;

include!(concat!(env!("OUT_DIR"), "/import_tables.rs"));

/// The `action` column of a table, with the row's `keys` and `member`.
#[derive(Clone, Copy)]
pub enum Action {
    /// The line says nothing that is kept.
    Ignore,
    /// The line's text is the value.
    Store(Target),
    FirstWord(Key),
    LastNumber(Key),
    /// The text is hex, with or without `0x`.
    Hex(Key),
    /// The line's numbers go to the keys in order. A boolean key takes a leading yes or no instead.
    Spread(&'static [Key]),
    /// The line has one more number of a list.
    Append(Target),
    /// The line has one term of a sum.
    Sum(Key),
    /// The line is the heading of a set, whose members follow.
    StartSet(Key),
    /// The line says whether a set has this member. Without a key, it is the set whose heading came last.
    Member {
        set: Option<Key>,
        name: &'static str,
    },
}

#[derive(Clone, Copy)]
pub enum Target {
    Key(Key),
    /// A key of whichever pool or instruction set is being read.
    Template(KeyTemplate),
}

/// The labels that one tool prints for one source.
pub struct Table {
    pub source: SourceId,
    rows: &'static Rows,
    /// For tools whose labels are the vendor's own names, which the catalogue has already.
    from_catalogue: HashMap<String, Key>,
}

impl Table {
    pub fn new(source: SourceId, rows: &'static Rows) -> Self {
        Self {
            source,
            rows,
            from_catalogue: HashMap::new(),
        }
    }

    /// Adds the source's keys under the labels that `label_of` gives them. The table's own rows go first.
    pub fn with_catalogue(mut self, label_of: fn(Key, &Property) -> Option<String>) -> Self {
        for key in Key::of_source(self.source) {
            if let Some(label) = key.property().and_then(|row| label_of(key, row)) {
                self.from_catalogue.entry(normalize(&label)).or_insert(key);
            }
        }
        self
    }

    pub fn action(&self, label: &str) -> Option<Action> {
        let label = normalize(label);
        if let Some(action) = self.rows.get(&label) {
            return Some(*action);
        }
        let key = self.from_catalogue.get(&label)?;
        Some(Action::Store(Target::Key(*key)))
    }

    pub fn has(&self, label: &str) -> bool {
        self.action(label).is_some()
    }

    /// The key whose whole value is on a line with this label.
    pub fn key(&self, label: &str) -> Option<Key> {
        match self.action(label)? {
            Action::Store(Target::Key(key)) => Some(key),
            _ => None,
        }
    }
}
