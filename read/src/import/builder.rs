//! Fills in one device from a tool's fields.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use schema::catalogue::Kind;
use schema::{Answer, Device, Key, Unavailable, Value, Values};
use serde_json::Number;

use super::numbers::{self, Converted};
use super::table::{Action, Table, Target};
use super::values;

/// No real list is this long, and each number that is appended copies the list.
const MAX_LIST_LENGTH: usize = 64;
/// How much of an unknown field name goes into its key.
const MAX_KEY_CHARACTERS: usize = 100;

/// A device, or a source's values of the whole system, while its lines are read.
pub struct DeviceBuilder {
    pub table: &'static Table,
    /// The pool or instruction set that is being read: what `*` stands for in keys.
    pub instance: String,
    /// A tree, since a `Device` inserts in linear time and unknown field names have no bound.
    answers: BTreeMap<Key, Answer>,
    precision: BTreeMap<Key, Number>,
    /// The set whose members are being listed.
    open_set: Option<Key>,
    /// The keys whose values are built from several lines.
    accumulated: BTreeSet<Key>,
    /// Of those, the one that the last line added to.
    open_list: Option<Key>,
    /// The keys that hold a number for each axis, and how many axes they have.
    dimensions: BTreeMap<Key, usize>,
}

impl DeviceBuilder {
    pub fn new(table: &'static Table) -> Self {
        Self {
            table,
            instance: String::new(),
            answers: BTreeMap::new(),
            precision: BTreeMap::new(),
            open_set: None,
            accumulated: BTreeSet::new(),
            open_list: None,
            dimensions: BTreeMap::new(),
        }
    }

    pub fn get(&self, key: Key) -> Option<&Value> {
        self.answers.get(&key)?.as_ref().ok()
    }

    pub fn has(&self, key: Key) -> bool {
        self.get(key).is_some()
    }

    pub fn values(&self) -> impl Iterator<Item = (Key, &Value)> {
        let answers = self.answers.iter();
        answers.filter_map(|(key, answer)| Some((*key, answer.as_ref().ok()?)))
    }

    pub fn set(&mut self, key: Key, value: impl Into<Value>) {
        self.answers.insert(key, Ok(value.into()));
    }

    /// Sets a value that later lines may add to.
    pub fn set_accumulated(&mut self, key: Key, value: Value) {
        self.accumulated.insert(key);
        self.open_list = Some(key);
        self.set(key, value);
    }

    /// Takes the values of later lines of the same device.
    pub fn absorb(&mut self, later: Self) {
        self.answers.extend(later.answers);
        self.precision.extend(later.precision);
        self.accumulated.extend(later.accumulated);
        self.dimensions.extend(later.dimensions);
    }

    /// Records why a field has no value.
    pub fn set_unavailable(&mut self, field_name: &str, why: Unavailable) {
        self.open_set = None;
        if let Some(key) = self.table.key(field_name).filter(|key| !self.has(*key)) {
            self.answers.insert(key, Err(why));
        }
    }

    /// Where lines are left out: drops the set or list that may have gone on in them.
    pub fn drop_open_lists(&mut self) {
        for key in [self.open_set.take(), self.open_list.take()]
            .into_iter()
            .flatten()
        {
            self.answers.remove(&key);
        }
    }

    /// Whether the field name's key has a value already, as when a second device has begun.
    pub fn is_repeated(&self, field_name: &str) -> bool {
        match self.table.action(field_name) {
            Some(
                Action::Store(Target::Key(key))
                | Action::LastNumber(key)
                | Action::Spread(&[key, ..]),
            ) => self.has(key),
            _ => false,
        }
    }

    /// For text that was cut off: drops the lists and sums, which may lack some of their lines.
    pub fn drop_accumulated(&mut self) {
        for key in &self.accumulated {
            self.answers.remove(key);
        }
    }

    /// For text that was cut off: drops the open set, and the last line's value, which may have gone on below it.
    pub fn drop_unfinished(&mut self, last_field_name: &str) {
        if let Some(set) = self.open_set.take() {
            self.answers.remove(&set);
        }
        if let Some(key) = self.table.key(last_field_name) {
            self.answers.remove(&key);
        }
    }

    pub fn into_device(mut self) -> Device {
        // If an axis is missing, the others are in the wrong places.
        for (key, axes) in std::mem::take(&mut self.dimensions) {
            if self
                .get(key)
                .and_then(Value::as_numbers)
                .is_none_or(|list| list.len() != axes)
            {
                self.answers.remove(&key);
            }
        }
        let mut device = Device {
            precision: self.precision.into_iter().collect(),
            ..Device::default()
        };
        // In the order of the keys, each goes to the end of its block.
        for (key, answer) in self.answers {
            device.record(key, answer);
        }
        device
    }

    pub fn to_values(&self) -> Values {
        let values = self.values();
        values.map(|(key, value)| (key, value.clone())).collect()
    }

    /// Takes a line. One that is not understood is kept as text under its own field name.
    pub fn add_line(&mut self, field_name: &str, text: &str) {
        let text = text.trim();
        let action = self.table.action(field_name);
        if !matches!(action, Some(Action::StartSet(_) | Action::Member { .. })) {
            self.open_set = None;
        }
        self.open_list = None;
        if values::is_placeholder(text) {
            return;
        }
        let is_understood = action.is_some_and(|action| self.apply(action, text).is_some());
        if !is_understood {
            self.keep_as_text(field_name, text);
        }
    }

