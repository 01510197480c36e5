//! `nvidia-smi -q`, as text and as XML. Both are trees of named values, with nearly the same field names.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use quick_xml::events::Event;
use schema::join::{DeviceIndex, Listing};
use schema::keys::nvml;
use schema::{Device, PciAddress, SourceId};

use super::builder::DeviceBuilder;
use super::device_list::DeviceList;
use super::field_name::normalize;
use super::importer::{Importer, indent, starts_with_any};
use super::table::{self, Table};
use crate::error::ReadError;
use crate::limits::MAX_DEPTH;

pub const TEXT: Importer = Importer {
    tool: "nvidia-smi -q",
    is_first_line: |line| line.starts_with("==============NVSMI LOG"),
    is_own_line: |line| {
        let has_field_name = starts_with_any(line, &["Attached GPUs ", "Product Brand "]);
        (has_field_name && line.contains(':')) || gpu_heading(line).is_some()
    },
    read: read_text,
};

pub const XML: Importer = Importer {
    tool: "nvidia-smi -q -x",
    is_first_line: |line| starts_with_any(line, &[ROOT_TAG, "<?xml"]) && line.contains(ROOT_TAG),
    is_own_line: |line| line.contains(ROOT_TAG) || line.starts_with("<gpu id="),
    read: read_xml,
};

const ROOT_TAG: &str = "<nvidia_smi_log>";
/// A GPU has at most seven MIG slices.
const MAX_SLICES: usize = 64;
/// No real path is this long, and a section's field name is copied for each line below it.
const MAX_PATH_BYTES: usize = 1024;

static DEVICE: LazyLock<Table> = LazyLock::new(|| Table::new(SourceId::Nvml, &table::NVIDIA_SMI));
static SYSTEM: LazyLock<Table> =
    LazyLock::new(|| Table::new(SourceId::Nvml, &table::NVIDIA_SMI_SYSTEM));

/// The address in `GPU 00000000:18:00.0`.
fn gpu_heading(line: &str) -> Option<&str> {
    line.strip_prefix("GPU ")
        .filter(|address| address.parse::<PciAddress>().is_ok())
}

/// Takes the values of either form, each with its path of field names.
struct Parser {
    system: DeviceBuilder,
    gpus: DeviceList,
    /// The MIG slices, by the position of their GPU.
    slices: BTreeMap<u32, Vec<DeviceBuilder>>,
    /// The last GPU has had its processes, which come last.
    has_ended: bool,
}

impl Parser {
    fn new() -> Self {
        Self {
            system: DeviceBuilder::new(&SYSTEM),
            gpus: DeviceList::new(&DEVICE),
            slices: BTreeMap::new(),
            has_ended: false,
        }
    }

    fn begin_gpu(&mut self) -> &mut DeviceBuilder {
        self.has_ended = false;
        let index = self.gpus.len();
        let gpu = self.gpus.begin();
        gpu.set(nvml::INDEX, index);
        gpu
    }

    /// Takes a value at a path below the last GPU.
    fn add(&mut self, path: &[&str], value: &str) {
        let path_bytes: usize = path.iter().map(|field_name| field_name.len()).sum();
        if self.gpus.is_empty() || path_bytes > MAX_PATH_BYTES {
            return;
        }
        // Process lists name users' programs, and are left out.
        if path
            .first()
            .is_some_and(|section| normalize(section).ends_with("processes"))
        {
            self.has_ended = true;
        } else if let Some(slice) = path
            .iter()
            .position(|field_name| normalize(field_name) == "migdevice")
        {
            self.add_to_slice(&path[slice + 1..], value);
        } else {
            self.gpus.current().add_line(&path.join("/"), value);
        }
    }

    fn add_to_slice(&mut self, path: &[&str], value: &str) {
        let field_name = path.join("/");
        let slices = self.slices.entry(self.gpus.len() as u32 - 1).or_default();
        if DEVICE.key(&field_name) == Some(nvml::INDEX) && slices.len() < MAX_SLICES {
            slices.push(DeviceBuilder::new(&DEVICE));
        }
        if let Some(slice) = slices.last_mut() {
            slice.add_line(&field_name, value);
        }
    }

