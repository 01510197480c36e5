//! clinfo as text: for people, `--raw`, and the unrelated program of that name that AMD ships.
//!
//! All three list the platforms first, and then each one's name again with its devices.

use std::sync::LazyLock;

use itertools::Itertools;
use schema::join::Listing;
use schema::keys::opencl;
use schema::{Role, SourceId};

use super::builder::DeviceBuilder;
use super::clinfo_platform::{self, CONSTANTS, Platform};
use super::field_name::normalize;
use super::importer::{Importer, indent, starts_with_any};
use super::table::{self, Table};
use crate::error::ReadError;
use crate::limits::MAX_DEVICES;

pub const HUMAN: Importer = Importer {
    tool: "clinfo",
    is_first_line: |line| line.starts_with("Number of platforms"),
    is_own_line: |line| {
        let field_names = [
            "Number of platforms ",
            "Platform Name ",
            "Device Name ",
            "Device Vendor ID ",
        ];
        starts_with_any(line, &field_names) && !line.ends_with(':')
    },
    read: |text| read(text, Dialect::Human),
};

pub const RAW: Importer = Importer {
    tool: "clinfo --raw",
    is_first_line: |line| line.starts_with("#PLATFORMS"),
    is_own_line: |line| {
        let field_names = ["#PLATFORMS", "CL_PLATFORM_NAME ", "CL_DEVICE_NAME "];
        starts_with_any(untagged(line), &field_names)
    },
    read: |text| read(text, Dialect::Raw),
};

pub const AMD: Importer = Importer {
    tool: "AMD's clinfo",
    is_first_line: HUMAN.is_first_line,
    is_own_line: |line| {
        let field_names = [
            "Number of platforms:",
            "Platform Profile:",
            "Max compute units:",
        ];
        starts_with_any(line, &field_names)
    },
    read: |text| read(text, Dialect::Amd),
};

static HUMAN_TABLE: LazyLock<Table> =
    LazyLock::new(|| Table::new(SourceId::Opencl, &table::CLINFO));
static AMD_TABLE: LazyLock<Table> =
    LazyLock::new(|| Table::new(SourceId::Opencl, &table::CLINFO_AMD));

/// What follows this heading is about the ICD loader, and repeats the devices' names.
const TRAILER: &str = "NULL platform behavior";
/// A line that is indented further than this goes on with the value above it.
const VALUE_COLUMN: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Human,
    Raw,
    Amd,
}

impl Dialect {
    fn table(self) -> &'static Table {
        match self {
            Self::Human => &HUMAN_TABLE,
            Self::Raw => &CONSTANTS,
            Self::Amd => &AMD_TABLE,
        }
    }

    fn begins_device(self, field_name: &str) -> bool {
        let first_key = match self {
            Self::Human | Self::Raw => opencl::NAME,
            Self::Amd => opencl::TYPE,
        };
        self.table().key(field_name) == Some(first_key)
    }

    /// A trimmed line's field name and value.
    fn split(self, line: &str) -> Option<(&str, &str)> {
        match self {
            Self::Human => split_at_gap(line).or_else(|| split_after_known_field_name(line)),
            Self::Raw => {
                let line = untagged(line);
                let (field_name, value) = line.split_once(' ').unwrap_or((line, ""));
                starts_with_any(field_name, &["CL_", "#"]).then_some((field_name, value))
            }
            Self::Amd => Some(line.split_once(':').unwrap_or((line, ""))),
        }
    }
}

/// A line without its `[NV/0]`.
fn untagged(line: &str) -> &str {
    line.strip_prefix('[')
        .and_then(|tagged| tagged.split_once(']'))
        .map_or(line, |(_, rest)| rest.trim_start())
}

/// Parts the columns at two spaces. A known field name may hold such a gap itself.
fn split_at_gap(line: &str) -> Option<(&str, &str)> {
    const MAX_GAPS: usize = 8;
    let mut splits = line
        .match_indices("  ")
        .take(MAX_GAPS)
        .map(|(at, _)| line.split_at(at));
    let first = splits.clone().next();
    splits
        .find(|(field_name, _)| HUMAN_TABLE.has(field_name))
        .or(first)
}

/// For a paste that has lost its gaps: parts the line after the longest field name that is known.
fn split_after_known_field_name(line: &str) -> Option<(&str, &str)> {
    const MAX_WORDS: usize = 12;
    let spaces = line.match_indices(' ').take(MAX_WORDS);
    let mut ends = spaces.map(|(at, _)| at).collect_vec();
    ends.push(line.len());
    let end = ends.iter().rfind(|end| HUMAN_TABLE.has(&line[..**end]))?;
    Some(line.split_at(*end))
}

fn read(text: &str, dialect: Dialect) -> Result<Vec<Listing>, ReadError> {
    let body = text.split_once(TRAILER).map_or(text, |(body, _)| body);
    let fields = fields(body, dialect);
    let mut parser = Parser::new(dialect);
    for (position, field) in fields.iter().enumerate() {
        if starts_with_any(field.name, &["ICD loader", "CL_ICDL"]) {
            break;
        }
        parser.add(field, fields.get(position + 1));
        if parser.platforms.len() > MAX_DEVICES {
            return Err(ReadError::TooManyDevices);
        }
    }

    let last_field_name = fields.last().map_or("", |field| field.name);
    let has_trailer = body.len() < text.len();
    let stops_in_list = !has_trailer
        && (stops_in_extensions(body, last_field_name)
            || (parser.last_device().is_some()
                && stops_in_extension_versions(body, last_field_name)));
    let truncated = stops_in_list || !parser.is_complete();
    if truncated && let Some(device) = parser.last_device() {
        device.drop_unfinished(last_field_name);
    }
    clinfo_platform::listings(parser.platforms, truncated)
}

