//! HIP's rows of the catalogue.

use schema::{Answer, Key, Reason, keys};

use crate::driver::version::Version;
use crate::driver::wire::{Integer, Wire};

/// A value of `hipDeviceAttribute_t`.
pub struct Attribute {
    pub key: Key,
    /// The oldest first.
    ids: &'static [AttributeId],
    /// The member of the properties struct that must have the same value.
    pub equals: Option<MemberElement>,
}

struct AttributeId {
    since: Version,
    id: u32,
}

/// A member of the properties struct, or one element of it.
pub struct MemberElement {
    pub key: Key,
    pub element: Option<usize>,
}

/// A member of `hipDeviceProp_t`, with its offset in each layout that has it.
pub struct Member {
    pub key: Key,
    pub wire: Wire,
    pub r0000: Option<usize>,
    pub r0600: Option<usize>,
}

include!(concat!(env!("OUT_DIR"), "/hip.rs"));

impl Attribute {
    pub fn id_in(&self, release: Version) -> Answer<u32> {
        match self.ids.iter().rfind(|id| id.since <= release) {
            Some(current) => Ok(current.id),
            None => Err(Reason::NeedsVersion.because(format!("HIP {}", self.ids[0].since))),
        }
    }
}
