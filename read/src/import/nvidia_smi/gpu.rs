//! One GPU or MIG slice while it is read: what the text of each of its lines means.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use schema::catalogue::Group;
use schema::keys::nvml::gpu_fabric_info::{self as fabric, health_mask};
use schema::keys::nvml::{self, grid_license};
use schema::{Device, Key, Reason, SourceId, Unavailable};

use super::messages;
use crate::import::builder::DeviceBuilder;
use crate::import::field_name::normalize;
use crate::import::table::{self, Action, Table, Target};

static DEVICE: LazyLock<Table> = LazyLock::new(|| Table::new(SourceId::Nvml, &table::NVIDIA_SMI));

pub struct GpuBuilder {
    values: DeviceBuilder,
    /// These outrank any value, since a sum or a set is wrong without one of its lines.
    errors: BTreeMap<Key, Unavailable>,
    /// The sums whose last term has yet to come.
    unfinished_sums: BTreeSet<Key>,
}

impl GpuBuilder {
    pub fn new(bus_id: Option<&str>) -> Self {
        let mut values = DeviceBuilder::new(&DEVICE);
        if let Some(bus_id) = bus_id {
            values.set(nvml::pci_info::BUS_ID, bus_id);
        }
        Self {
            values,
            errors: BTreeMap::new(),
            unfinished_sums: BTreeSet::new(),
        }
    }

    /// The key that a line gives its value, or a part of it, to.
    pub fn key(field_name: &str) -> Option<Key> {
        match DEVICE.action(field_name)? {
            Action::Store(Target::Key(key))
            | Action::Append(Target::Key(key))
            | Action::Hex(key)
            | Action::PartialSum(key)
            | Action::Sum(key) => Some(key),
            Action::Member { set, .. } => set,
            _ => None,
        }
    }

    pub fn bus_id(&self) -> Option<&str> {
        self.values.get(nvml::pci_info::BUS_ID)?.as_text()
    }

    pub fn add(&mut self, field_name: &str, text: &str) {
        let key = Self::key(field_name);
        self.note_term(field_name);
        if key == Some(fabric::STATUS) && self.add_fabric_status(text) {
            return;
        }
        if let Some(why) = messages::error(text) {
            self.add_error(field_name, why);
        } else if !text.is_empty() && !messages::is_absence(text) {
            match key {
                Some(key) => self.add_value(key, field_name, text),
                None => self.values.add_line(field_name, text),
            }
        }
    }

    pub fn add_error(&mut self, field_name: &str, why: Unavailable) {
        if let Some(key) = Self::key(field_name).or_else(|| self.values.imported_key(field_name)) {
            self.errors.entry(key).or_insert(why);
        }
    }

    fn note_term(&mut self, field_name: &str) {
        match DEVICE.action(field_name) {
            Some(Action::PartialSum(sum)) => self.unfinished_sums.insert(sum),
            Some(Action::Sum(sum)) => self.unfinished_sums.remove(&sum),
            _ => return,
        };
    }

    fn add_value(&mut self, key: Key, field_name: &str, text: &str) {
        match (key, normalize(text).as_str()) {
            (health_mask::DEGRADED_BW, "full") => self.values.set(key, false),
            (health_mask::DEGRADED_BW, "degraded") => self.values.set(key, true),
            (grid_license::IS_LICENSED, status) if status.starts_with("licensed") => {
                self.values.set(key, true);
            }
            (grid_license::IS_LICENSED, status) if status.starts_with("unlicensed") => {
                self.values.set(key, false);
                if status.contains("restricted") {
                    let is_restricted = !status.contains("unrestricted");
                    self.values.set(grid_license::IS_RESTRICTED, is_restricted);
                }
            }
            (fabric::CLIQUE_ID | fabric::CLUSTER_UUID, _) if self.is_registering() => {}
            _ => self.values.add_line(field_name, text),
        }
        // A word that a later release has for a fault must not pass for health.
        let is_of_health = key.property().is_some_and(|row| row.group == Group::Health);
        if (is_of_health || key == fabric::STATUS || key == fabric::STATE)
            && let Some(kept_as_text) = self.values.imported_key(field_name)
            && self.values.has(kept_as_text)
        {
            self.add_error(field_name, Reason::Malformed.because(text));
        }
    }

    /// The fabric's other values mean nothing until the GPU's registration has completed.
    fn is_registering(&self) -> bool {
        let state = self.values.get(fabric::STATE);
        state.is_some_and(|state| state.as_text() != Some("completed"))
    }

    /// The status is a result code, so here an error's message is the value. False if the text is no status.
    fn add_fabric_status(&mut self, text: &str) -> bool {
        if self.is_registering() {
            return true;
        }
        let code = match normalize(text).as_str() {
            "success" | "nvmlsuccess" => Some(0),
            "notsupported" => Some(messages::NOT_SUPPORTED),
            // The query for the state and the status has failed.
            _ if self.errors.contains_key(&fabric::STATE) => None,
            _ => messages::error(text).and_then(|why| Some(why.error?.code)),
        };
        code.inspect(|code| self.values.set(fabric::STATUS, *code))
            .is_some()
    }

    pub fn into_device(self, truncated: bool) -> Device {
        let mut device = self.values.into_device();
        if truncated {
            for sum in self.unfinished_sums {
                device.remove(sum);
            }
            device.remove(nvml::SUPPORTED_MEMORY_CLOCKS);
        }
        remove_placeholders(&mut device);
        file_unknown_lines_as_readings(&mut device);
        let has_error = |key| self.errors.contains_key(&key);
        device.identity.retain(|key, _| !has_error(key));
        device.readings.retain(|key, _| !has_error(key));
        device.properties.to_mut().retain(|key, _| !has_error(key));
        device.unavailable.to_mut().extend(self.errors);
        // Readings are never compared, so they need no precision.
        device
            .precision
            .retain(|key, _| device.properties.contains(key));
        device
    }
}

/// Outside a rack-scale system the positions are made up, and there is no PCIe generation 0.
fn remove_placeholders(device: &mut Device) {
    use nvml::platform_info::{CHASSIS_SERIAL_NUMBER, HOST_ID, SLOT_NUMBER, TRAY_INDEX};
    let has_chassis = device.get(CHASSIS_SERIAL_NUMBER).is_some();
    let is_position = |key| [SLOT_NUMBER, TRAY_INDEX, HOST_ID].contains(&key);
    device
        .identity
        .retain(|key, _| has_chassis || !is_position(key));
    if device.integer(nvml::HOST_MAX_PCIE_LINK_GENERATION) == Some(0) {
        device.remove(nvml::HOST_MAX_PCIE_LINK_GENERATION);
    }
}

/// Most of the lines that have no key are readings, and would fill every comparison with noise.
fn file_unknown_lines_as_readings(device: &mut Device) {
    let properties = std::mem::take(&mut device.properties).into_inner();
    let (known, unknown): (Vec<_>, Vec<_>) = properties
        .into_iter()
        .partition(|(key, _)| key.listed().is_some());
    *device.properties.to_mut() = known.into();
    device.readings.extend(unknown);
}