    fn into_listing(self, truncated: bool) -> Listing {
        let mut listing = self.gpus.into_listing(truncated);
        listing.source.properties = self.system.to_values();
        for (gpu, slices) in self.slices {
            for (number, slice) in (0..).zip(slices) {
                let index = DeviceIndex {
                    device: gpu,
                    partition: Some(number),
                };
                listing.devices.insert(index, slice.into_device());
            }
        }
        for device in listing.devices.values_mut() {
            file_unknown_lines_as_readings(device);
            rename_used_memory(device);
            // Readings are never compared, so they need no precision.
            device
                .precision
                .retain(|key, _| device.properties.contains(key));
        }
        listing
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

/// Drivers that have no line for the reserve count it as used.
fn rename_used_memory(device: &mut Device) {
    if device.get(nvml::memory_info::RESERVED).is_none()
        && let Some(used) = device.remove(nvml::memory_info::USED)
    {
        device.insert(nvml::memory_info::USED_WITH_RESERVED, used);
    }
}

/// A line of the text form. The lines that are indented further below it are its children.
struct Line<'a> {
    indent: usize,
    field_name: &'a str,
}

fn read_text(text: &str) -> Result<Vec<Listing>, ReadError> {
    let mut parser = Parser::new();
    let mut path: Vec<Line> = Vec::new();
    // Lines that are indented less than a GPU's are the shell's or a log's.
    let mut least_indent = 0;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let indent = indent(line);
        let (field_name, value) = line.split_once(" :").unwrap_or((line, ""));
        let field_name = field_name.trim();
        if let Some(address) = gpu_heading(line.trim()) {
            least_indent = indent + 1;
            path.clear();
            parser.begin_gpu().set(nvml::pci_info::BUS_ID, address);
        } else if path.is_empty() && SYSTEM.has(field_name) {
            parser.system.add_line(field_name, value);
        } else if parser.gpus.is_empty() && field_name == "Product Name" {
            // The paste lacks the heading.
            least_indent = indent;
            parser.begin_gpu().add_line(field_name, value);
        } else if !parser.gpus.is_empty() && indent >= least_indent {
            path.retain(|ancestor| ancestor.indent < indent);
            path.truncate(MAX_DEPTH);
            path.push(Line { indent, field_name });
            parser.add(
                &path.iter().map(|line| line.field_name).collect_vec(),
                value,
            );
        }
    }
    let truncated = !parser.has_ended && !parser.gpus.last().is_some_and(has_chosen_sections);
    Ok(vec![parser.into_listing(truncated)])
}

/// With `-d` the tool prints some sections only. The name is in none of them, and nothing marks their end.
fn has_chosen_sections(gpu: &DeviceBuilder) -> bool {
    let is_from_heading = |key| key == nvml::INDEX || key == nvml::pci_info::BUS_ID;
    !gpu.has(nvml::NAME) && gpu.values().any(|(key, _)| !is_from_heading(key))
}

/// Entities are never fetched or expanded, except for XML's own five.
fn read_xml(text: &str) -> Result<Vec<Listing>, ReadError> {
    let start = text
        .find("<nvidia_smi_log")
        .or(text.find("<gpu "))
        .unwrap_or(0);
    let mut reader = quick_xml::Reader::from_str(&text[start..]);
    reader.config_mut().allow_unmatched_ends = true;
    let mut parser = Parser::new();
    let mut path: Vec<String> = Vec::new();
    let mut value = String::new();
    let mut is_closed = false;
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) if path.len() > MAX_DEPTH => return Err(ReadError::TooDeep),
            Ok(Event::Start(element)) => {
                if element.name().as_ref() == "gpu" {
                    parser.begin_gpu();
                }
                path.push(element.name().as_ref().into());
                value.clear();
                is_closed = false;
            }
            Ok(Event::Text(text)) => value.push_str(&text),
            Ok(Event::GeneralRef(name)) => {
                value.push_str(quick_xml::escape::resolve_xml_entity(&name).unwrap_or(""));
            }
            Ok(Event::End(element)) => {
                add_element(&mut parser, &path, &value);
                path.pop();
                value.clear();
                is_closed = path.is_empty();
                if element.name().as_ref() == "nvidia_smi_log" {
                    break;
                }
            }
            // A tag that never closes is where the text was cut.
            Ok(Event::Eof) | Err(quick_xml::Error::Syntax(_)) => break,
            Ok(_) => {}
            Err(error) => {
                return Err(malformed(
                    text,
                    start + reader.error_position() as usize,
                    &error,
                ));
            }
        }
    }
    Ok(vec![parser.into_listing(!is_closed)])
}

fn add_element(parser: &mut Parser, path: &[String], value: &str) {
    let path = path.iter().map(String::as_str).collect_vec();
    if let Some(gpu) = path.iter().position(|name| *name == "gpu") {
        parser.add(&path[gpu + 1..], value);
    } else if let Some(name) = path.last()
        && name.ends_with("_version")
    {
        parser.system.add_line(name, value);
    }
}

fn malformed(text: &str, offset: usize, error: &quick_xml::Error) -> ReadError {
    let line_ends = text.bytes().take(offset).filter(|byte| *byte == b'\n');
    ReadError::Malformed {
        tool: XML.tool,
        line: line_ends.count() + 1,
        cause: error.to_string(),
    }
}
