//! The CUDA samples' deviceQuery, from CUDA 2 on.

use std::sync::LazyLock;

use itertools::Itertools;

use super::sheet::{Labels, Sheet};
use super::{Format, current, indent, values, view};
use crate::join::View;
use crate::{ReadError, Values};

pub const FORMAT: Format = Format {
    tool: "deviceQuery",
    is_start: |line| line.contains("deviceQuery") && line.ends_with("Starting..."),
    is_sign: |line| {
        heading(line).is_some()
            || line.starts_with("Total amount of global memory")
            || line.starts_with("CUDA Capability Major")
    },
    read,
};

static LABELS: LazyLock<Labels> =
    LazyLock::new(|| Labels::parse(include_str!("../../imports/device-query.tsv")));

/// `Device 0: "GeForce GTX 280"`
fn heading(line: &str) -> Option<(u32, &str)> {
    let (index, name) = line.strip_prefix("Device ")?.split_once(": ")?;
    Some((
        index.parse().ok()?,
        name.trim()
            .strip_prefix(['"', '“'])?
            .trim_end_matches(['"', '”']),
    ))
}

fn read(text: &str) -> Result<Vec<View>, ReadError> {
    let blank = || Sheet::new("cuda", &LABELS);
    let (mut devices, mut system, mut links) = (Vec::new(), blank(), Vec::new());
    let (mut expected, mut has_ended, mut depth) = (0, false, None);
    for line in text.lines() {
        let trimmed = line.trim();
        if let Some((index, name)) = heading(trimmed) {
            devices.push(blank());
            current(&mut devices, blank).set("index", index);
            current(&mut devices, blank).set("name", name);
            has_ended = false;
        } else if trimmed.ends_with("CUDA Capable device(s)")
            || trimmed.ends_with("supporting CUDA")
        {
            expected = values::numbers(trimmed, true)
                .first()
                .and_then(|count| count.convert(crate::catalogue::Unit::Count)?.0.as_u64())
                .unwrap_or(0);
        } else if trimmed.contains("Peer access from") {
            links.extend(peer_access(trimmed));
        } else if trimmed.starts_with("deviceQuery, ")
            || trimmed.starts_with("Result = ")
            || trimmed.contains("PASSED")
        {
            has_ended = true;
        } else if let Some((label, value)) = split(trimmed) {
            // An unknown line is the device's only where it stands among lines that are.
            let is_known = LABELS.get(label).is_some();
            if is_known && label.starts_with("CUDA Driver Version") {
                system.put(label, value);
            } else if is_known || (depth == Some(indent(line)) && !has_ended) {
                current(&mut devices, blank).put(label, value);
                has_ended = current(&mut devices, blank).get("compute_mode").is_some();
                depth = Some(indent(line)).filter(|depth| *depth > 0);
            }
        }
    }
    let truncated = !has_ended || (devices.len() as u64) < expected;
    let slot = |index: u64| {
        devices
            .iter()
            .position(|device| device.get("index") == Some(&index.into()))
            .map(|slot| (slot as u32).into())
    };
    let links = links
        .into_iter()
        .filter_map(|(from, to, can): (u64, u64, bool)| {
            Some((
                (slot(from)?, slot(to)?),
                Values::from([("cuda.access_supported".into(), can.into())]),
            ))
        });
    Ok(vec![View {
        links: links.collect(),
        ..view("cuda", devices.clone(), Some(system), truncated)
    }])
}

/// A line's label and value. Not every line has a colon between them.
fn split(line: &str) -> Option<(&str, &str)> {
    if line.starts_with('(') && line.contains("Multiprocessors") {
        return Some(("Multiprocessors", line));
    }
    if let Some(mode) = line.strip_prefix("< ") {
        return Some(("Compute Mode", mode));
    }
    let at_value = |start: &str| line.find(start).map(|at| line.split_at(at));
    let (label, value) = line
        .split_once(':')
        .or_else(|| at_value(" 1D="))
        .or_else(|| at_value(" 2D="))
        .or_else(|| {
            line.find(" Runtime Version")
                .map(|at| line.split_at(at + " Runtime Version".len()))
        })?;
    Some((label, value)).filter(|_| !value.trim().is_empty())
}

/// `> Peer access from Tesla M2090 (GPU0) -> Tesla M2070 (GPU1) : No`
fn peer_access(line: &str) -> Option<(u64, u64, bool)> {
    let (from, to) = line
        .split("(GPU")
        .skip(1)
        .filter_map(|rest| rest.split(')').next()?.parse().ok())
        .collect_tuple()?;
    Some((from, to, values::flag(line.rsplit(':').next()?.trim())?))
}
