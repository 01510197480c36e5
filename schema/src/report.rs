//! The report: what the drivers of one node said, and nothing concluded from it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Value;
use crate::catalogue::{self, Class};
use crate::read::blocks;

/// The format version that this release writes, and the newest that it reads.
pub const SCHEMA_VERSION: u32 = 1;

/// Values by key. The keys are sorted, so like devices serialise to the same bytes.
pub type Values = BTreeMap<String, Value>;

/// Fields that a later release added. They are kept, so a report that passes through stays whole.
pub type Extra = BTreeMap<String, serde_json::Value>;

/// What the drivers of one node said about its devices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "gpucaps report")]
pub struct Report {
    /// The format version. Added fields and keys do not change it.
    #[schemars(extend("const" = SCHEMA_VERSION))]
    pub schema_version: u32,
    pub tool: Tool,
    /// When the report was collected, in UTC. Imports may lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub collected_at: Option<String>,
    /// Host names, serials and ids have been replaced by pseudonyms.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    #[serde(default)]
    pub host: Host,
    #[serde(default)]
    pub sources: Vec<Source>,
    /// One entry for each physical device or partition, ordered by PCI address with CPUs last.
    pub devices: Vec<Device>,
    #[serde(default, deserialize_with = "blocks::shared_links")]
    pub links: Arc<Vec<Link>>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            tool: Tool {
                name: "gpucaps".into(),
                version: env!("CARGO_PKG_VERSION").into(),
                extra: Extra::new(),
            },
            collected_at: None,
            redacted: false,
            host: Host::default(),
            sources: Vec::new(),
            devices: Vec::new(),
            links: Arc::default(),
            extra: Extra::new(),
        }
    }
}

/// The program that wrote the report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    pub name: String,
    pub version: String,
    #[serde(flatten)]
    pub extra: Extra,
}

/// The machine that holds the devices.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    /// Imports may lack it. Reports without a name never count as one host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The user's own tags, such as a rack or a partition.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(default)]
    pub properties: Values,
    #[serde(flatten)]
    pub extra: Extra,
}

/// How asking one API, or one driver of it, went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// The prefix of the keys that this source gives.
    pub name: String,
    /// Which driver, for an API that can have several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<String>,
    pub status: Status,
    /// The file that was loaded, with links resolved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// What went wrong, and in which call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The end of what the driver printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// How long the source took to answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elapsed_ms: Option<u64>,
    /// The tool whose output these values were read from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported_from: Option<String>,
    /// That output was cut off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// Values of the whole system, and of platforms that have no device.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: Values,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Source {
    pub fn new(name: &str, status: Status) -> Self {
        Self {
            name: name.into(),
            status,
            ..Self::default()
        }
    }

    /// What went wrong, or else where the values came from.
    pub fn note(&self) -> Option<String> {
        let imported = self
            .imported_from
            .as_ref()
            .map(|tool| format!("imported from {tool}"));
        self.detail.clone().or(imported).or(self.library.clone())
    }

    /// The name, with the driver where there is one: `opencl@pocl`.
    pub fn title(&self) -> String {
        self.driver.as_ref().map_or_else(
            || self.name.clone(),
            |driver| format!("{}@{driver}", self.name),
        )
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// The source answered, with at least one device.
    #[default]
    Ok,
    /// Its library or files are not installed.
    Absent,
    /// It works, and sees no device.
    NoDevices,
    /// It returned an error. What it gave before that is kept, as for a crash or a time-out.
    Failed,
    Crashed,
    TimedOut,
    /// The user left it out.
    Skipped,
}

impl Status {
    /// Whether the source may have left out devices or values that exist.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Failed | Self::Crashed | Self::TimedOut)
    }
}

/// A physical device or a partition of one, however many APIs see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Device {
    /// Names the device within this report only.
    pub id: String,
    pub name: String,
    /// The `id` of the physical device that this MIG slice, partition or tile belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// What tells this device from a like one: addresses, serials and indices.
    #[serde(default, deserialize_with = "blocks::own_values")]
    pub identity: Values,
    /// Capabilities, configuration and software.
    #[serde(default, deserialize_with = "blocks::shared_values")]
    pub properties: Arc<Values>,
    /// Values that change from one moment to the next.
    #[serde(default, deserialize_with = "blocks::own_values")]
    pub readings: Values,
    /// Keys that were asked for and have no value. A key in no block was not collected.
    #[serde(default, deserialize_with = "blocks::shared_reasons")]
    pub unavailable: Arc<BTreeMap<String, Unavailable>>,
    /// The step that an imported value was rounded to. Values within a step compare equal.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub precision: BTreeMap<String, f64>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum DeviceKind {
    Gpu,
    Accelerator,
    Cpu,
}

