//! Finds the outputs in a text, and reads each with its tool's importer.

use itertools::Itertools;
use schema::Status;
use schema::join::Listing;

use super::failure::crash_line;
use super::importer::Importer;
use super::wrapping::unwrapped;
use super::{clinfo, clinfo_json, cupy, device_query, hip_info, nvidia_smi, paste, rocminfo};
use crate::error::ReadError;
use crate::limits::MAX_DEVICES;

const IMPORTERS: &[Importer] = &[
    clinfo_json::IMPORTER,
    clinfo::RAW,
    clinfo::AMD,
    clinfo::HUMAN,
    rocminfo::IMPORTER,
    hip_info::IMPORTER,
    device_query::IMPORTER,
    nvidia_smi::XML,
    nvidia_smi::TEXT,
    cupy::IMPORTER,
];

/// Each output in a text, as the listings that it gives, and then an error for each that is damaged.
///
/// The text has no colour codes, tabs or hosts' labels.
pub fn outputs(text: &str) -> Vec<Result<Vec<Listing>, ReadError>> {
    let is_tools_line = |line: &str| importer_of(line.trim()).is_some();
    if !text.lines().any(is_tools_line)
        && let Some(text) = paste::without_prefixes(text, is_tools_line)
    {
        return read_outputs(&unwrapped(&text));
    }
    read_outputs(&unwrapped(text))
}

fn read_outputs(text: &str) -> Vec<Result<Vec<Listing>, ReadError>> {
    let (mut outputs, mut errors): (Vec<_>, Vec<_>) = sections(text)
        .into_iter()
        .map(read_section)
        .filter_ok(|listings| !listings.is_empty())
        .partition_result();
    nvidia_smi::record_failures(text, &mut outputs);
    if outputs.is_empty() && errors.is_empty() {
        errors.extend(wrong_choice(text));
    }
    outputs
        .into_iter()
        .map(Ok)
        .chain(errors.into_iter().map(Err))
        .collect()
}

/// The part of a text that holds one output, with any stray lines around it.
struct Section<'a> {
    importer: &'static Importer,
    text: &'a str,
}

/// Cuts a text where a tool starts, or where another tool's lines do.
fn sections(text: &str) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    let mut current: Option<&Importer> = None;
    let mut start = 0;
    let mut offset = 0;
    for whole_line in text.split_inclusive('\n') {
        let line = whole_line.trim();
        if let Some(importer) = current
            && ends_output(importer, line)
        {
            let text = &text[start..offset];
            sections.push(Section { importer, text });
            current = None;
            start = offset;
        }
        if current.is_none() {
            current = importer_of(line);
        }
        offset += whole_line.len();
    }
    if let Some(importer) = current {
        let text = &text[start..];
        sections.push(Section { importer, text });
    }
    sections
}

fn importer_of(line: &str) -> Option<&'static Importer> {
    IMPORTERS
        .iter()
        .find(|importer| (importer.is_own_line)(line))
}

fn ends_output(current: &Importer, line: &str) -> bool {
    let is_first_line = IMPORTERS
        .iter()
        .any(|importer| (importer.is_first_line)(line));
    is_first_line || (!(current.is_own_line)(line) && importer_of(line).is_some())
}

fn read_section(Section { importer, text }: Section) -> Result<Vec<Listing>, ReadError> {
    let mut listings = (importer.read)(text)?;
    // A last line with no end may have lost the end of its number too.
    if listings.iter().any(|listing| listing.source.truncated) && !text.ends_with('\n') {
        let whole_lines = text.rsplit_once('\n').map_or("", |(before, _)| before);
        if let Ok(shorter) = (importer.read)(whole_lines)
            && device_count(&shorter) > 0
        {
            listings = shorter;
        }
        for listing in &mut listings {
            listing.source.truncated = true;
        }
    }
    if device_count(&listings) > MAX_DEVICES {
        return Err(ReadError::TooManyDevices);
    }
    let crash = crash_line(text);
    for listing in &mut listings {
        listing.source.imported_from = Some(importer.tool.into());
        if listing.source.truncated
            && listing.source.status == Status::Ok
            && let Some(line) = crash
        {
            listing.source.status = Status::Crashed;
            listing.source.detail = Some(line.into());
            listing.source.truncated = false;
        }
    }
    Ok(listings)
}

fn device_count(listings: &[Listing]) -> usize {
    listings.iter().map(|listing| listing.devices.len()).sum()
}

/// Recognises the outputs that hold too little to read, and tells what to run instead.
fn wrong_choice(text: &str) -> Option<ReadError> {
    const SMI_XML: &str = "nvidia-smi -q -x";
    const CHOICES: &[[&str; 3]] = &[
        ["| NVIDIA-SMI", "the plain nvidia-smi table", SMI_XML],
        ["(UUID: GPU-", "the list from nvidia-smi -L", SMI_XML],
        [
            "memory.total [MiB]",
            "CSV from nvidia-smi --query-gpu",
            SMI_XML,
        ],
        [
            "ROCm System Management Interface",
            "the table from rocm-smi",
            "rocminfo",
        ],
        ["AMD-SMI", "the table from amd-smi", "rocminfo"],
        ["Platform #0:", "the list from clinfo -l", "clinfo --raw"],
        ["VULKANINFO", "vulkaninfo's output", "clinfo --raw"],
        [
            "VGA compatible controller",
            "lspci's output",
            "gpucaps collect",
        ],
    ];
    for [excerpt, what, command] in CHOICES {
        if text.contains(excerpt) {
            return Some(ReadError::WrongChoice { what, command });
        }
    }
    None
}