    fn keep_as_text(&mut self, field_name: &str, text: &str) {
        if let Some(key) = self.imported_key(field_name).filter(|_| !text.is_empty()) {
            self.set(key, text);
        }
    }

    /// The key of a line that the table lacks.
    pub fn imported_key(&self, field_name: &str) -> Option<Key> {
        // A prompt or a log line that strayed in can name a user or a host.
        if !field_name.starts_with(char::is_alphabetic) || field_name.contains(['@', '$']) {
            return None;
        }
        let words = field_name.split(|character: char| !character.is_alphanumeric());
        let name = words.filter(|word| !word.is_empty()).join("_");
        Some(Key::parse(&format!(
            "{}.imported.{:.MAX_KEY_CHARACTERS$}",
            self.table.source,
            name.to_lowercase()
        )))
    }

    fn resolve(&self, target: Target) -> Key {
        match target {
            Target::Key(key) => key,
            Target::Template(template) => template.with(&self.instance),
        }
    }

    /// `None` if the text is not what the action expects.
    fn apply(&mut self, action: Action, text: &str) -> Option<()> {
        match action {
            Action::Ignore => Some(()),
            Action::Store(target) => {
                let key = self.resolve(target);
                self.store(key, values::convert(key, text))
            }
            Action::FirstWord(key) => {
                self.store(key, values::convert(key, text.split(' ').next()?))
            }
            Action::LastNumber(key) => {
                let text = numbers::delocalized(text);
                let last = numbers::decimals(&text).pop();
                self.store(key, last.and_then(|number| number.convert(key.unit())))
            }
            Action::Hex(key) => {
                let hex = format!("0x{}", text.trim_start_matches("0x"));
                self.store(key, values::convert(key, &hex))
            }
            Action::Spread(keys) => self.spread(keys, text),
            Action::Append(target) => self.append(self.resolve(target), text),
            Action::Axis(target) => self.append_axis(self.resolve(target), 3, text),
            Action::AxisOfTwo(target) => self.append_axis(self.resolve(target), 2, text),
            Action::PartialSum(key) | Action::Sum(key) => self.add_to_sum(key, text),
            Action::Total(key) => {
                let terms = self.get(key).and_then(Value::as_u64).unwrap_or(0);
                self.set_accumulated(key, numbers::count(text)?.max(terms).into());
                Some(())
            }
            Action::StartSet(set) => {
                self.start_set(set, text);
                Some(())
            }
            Action::Member { set, name } => {
                if let Some(set) = set {
                    self.start_set(set, text);
                }
                self.add_member(name, text)
            }
        }
    }

    fn store(&mut self, key: Key, converted: Option<Converted>) -> Option<()> {
        // Where a tool prints a value twice, the second is often a part of something else.
        if self.has(key) {
            return Some(());
        }
        let Converted { value, step } = converted?;
        if let Some(step) = step {
            self.precision.insert(key, step);
        }
        self.set(key, value);
        Some(())
    }

    fn spread(&mut self, keys: &[Key], text: &str) -> Option<()> {
        // With more numbers than keys, the commas may part thousands.
        let ungrouped = numbers::delocalized(text);
        let is_grouped = numbers::integers(text).len() > keys.len()
            && numbers::integers(&ungrouped).len() == keys.len();
        let mut numbers = numbers::integers(if is_grouped { &ungrouped } else { text }).into_iter();
        for &key in keys {
            if key.property()?.kind == Kind::Bool {
                self.set(key, values::flag(text)?);
            } else if let Some(number) = numbers.next()
                && let Some(converted) = number.convert(key.unit())
            {
                self.set(key, converted.value);
            }
        }
        Some(())
    }

    fn append(&mut self, key: Key, text: &str) -> Option<()> {
        self.accumulated.insert(key);
        let next = numbers::first(text, key.property()?.unit)?.value.as_u64()?;
        let earlier = self.get(key).and_then(Value::as_numbers);
        let mut list = earlier.unwrap_or_default().to_vec();
        list.truncate(MAX_LIST_LENGTH);
        list.push(next.into());
        self.set(key, Value::numbers(list));
        Some(())
    }

    fn append_axis(&mut self, key: Key, axes: usize, text: &str) -> Option<()> {
        self.dimensions.insert(key, axes);
        self.append(key, text)
    }

    fn add_to_sum(&mut self, key: Key, text: &str) -> Option<()> {
        let term = numbers::count(text)?;
        let earlier = self.get(key).and_then(Value::as_u64).unwrap_or(0);
        self.set_accumulated(key, earlier.saturating_add(term).into());
        Some(())
    }

    /// Stores nothing, since a heading alone does not show the set to be empty: the text may be cut off below it.
    fn start_set(&mut self, set: Key, text: &str) {
        // clinfo says "(n/a)" where the device lacks the whole query.
        self.open_set = if text == "(n/a)" { None } else { Some(set) };
    }

    fn add_member(&mut self, name: &str, text: &str) -> Option<()> {
        let set = self.open_set?;
        let earlier = self.get(set).and_then(Value::as_names);
        let mut names = earlier.cloned().unwrap_or_default();
        if values::flag(text)? {
            names.insert(name.into());
        }
        self.set(set, Value::Names(names));
        Some(())
    }
}
