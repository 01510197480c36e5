//! Keys as users type and read them.

use itertools::Itertools;
use schema::catalogue;
use wildmatch::WildMatch;

use crate::Node;

/// The keys that hold a device's own UUID, the best first.
pub(crate) const UUIDS: [&str; 5] = [
    "nvml.uuid",
    "cuda.uuid",
    "hsa.uuid",
    "level_zero.properties.uuid",
    "opencl.uuid_khr",
];

#[derive(Debug, thiserror::Error)]
#[error("there is no key \"{key}\"{}", suggestion.as_ref().map(|key| format!(". Did you mean \"{key}\"?")).unwrap_or_default())]
pub struct UnknownKey {
    key: String,
    suggestion: Option<&'static str>,
}

/// Accepts a key that the catalogue or one of the reports has.
pub fn check<'a>(key: &str, nodes: impl IntoIterator<Item = &'a Node>) -> Result<(), UnknownKey> {
    let holds = |node: &Node| {
        let of_device = |device: &schema::Device| {
            device.get(key).is_some() || device.unavailable.contains_key(key)
        };
        node.get(key).is_some() || node.report.devices.iter().any(of_device)
    };
    if catalogue::find(key).is_some() || nodes.into_iter().any(holds) {
        return Ok(());
    }
    let typed = key.to_lowercase();
    let likeness = |property: &catalogue::Property| {
        let constant = property
            .constant()
            .is_some_and(|constant| constant.eq_ignore_ascii_case(key));
        let similar =
            |known: &str| strsim::normalized_damerau_levenshtein(&known.to_lowercase(), &typed);
        if constant {
            1.0
        } else {
            similar(property.key).max(similar(property.name()))
        }
    };
    let scored = catalogue::all()
        .iter()
        .rev()
        .map(|property| (likeness(property), property.key));
    let best = scored
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(score, _)| *score > 0.6);
    Err(UnknownKey {
        key: key.into(),
        suggestion: best.map(|(_, key)| key),
    })
}

/// As [`check`], for keys that may hold a `*`. Those are accepted as they are.
pub fn check_patterns<'a, 'p>(
    patterns: impl IntoIterator<Item = &'p String>,
    nodes: impl IntoIterator<Item = &'a Node> + Clone,
) -> Result<(), UnknownKey> {
    patterns
        .into_iter()
        .filter(|key| !key.contains('*'))
        .try_for_each(|key| check(key, nodes.clone()))
}

/// Whether a key is of a machine as a whole, and not of a device.
pub fn is_of_machine(key: &str) -> bool {
    ["host", "node"].contains(&catalogue::source_of(key))
}

/// The label of a key, with its role or driver where it has one.
pub fn label(key: &str) -> String {
    let Some(property) = catalogue::find(key) else {
        return key.into();
    };
    let driver = key
        .split('.')
        .next()
        .and_then(|prefix| prefix.split_once('@'))
        .map(|(_, driver)| driver);
    let role = property
        .key
        .contains('*')
        .then(|| key.split('.').nth(2))
        .flatten();
    match [role, driver].into_iter().flatten().join(", ") {
        qualifier if qualifier.is_empty() => property.label.into(),
        qualifier => format!("{} ({qualifier})", property.label),
    }
}

/// Keys to leave out. A `*` stands for any text.
#[derive(Clone, Default)]
pub struct KeyPatterns(Vec<WildMatch>);

impl KeyPatterns {
    pub fn new<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Self {
        Self(
            patterns
                .into_iter()
                .map(|pattern| WildMatch::new(pattern.as_ref()))
                .collect(),
        )
    }

    pub fn matches(&self, key: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(key))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
