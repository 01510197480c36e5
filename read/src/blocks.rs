//! Parses a device's large blocks once for each distinct text. Like devices have the same bytes there, so a
//! fleet's reports share a few parsed blocks.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::thread::LocalKey;

use serde::de::{DeserializeOwned, Deserializer, Error, MapAccess, Visitor};

use super::quick;
use crate::{Link, Unavailable, Value, Values, catalogue};

/// Where every node differs, remembering would only hold on to memory.
const MAX_REMEMBERED_BYTES: usize = 8 << 20;

struct Memory<T> {
    parsed: HashMap<Arc<str>, Arc<T>, foldhash::fast::RandomState>,
    /// The next block is mostly the same again, which takes less time to see than to hash it.
    last: Option<(Arc<str>, Arc<T>)>,
    bytes: usize,
}

impl<T> Default for Memory<T> {
    fn default() -> Self {
        Self {
            parsed: HashMap::default(),
            last: None,
            bytes: 0,
        }
    }
}

thread_local! {
    static VALUES: RefCell<Memory<Values>> = RefCell::default();
    static LINKS: RefCell<Memory<Vec<Link>>> = RefCell::default();
    static REASONS: RefCell<Memory<BTreeMap<String, Unavailable>>> = RefCell::default();
}

pub fn shared_values<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Values>, D::Error> {
    shared(&VALUES, deserializer, name_numbered)
}

pub fn shared_reasons<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Arc<BTreeMap<String, Unavailable>>, D::Error> {
    shared(&REASONS, deserializer, |reasons| reasons)
}

pub fn shared_links<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Arc<Vec<Link>>, D::Error> {
    shared(&LINKS, deserializer, |links| links)
}

pub fn own_values<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Values, D::Error> {
    deserializer.deserialize_map(Sorted).map(name_numbered)
}

/// Builds a map in one pass, which for keys that are sorted already is quicker than inserting each.
struct Sorted;

impl<'de> Visitor<'de> for Sorted {
    type Value = Values;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Values, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

fn shared<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    memory: &'static LocalKey<RefCell<Memory<T>>>,
    deserializer: D,
    finish: fn(T) -> T,
) -> Result<Arc<T>, D::Error> {
    let text = &*quick::raw(deserializer)?;
    memory.with_borrow_mut(|memory| {
        if memory.last.as_ref().is_none_or(|(last, _)| **last != *text) {
            memory.last = memory
                .parsed
                .get_key_value(text)
                .map(|(text, known)| (text.clone(), known.clone()));
        }
        if let Some((_, known)) = &memory.last {
            return Ok(known.clone());
        }
        // The position is within the block, so the key before it is given instead.
        let explain = |error: serde_json::Error| {
            let before = text
                .lines()
                .nth(error.line().saturating_sub(1))
                .and_then(|line| line.get(..error.column()))
                .unwrap_or("");
            let key = before
                .rsplit_once("\":")
                .and_then(|(before, _)| before.rsplit('"').next())
                .unwrap_or("a block");
            D::Error::custom(format!(
                "{key}: {}, in the block that ends",
                error
                    .to_string()
                    .split(" at line")
                    .next()
                    .unwrap_or_default()
            ))
        };
        let block = Arc::new(finish(
            quick::suspended(|| serde_json::from_str(text)).map_err(explain)?,
        ));
        if memory.bytes > MAX_REMEMBERED_BYTES {
            *memory = Memory::default();
        }
        memory.bytes += text.len();
        memory.parsed.insert(text.into(), block.clone());
        Ok(block)
    })
}

/// Gives today's names to the ids, numbers and bits that were unknown to the release that wrote the report.
fn name_numbered(mut values: Values) -> Values {
    let numbered = |name: &String| name.starts_with("bit_") || name.starts_with("value_");
    let renamed = values.iter().filter_map(|(key, value)| {
        if let Some(id) = key
            .strip_prefix("cuda.attribute_")
            .and_then(|id| id.parse().ok())
        {
            let property =
                catalogue::of_source("cuda").find(|property| property.id() == Some(id))?;
            return Some((
                key.clone(),
                property.key.to_string(),
                property.decode(value.clone()),
            ));
        }
        let is_stale = match value {
            Value::Text(name) => numbered(name),
            Value::Names(names) => names.iter().any(numbered),
            _ => false,
        };
        Some((
            key.clone(),
            key.clone(),
            is_stale.then(|| catalogue::find(key))??.refresh(value),
        ))
    });
    for (old_key, key, value) in renamed.collect::<Vec<_>>() {
        values.remove(&old_key);
        values.insert(key, value);
    }
    values
}
