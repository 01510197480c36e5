//! One key's values in a report, as `get` prints them.

use schema::{Key, Role, Value};
use serde::Serialize;

use crate::keys;
use crate::node::Selection;

#[derive(Debug, PartialEq, Serialize)]
pub struct FoundValue {
    pub host: String,
    /// `None` for a value of the machine as a whole.
    pub device: Option<String>,
    pub value: Option<Value>,
}

/// One for each selected device, or one for the machine if the value is its own.
pub fn look_up(key: Key, selection: &Selection) -> Vec<FoundValue> {
    let node = selection.node;
    let found = |device: Option<&String>, value: Option<&Value>| FoundValue {
        host: node.title().into(),
        device: device.cloned(),
        value: value.cloned(),
    };
    // A source that sees no device can still have given its version. An empty platform is not the devices' own.
    let is_only_of_source = || {
        selection
            .devices
            .iter()
            .all(|device| device.get(key).is_none())
            && node.get(key).is_some()
            && !key.has(Role::Platform)
    };
    if keys::is_of_machine(key) || is_only_of_source() {
        return vec![found(None, node.get(key))];
    }
    selection
        .devices
        .iter()
        .map(|device| found(Some(&device.id), device.get(key)))
        .collect()
}
