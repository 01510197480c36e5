//! The CUDA samples' deviceQuery, from CUDA 2 on.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use schema::join::{DeviceIndex, Listing};
use schema::keys::cuda;
use schema::{SourceId, Values};

use super::builder::DeviceBuilder;
use super::device_list::DeviceList;
use super::importer::{Importer, indent, starts_with_any};
use super::table::{self, Table};
use super::{numbers, values};
use crate::error::ReadError;

pub const IMPORTER: Importer = Importer {
    tool: "deviceQuery",
    is_first_line: |line| line.contains("deviceQuery") && line.ends_with("Starting..."),
    is_own_line: |line| {
        let field_names = ["Total amount of global memory", "CUDA Capability Major"];
        Heading::parse(line).is_some() || starts_with_any(line, &field_names)
    },
    read,
};

static DEVICE: LazyLock<Table> = LazyLock::new(|| Table::new(SourceId::Cuda, &table::DEVICE_QUERY));
static SYSTEM: LazyLock<Table> =
    LazyLock::new(|| Table::new(SourceId::Cuda, &table::DEVICE_QUERY_SYSTEM));

/// `Device 0: "GeForce GTX 280"`
struct Heading<'a> {
    index: u32,
    name: &'a str,
}

impl<'a> Heading<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (index, quoted) = line.strip_prefix("Device ")?.split_once(": ")?;
        let name = quoted.trim().strip_prefix(['"', '“'])?;
        Some(Self {
            index: index.parse().ok()?,
            name: name.trim_end_matches(['"', '”']),
        })
    }
}

/// `> Peer access from Tesla M2090 (GPU0) -> Tesla M2070 (GPU1) : No`
struct PeerAccess {
    from: u64,
    to: u64,
    is_supported: bool,
}

impl PeerAccess {
    fn parse(line: &str) -> Option<Self> {
        let index = |rest: &str| rest.split(')').next()?.parse().ok();
        let (from, to) = line
            .split("(GPU")
            .skip(1)
            .filter_map(index)
            .collect_tuple()?;
        Some(Self {
            from,
            to,
            is_supported: values::flag(line.rsplit(':').next()?.trim())?,
        })
    }
}

struct Parser {
    devices: DeviceList,
    system: DeviceBuilder,
    peers: Vec<PeerAccess>,
    announced_devices: u64,
    /// The last device has had its last line.
    has_ended: bool,
    /// How far the devices' lines are indented, if they are.
    line_indent: Option<usize>,
}

fn read(text: &str) -> Result<Vec<Listing>, ReadError> {
    let mut parser = Parser {
        devices: DeviceList::new(&DEVICE),
        system: DeviceBuilder::new(&SYSTEM),
        peers: Vec::new(),
        announced_devices: 0,
        has_ended: false,
        line_indent: None,
    };
    for line in text.lines() {
        parser.add_line(line.trim(), indent(line));
    }
    Ok(vec![parser.into_listing()])
}

impl Parser {
    fn add_line(&mut self, line: &str, indent: usize) {
        if let Some(heading) = Heading::parse(line) {
            let device = self.devices.begin();
            device.set(cuda::INDEX, heading.index);
            device.set(cuda::NAME, heading.name);
            self.has_ended = false;
        } else if line.ends_with("CUDA Capable device(s)") || line.ends_with("supporting CUDA") {
            self.announced_devices = numbers::first_unsigned(line).unwrap_or(0);
        } else if line.contains("Peer access from") {
            self.peers.extend(PeerAccess::parse(line));
        } else if starts_with_any(line, &["deviceQuery, ", "Result = "]) || line.contains("PASSED")
        {
            self.has_ended = true;
        } else if let Some((field_name, value)) = split(line) {
            self.add_value(field_name, value, indent);
        }
    }

    fn add_value(&mut self, field_name: &str, value: &str, indent: usize) {
        // An unknown line is the device's only where it stands among lines that are.
        let is_within_device = self.line_indent == Some(indent) && !self.has_ended;
        if SYSTEM.has(field_name) {
            self.system.add_line(field_name, value);
        } else if DEVICE.has(field_name) || is_within_device {
            let device = self.devices.current();
            device.add_line(field_name, value);
            self.has_ended = device.has(cuda::COMPUTE_MODE);
            self.line_indent = Some(indent).filter(|indent| *indent > 0);
        }
    }

    fn into_listing(self) -> Listing {
        let truncated = !self.has_ended || (self.devices.len() as u64) < self.announced_devices;
        let mut listing = self.devices.into_listing(truncated);
        listing.source.properties = self.system.to_values();

        // A paste may leave devices out, so CUDA's number for one is not its position.
        let mut positions: HashMap<u64, DeviceIndex> = HashMap::new();
        for (position, device) in &listing.devices {
            if let Some(index) = device.integer(cuda::INDEX) {
                positions.entry(index).or_insert(*position);
            }
        }
        for peer in self.peers {
            if let (Some(from), Some(to)) = (positions.get(&peer.from), positions.get(&peer.to)) {
                let access = vec![(cuda::ACCESS_SUPPORTED, peer.is_supported.into())];
                listing.links.insert((*from, *to), Values::from(access));
            }
        }
        listing
    }
}

/// A line's field name and value. Not every line has a colon between them.
fn split(line: &str) -> Option<(&str, &str)> {
    const RUNTIME_VERSION: &str = " Runtime Version";
    // "(132) Multiprocessors, (128) CUDA Cores/MP: 16896 CUDA Cores"
    if line.starts_with('(') && line.contains("Multiprocessors") {
        return Some(("Multiprocessors", line));
    }
    // The mode has a line of its own, below its field name.
    if let Some(mode) = line.strip_prefix("< ") {
        return Some(("Compute Mode", mode));
    }
    let (field_name, value) = if let Some(at_colon) = line.split_once(':') {
        at_colon
    } else if let Some(dimensions) = line.find(" 1D=").or(line.find(" 2D=")) {
        line.split_at(dimensions)
    } else {
        line.split_at(line.find(RUNTIME_VERSION)? + RUNTIME_VERSION.len())
    };
    if value.trim().is_empty() {
        None
    } else {
        Some((field_name, value))
    }
}
