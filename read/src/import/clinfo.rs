//! clinfo as text: for people, `--raw`, and the unrelated program of that name that AMD ships.

use std::sync::LazyLock;

use itertools::Itertools;

use super::sheet::{Labels, Sheet, squash};
use super::{Format, current, indent, values, view};
use crate::catalogue::Property;
use crate::join::View;
use crate::{PciAddress, Value};

pub const HUMAN: Format = Format {
    tool: "clinfo",
    is_start: |line| line.starts_with("Number of platforms"),
    is_sign: |line| {
        [
            "Number of platforms ",
            "Platform Name ",
            "Device Name ",
            "Device Vendor ID ",
        ]
        .iter()
        .any(|label| line.starts_with(label) && !line.ends_with(':'))
    },
    read: |text| Ok(read(text, &HUMAN_LABELS, "Device Name", split_columns)),
};

pub const RAW: Format = Format {
    tool: "clinfo --raw",
    is_start: |line| line.starts_with("#PLATFORMS"),
    is_sign: |line| {
        ["#PLATFORMS", "CL_PLATFORM_NAME ", "CL_DEVICE_NAME "]
            .iter()
            .any(|label| untagged(line).starts_with(label))
    },
    read: |text| {
        Ok(read(text, &RAW_LABELS, "CL_DEVICE_NAME", |line| {
            untagged(line)
                .split_once(' ')
                .or(Some((untagged(line), "")))
                .filter(|(label, _)| label.starts_with("CL_") || label.starts_with('#'))
        }))
    },
};

pub const AMD: Format = Format {
    tool: "AMD's clinfo",
    is_start: HUMAN.is_start,
    is_sign: |line| {
        [
            "Number of platforms:",
            "Platform Profile:",
            "Max compute units:",
        ]
        .iter()
        .any(|label| line.starts_with(label))
    },
    read: |text| {
        Ok(read(text, &AMD_LABELS, "Device Type", |line| {
            line.split_once(':').or(Some((line, "")))
        }))
    },
};

static HUMAN_LABELS: LazyLock<Labels> =
    LazyLock::new(|| Labels::parse(include_str!("../../imports/clinfo.tsv")));
static AMD_LABELS: LazyLock<Labels> =
    LazyLock::new(|| Labels::parse(include_str!("../../imports/clinfo-amd.tsv")));
pub static RAW_LABELS: LazyLock<Labels> = LazyLock::new(|| {
    let renamed = "\nCL_DEVICE_QUEUE_PROPERTIES\tqueue_on_host_properties\nCL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE|CL_DEVICE_P2P_DEVICES_AMD\t-";
    Labels::parse(renamed).with("opencl", Property::constant)
});

/// A line without its `[NV/0]`.
fn untagged(line: &str) -> &str {
    line.strip_prefix('[')
        .and_then(|tagged| tagged.split_once(']'))
        .map_or(line, |(_, rest)| rest.trim_start())
}

/// Parts the columns at a wide gap or, where a paste has lost the gaps, after the longest label that is known.
fn split_columns(line: &str) -> Option<(&str, &str)> {
    let at_gap = line
        .match_indices("  ")
        .map(|(at, _)| line.split_at(at))
        .take(8)
        .collect_vec();
    let at_spaces = || {
        line.match_indices(' ')
            .take(12)
            .map(|(at, _)| line.split_at(at))
            .chain([(line, "")])
            .collect_vec()
            .into_iter()
            .rev()
    };
    let is_known = |(label, _): &(&str, &str)| HUMAN_LABELS.get(label).is_some();
    match at_gap.first() {
        Some(first) => at_gap.iter().copied().find(is_known).or(Some(*first)),
        None => at_spaces().find(is_known),
    }
}

/// A platform's own values, and its devices.
pub type Platform = (Sheet, Vec<Sheet>);

