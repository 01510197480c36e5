//! CuPy's `Device.attributes`, printed or as JSON.

use std::sync::LazyLock;

use itertools::Itertools;
use schema::SourceId;
use schema::catalogue::Column;
use schema::join::Listing;

use super::device_list::DeviceList;
use super::importer::Importer;
use super::table::{self, Table};
use crate::error::ReadError;

pub const IMPORTER: Importer = Importer {
    tool: "CuPy",
    is_first_line: |_| false,
    is_own_line: |line| attributes(line).any(|attribute| TYPICAL.contains(&attribute.name)),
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
    text.split([',', '{', '}', '\n'])
        .filter_map(Attribute::parse)
}

fn read(mut text: &str) -> Result<Vec<Listing>, ReadError> {
    let unclosed = text.rsplit('}').next().unwrap_or(text);
    let truncated = attributes(unclosed).next().is_some();
    if truncated {
        // The last number may be cut short.
        text = text.rsplit_once(',').map_or("", |(before, _)| before);
    }
    let attributes = attributes(text).collect_vec();
    let is_cuda = attributes
        .iter()
        .any(|attribute| ONLY_ON_CUDA.contains(&attribute.name));
    let mut devices = DeviceList::new(if is_cuda { &CUDA } else { &HIP });
    for Attribute { name, value } in attributes {
        if devices.current().is_repeated(name) {
            devices.begin();
        }
        devices.current().add_line(name, value);
    }
    Ok(vec![devices.into_listing(truncated)])
}
