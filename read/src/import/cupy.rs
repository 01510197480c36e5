//! CuPy's `Device.attributes`, printed or as JSON.

use std::sync::LazyLock;

use itertools::Itertools;

use super::sheet::{Labels, Sheet};
use super::{Format, current, view};
use crate::ReadError;
use crate::catalogue::Property;
use crate::join::View;

pub const FORMAT: Format = Format {
    tool: "CuPy",
    is_start: |_| false,
    is_sign: |line| {
        pairs(line).any(|(name, _)| {
            [
                "ClockRate",
                "MaxThreadsPerBlock",
                "WarpSize",
                "AsyncEngineCount",
            ]
            .contains(&name)
        })
    },
    read,
};

/// CuPy uses the runtime's names, which are the driver's with some words shortened.
static CUDA: LazyLock<Labels> = LazyLock::new(|| {
    let name = |property: &Property| {
        property.id().map(|_| {
            property
                .name()
                .replace("maximum", "max")
                .replace("alternate", "alt")
        })
    };
    Labels::parse(include_str!("../../imports/cupy.tsv")).with("cuda", name)
});
static HIP: LazyLock<Labels> = LazyLock::new(|| {
    Labels::parse(include_str!("../../imports/cupy-rocm.tsv")).with("hip", |property| {
        property.column("ids").map(|_| property.name().into())
    })
});

/// Attributes that CuPy asks for on CUDA and not on ROCm.
const ONLY_ON_CUDA: &[&str] = &[
    "AsyncEngineCount",
    "GpuOverlap",
    "TccDriver",
    "UnifiedAddressing",
    "SurfaceAlignment",
    "MaxSharedMemoryPerBlockOptin",
];

/// Each `'Name': 123`.
fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split([',', '{', '}', '\n']).filter_map(|item| {
        let (name, value) = item.rsplit_once(':')?;
        let name = name
            .trim()
            .strip_suffix(['\'', '"'])?
            .rsplit_once(['\'', '"'])?
            .1;
        Some((name, value.trim())).filter(|(name, value)| {
            name.starts_with(char::is_uppercase) && value.parse::<i64>().is_ok()
        })
    })
}

fn read(text: &str) -> Result<Vec<View>, ReadError> {
    // Without its closing brace, the last number may be cut short.
    let tail = text.rsplit('}').next().unwrap_or(text);
    let truncated = pairs(tail).next().is_some();
    let whole = if truncated {
        text.rsplit_once(',').map_or("", |(before, _)| before)
    } else {
        text
    };
    let pairs = pairs(whole).collect_vec();
    let (source, labels) = if pairs.iter().any(|(name, _)| ONLY_ON_CUDA.contains(name)) {
        ("cuda", &CUDA)
    } else {
        ("hip", &HIP)
    };
    let blank = || Sheet::new(source, labels);
    let mut devices: Vec<Sheet> = Vec::new();
    for (name, value) in pairs {
        if devices.last().is_some_and(|device| device.repeats(name)) {
            devices.push(blank());
        }
        current(&mut devices, blank).put(name, value);
    }
    Ok(vec![view(source, devices, None, truncated)])
}
