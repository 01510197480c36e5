//! Level Zero's rows of the catalogue, in a table for each struct.

use schema::{Key, keys};

use crate::driver::wire::{Integer, Wire};

pub struct Member {
    pub key: Key,
    pub wire: Wire,
    pub offset: usize,
}

include!(concat!(env!("OUT_DIR"), "/level_zero.rs"));
