//! Reads other tools' output into the keys and units of a collected report.
//!
//! Each tool has a module that finds its devices and lines, and a table in `imports/` that maps its labels.

mod clinfo;
mod clinfo_json;
mod cupy;
mod device_query;
mod hip_info;
mod nvidia_smi;
mod rocminfo;
mod sheet;
mod values;

use itertools::Itertools;

use self::sheet::Sheet;
use crate::join::{Slot, View, join};
use crate::{MAX_DEVICES, ReadError, Report, Source, Status};

/// One way in which a tool prints.
struct Format {
    tool: &'static str,
    /// Whether a line is the first that the tool prints. Text with several such lines holds several outputs.
    is_start: fn(&str) -> bool,
    /// Whether a line is one that only this format has.
    is_sign: fn(&str) -> bool,
    read: fn(&str) -> Result<Vec<View>, ReadError>,
}

const FORMATS: &[Format] = &[
    clinfo_json::FORMAT,
    clinfo::RAW,
    clinfo::AMD,
    clinfo::HUMAN,
    rocminfo::FORMAT,
    hip_info::FORMAT,
    device_query::FORMAT,
    nvidia_smi::XML,
    nvidia_smi::TEXT,
    cupy::FORMAT,
];

/// What the tools print when their driver fails: the start of the line, the tool and its source.
const FAILURES: &[(&str, &str, &str)] = &[
    ("Failed to initialize NVML", "nvidia-smi", "nvml"),
    ("NVIDIA-SMI has failed", "nvidia-smi", "nvml"),
    (
        "Unable to determine the device handle",
        "nvidia-smi",
        "nvml",
    ),
    ("cudaGetDeviceCount returned", "deviceQuery", "cuda"),
    ("ROCk module is NOT loaded", "rocminfo", "hsa"),
    ("Unable to open /dev/kfd", "rocminfo", "hsa"),
    ("hsa api call failure", "rocminfo", "hsa"),
];

/// Outputs that hold too little to read: a part of one, what it is, and the command to run instead.
const WRONG_CHOICES: &[(&str, &str, &str)] = &[
    (
        "| NVIDIA-SMI",
        "the plain nvidia-smi table",
        "nvidia-smi -q -x",
    ),
    (
        "(UUID: GPU-",
        "the list from nvidia-smi -L",
        "nvidia-smi -q -x",
    ),
    (
        "memory.total [MiB]",
        "CSV from nvidia-smi --query-gpu",
        "nvidia-smi -q -x",
    ),
    (
        "ROCm System Management Interface",
        "the table from rocm-smi",
        "rocminfo",
    ),
    ("AMD-SMI", "the table from amd-smi", "rocminfo"),
    ("Platform #0:", "the list from clinfo -l", "clinfo --raw"),
    ("VULKANINFO", "vulkaninfo's output", "clinfo --raw"),
    (
        "VGA compatible controller",
        "lspci's output",
        "gpucaps collect",
    ),
];

/// Each output in a text, as the views that it gives.
pub fn outputs(text: &str) -> Result<Vec<Vec<View>>, ReadError> {
    let text = plain(text);
    let mut outputs = Vec::new();
    for (format, part) in parts(&text) {
        let mut views = (format.read)(part)?;
        // A last line with no end may have lost the end of its number too.
        if views.iter().any(|view| view.source.truncated) && !part.ends_with('\n') {
            let shorter = (format.read)(part.rsplit_once('\n').map_or("", |(before, _)| before));
            views = shorter
                .ok()
                .filter(|shorter| shorter.iter().any(|view| !view.devices.is_empty()))
                .unwrap_or(views);
            views
                .iter_mut()
                .for_each(|view| view.source.truncated = true);
        }
        if views.iter().map(|view| view.devices.len()).sum::<usize>() > MAX_DEVICES {
            return Err(ReadError::TooManyDevices);
        }
        views
            .iter_mut()
            .for_each(|view| view.source.imported_from = Some(format.tool.into()));
        outputs.push(views);
    }
    for (start, tool, source) in FAILURES {
        let Some(line) = text
            .lines()
            .map(str::trim)
            .find(|line| line.starts_with(start))
        else {
            continue;
        };
        let own = outputs
            .iter_mut()
            .flatten()
            .find(|view| view.source.name == *source);
        let failed = Source {
            imported_from: Some(tool.to_string()),
            ..Source::new(source, Status::Failed)
        };
        match own {
            Some(view) => {
                (
                    view.source.status,
                    view.source.detail,
                    view.source.truncated,
                ) = (Status::Failed, Some(line.into()), false)
            }
            None => outputs.push(vec![
                Source {
                    detail: Some(line.into()),
                    ..failed
                }
                .into(),
            ]),
        }
    }
    match WRONG_CHOICES
        .iter()
        .find(|(sign, ..)| outputs.is_empty() && text.contains(sign))
    {
        Some((_, what, command)) => Err(ReadError::WrongChoice { what, command }),
        None => Ok(outputs),
    }
}

