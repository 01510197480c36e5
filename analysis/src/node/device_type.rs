//! What like devices share.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use schema::{Block, Key, Value, Vendor};

use crate::derived::{self, Derived, DerivedRows, DeviceSpec};

/// Names one device type or node type, for a memo of what is worked out from it. No two types have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(usize);

impl TypeId {
    pub(super) fn next() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        Self(COUNT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A device's spec, and the rows that are derived from it.
#[derive(Debug)]
pub struct DeviceType {
    pub id: TypeId,
    pub spec: Block<DeviceSpec>,
    /// `None` for another maker, whose name is in `device.vendor`.
    pub vendor: Option<Vendor>,
    derived: OnceLock<Derived>,
}

impl DeviceType {
    pub(super) fn new(spec: Block<DeviceSpec>) -> Self {
        Self {
            id: TypeId::next(),
            vendor: derived::vendor(&spec),
            spec,
            derived: OnceLock::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.spec.device.name
    }

    pub fn derived(&self) -> &Derived {
        self.derived.get_or_init(|| derived::derive(&self.spec))
    }

    pub fn rows(&self) -> &DerivedRows {
        &self.derived().rows
    }

    /// A derived row, or a compared value as the driver gave it.
    pub fn get(&self, key: Key) -> Option<&Value> {
        if key.source().is_derived() {
            self.rows().get(key)
        } else {
            self.spec.raw(key)
        }
    }

    /// Whether no comparison could tell the two apart.
    pub fn is_identical_to(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.spec, &other.spec);
        self.id == other.id
            || (ours.device == theirs.device
                && ours.system == theirs.system
                && ours.is_partition() == theirs.is_partition()
                && self.rows() == other.rows())
    }
}
