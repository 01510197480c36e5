//! `clinfo --json`. Each value is put back into the form of `--raw`, and read as that is.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::Format;
use super::clinfo::{self, RAW_LABELS};
use super::sheet::Sheet;
use crate::ReadError;
use crate::join::View;

pub const FORMAT: Format = Format {
    tool: "clinfo --json",
    is_start: |line| line.contains("\"platforms\""),
    is_sign: |line| {
        line.contains("\"CL_PLATFORM_")
            || line.contains("\"CL_DEVICE_")
            || line.contains("\"CL_ICDL_NAME\"")
            || line.replace(' ', "").contains("\"platforms\":[]")
    },
    read,
};

/// These are objects that repeat a name, of which JSON readers keep only one.
const LOSSY: [&str; 2] = [
    "CL_DEVICE_OPENCL_C_ALL_VERSIONS",
    "CL_DEVICE_ILS_WITH_VERSION",
];

#[derive(Deserialize)]
struct Output {
    platforms: Vec<Map<String, Json>>,
    #[serde(default)]
    devices: Vec<Devices>,
}

#[derive(Deserialize)]
struct Devices {
    #[serde(default)]
    online: Vec<Map<String, Json>>,
}

fn read(text: &str) -> Result<Vec<View>, ReadError> {
    // Where one output follows another, its opening brace went with the one before.
    let start = text.find("\"platforms\"").unwrap_or(0);
    let parse = |json: &str| {
        Output::deserialize(&mut serde_json::Deserializer::from_str(&format!(
            "{{{json}"
        )))
    };
    let (output, truncated) = match parse(&text[start..]) {
        Ok(output) => (output, false),
        Err(error) => {
            // Text that was cut off is closed again before its last query, within a device or a platform.
            let kept = text
                .rmatch_indices("\"CL_")
                .take(64)
                .map(|(at, _)| text[start.min(at)..at].trim_end().trim_end_matches(','));
            let mut closed = kept
                .cartesian_product(["}]}]}", "}]}"])
                .map(|(kept, ending)| parse(&format!("{kept}{ending}")));
            let line = text[..start].lines().count() + error.line();
            let repaired = (error.is_eof() || line >= text.lines().count().saturating_sub(3))
                .then(|| closed.find_map(Result::ok))
                .flatten();
            (
                repaired.ok_or_else(|| ReadError::Malformed {
                    tool: FORMAT.tool,
                    line,
                    cause: error.to_string(),
                })?,
                true,
            )
        }
    };
    let sheet = |queries: &Map<String, Json>| {
        let mut sheet = Sheet::new("opencl", &RAW_LABELS);
        // Whether the LUID is valid must be known before it is read.
        let ordered = queries
            .iter()
            .sorted_by_key(|(name, _)| !name.ends_with("LUID_VALID_KHR"));
        ordered
            .filter(|(name, _)| !LOSSY.contains(&name.as_str()))
            .for_each(|(name, value)| clinfo::put(&mut sheet, name, &raw(value)));
        sheet
    };
    let devices = output
        .devices
        .iter()
        .map(|devices| devices.online.iter().map(sheet).collect())
        .chain(std::iter::repeat_with(Vec::new));
    Ok(clinfo::views(
        output.platforms.iter().map(sheet).zip(devices).collect(),
        truncated,
    ))
}

fn raw(value: &Json) -> String {
    // The number is taken over its decoding, which is wrong for Intel's IP version.
    let number = |object: &Json| {
        object
            .get("raw")
            .or(object.get(" raw "))
            .and_then(Json::as_u64)
            .map(|number| format!("{number:#x}"))
    };
    match value {
        Json::String(text) => text.clone(),
        Json::Array(items) => items.iter().map(raw).join(" "),
        Json::Object(_) if let Some(number) = number(value) => number,
        Json::Object(members) => members
            .iter()
            .map(|(name, member)| format!("{name}:{}", raw(member)))
            .join(" "),
        other => other.to_string(),
    }
}