/// Different tools' outputs in one text are taken to be of one machine. A tool's second output starts another.
pub fn reports(text: &str) -> Result<Vec<Report>, ReadError> {
    let mut machines: Vec<Vec<View>> = Vec::new();
    for output in outputs(text)? {
        let is_new = |machine: &&mut Vec<View>| {
            let (known, new) = (nvidia_models(machine), nvidia_models(&output));
            let may_be_one =
                known.is_empty() || new.is_empty() || known.iter().any(|model| new.contains(model));
            may_be_one
                && !machine
                    .iter()
                    .any(|view| output.iter().any(|new| new.source.name == view.source.name))
        };
        match machines.last_mut().filter(is_new) {
            Some(machine) => machine.extend(output),
            None => machines.push(output),
        }
    }
    Ok(machines.into_iter().map(join).collect())
}

/// NVIDIA's APIs agree on a GPU's name, so different names show different machines.
fn nvidia_models(views: &[View]) -> Vec<String> {
    let names = views
        .iter()
        .flat_map(|view| view.devices.values())
        .filter_map(|device| {
            let of_opencl = || {
                device
                    .get("opencl.name")
                    .filter(|_| device.get("opencl.vendor_id") == Some(&"0x10de".into()))
            };
            device
                .get("cuda.name")
                .or(device.get("nvml.name"))
                .or_else(of_opencl)?
                .as_text()
        });
    names
        .map(|name| {
            name.split(" MIG ")
                .next()
                .unwrap_or(name)
                .replace("NVIDIA ", "")
        })
        .unique()
        .collect()
}

/// Takes out what a terminal, a web page or an editor adds.
pub(crate) fn plain(text: &str) -> String {
    // Stripping colour codes would strip tabs too.
    let text = text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\t', "    ")
        .replace('\u{a0}', " ");
    let text = if text.contains('\x1b') {
        strip_ansi_escapes::strip_str(&text)
    } else {
        text
    };
    // A fan-out tool puts the host's name before every line.
    let first_words = text
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    let label = first_words
        .dedup()
        .exactly_one()
        .ok()
        .filter(|word| word.ends_with(':'))
        .unwrap_or("");
    text.split_inclusive('\n')
        .map(|line| undecorated(line.strip_prefix(label).unwrap_or(line)))
        .collect()
}

/// A line without a quote's `>`, or a log's `[10:00:01]` or `2027-01-02T10:00:01Z`.
fn undecorated(line: &str) -> &str {
    let is_time = |text: &str| {
        text.matches(':').count() >= 2
            && text
                .chars()
                .all(|c| c.is_ascii_digit() || "-:., TZ+".contains(c))
    };
    let stamped = line
        .strip_prefix('[')
        .map_or_else(|| line.split_once(' '), |rest| rest.split_once(']'));
    stamped
        .filter(|(time, _)| is_time(time))
        .map(|(_, rest)| rest)
        .or(line.strip_prefix('>'))
        .unwrap_or(line)
}

/// Cuts a text where a tool starts, or where another tool's lines do, and tells each part's format.
fn parts(text: &str) -> Vec<(&'static Format, &str)> {
    let mut starts: Vec<(usize, Option<&Format>)> = vec![(0, None)];
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let (trimmed, current) = (line.trim(), starts.last().and_then(|start| start.1));
        let continues = current.is_some_and(|format| (format.is_sign)(trimmed));
        let sign = (!continues)
            .then(|| FORMATS.iter().find(|format| (format.is_sign)(trimmed)))
            .flatten();
        if current.is_some()
            && (FORMATS.iter().any(|format| (format.is_start)(trimmed)) || sign.is_some())
        {
            starts.push((offset, None));
        }
        if let Some((_, format @ None)) = starts.last_mut() {
            *format = FORMATS.iter().find(|format| (format.is_sign)(trimmed));
        }
        offset += line.len();
    }
    let ends = starts
        .iter()
        .skip(1)
        .map(|start| start.0)
        .chain([text.len()])
        .collect_vec();
    starts
        .iter()
        .zip(ends)
        .filter_map(|((start, format), end)| Some(((*format)?, &text[*start..end])))
        .collect()
}

/// A source's view of these devices. What is not about one device is in `system`.
fn view(
    source: &str,
    devices: impl IntoIterator<Item = Sheet>,
    system: Option<Sheet>,
    truncated: bool,
) -> View {
    let mut devices = devices.into_iter().collect_vec();
    // Some of the pieces may have been cut off.
    if let Some(Sheet {
        device, piecewise, ..
    }) = devices.last_mut().filter(|_| truncated)
    {
        piecewise.iter().for_each(|key| drop(device.remove(key)));
    }
    let devices: std::collections::BTreeMap<Slot, _> = (0..)
        .map(Slot::from)
        .zip(devices.into_iter().map(|sheet| sheet.device))
        .collect();
    let properties = system
        .iter()
        .flat_map(|sheet| sheet.device.values())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    let status = if devices.is_empty() && !truncated {
        Status::NoDevices
    } else {
        Status::Ok
    };
    View {
        devices,
        ..Source {
            properties,
            truncated,
            ..Source::new(source, status)
        }
        .into()
    }
}

/// The last of the devices so far. One is begun if there is none, since a paste may lack its header.
fn current(devices: &mut Vec<Sheet>, blank: impl FnOnce() -> Sheet) -> &mut Sheet {
    if devices.is_empty() {
        devices.push(blank());
    }
    devices.last_mut().expect("one was just added")
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
