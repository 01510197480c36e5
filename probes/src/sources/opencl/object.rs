//! Asks a platform or a device only what it is known to understand.
//!
//! Vendors reuse ids, so a query outside its version or extension can return another's answer.

use itertools::Itertools;
use schema::catalogue::Kind;
use schema::{Answer, Key, Reason, Unavailable};

use super::decode::Format;
use super::tables::{Need, Query, find};
use crate::driver::version::Version;
use crate::driver::wire::{Integer, Wire};
use crate::session::Session;

/// Gives the bytes of the answer to a query's id.
pub type GetInfo<'a> = &'a dyn Fn(u32) -> Answer<Vec<u8>>;

/// A platform or a device.
pub struct Object<'a> {
    get_info: GetInfo<'a>,
    version: Answer<Version>,
    extensions: Answer,
}

impl<'a> Object<'a> {
    pub fn new(
        session: &Session,
        get_info: GetInfo<'a>,
        version_key: Key,
        extensions_key: Key,
    ) -> Self {
        Self {
            get_info,
            version: session.for_key(version_key, || read_version(get_info, version_key)),
            extensions: session.for_key(extensions_key, || read(get_info, find(extensions_key))),
        }
    }

    pub fn ask(&self, query: &Query) -> Answer {
        if query.needs.is_empty() {
            return read(self.get_info, query);
        }
        for need in query.needs {
            if self.meets(need)? {
                return read(self.get_info, query);
            }
        }
        Err(unmet(query.needs))
    }

    fn meets(&self, need: &Need) -> Answer<bool> {
        Ok(match need {
            Need::Version(version) => self.version.clone()? >= *version,
            Need::Extension(name) => self.extensions.as_ref().map_err(Clone::clone)?.has(name),
            Need::Flag(key) => self.ask(find(*key))?.as_u64() != Some(0),
        })
    }
}

fn unmet(needs: &[Need]) -> Unavailable {
    let alternatives = needs.iter().join(" or ");
    match needs[0] {
        Need::Version(_) => Reason::NeedsVersion.because(alternatives),
        Need::Extension(_) => Reason::NeedsExtension.because(alternatives),
        Need::Flag(key) => Reason::Unsupported.because(format!("{key} is false")),
    }
}

/// The text reads "OpenCL 3.0" and then whatever the vendor adds.
fn read_version(get_info: GetInfo, key: Key) -> Answer<Version> {
    let text = read(get_info, find(key))?.to_string();
    let version = text.split(' ').nth(1).and_then(Version::parse);
    version.ok_or_else(|| Reason::Malformed.because("the OpenCL version cannot be read"))
}

/// Runs a query, whatever it needs.
pub fn read(get_info: GetInfo, query: &Query) -> Answer {
    let bytes = get_info(query.id)?;
    // NVIDIA and PoCL write some bit fields in 32 bits. Every bit that has a name is among those.
    let kind = query.key.property().map(|property| property.kind);
    let is_short_bit_field = matches!(kind, Some(Kind::Flags(_)))
        && query.format == Format::Common(Wire::Scalar(Integer::U64))
        && bytes.len() == 4;
    if is_short_bit_field {
        return Wire::Scalar(Integer::U32).decode(&bytes);
    }
    query.format.decode(&bytes)
}
