//! `nvidia-smi -q`, as text and as XML. Both are trees of labelled values, with nearly the same labels.

use std::sync::LazyLock;

use itertools::Itertools;
use quick_xml::events::Event;

use super::sheet::{Labels, Sheet, squash};
use super::{Format, indent, view};
use crate::join::{Slot, View};
use crate::{Device, MAX_DEPTH, MAX_DEVICES, PciAddress, ReadError};

pub const TEXT: Format = Format {
    tool: "nvidia-smi -q",
    is_start: |line| line.starts_with("==============NVSMI LOG"),
    is_sign: |line| {
        gpu_heading(line).is_some()
            || (["Attached GPUs ", "Product Brand "]
                .iter()
                .any(|label| line.starts_with(label))
                && line.contains(':'))
    },
    read: read_text,
};

pub const XML: Format = Format {
    tool: "nvidia-smi -q -x",
    is_start: |line| {
        line.starts_with("<nvidia_smi_log>")
            || (line.starts_with("<?xml") && line.contains("<nvidia_smi_log>"))
    },
    is_sign: |line| line.contains("<nvidia_smi_log>") || line.starts_with("<gpu id="),
    read: read_xml,
};

static LABELS: LazyLock<Labels> =
    LazyLock::new(|| Labels::parse(include_str!("../../imports/nvidia-smi.tsv")));

fn gpu_heading(line: &str) -> Option<&str> {
    line.strip_prefix("GPU ")
        .filter(|address| address.parse::<PciAddress>().is_ok())
}

/// The tree so far.
struct Log {
    system: Sheet,
    /// Each GPU, followed by its MIG slices.
    gpus: Vec<Vec<Sheet>>,
    has_ended: bool,
}

impl Log {
    fn new() -> Self {
        Self {
            system: Self::blank(),
            gpus: Vec::new(),
            has_ended: false,
        }
    }

    fn blank() -> Sheet {
        Sheet::new("nvml", &LABELS)
    }

    fn begin_gpu(&mut self, address: Option<&str>) {
        let mut gpu = Self::blank();
        gpu.set("index", self.gpus.len());
        address
            .into_iter()
            .for_each(|address| gpu.set("pci_info.bus_id", address));
        self.gpus
            .extend((self.gpus.len() <= MAX_DEVICES).then_some(vec![gpu]));
        self.has_ended = false;
    }

    /// Takes a value at a path below the last GPU.
    fn put(&mut self, path: &[&str], value: &str) {
        let Some(family) = self.gpus.last_mut() else {
            return;
        };
        let within_slice = path
            .iter()
            .position(|label| squash(label) == "migdevice")
            .map(|at| &path[at + 1..]);
        match (within_slice, path.first().map(|label| squash(label))) {
            // Process lists name users' programs.
            (_, Some(top)) if top.ends_with("processes") => self.has_ended = true,
            (Some(path), _) => {
                if path.first().is_some_and(|label| squash(label) == "index") && family.len() < 64 {
                    family.push(Self::blank());
                }
                family
                    .iter_mut()
                    .skip(1)
                    .last()
                    .into_iter()
                    .for_each(|slice| slice.put(&path.join("/"), value));
            }
            _ => family[0].put(&path.join("/"), value),
        }
    }

    fn finish(self, truncated: bool) -> Vec<View> {
        let mut view = view(
            "nvml",
            self.gpus.iter().map(|family| family[0].clone()),
            Some(self.system),
            truncated,
        );
        for (device, family) in (0..).zip(self.gpus) {
            view.devices
                .extend((0..).zip(family.into_iter().skip(1)).map(|(part, slice)| {
                    (
                        Slot {
                            device,
                            part: Some(part),
                        },
                        slice.device,
                    )
                }));
        }
        view.devices.values_mut().for_each(settle);
        vec![view]
    }
}

fn settle(device: &mut Device) {
    // Most of the lines that have no key are readings, and would fill every comparison with noise.
    for key in device
        .properties
        .keys()
        .filter(|key| key.starts_with("nvml.imported."))
        .cloned()
        .collect_vec()
    {
        let value = device.remove(&key);
        device.readings.extend(value.map(|value| (key, value)));
    }
    // Before there was a line for the reserve, it was counted as used.
    if device.get("nvml.memory_info.reserved").is_none()
        && let Some(used) = device.remove("nvml.memory_info.used")
    {
        device.insert("nvml.memory_info.used_with_reserved".into(), used);
    }
    device
        .precision
        .retain(|key, _| device.properties.contains_key(key));
}

