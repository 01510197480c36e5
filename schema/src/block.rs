//! A part of a report that like devices and nodes share.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A value that is cheap to clone, hash and compare. It is equal by its content, whether or not it is shared.
#[derive(Debug, Default)]
pub struct Block<T>(Arc<Hashed<T>>);

#[derive(Clone, Debug, Default)]
struct Hashed<T> {
    content: T,
    hash: OnceLock<u64>,
}

impl<T: Clone> Block<T> {
    /// Copies the content first if it is shared.
    pub fn to_mut(&mut self) -> &mut T {
        let own = Arc::make_mut(&mut self.0);
        own.hash.take();
        &mut own.content
    }

    pub fn into_inner(self) -> T {
        Arc::unwrap_or_clone(self.0).content
    }
}

impl<T: Hash> Block<T> {
    fn content_hash(&self) -> u64 {
        let hasher = foldhash::quality::FixedState::default();
        *self.0.hash.get_or_init(|| hasher.hash_one(&self.0.content))
    }
}

impl<T> From<T> for Block<T> {
    fn from(content: T) -> Self {
        Self(Arc::new(Hashed {
            content,
            hash: OnceLock::new(),
        }))
    }
}

impl<T> Clone for Block<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Block<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.content
    }
}

impl<T: Hash + Eq> PartialEq for Block<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.content_hash() == other.content_hash() && **self == **other)
    }
}

impl<T: Hash + Eq> Eq for Block<T> {}

impl<T: Hash> Hash for Block<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.content_hash());
    }
}

impl<T: Serialize> Serialize for Block<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.content.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Block<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::from)
    }
}

impl<T: JsonSchema> JsonSchema for Block<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_touches_no_other_holder_and_is_seen_by_equality() {
        let shared = Block::from(vec![1]);
        let mut changed = shared.clone();
        assert_eq!(changed, Block::from(vec![1]));
        changed.to_mut().push(2);
        assert_eq!(*shared, [1]);
        assert_eq!(changed, Block::from(vec![1, 2]));
    }
}
