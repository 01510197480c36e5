//! Which architecture a device has, and that architecture's traits from `data/`.

use std::sync::LazyLock;

use itertools::Itertools;
use schema::catalogue::{self, Kind, Property};
use schema::{Device, Reason, Report, Value};

use super::Rows;
use crate::DeviceView;

const TABLES: [(&str, &str); 3] = [
    ("NVIDIA", include_str!("../../data/nvidia.tsv")),
    ("AMD", include_str!("../../data/amd.tsv")),
    ("Intel", include_str!("../../data/intel.tsv")),
];

/// A row of a table. An empty cell is unknown, and `none` is known to be absent.
pub struct Architecture {
    pub vendor: &'static str,
    pub target: &'static str,
    header: &'static str,
    row: &'static str,
}

pub fn all() -> &'static [Architecture] {
    static ALL: LazyLock<Vec<Architecture>> = LazyLock::new(|| {
        let of_table = |(vendor, table): (&'static str, &'static str)| {
            let (header, rows) = table.split_once('\n').expect("a table has a header");
            rows.lines().map(move |row| Architecture {
                vendor,
                target: row.split('\t').next().unwrap_or(row),
                header,
                row,
            })
        };
        TABLES.into_iter().flat_map(of_table).collect()
    });
    &ALL
}

pub fn find(target: &str) -> Option<&'static Architecture> {
    all()
        .iter()
        .find(|architecture| architecture.target == target)
}

impl Architecture {
    fn cells(&self) -> impl Iterator<Item = (&'static Property, &'static str)> {
        let property = |column| {
            catalogue::find(&format!("arch.{column}"))
                .unwrap_or_else(|| panic!("arch.{column} is not in the catalogue"))
        };
        self.header
            .split('\t')
            .map(property)
            .zip(self.row.split('\t'))
    }

    fn cell(&self, column: &str) -> &'static str {
        self.header
            .split('\t')
            .zip(self.row.split('\t'))
            .find(|(name, _)| *name == column)
            .map_or("", |(_, cell)| cell)
    }

    /// "sm_90 (Hopper)"
    pub fn name(&self) -> String {
        match self.cell("family") {
            "" => self.target.into(),
            family => format!("{} ({family})", self.target),
        }
    }

    /// A report of a device that has this architecture and nothing else.
    pub fn to_report(&self) -> Report {
        let mut device = Device {
            id: self.target.into(),
            name: self.name(),
            ..Device::default()
        };
        device.insert("arch.target".into(), self.target.into());
        Report {
            devices: vec![device],
            ..Report::default()
        }
    }
}

/// `None` for a number that the architecture does not have.
fn parse(property: &Property, cell: &str) -> Option<Value> {
    let items = || cell.split(',').filter(|item| *item != "none");
    match property.kind {
        Kind::Bool => cell.parse().ok().map(Value::Bool),
        Kind::Int | Kind::Float => cell.parse().ok().and_then(Value::float),
        Kind::Numbers => Some(Value::numbers(
            items().filter_map(|item| item.parse::<u32>().ok()),
        )),
        Kind::Names => Some(Value::names(items())),
        _ => Some(cell.into()),
    }
}

pub(super) fn fill(rows: &mut Rows) {
    name(rows);
    let listed = rows.text("device.architecture").and_then(find);
    for (property, cell) in listed
        .into_iter()
        .flat_map(Architecture::cells)
        .filter(|(_, cell)| !cell.is_empty())
    {
        let origin = format!(
            "the built-in table for {}",
            listed.map_or("", |listed| listed.target)
        );
        rows.row(property.key)
            .value(origin, parse(property, cell))
            .or_missing(Reason::Unsupported, "the architecture has none");
    }
    // What the table lacks comes from the driver where it can, and is otherwise left unknown.
    if rows.get("device.architecture").is_some() {
        for property in catalogue::of_source("arch")
            .filter(|property| listed.is_none_or(|listed| listed.cell(property.name()).is_empty()))
        {
            let live = property
                .column("live")
                .into_iter()
                .flat_map(|keys| keys.split(' '))
                .collect_vec();
            rows.row(property.key).keys(&live);
        }
    }
    if listed.is_none() {
        rows.row("arch.target").keys(&["device.architecture"]);
        rows.row("arch.max_warps_per_multiprocessor").formula(
            "{} ÷ {}",
            ["cuda.max_threads_per_multiprocessor", "cuda.warp_size"],
            |[threads, warp]| threads / warp,
        );
    }
}

