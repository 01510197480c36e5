//! CuPy's `Device.attributes`, printed or as JSON.

use std::sync::LazyLock;

use itertools::Itertools;
use schema::catalogue::Column;
use schema::join::Listing;
use schema::{Source, SourceId, Status};

use super::device_list::DeviceList;
use super::failure::Failure;
use super::importer::Importer;
use super::paste::{is_elision, plain_line};
use super::table::{self, Table};
use crate::error::ReadError;

pub const IMPORTER: Importer = Importer {
    tool: "CuPy",
    is_first_line: |_| false,
    is_own_line: |line| {
        attributes(line).any(|attribute| TYPICAL.contains(&attribute.name))
            || exception(line).is_some()
    },
    read,
};

const TYPICAL: &[&str] = &[
    "ClockRate",
    "MaxThreadsPerBlock",
    "WarpSize",
    "AsyncEngineCount",
];

/// Attributes that CuPy asks for on CUDA and not on ROCm.
const ONLY_ON_CUDA: &[&str] = &[
    "AsyncEngineCount",
    "GpuOverlap",
    "TccDriver",
    "UnifiedAddressing",
    "SurfaceAlignment",
    "MaxSharedMemoryPerBlockOptin",
];

/// CuPy uses the runtime's names, which are the driver's with some words shortened.
static CUDA: LazyLock<Table> = LazyLock::new(|| {
    Table::new(SourceId::Cuda, &table::CUPY).with_catalogue(|key, row| {
        row.id()?;
        let name = key.name_in_source();
        Some(name.replace("maximum", "max").replace("alternate", "alt"))
    })
});

static HIP: LazyLock<Table> = LazyLock::new(|| {
    Table::new(SourceId::Hip, &table::CUPY_ROCM).with_catalogue(|key, row| {
        row.column(Column::Ids)?;
        Some(key.name_in_source().into())
    })
});

/// `'WarpSize': 32`
struct Attribute<'a> {
    name: &'a str,
    value: &'a str,
}

impl<'a> Attribute<'a> {
    fn parse(item: &'a str) -> Option<Self> {
        const QUOTES: [char; 2] = ['\'', '"'];
        let (quoted, value) = item.rsplit_once(':')?;
        let (_, name) = quoted.trim().strip_suffix(QUOTES)?.rsplit_once(QUOTES)?;
        let value = value.trim();
        let is_attribute = name.starts_with(char::is_uppercase) && value.parse::<i64>().is_ok();
        is_attribute.then_some(Self { name, value })
    }
}

fn attributes(text: &str) -> impl Iterator<Item = Attribute<'_>> {
    text.split([',', '{', '}']).filter_map(Attribute::parse)
}

/// The last line of a traceback: `cupy_backends.cuda.api.runtime.CUDARuntimeError: cudaErrorNoDevice: no CUDA-capable…`
fn exception(line: &str) -> Option<Listing> {
    let (class, message) = line.strip_prefix("cupy")?.split_once(": ")?;
    if !class.ends_with(".CUDARuntimeError") && !class.ends_with(".CUDADriverError") {
        return None;
    }
    let api = if message.starts_with("hip") {
        SourceId::Hip
    } else {
        SourceId::Cuda
    };
    let mut source = Source::new(api, Status::Failed);
    Failure::of_words(api, message).record(&mut source);
    Some(source.into())
}

/// The text as one line, so that a wrapped name or number is whole again.
fn joined(text: &str) -> String {
    let lines = text.lines().map(plain_line);
    // The commas keep an elision out of the attributes around it.
    lines
        .map(|line| {
            if is_elision(line.trim()) && !line.contains(':') {
                ",...,".into()
            } else {
                line
            }
        })
        .join("")
}

fn read(whole_text: &str) -> Result<Vec<Listing>, ReadError> {
    let joined = joined(whole_text);
    let mut text = joined.as_str();
    let unclosed = text.rsplit('}').next().unwrap_or(text);
    let is_cut_off = attributes(unclosed).next().is_some();
    if is_cut_off {
        // The last number may be cut short.
        text = text.rsplit_once(',').map_or("", |(before, _)| before);
    }
    if attributes(text).next().is_none()
        && let Some(failed) = whole_text.lines().find_map(|line| exception(line.trim()))
    {
        return Ok(vec![failed]);
    }
    let is_cuda = attributes(text).any(|attribute| ONLY_ON_CUDA.contains(&attribute.name));
    let mut devices = DeviceList::new(if is_cuda { &CUDA } else { &HIP });
    for dictionary in text.split('}') {
        let items = dictionary.rsplit('{').next().unwrap_or(dictionary);
        if attributes(items).next().is_some() {
            add_dictionary(&mut devices, items);
        }
    }
    Ok(vec![devices.into_listing(is_cut_off)])
}

fn add_dictionary(devices: &mut DeviceList, items: &str) {
    devices.begin();
    for item in items.split(',') {
        devices.has_gap |= is_elision(item.trim());
        if let Some(Attribute { name, value }) = Attribute::parse(item) {
            devices.current_for(name).add_line(name, value);
        }
    }
}
