//! What to do with a line, by its field name. The build script makes these maps from the tables in `imports/`.

use std::collections::HashMap;

use schema::catalogue::Property;
use schema::{Key, KeyTemplate, SourceId, keys};

use super::field_name::normalize;

/// A table's actions by normalized field name.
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
    /// The line has the number for the next of x, y and z.
    Axis(Target),
    /// The line has the number for the next of x and y.
    AxisOfTwo(Target),
    /// The line has a term of a sum, after which more are to come.
    PartialSum(Key),
    /// The line has the last term of a sum.
    Sum(Key),
    /// The line has the whole sum, in place of the terms before it.
    Total(Key),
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

/// The field names that one tool prints for one source.
pub struct Table {
    pub source: SourceId,
    rows: &'static Rows,
    /// For tools whose field names are the vendor's own names, which the catalogue has already.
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

    /// Adds the source's keys under the field names that `field_name_of` gives them. The table's own rows go first.
    pub fn with_catalogue(mut self, field_name_of: fn(Key, &Property) -> Option<String>) -> Self {
        for key in Key::of_source(self.source) {
            if let Some(field_name) = key.property().and_then(|row| field_name_of(key, row)) {
                self.from_catalogue
                    .entry(normalize(&field_name))
                    .or_insert(key);
            }
        }
        self
    }

    pub fn action(&self, field_name: &str) -> Option<Action> {
        let field_name = normalize(field_name);
        if let Some(action) = self.rows.get(&field_name) {
            return Some(*action);
        }
        let key = self.from_catalogue.get(&field_name)?;
        Some(Action::Store(Target::Key(*key)))
    }

    pub fn has(&self, field_name: &str) -> bool {
        self.action(field_name).is_some()
    }

    /// The key whose whole value is on a line with this field name.
    pub fn key(&self, field_name: &str) -> Option<Key> {
        match self.action(field_name)? {
            Action::Store(Target::Key(key)) => Some(key),
            _ => None,
        }
    }
}
