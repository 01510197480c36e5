//! The catalogue: a row for each key, in `catalogue/<source>.tsv`, and the tables of sources and vendors.
//!
//! The first nine columns are the same in every table of keys. Any further ones tell the source's probe how to ask.

mod group;
mod kind;
mod property;
mod role;
mod source_id;
mod unit;
mod vendor;

pub use group::Group;
pub use kind::{Kind, Names};
pub use property::{Better, Class, Column, Property};
pub(crate) use property::{PROPERTIES, Relation};
pub use role::Role;
pub use source_id::SourceId;
pub use unit::Unit;
pub use vendor::{Vendor, VendorDescriptor};
