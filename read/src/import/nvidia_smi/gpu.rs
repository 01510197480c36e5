//! One GPU or MIG slice while it is read: what the text of each of its lines means.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use schema::catalogue::Group;
use schema::keys::nvml::gpu_fabric_info::{self as fabric, health_mask};
use schema::keys::nvml::{self, grid_license};
use schema::{Device, ErrorCause, Key, Reason, SourceId, Unavailable, Value};

use super::messages;
use crate::import::builder::DeviceBuilder;
use crate::import::field_name::normalize;
use crate::import::table::{self, Action, Table, Target};

static DEVICE: LazyLock<Table> = LazyLock::new(|| Table::new(SourceId::Nvml, &table::NVIDIA_SMI));

/// The reasons for low clocks that are worth telling even if the others are not known.
const SLOWDOWNS: [&str; 4] = [
    "hw_slowdown",
    "hw_thermal_slowdown",
    "hw_power_brake_slowdown",
    "sw_thermal_slowdown",
];

/// Whether a fault would be lost with this key's line.
pub fn can_show_fault(key: Key) -> bool {
    const OUTSIDE_HEALTH_GROUP: [Key; 5] = [
        nvml::CURRENT_CLOCKS_EVENT_REASONS,
        nvml::CURR_PCIE_LINK_WIDTH,
        nvml::COMPUTE_MODE,
        fabric::STATE,
        fabric::STATUS,
    ];
    key.property().is_some_and(|row| row.group == Group::Health)
        || OUTSIDE_HEALTH_GROUP.contains(&key)
}

pub struct GpuBuilder {
    values: DeviceBuilder,
    errors: BTreeMap<Key, LineError>,
    /// The sums whose last term has yet to come.
    unfinished_sums: BTreeSet<Key>,
    /// The sums whose last term, that of device memory or the total, is "N/A".
    sums_of_a_part: BTreeSet<Key>,
    /// A slice counts the errors of on-chip memory only, so its sums have no last term.
    is_slice: bool,
    has_any_value: bool,
    has_unreadable_health: bool,
}

struct LineError {
    why: Unavailable,
    /// The key of the line alone, where it is one of several that make a sum or a set.
    own_key: Option<Key>,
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
            sums_of_a_part: BTreeSet::new(),
            is_slice: false,
            has_any_value: false,
            has_unreadable_health: false,
        }
    }

    pub fn of_slice() -> Self {
        Self {
            is_slice: true,
            ..Self::new(None)
        }
    }

    /// Whether a fault may be missing from what was read.
    pub fn is_damaged(&self) -> bool {
        let lacks_term = self.unfinished_sums.iter().any(|sum| self.values.has(*sum));
        self.has_unreadable_health || (!self.is_slice && (lacks_term || !self.has_any_value))
    }

    /// The key that a line gives its value, or a part of it, to.
    pub fn key(field_name: &str) -> Option<Key> {
        match DEVICE.action(field_name)? {
            Action::Store(Target::Key(key))
            | Action::Append(Target::Key(key))
            | Action::Hex(key)
            | Action::PartialSum(key)
            | Action::Sum(key)
            | Action::Total(key) => Some(key),
            Action::Member { set, .. } => set,
            _ => None,
        }
    }

    pub fn bus_id(&self) -> Option<&str> {
        self.values.get(nvml::pci_info::BUS_ID)?.as_text()
    }

    pub fn add(&mut self, field_name: &str, text: &str) {
        let key = Self::key(field_name);
        self.has_any_value |= !text.is_empty();
        self.note_term(field_name, text);
        if key == Some(fabric::STATUS) && self.add_fabric_status(text) {
            return;
        }
        if let Some(why) = messages::error(text) {
            self.add_error(field_name, why);
        } else if text.is_empty() {
            self.has_unreadable_health |= key.is_some_and(can_show_fault);
        } else if !messages::is_absence(text) {
            match key {
                Some(key) => self.add_value(key, field_name, text),
                None => self.values.add_line(field_name, text),
            }
        }
    }

    /// Of the errors on the lines of one key, the first that names a cause is kept.
    pub fn add_error(&mut self, field_name: &str, why: Unavailable) {
        let own_key = self.values.imported_key(field_name);
        let Some(key) = Self::key(field_name).or(own_key) else {
            return;
        };
        let is_vague =
            |why: &Unavailable| matches!(why.cause(), None | Some(ErrorCause::Unexplained));
        let earlier = self.errors.get(&key);
        if earlier.is_none_or(|earlier| is_vague(&earlier.why) && !is_vague(&why)) {
            self.errors.insert(key, LineError { why, own_key });
        }
    }

    fn note_term(&mut self, field_name: &str, text: &str) {
        match DEVICE.action(field_name) {
            Some(Action::PartialSum(sum)) => {
                self.unfinished_sums.insert(sum);
            }
            Some(Action::Sum(sum) | Action::Total(sum)) => {
                self.unfinished_sums.remove(&sum);
                self.sums_of_a_part
                    .extend(messages::is_absence(text).then_some(sum));
            }
            _ => {}
        }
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
        if can_show_fault(key)
            && let Some(kept_as_text) = self.values.imported_key(field_name)
            && self.values.has(kept_as_text)
        {
            self.has_unreadable_health = true;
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
        for sum in self.sums_of_a_part {
            if device.integer(sum) == Some(0) {
                device.remove(sum);
            }
        }
        remove_placeholders(&mut device);
        file_unknown_lines_as_readings(&mut device);
        record_errors(&mut device, self.errors);
        // Readings are never compared, so they need no precision.
        device
            .precision
            .retain(|key, _| device.properties.contains(key));
        device
    }
}

/// A sum or a set is wrong without one of its lines, so an error takes its place. But one whose other lines show a fault
/// stays, and the error goes under the line's own key.
fn record_errors(device: &mut Device, errors: BTreeMap<Key, LineError>) {
    let shows_fault = |value: &Value| {
        value.as_u64() > Some(0) || SLOWDOWNS.iter().any(|reason| value.has(reason))
    };
    let mut by_key = BTreeMap::new();
    for (key, LineError { why, own_key }) in errors {
        let stays = can_show_fault(key) && device.get(key).is_some_and(shows_fault);
        by_key.insert(own_key.filter(|_| stays).unwrap_or(key), why);
    }
    let has_error = |key| by_key.contains_key(&key);
    device.identity.retain(|key, _| !has_error(key));
    device.readings.retain(|key, _| !has_error(key));
    device.properties.to_mut().retain(|key, _| !has_error(key));
    device.unavailable.to_mut().extend(by_key);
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