/// A name with its value, which may have taken several lines.
struct Field<'a> {
    name: &'a str,
    value: String,
    /// Lines that are not are the shell's or a log's, unless their field name is known.
    is_indented: bool,
}

impl Field<'_> {
    fn is_platform_count(&self) -> bool {
        ["numberofplatforms", "platforms"].contains(&normalize(self.name).as_str())
    }

    fn is_device_count(&self) -> bool {
        ["numberofdevices", "devices"].contains(&normalize(self.name).as_str())
    }
}

fn fields(body: &str, dialect: Dialect) -> Vec<Field<'_>> {
    let mut fields: Vec<Field> = Vec::new();
    for line in body.lines().filter(|line| !line.trim().is_empty()) {
        if indent(line) > VALUE_COLUMN
            && let Some(above) = fields.last_mut()
        {
            above.value.push('\n');
            above.value.push_str(line.trim());
        } else if let Some((field_name, value)) = dialect.split(line.trim()) {
            fields.push(Field {
                name: field_name.trim(),
                value: value.trim().into(),
                is_indented: indent(line) > 0 || line.starts_with('['),
            });
        }
    }
    fields
}

struct Parser {
    dialect: Dialect,
    platforms: Vec<Platform>,
    /// How many platforms have begun to list their devices. None has while the platforms themselves are listed.
    device_sections: usize,
    announced_platforms: usize,
    announced_devices: usize,
}

impl Parser {
    fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            platforms: Vec::new(),
            device_sections: 0,
            announced_platforms: 0,
            announced_devices: 0,
        }
    }

    fn add(&mut self, field: &Field, next: Option<&Field>) {
        let table = self.dialect.table();
        let key = table.key(field.name);
        if field.is_device_count() {
            let count = field.value.parse().unwrap_or(0);
            self.announced_devices = self.announced_devices.saturating_add(count);
        } else if field.is_platform_count() {
            self.announced_platforms = field.value.parse().unwrap_or(0);
        } else if key == Some(opencl::PLATFORM_NAME) && next.is_some_and(Field::is_device_count) {
            self.device_sections += 1;
            let platform = self.listing_platform();
            platform.properties.add_line(field.name, &field.value);
        } else if key.is_some_and(|key| key.has(Role::Platform)) && self.device_sections == 0 {
            self.add_to_platform(field);
        } else if table.has(field.name) || (field.is_indented && self.device_sections > 0) {
            self.add_to_device(field);
        }
    }

    fn add_to_platform(&mut self, field: &Field) {
        let platform = match self.platforms.last_mut() {
            Some(last) if !last.properties.is_repeated(field.name) => last,
            _ => self.platforms.push_mut(Platform::new(self.dialect.table())),
        };
        platform.properties.add_line(field.name, &field.value);
    }

    fn add_to_device(&mut self, field: &Field) {
        let dialect = self.dialect;
        let devices = &mut self.listing_platform().devices;
        if dialect.begins_device(field.name) {
            devices.begin();
        }
        // A device ends with its extensions, except in `--raw`, whose field names no stray line has.
        let is_within_device = devices.last().is_some_and(|device| {
            dialect == Dialect::Raw || !device.has(opencl::EXTENSIONS) || !device.has(opencl::NAME)
        });
        if is_within_device || dialect.table().has(field.name) {
            clinfo_platform::add_line(devices.current(), field.name, &field.value);
        }
    }

    /// The platform whose devices are being listed. A paste may lack its heading and its own values.
    fn listing_platform(&mut self) -> &mut Platform {
        self.device_sections = self.device_sections.max(1);
        if self.platforms.len() < self.device_sections {
            self.platforms.push(Platform::new(self.dialect.table()));
        }
        &mut self.platforms[self.device_sections - 1]
    }

    fn last_device(&mut self) -> Option<&mut DeviceBuilder> {
        let mut platforms = self.platforms.iter_mut().rev();
        platforms.find_map(|platform| platform.devices.devices.last_mut())
    }

    /// Whether all that was announced has come, and the last device has its last value.
    fn is_complete(&mut self) -> bool {
        self.device_sections >= self.announced_platforms
            && clinfo_platform::device_count(&self.platforms) >= self.announced_devices
            && self
                .last_device()
                .is_none_or(|device| has_extensions(device))
    }
}

/// The extensions come last. OpenCL 3.0, which has a numeric version, adds their versions.
fn has_extensions(device: &DeviceBuilder) -> bool {
    device.has(opencl::EXTENSIONS)
        && (device.has(opencl::EXTENSIONS_WITH_VERSION) || !device.has(opencl::NUMERIC_VERSION))
}

/// A last line of extensions that has no end is whole only if another line ends in the same word.
fn stops_in_extensions(body: &str, last_field_name: &str) -> bool {
    let last_word = body.rsplit([' ', '\n']).next().unwrap_or("");
    if last_word.is_empty() || !normalize(last_field_name).contains("extensions") {
        return false;
    }
    let ending = format!(" {last_word}");
    let lines = body
        .lines()
        .filter(|line| line.trim_end().ends_with(&ending));
    lines.count() <= 1
}

/// For people the versions take a line each, so only an empty line or a code fence shows their end.
fn stops_in_extension_versions(body: &str, last_field_name: &str) -> bool {
    last_field_name.ends_with("Extensions with Version")
        && !body.trim_end_matches(' ').ends_with("\n\n")
        && !body.contains("```")
}
