//! Fills in one device from a tool's labelled lines, by a table in `imports/`.
//!
//! A row has labels, joined by `|`, and keys without their source. Labels match whatever their case, spacing and
//! punctuation. The keys are one of:
//!
//! | Keys | Meaning |
//! |---|---|
//! | `-` | The line says nothing that is kept |
//! | `a b c` | The line's numbers, in order. A boolean key takes a leading yes or no |
//! | `a[]` | One more number of a list |
//! | `a+`, `+name`, `a+name` | Starts a set; adds a name to it if the line says yes; does both |
//! | `a:first`, `a:last`, `a:hex`, `a:sum` | The first word, the last number, hex with no `0x`, or one term of a sum |

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::values;
use crate::catalogue::{self, Kind, Property};
use crate::{Device, Value};

/// Lower case letters and digits alone.
pub fn squash(label: &str) -> String {
    label
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|character| character.to_ascii_lowercase())
        .collect()
}

#[derive(Default)]
pub struct Labels(pub HashMap<String, &'static str>);

impl Labels {
    pub fn parse(table: &'static str) -> Self {
        let rows = table.lines().skip(1).filter_map(|row| row.split_once('\t'));
        Self(
            rows.flat_map(|(labels, keys)| {
                labels.split('|').map(move |label| (squash(label), keys))
            })
            .collect(),
        )
    }

    /// Adds labels that can be derived from the catalogue's own rows.
    pub fn with(mut self, source: &str, label: impl Fn(&Property) -> Option<String>) -> Self {
        for property in catalogue::of_source(source) {
            if let Some(label) = label(property) {
                self.0.entry(squash(&label)).or_insert(property.name());
            }
        }
        self
    }

    pub fn get(&self, label: &str) -> Option<&'static str> {
        self.0.get(&squash(label)).copied()
    }
}

#[derive(Clone)]
pub struct Sheet {
    pub device: Device,
    source: &'static str,
    labels: &'static Labels,
    /// What `*` stands for in keys.
    pub role: String,
    /// The set that `+name` rows add to.
    set: Option<String>,
    /// The keys whose values are built from several lines.
    pub piecewise: BTreeSet<String>,
}

impl Sheet {
    pub fn new(source: &'static str, labels: &'static Labels) -> Self {
        Self {
            device: Device::default(),
            source,
            labels,
            role: String::new(),
            set: None,
            piecewise: BTreeSet::new(),
        }
    }

    pub fn labels(&self) -> &'static Labels {
        self.labels
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.device.get(&self.key(name))
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.device.insert(self.key(name), value.into());
    }

    /// Whether the label is known and its key has a value already, as when a second device has begun.
    pub fn repeats(&self, label: &str) -> bool {
        self.labels
            .get(label)
            .and_then(|keys| self.get(keys.split([' ', ':']).next()?))
            .is_some()
    }

    /// Drops what may have gone on where the text was cut off: an open set, and the last label's value.
    pub fn drop_unfinished(&mut self, label: &str) {
        for name in self
            .set
            .take()
            .as_deref()
            .into_iter()
            .chain(self.labels.get(label))
        {
            self.device.remove(&self.key(name));
        }
    }

    /// Takes a line. One that is not understood is kept under its own label.
    pub fn put(&mut self, label: &str, text: &str) {
        let text = text.trim();
        let keys = self.labels.get(label);
        let is_understood = match (keys, values::gap(text)) {
            (Some(keys), Some(Some(why))) if catalogue::find(&self.key(keys)).is_some() => {
                self.device.record(self.key(keys), Err(why));
                true
            }
            (_, Some(_)) => true,
            (Some(keys), None) => self.fill(keys, text).is_some(),
            (None, None) => false,
        };
        if !keys.is_some_and(|keys| keys.contains('+')) {
            self.set = None;
        }
        let words = label
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .join("_")
            .to_lowercase();
        // A prompt or a log line that strayed in can name a user or a host.
        let is_label = label.starts_with(char::is_alphabetic) && !label.contains(['@', '$']);
        if !is_understood && !text.is_empty() && is_label {
            self.device.insert(
                format!("{}.imported.{words:.100}", self.source),
                text.into(),
            );
        }
    }

    fn key(&self, name: &str) -> String {
        format!("{}.{}", self.source, name.replace('*', &self.role))
    }

    fn fill(&mut self, keys: &str, text: &str) -> Option<()> {
        if keys == "-" {
            return Some(());
        }
        if let Some((set, name)) = keys.split_once('+') {
            return self.add_name(set, name, text);
        }
        if keys.contains(' ') {
            return self.spread(keys, text);
        }
        let (name, form) = keys.split_once([':', '[']).unwrap_or((keys, ""));
        let property = catalogue::find(&self.key(name))?;
        if ["]", "sum"].contains(&form) {
            self.piecewise.insert(self.key(name));
        }
        let (value, step) = match (form, self.get(name)) {
            ("]", list) => {
                let (next, _) = values::numbers(text, false)
                    .first()?
                    .convert(property.unit)?;
                // No list is this long, and appending to an endless one would take quadratic time.
                let earlier = list
                    .and_then(Value::as_numbers)
                    .unwrap_or_default()
                    .iter()
                    .take(64)
                    .cloned();
                (Value::numbers(earlier.chain([next.as_u64()?.into()])), None)
            }
            ("sum", sum) => (
                text.parse::<u64>()
                    .ok()?
                    .saturating_add(sum.and_then(Value::as_u64).unwrap_or(0))
                    .into(),
                None,
            ),
            // Where a tool prints a value twice, the second is often a part of something else.
            (_, Some(_)) => return Some(()),
            ("first", _) => values::convert(property, text.split(' ').next()?)?,
            ("last", _) => values::numbers(text, false)
                .last()?
                .convert(property.unit)?,
            ("hex", _) => {
                values::convert(property, &format!("0x{}", text.trim_start_matches("0x")))?
            }
            _ => values::convert(property, text)?,
        };
        self.device
            .precision
            .extend(step.map(|step| (self.key(name), step)));
        self.set(name, value);
        Some(())
    }

    fn add_name(&mut self, set: &str, name: &str, text: &str) -> Option<()> {
        if !set.is_empty() {
            // clinfo says "(n/a)" where the device lacks a whole query.
            self.set = (text != "(n/a)").then(|| set.into());
        }
        let set = self
            .set
            .clone()
            .or_else(|| name.is_empty().then(String::new))?;
        let mut names = self
            .get(&set)
            .and_then(Value::as_names)
            .cloned()
            .unwrap_or_default();
        if !name.is_empty() && values::flag(text)? {
            names.insert(name.into());
        }
        // A heading by itself does not show the set to be empty: the text may be cut off below it.
        if !name.is_empty() {
            self.set(&set, Value::Names(names));
        }
        Some(())
    }

    fn spread(&mut self, keys: &str, text: &str) -> Option<()> {
        let numbers = values::numbers(text, true);
        let mut numbers = numbers.iter();
        for name in keys.split(' ') {
            let property = catalogue::find(&self.key(name))?;
            if property.kind == Kind::Bool {
                self.set(name, values::flag(text)?);
            } else if let Some((value, _)) = numbers
                .next()
                .and_then(|number| number.convert(property.unit))
            {
                self.set(name, value);
            }
        }
        Some(())
    }
}
