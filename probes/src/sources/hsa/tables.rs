//! HSA's rows of the catalogue, in a table for each kind of object.

use schema::{Key, KeyTemplate, keys};

use crate::driver::wire::{Integer, Wire};

/// The key is a template where an agent has several such objects.
pub struct Attribute<K> {
    pub key: K,
    pub id: u32,
    pub wire: Wire,
}

include!(concat!(env!("OUT_DIR"), "/hsa.rs"));

pub fn find<K: PartialEq>(table: &[Attribute<K>], key: K) -> &Attribute<K> {
    let found = table.iter().find(|attribute| attribute.key == key);
    found.expect("the key's row has an id")
}
