//! Values that no GPU can have. They become findings, and never common rows.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use schema::catalogue::{self, Kind, Unit};
use schema::{Device, DeviceKind, Value};

/// This many impossible attributes of one API are not a coincidence.
const SHIFTED: usize = 4;

/// A row of `data/plausible.tsv`. The bounds are far outside any GPU so far, in the key's own unit.
struct Range {
    least: f64,
    most: f64,
    zero_is_unknown: bool,
}

static PLAUSIBLE: LazyLock<HashMap<&str, Range>> = LazyLock::new(|| {
    let rows = include_str!("../../data/plausible.tsv")
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect_tuple().expect("four cells"));
    let number = |cell: &str| cell.parse().expect("a number");
    let ranges =
        |(least, most, zero, keys): (&'static str, &'static str, &'static str, &'static str)| {
            keys.split(' ').map(move |key| {
                (
                    key,
                    Range {
                        least: number(least),
                        most: number(most),
                        zero_is_unknown: zero == "unknown",
                    },
                )
            })
        };
    rows.flat_map(ranges).collect()
});

#[derive(Debug, Default)]
pub struct Doubts {
    pub impossible: Vec<String>,
    /// The API whose attribute ids are off, so that even its plausible values mean something else.
    pub shifted: Option<&'static str>,
}

impl Doubts {
    pub fn of(device: &Device) -> Self {
        if device.kind() != DeviceKind::Gpu {
            return Self::default();
        }
        let impossible = device
            .properties
            .iter()
            .filter(|(key, value)| !is_plausible(key, value))
            .map(|(key, _)| key.clone())
            .collect_vec();
        let is_shifted = |api: &&str| {
            impossible
                .iter()
                .filter(|key| is_attribute(key, api))
                .count()
                >= SHIFTED
        };
        Self {
            shifted: ["cuda", "hip"].into_iter().find(is_shifted),
            impossible,
        }
    }

    pub fn cover(&self, key: &str) -> bool {
        self.impossible.iter().any(|impossible| impossible == key)
            || self.shifted.is_some_and(|api| is_attribute(key, api))
    }
}

/// Whether a key is one that the API is asked for by number.
pub fn is_attribute(key: &str, api: &str) -> bool {
    catalogue::source_of(key) == api
        && catalogue::find(key)
            .is_some_and(|property| property.column("id").or(property.column("ids")).is_some())
}

fn is_plausible(key: &str, value: &Value) -> bool {
    let Some(property) = catalogue::find(key) else {
        return true;
    };
    match (
        property.kind,
        value.as_f64(),
        PLAUSIBLE.get(key).or(PLAUSIBLE.get(property.key)),
    ) {
        (Kind::Bool, ..) => value.as_bool().is_some() || matches!(value.as_u64(), Some(0 | 1)),
        (_, Some(number), Some(range)) => {
            let is_warp = key.contains("warp_size") || key.contains("front_");
            let fits = (range.least..=range.most).contains(&number)
                && (!is_warp || (number as u64).is_power_of_two());
            fits || (number == 0.0 && range.zero_is_unknown)
        }
        (_, None, Some(_)) => false,
        // Level Zero and HIP give -1 for what they do not know or cannot fit.
        (Kind::Int, Some(number), None) => {
            number >= 0.0 || property.unit != Unit::Bytes || property.source() != "cuda"
        }
        _ => true,
    }
}