fn read_text(text: &str) -> Result<Vec<View>, ReadError> {
    let mut log = Log::new();
    let mut open: Vec<(usize, &str)> = Vec::new();
    // Lines that are no deeper than a GPU's heading are the shell's or a log's.
    let mut heading_depth = None;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (label, value) = line
            .split_once(" :")
            .map_or((line.trim(), ""), |(label, value)| {
                (label.trim(), value.trim())
            });
        if let Some(address) = gpu_heading(line.trim()) {
            (heading_depth, open) = (Some(indent(line)), Vec::new());
            log.begin_gpu(Some(address));
        } else if LABELS
            .get(label)
            .is_some_and(|key| key.contains("driver_version"))
            && open.is_empty()
        {
            log.system.put(label, value);
        } else if log.gpus.is_empty() && label == "Product Name" {
            heading_depth = indent(line).checked_sub(1);
            log.begin_gpu(None);
            log.put(&[label], value);
        } else if Some(indent(line)) > heading_depth && !log.gpus.is_empty() {
            open.retain(|(depth, _)| *depth < indent(line));
            open.truncate(MAX_DEPTH);
            open.push((indent(line), label));
            log.put(&open.iter().map(|(_, label)| *label).collect_vec(), value);
        }
    }
    // With -d, the tool prints some sections only, and the name is in none of them.
    let is_full = log.gpus.last().is_none_or(|family| {
        family[0].get("name").is_some() || family[0].device.values().count() <= 2
    });
    let truncated = !log.has_ended && is_full;
    Ok(log.finish(truncated))
}

/// Entities are never fetched or expanded, except for XML's own five.
fn read_xml(text: &str) -> Result<Vec<View>, ReadError> {
    let start = text
        .find("<nvidia_smi_log")
        .or(text.find("<gpu "))
        .unwrap_or(0);
    let mut reader = quick_xml::Reader::from_str(&text[start..]);
    reader.config_mut().allow_unmatched_ends = true;
    let (mut log, mut path, mut value) = (Log::new(), Vec::<String>::new(), String::new());
    let mut is_whole = false;
    loop {
        let line = |position: u64| {
            text.as_bytes()
                .iter()
                .take(start + position as usize)
                .filter(|byte| **byte == b'\n')
                .count()
                + 1
        };
        match reader.read_event() {
            Ok(Event::Start(_)) if path.len() > MAX_DEPTH => return Err(ReadError::TooDeep),
            Ok(Event::Start(element)) => {
                path.push(element.name().as_ref().into());
                value.clear();
                if element.name().as_ref() == "gpu" {
                    log.begin_gpu(None);
                }
            }
            Ok(Event::Text(text)) => value.push_str(&text),
            Ok(Event::GeneralRef(name)) => {
                value.push_str(quick_xml::escape::resolve_xml_entity(&name).unwrap_or(""))
            }
            Ok(Event::End(element)) => {
                let labels = path.iter().map(String::as_str).collect_vec();
                match labels.iter().position(|label| *label == "gpu") {
                    Some(gpu) => log.put(&labels[gpu + 1..], &value),
                    None => labels
                        .last()
                        .filter(|label| label.ends_with("_version"))
                        .into_iter()
                        .for_each(|label| log.system.put(label, &value)),
                }
                path.pop();
                value.clear();
                is_whole = path.is_empty();
                if element.name().as_ref() == "nvidia_smi_log" {
                    break;
                }
            }
            // An element that never closes is where the text was cut.
            Ok(Event::Eof) | Err(quick_xml::Error::Syntax(_)) => break,
            Ok(_) => {}
            Err(error) => {
                return Err(ReadError::Malformed {
                    tool: XML.tool,
                    line: line(reader.error_position()),
                    cause: error.to_string(),
                });
            }
        }
    }
    Ok(log.finish(!(is_whole && path.is_empty())))
}
