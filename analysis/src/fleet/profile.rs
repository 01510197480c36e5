//! What a fleet keeps of a device or a host: its compared values, sorted by key. Like things share one profile, and
//! profiles share their entries, so a fleet costs little more than its distinct values.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use schema::Value;
use schema::catalogue::{self, Property};

use crate::check::is_within_tolerance;
use crate::keys::KeyPatterns;
use crate::sheet::{self, Sheet};

/// These tell one maker's board from another's with the same GPU, which is no fault.
const BOARD_IDS: &[&str] = &[
    "nvml.pci_info.pci_sub_system_id",
    "cuda.gpu_pci_subsystem_id",
    "pci.subsystem_device",
    "pci.subsystem_vendor",
    "pci.revision",
    "pci.device",
    "nvml.pci_info.pci_device_id",
    "cuda.gpu_pci_device_id",
    "nvml.board_part_number",
];

/// Parts of the keys whose values come with the board, and so compare only between like boards.
const OF_BOARD: &[&str] = &[
    "vbios",
    "inforom",
    "power_management",
    "power_limit",
    "power1_",
    "temperature_threshold",
    "clock",
];

/// An admin sets these, so they compare between all boards that have the same default.
const POWER_CAPS: [(&str, &str); 3] = [
    (
        "nvml.enforced_power_limit",
        "nvml.power_management_default_limit",
    ),
    (
        "nvml.power_management_limit",
        "nvml.power_management_default_limit",
    ),
    ("drm.power1_cap", "drm.power1_cap_default"),
];

/// Keys that change with a common row, though it does not rest on them.
const FOLLOWERS: [(&str, &str); 7] = [
    ("pci.current_link_width", "device.pcie_width"),
    ("pci.narrowest_link.width", "device.pcie_width"),
    ("host.nvidia_module_version", "device.driver_version"),
    ("nvml.nvml_version", "device.driver_version"),
    ("nvml.gsp_firmware_version", "device.driver_version"),
    ("opencl.driver_version", "device.driver_version"),
    ("nvml.power_management_limit", "device.power_limit"),
];

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub key: String,
    /// The board's id, where the value depends on the board.
    pub board: Option<String>,
    /// `None` where the device is known to have none.
    pub value: Option<Value>,
    /// The common row that repeats this key.
    pub common: Option<&'static str>,
    /// How far a rounded number may be off, as the bits of a float.
    step: u64,
    /// Worked-out rows only repeat the drivers' own, and keys that the catalogue lacks may be readings.
    pub is_judged: bool,
}

pub type Profile = Arc<[Arc<Entry>]>;

/// Which differences count.
#[derive(Clone, Copy)]
pub enum Strictness {
    /// Between like machines, memory may differ by this fraction, and boards may be of different makers.
    Peers(f64),
    /// One machine at two times.
    Exact,
}

impl Entry {
    /// What profiles are sorted and matched by.
    pub fn subject(&self) -> (&str, Option<&str>) {
        (&self.key, self.board.as_deref())
    }

    pub fn property(&self) -> Option<&'static Property> {
        catalogue::find(self.common.unwrap_or(&self.key))
    }

    pub fn is_ignored(&self, ignore: &KeyPatterns) -> bool {
        ignore.matches(&self.key) || self.common.is_some_and(|common| ignore.matches(common))
    }

    pub fn agrees_with(&self, other: &Self, strictness: Strictness) -> bool {
        let step = f64::from_bits(self.step).max(f64::from_bits(other.step));
        match (&self.value, &other.value, strictness) {
            (Some(a), Some(b), _) if sheet::equal(a, b, step) => true,
            (Some(a), Some(b), Strictness::Peers(tolerance)) => {
                BOARD_IDS.contains(&&*self.key) || is_within_tolerance(&self.key, a, b, tolerance)
            }
            (a, b, _) => a == b,
        }
    }
}

pub fn find<'a>(profile: &'a Profile, key: &str) -> Option<&'a Entry> {
    profile
        .binary_search_by(|entry| entry.key.as_str().cmp(key))
        .ok()
        .map(|position| &*profile[position])
}

/// Hands out one copy of each distinct entry and profile.
#[derive(Default)]
pub struct Interner {
    entries: HashSet<Arc<Entry>>,
    profiles: foldhash::HashMap<Vec<usize>, Profile>,
}

impl Interner {
    /// The values that like devices should agree on.
    pub fn compared(&mut self, sheet: &Sheet) -> Profile {
        let board = BOARD_IDS
            .iter()
            .take(3)
            .find_map(|key| sheet.get(*key)?.answer.ok())
            .map(Value::to_string);
        let worked_out = sheet
            .iter()
            .filter(|(key, _)| key.starts_with("device."))
            .filter_map(|(key, entry)| Some((catalogue::find(key)?.key, entry)));
        let repeated = worked_out.flat_map(|(row, entry)| {
            entry
                .facts
                .iter()
                .filter_map(move |fact| Some((fact.repeats()?, row)))
        });
        let common: foldhash::HashMap<_, _> = repeated
            .sorted_by_key(|(_, row)| {
                std::cmp::Reverse(catalogue::find(row).map(|row| row.position))
            })
            .collect();
        let known = sheet
            .iter()
            .filter(|(key, entry)| entry.is_known() && entry.class(key).is_compared());
        self.profile(known.map(|(key, entry)| {
            Entry {
                key: key.to_string(),
                board: match POWER_CAPS.iter().find(|(cap, _)| cap == key) {
                    Some((_, default)) => sheet
                        .get(*default)
                        .and_then(|default| default.answer.ok())
                        .map(Value::to_string),
                    None => board
                        .clone()
                        .filter(|_| OF_BOARD.iter().any(|part| key.contains(part))),
                },
                value: entry.answer.ok().cloned(),
                common: common.get(&**key).copied().or(FOLLOWERS
                    .iter()
                    .find(|(follower, _)| follower == key)
                    .map(|(_, row)| *row)),
                step: entry.step.to_bits(),
                is_judged: !["device", "arch"].contains(&catalogue::source_of(key))
                    && catalogue::find(key).is_some(),
            }
        }))
    }

    /// Values that are only looked at, in the order of their keys.
    pub fn plain<'a>(&mut self, values: impl Iterator<Item = (&'a String, &'a Value)>) -> Profile {
        let entry = |(key, value): (&String, &Value)| Entry {
            key: key.clone(),
            board: None,
            value: Some(value.clone()),
            common: None,
            step: 0,
            is_judged: false,
        };
        values.map(|value| self.entry(entry(value))).collect()
    }

    fn profile(&mut self, entries: impl Iterator<Item = Entry>) -> Profile {
        let entries = entries.map(|entry| self.entry(entry)).collect_vec();
        let addresses = entries.iter().map(address).collect();
        self.profiles
            .entry(addresses)
            .or_insert_with(|| entries.into())
            .clone()
    }

    fn entry(&mut self, entry: Entry) -> Arc<Entry> {
        self.entries.get(&entry).cloned().unwrap_or_else(|| {
            let entry = Arc::new(entry);
            self.entries.insert(entry.clone());
            entry
        })
    }
}

/// Tells shared things apart without comparing them.
pub fn address<T: ?Sized>(shared: &Arc<T>) -> usize {
    Arc::as_ptr(shared).addr()
}