fn name(rows: &mut Rows) {
    // Some sources see only a GPU, and others only its parts.
    let device = rows.device;
    let mut kin = std::iter::once(device)
        .chain([device.whole()])
        .chain(device.parts());
    let targets = kin
        .by_ref()
        .map(targets)
        .find(|targets| !targets.is_empty())
        .unwrap_or_default();
    let is_overridden = device
        .node
        .get("host.env.HSA_OVERRIDE_GFX_VERSION")
        .is_some();
    let mut row = rows.row("device.architecture");
    for (origin, target) in targets {
        // AMD's runtimes can be told to lie about the target, and the kernel cannot.
        if target.starts_with("gfx")
            && (is_overridden || origin.starts_with("opencl"))
            && !origin.starts_with("kfd")
        {
            row = row.fallbacks();
        }
        row = row.value(origin, Some(target));
    }
    let stepping = ip_version(device)
        .map(|(origin, [.., stepping])| (origin, stepping))
        .unzip();
    rows.row("device.stepping").value(
        format!("the low bits of {}", stepping.0.unwrap_or_default()),
        stepping.1,
    );
}

/// The target according to each source, the best first.
fn targets(device: DeviceView) -> Vec<(&'static str, String)> {
    let number = |key| device.device().get(key)?.as_u64();
    let text = |key| device.device().get(key)?.as_text();
    let capability = |origin: &'static str| {
        let (major, minor) = origin.split_once(" and ")?;
        // The emulator of CUDA 2 called itself 9999.9999.
        Some((
            origin,
            format!(
                "sm_{}{}",
                number(major).filter(|major| (1..1000).contains(major))?,
                number(minor)?
            ),
        ))
    };
    let gfx = |key: &'static str| {
        let mut words = text(key)?.split(|character: char| !character.is_ascii_alphanumeric());
        let is_target = |word: &&str| {
            word.strip_prefix("gfx")
                .is_some_and(|rest| rest.len() >= 3 && u32::from_str_radix(rest, 16).is_ok())
        };
        Some((key, words.find(is_target)?.to_string()))
    };
    let targets = [
        text("arch.target").map(|target| ("the name that was asked for", target.into())),
        capability("cuda.compute_capability_major and cuda.compute_capability_minor"),
        capability("nvml.cuda_compute_capability.major and nvml.cuda_compute_capability.minor"),
        capability("opencl.compute_capability_major_nv and opencl.compute_capability_minor_nv"),
        kfd_target(device).map(|target| ("kfd.gfx_target_version", target)),
        gfx("hsa.name"),
        gfx("hip.properties.gcn_arch_name"),
        gfx("opencl.name"),
        ip_version(device)
            .and_then(|(origin, version)| Some((origin, intel_target(device, version)?.into()))),
    ];
    targets.into_iter().flatten().collect()
}

pub fn kfd_target(device: DeviceView) -> Option<String> {
    let version = device
        .device()
        .get("kfd.gfx_target_version")?
        .as_u64()
        .filter(|version| *version > 0)?;
    Some(format!(
        "gfx{}{:x}{:x}",
        version / 10_000 % 100,
        version / 100 % 100,
        version % 100
    ))
}

/// Intel's architecture, release and stepping, with the key that holds them.
pub fn ip_version(device: DeviceView) -> Option<(&'static str, [u64; 3])> {
    let keys = [
        "level_zero.ip_version.ip_version",
        "opencl.ip_version_intel",
    ];
    let (key, packed) = keys.into_iter().find_map(|key| {
        Some((
            key,
            device
                .device()
                .get(key)?
                .as_u64()
                .filter(|packed| *packed > 0)?,
        ))
    })?;
    if packed >> 22 > 0 {
        return Some((key, [packed >> 22, packed >> 14 & 0xff, packed & 0x3f]));
    }
    // Drivers up to 23.05 pack three bytes, and number the Xe architectures in a way of their own.
    let release = match (packed >> 16, packed >> 8 & 0xff) {
        (12, 5) => 50,
        (12, 7) => 55,
        (12, 8) => 60,
        (_, release) => release,
    };
    Some((key, [packed >> 16, release, packed & 0xff]))
}

fn intel_target(device: DeviceView, [major, release, _]: [u64; 3]) -> Option<&'static str> {
    let covers = |range: &str| {
        let (listed, first, last) = range
            .split(['.', '-'])
            .filter_map(|number| number.parse::<u64>().ok())
            .collect_tuple()?;
        (listed == major && (first..=last).contains(&release)).then_some(())
    };
    let target = all()
        .iter()
        .find(|row| {
            row.cell("ip_versions")
                .split(',')
                .any(|range| covers(range).is_some())
        })?
        .target;
    // Early drivers gave Xe-HPG the number of Xe-HP, from which it differs by having no FP64.
    let lacks_fp64 = device
        .device()
        .get("opencl.extensions")
        .is_some_and(|extensions| !extensions.has("cl_khr_fp64"));
    Some(if target == "xe_hp" && lacks_fp64 {
        "xe_hpg"
    } else {
        target
    })
}