impl Device {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.properties
            .get(key)
            .or_else(|| self.identity.get(key))
            .or_else(|| self.readings.get(key))
    }

    pub fn values(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.identity
            .iter()
            .chain(self.properties.iter())
            .chain(&self.readings)
    }

    /// Stores a value in the block that its class belongs to, replacing whatever the key held.
    pub fn insert(&mut self, key: String, value: Value) {
        self.remove(&key);
        let block = match catalogue::find(&key).map(|property| property.class) {
            Some(Class::Identity) => &mut self.identity,
            Some(Class::Reading) => &mut self.readings,
            _ => Arc::make_mut(&mut self.properties),
        };
        block.insert(key, value);
    }

    /// Stores a value, or the reason that there is none.
    pub fn record(&mut self, key: String, answer: Answer) {
        match answer {
            Ok(value) => self.insert(key, value),
            Err(why) => {
                self.remove(&key);
                Arc::make_mut(&mut self.unavailable).insert(key, why);
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        if self.unavailable.contains_key(key) {
            Arc::make_mut(&mut self.unavailable).remove(key);
        }
        if self.properties.contains_key(key) {
            return Arc::make_mut(&mut self.properties).remove(key);
        }
        self.identity
            .remove(key)
            .or_else(|| self.readings.remove(key))
    }

    /// Takes over all that `other` holds, under the keys that `rename` gives.
    pub fn absorb(&mut self, other: Device, rename: impl Fn(String) -> String) {
        let renamed = |(key, value)| (rename(key), value);
        self.identity
            .extend(other.identity.into_iter().map(renamed));
        self.readings
            .extend(other.readings.into_iter().map(renamed));
        Arc::make_mut(&mut self.properties).extend(
            Arc::unwrap_or_clone(other.properties)
                .into_iter()
                .map(renamed),
        );
        self.precision.extend(
            other
                .precision
                .into_iter()
                .map(|(key, step)| (rename(key), step)),
        );
        let mut unavailable = Arc::unwrap_or_clone(std::mem::take(&mut self.unavailable));
        unavailable.extend(
            Arc::unwrap_or_clone(other.unavailable)
                .into_iter()
                .map(|(key, why)| (rename(key), why)),
        );
        unavailable.retain(|key, _| self.get(key).is_none());
        self.unavailable = Arc::new(unavailable);
    }

    /// Whether the source with this key prefix saw the device.
    pub fn is_seen_by(&self, source: &str) -> bool {
        let prefix = format!("{source}.");
        let holds = |block: &Values| {
            let mut keys = block.range(prefix.clone()..).map(|(key, _)| key);
            // Every source that knows the address contributes to `pci.address`.
            keys.find(|key| *key != "pci.address")
                .is_some_and(|key| key.starts_with(&prefix))
        };
        holds(&self.identity) || holds(&self.properties) || holds(&self.readings)
    }

    pub fn kind(&self) -> DeviceKind {
        let is = |kind: &str| {
            let named = |key| self.get(key).and_then(Value::as_text) == Some(kind);
            self.get("opencl.type").is_some_and(|types| types.has(kind))
                || named("hsa.device")
                || named("level_zero.properties.type")
        };
        // Only these three APIs list anything but GPUs.
        let typed = ["opencl.type", "hsa.device", "level_zero.properties.type"]
            .iter()
            .any(|key| self.get(key).is_some());
        match () {
            () if !typed || is("gpu") => DeviceKind::Gpu,
            () if is("cpu") => DeviceKind::Cpu,
            () => DeviceKind::Accelerator,
        }
    }
}

/// A driver's reply to one question.
pub type Answer<T = Value> = Result<T, Unavailable>;

/// Why a key has no value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Unavailable {
    pub reason: Reason,
    /// The version or extension that is needed, or the driver's error.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Reason {
    /// The driver or device is older than the query.
    #[strum(to_string = "needs version")]
    NeedsVersion,
    #[strum(to_string = "needs extension")]
    NeedsExtension,
    /// The driver says that the device has no such value.
    Unsupported,
    /// The user may not ask.
    Denied,
    /// Another process was using the device, so it was not measured.
    Busy,
    /// The call failed.
    Error,
    /// The answer had the wrong size or encoding.
    Malformed,
    /// The driver's answers contradict each other, so the value is withheld.
    Inconsistent,
    /// A reason that a later release added.
    #[serde(untagged)]
    #[strum(to_string = "{0}")]
    Other(String),
}

impl Reason {
    pub fn because(self, detail: impl ToString) -> Unavailable {
        Unavailable {
            reason: self,
            detail: detail.to_string(),
            extra: Extra::new(),
        }
    }

    /// Whether the device is known to lack the value, as opposed to the value being unknown.
    pub fn is_absence(&self) -> bool {
        matches!(
            self,
            Self::NeedsVersion | Self::NeedsExtension | Self::Unsupported
        )
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.detail.as_str() {
            "" => self.reason.fmt(f),
            detail => write!(f, "{}: {detail}", self.reason),
        }
    }
}

/// What one source says of the way from one device to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub from: String,
    pub to: String,
    pub source: String,
    #[serde(default, deserialize_with = "blocks::shared_values")]
    pub properties: Arc<Values>,
    #[serde(flatten)]
    pub extra: Extra,
}