/// All three list the platforms first, and then each one's name again with its devices.
fn read(
    text: &str,
    labels: &'static Labels,
    device_start: &str,
    split: fn(&str) -> Option<(&str, &str)>,
) -> Vec<View> {
    /// A line that is indented further than this goes on with the value above it.
    const VALUE_COLUMN: usize = 30;
    let blank = || Sheet::new("opencl", labels);
    let body = text.split("NULL platform behavior").next().unwrap_or(text);
    let mut entries: Vec<(&str, String, bool)> = Vec::new();
    for line in body.lines().filter(|line| !line.trim().is_empty()) {
        match (entries.last_mut(), split(line.trim())) {
            (Some((_, value, _)), _) if indent(line) > VALUE_COLUMN => {
                *value += &format!("\n{}", line.trim())
            }
            (_, Some((label, value))) => entries.push((
                label.trim(),
                value.trim().into(),
                indent(line) > 0 || line.starts_with('['),
            )),
            _ => {}
        }
    }

    let is_count = |label: &str| ["numberofdevices", "devices"].contains(&squash(label).as_str());
    let (mut platforms, mut listing): (Vec<Platform>, Option<usize>) = (Vec::new(), None);
    let (mut expected, mut expected_platforms) = (0, 0);
    for (position, (label, value, is_indented)) in entries.iter().enumerate() {
        let key = labels.get(label).unwrap_or("");
        if is_count(label) {
            expected = value.parse().unwrap_or(0_usize).saturating_add(expected);
        } else if ["numberofplatforms", "platforms"].contains(&squash(label).as_str()) {
            expected_platforms = value.parse().unwrap_or(0);
        } else if key == "platform_name"
            && entries
                .get(position + 1)
                .is_some_and(|next| is_count(next.0))
        {
            let next = listing.map_or(0, |listing| listing + 1);
            platforms.resize_with(platforms.len().max(next + 1), || (blank(), Vec::new()));
            platforms[next].0.put(label, value);
            listing = Some(next);
        } else if key.starts_with("platform_") && listing.is_none() {
            if platforms
                .last()
                .is_none_or(|(platform, _)| platform.repeats(label))
            {
                platforms.push((blank(), Vec::new()));
            }
            platforms
                .last_mut()
                .into_iter()
                .for_each(|(platform, _)| platform.put(label, value));
        } else if label.starts_with("ICD loader") || label.starts_with("CL_ICDL") {
            break;
        } else if !key.is_empty() || (*is_indented && listing.is_some()) {
            platforms.resize_with(platforms.len().max(1), || (blank(), Vec::new()));
            let devices = &mut platforms[*listing.get_or_insert(0)].1;
            if squash(label) == squash(device_start) {
                devices.push(blank());
            }
            if !key.is_empty()
                || devices.last().is_some_and(|device| {
                    device.get("extensions").is_none()
                        || device.get("name").is_none()
                        || labels.get("CL_DEVICE_NAME").is_some()
                })
            {
                put(current(devices, blank), label, value);
            }
        }
    }

    // The extensions come last. A line of them with no end is whole only if another line ends in the same word.
    let devices = platforms
        .iter()
        .flat_map(|(_, devices)| devices)
        .collect_vec();
    let last_word = body.rsplit([' ', '\n']).next().unwrap_or("");
    let ends_well = last_word.is_empty()
        || body.len() < text.len()
        || !entries
            .last()
            .is_some_and(|entry| squash(entry.0).contains("extensions"))
        || body
            .lines()
            .filter(|line| line.trim_end().ends_with(&format!(" {last_word}")))
            .count()
            > 1;
    let is_whole = devices.len() >= expected
        && listing.map_or(0, |listing| listing + 1) >= expected_platforms
        && devices
            .last()
            .is_none_or(|device| device.get("extensions").is_some());
    // OpenCL 3.0 adds their versions, which for people take a line each, so only what follows shows their end.
    let lacks_versions = |device: &&Sheet| {
        let is_open = entries
            .last()
            .is_some_and(|entry| entry.0.ends_with("Extensions with Version"))
            && body.len() == text.len()
            && !text.trim_end_matches(' ').ends_with("\n\n")
            && !text.contains("```");
        is_open
            || (device.get("numeric_version").is_some()
                && device.get("extensions_with_version").is_none())
    };
    let truncated = !is_whole || !ends_well || devices.last().is_some_and(lacks_versions);
    platforms
        .iter_mut()
        .flat_map(|(_, devices)| devices)
        .last()
        .filter(|_| truncated)
        .into_iter()
        .for_each(|device| device.drop_unfinished(entries.last().map_or("", |entry| entry.0)));
    views(platforms, truncated)
}

/// Takes a line of a device, undoing what clinfo does to some values.
pub fn put(device: &mut Sheet, label: &str, value: &str) {
    let address = || value.rsplit(' ').next()?.parse::<PciAddress>().ok();
    match device.labels().get(label).unwrap_or("") {
        // clinfo prints whatever was in its buffer.
        "luid_khr" | "node_mask_khr"
            if device.get("luid_valid_khr") != Some(&Value::Bool(true)) => {}
        "luid_khr" => device.put(label, &value.replace('-', "")),
        "pci_bus_info_khr" => address()
            .into_iter()
            .for_each(|address| device.set("pci_bus_info_khr", address.to_string())),
        // The query has no domain, and the one that clinfo prints is made up.
        "topology_amd" => {
            let decimal = value
                .split('#')
                .skip(1)
                .filter_map(|part| {
                    part.split([',', ' '])
                        .next()?
                        .parse::<i16>()
                        .ok()
                        .map(|number| number as u8)
                })
                .collect_tuple();
            let address = decimal
                .map(|(bus, slot, function)| PciAddress::new(0, bus, slot, function))
                .or_else(address);
            address.into_iter().for_each(|address| {
                device.set(
                    "topology_amd",
                    PciAddress {
                        domain: None,
                        ..address
                    }
                    .to_string(),
                )
            });
        }
        // For people, clinfo shows NVIDIA's slot id as if it held a function too.
        "pci_bus_id_nv" if let Some(address) = address() => {
            address
                .domain
                .into_iter()
                .for_each(|domain| device.set("pci_domain_id_nv", domain));
            device.set("pci_bus_id_nv", address.bus);
            device.set(
                "pci_slot_id_nv",
                address.device.unwrap_or(0) << 3 | address.function.unwrap_or(0),
            );
        }
        "address_bits" if let Some((bits, order)) = value.split_once(", ") => {
            device.put(label, bits);
            values::flag(&order.replace('-', " "))
                .into_iter()
                .for_each(|little| device.set("endian_little", little));
        }
        _ => device.put(label, value),
    }
}

/// One view for each platform, as the collector has one for each driver.
pub fn views(platforms: Vec<Platform>, truncated: bool) -> Vec<View> {
    let of_platform = |(platform, mut devices): Platform| {
        let name = platform
            .get("platform_name")
            .map(|name| squash(name.to_string().split([' ', '(']).next().unwrap_or("")));
        for (index, device) in devices.iter_mut().enumerate() {
            device.set("index", index);
            device.device.absorb(platform.device.clone(), |key| key);
        }
        let system = devices.is_empty().then_some(platform);
        let mut view = view("opencl", devices, system, truncated);
        view.source.driver = name.filter(|name| !name.is_empty()).map(|name| {
            if name == "portable" {
                "pocl".into()
            } else {
                name
            }
        });
        view
    };
    let views = platforms.into_iter().map(of_platform).collect_vec();
    if views.is_empty() {
        vec![view("opencl", [], None, truncated)]
    } else {
        views
    }
}
