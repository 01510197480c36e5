//! OpenCL's rows of the catalogue, in a table for platforms and one for devices.

use std::fmt;

use schema::{Key, keys};

use super::decode::Format;
use crate::driver::version::Version;
use crate::driver::wire::{Integer, Wire};

pub struct Query {
    pub key: Key,
    pub id: u32,
    pub format: Format,
    /// Any one of these allows the query. With none, it is always allowed.
    pub needs: &'static [Need],
}

pub enum Need {
    Version(Version),
    Extension(&'static str),
    /// Another query must give true.
    Flag(Key),
}

include!(concat!(env!("OUT_DIR"), "/opencl.rs"));

pub fn find(key: Key) -> &'static Query {
    let found = PLATFORM.iter().chain(DEVICE).find(|query| query.key == key);
    found.expect("the key's row has an id")
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Version(version) => version.fmt(f),
            Self::Extension(name) => name.fmt(f),
            Self::Flag(key) => key.fmt(f),
        }
    }
}
