//! `clinfo --json`. Each value is put back into the form of `--raw`, and read as that is.

use itertools::Itertools;
use schema::join::Listing;
use schema::keys::opencl;
use schema::order::Ordered;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::clinfo_platform::{self, CONSTANTS, Platform};
use super::importer::Importer;
use crate::error::ReadError;

const FIRST_MEMBER: &str = "\"platforms\"";

pub const IMPORTER: Importer = Importer {
    tool: "clinfo --json",
    is_first_line: |line| line.contains(FIRST_MEMBER),
    is_own_line: |line| {
        line.contains("\"CL_PLATFORM_")
            || line.contains("\"CL_DEVICE_")
            || line.contains("\"CL_ICDL_NAME\"")
            || (line.contains(FIRST_MEMBER) && line.replace(' ', "").contains("\"platforms\":[]"))
    },
    read,
};

/// Values by OpenCL's constant.
type Queries = Map<String, Json>;

#[derive(Deserialize)]
struct Output {
    platforms: Vec<Queries>,
    /// One entry for each platform.
    #[serde(default)]
    devices: Vec<PlatformDevices>,
}

#[derive(Deserialize)]
struct PlatformDevices {
    #[serde(default)]
    online: Vec<Queries>,
}

fn read(text: &str) -> Result<Vec<Listing>, ReadError> {
    // Where one output follows another, its opening brace went with the one before.
    let (before, members) = text.split_at(text.find(FIRST_MEMBER).unwrap_or(0));
    let error = match parse(members) {
        Ok(output) => return clinfo_platform::listings(platforms(&output), false),
        Err(error) => error,
    };
    let line = before.lines().count() + error.line();
    // A prompt or a code fence may follow the cut.
    let is_cut_off = error.is_eof() || line >= text.lines().count().saturating_sub(3);
    if is_cut_off && let Some(output) = parse_cut_off(members) {
        return clinfo_platform::listings(platforms(&output), true);
    }
    Err(ReadError::Malformed {
        tool: IMPORTER.tool,
        line,
        cause: error.to_string(),
    })
}

/// Parses an output that lacks its opening brace, and leaves what follows it.
fn parse(members: &str) -> serde_json::Result<Output> {
    let json = format!("{{{members}");
    Output::deserialize(&mut serde_json::Deserializer::from_str(&json))
}

/// Closes the JSON again before one of its last queries, within a device or within a platform.
fn parse_cut_off(members: &str) -> Option<Output> {
    /// The constants in a bit field's value look like queries too.
    const MAX_TRIES: usize = 64;
    for (query, _) in members.rmatch_indices("\"CL_").take(MAX_TRIES) {
        let kept = members[..query].trim_end().trim_end_matches(',');
        for closing in ["}]}]}", "}]}"] {
            if let Ok(output) = parse(&format!("{kept}{closing}")) {
                return Some(output);
            }
        }
    }
    None
}

fn platforms(output: &Output) -> Vec<Platform> {
    let mut platforms = Vec::new();
    for queries in &output.platforms {
        let platform = platforms.push_mut(Platform::new(&CONSTANTS));
        for (constant, text) in as_raw_lines(queries) {
            platform.properties.add_line(constant, &text);
        }
    }
    for (platform, devices) in platforms.iter_mut().zip(&output.devices) {
        for queries in &devices.online {
            platform.devices.begin();
            for (constant, text) in as_raw_lines(queries) {
                platform.add_to_device(constant, &text);
            }
        }
    }
    platforms
}

fn as_raw_lines(queries: &Queries) -> impl Iterator<Item = (&str, String)> {
    // How other values are read depends on these.
    let is_later = |constant: &str| {
        !matches!(
            CONSTANTS.key(constant),
            Some(opencl::LUID_VALID_KHR | opencl::NAME | opencl::COMPILER_AVAILABLE)
        )
    };
    // These are objects that repeat a name, of which JSON readers keep only one.
    let is_lossy = |constant: &str| {
        matches!(
            CONSTANTS.key(constant),
            Some(opencl::OPENCL_C_ALL_VERSIONS | opencl::ILS_WITH_VERSION)
        )
    };
    queries
        .iter()
        .filter(|(constant, _)| !is_lossy(constant))
        .ordered_by_key(|(constant, _)| is_later(constant))
        .map(|(constant, value)| (constant.as_str(), as_raw_text(value)))
}

fn as_raw_text(value: &Json) -> String {
    // The number is taken over its decoding, which is wrong for Intel's IP version.
    let raw = value.get("raw").or(value.get(" raw "));
    if let Some(number) = raw.and_then(Json::as_u64) {
        return format!("{number:#x}");
    }
    match value {
        Json::String(text) => text.clone(),
        Json::Array(items) => items.iter().map(as_raw_text).join(" "),
        Json::Object(members) => members
            .iter()
            .map(|(name, member)| format!("{name}:{}", as_raw_text(member)))
            .join(" "),
        other => other.to_string(),
    }
}
