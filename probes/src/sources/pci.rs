//! The PCI inventory from sysfs. It needs no driver, so it shows the GPUs that no API does.

use std::path::Path;

use itertools::Itertools;
use schema::keys::pci;
use schema::{Answer, PciAddress, Reason, SourceId, Unavailable, Value, Vendor};

use super::pci_names::device_name;
use crate::driver::sysfs;
use crate::files::{entries, field, file_name};
use crate::probe::{Probe, require_folder};
use crate::protocol::Failure;
use crate::session::Session;

pub const PROBE: Probe = Probe {
    source: SourceId::Pci,
    targets: |sysroot| require_folder(sysroot, DEVICES),
    run,
};

const DEVICES: &str = "sys/bus/pci/devices";

/// Base classes. AMD's Instinct GPUs are classed as processing accelerators.
const DISPLAY_CONTROLLER: u64 = 0x03;
const PROCESSING_ACCELERATOR: u64 = 0x12;
/// The base class and subclass of a GPU with no display of its own.
const CONTROLLER_3D: u64 = 0x0302;

/// Makers whose display controllers are management chips or emulated by a hypervisor.
const DISPLAY_ONLY_VENDORS: &[u64] = &[
    0x1013, // Cirrus Logic
    0x102b, // Matrox
    0x1234, // QEMU
    0x126f, // Silicon Motion
    0x1414, // Microsoft
    0x15ad, // VMware
    0x18ca, // XGI
    0x19e5, // Huawei
    0x1a03, // ASPEED
    0x1ab8, // Parallels
    0x1ae0, // Google
    0x1af4, // virtio
    0x1b36, // QXL
    0x1d0f, // Amazon
    0x80ee, // VirtualBox
];

/// Makers of GPUs beside those of `Vendor`.
const OTHER_GPU_VENDORS: &[u64] = &[
    0x0731, // Jingjia
    0x1d17, // Zhaoxin
    0x1d94, // Hygon
    0x1ec8, // Innosilicon
    0x1ed5, // Moore Threads
];

/// ATI's Rage XL and ES1000, on older server boards.
const DISPLAY_ONLY_AMD_DEVICES: &[u64] = &[0x4752, 0x515e];

/// AMD's id for its processors, which the switches on Vega and Instinct cards have.
const AMD_PROCESSOR_VENDOR: u64 = 0x1022;

#[derive(Clone, Copy)]
struct Ids {
    vendor: u64,
    device: u64,
}

impl Ids {
    fn is_of(self, vendor: Vendor) -> bool {
        Vendor::with_pci_id(self.vendor) == Some(vendor)
    }

    fn is_display_only(self) -> bool {
        DISPLAY_ONLY_VENDORS.contains(&self.vendor)
            || (self.is_of(Vendor::Amd) && DISPLAY_ONLY_AMD_DEVICES.contains(&self.device))
    }
}

fn run(session: &Session) -> Result<(), Failure> {
    let mut other_displays = Vec::new();
    let mut gpu_count = 0;
    for folder in entries(&session.sysroot().join(DEVICES)) {
        let Some(ids) = ids_if_graphics(session, &folder) else {
            continue;
        };
        if ids.is_display_only() || !may_be_gpu(session, &folder, ids) {
            other_displays.push(format!("{:04x}:{:04x}", ids.vendor, ids.device));
            continue;
        }
        if session.turn_to_device(gpu_count) {
            session.set(pci::ADDRESS, file_name(&folder));
            session.set(pci::DEVICE_NAME, device_name(ids.vendor, ids.device));
            describe(session, &folder);
            describe_link(session, &folder);
            describe_upstream(session, &folder, ids);
            session.turn_to_system();
        }
        gpu_count += 1;
    }
    if !other_displays.is_empty() {
        session.set(pci::OTHER_DISPLAYS, Value::names(other_displays));
    }
    Ok(())
}

/// Many makers have a chip for a server's console. An unknown one's is a GPU only if its class or its driver says so.
fn may_be_gpu(session: &Session, folder: &Path, ids: Ids) -> bool {
    let is_3d_controller = || {
        let class = sysfs::read_unsigned(session, &folder.join("class"));
        class.is_ok_and(|class| class >> 8 == CONTROLLER_3D)
    };
    let has_render_node = || {
        let nodes = entries(&folder.join("drm"));
        nodes
            .iter()
            .any(|node| file_name(node).starts_with("renderD"))
    };
    Vendor::with_pci_id(ids.vendor).is_some()
        || OTHER_GPU_VENDORS.contains(&ids.vendor)
        || is_3d_controller()
        || has_render_node()
}

fn ids_if_graphics(session: &Session, folder: &Path) -> Option<Ids> {
    let number = |name| sysfs::read_unsigned(session, &folder.join(name)).ok();
    let class = number("class")? >> 16;
    if class != DISPLAY_CONTROLLER && class != PROCESSING_ACCELERATOR {
        return None;
    }
    let ids = Ids {
        vendor: number("vendor")?,
        device: number("device")?,
    };
    if class == PROCESSING_ACCELERATOR && !ids.is_of(Vendor::Amd) {
        return None;
    }
    Some(ids)
}

fn describe(session: &Session, folder: &Path) {
    for (key, file) in [
        (pci::VENDOR, "vendor"),
        (pci::DEVICE, "device"),
        (pci::SUBSYSTEM_VENDOR, "subsystem_vendor"),
        (pci::SUBSYSTEM_DEVICE, "subsystem_device"),
        (pci::REVISION, "revision"),
        (pci::CLASS, "class"),
    ] {
        session.record(key, sysfs::read_unsigned(session, &folder.join(file)));
    }
    session.set(
        pci::DRIVER,
        driver(session, folder).unwrap_or("none".into()),
    );
    if let Some(function) = symlink_target(&folder.join("physfn")) {
        session.set(pci::PHYSFN, function);
    }
    session.record(
        pci::NUMA_NODE,
        read_signed(session, &folder.join("numa_node")),
    );
    session.record(
        pci::LOCAL_CPULIST,
        sysfs::read(session, &folder.join("local_cpulist")),
    );
}

/// A copied tree may lack the link.
fn driver(session: &Session, folder: &Path) -> Option<String> {
    if let Some(driver) = symlink_target(&folder.join("driver")) {
        return Some(driver);
    }
    let uevent = sysfs::read(session, &folder.join("uevent")).ok()?;
    Some(field(&uevent, "DRIVER", '=')?.into())
}

fn symlink_target(link: &Path) -> Option<String> {
    Some(file_name(&link.read_link().ok()?).into())
}

fn describe_link(session: &Session, folder: &Path) {
    let width = |file| read_width(session, &folder.join(file));
    let speed = |file| read_speed(session, &folder.join(file));
    session.record(pci::MAX_LINK_WIDTH, width("max_link_width"));
    session.record(pci::CURRENT_LINK_WIDTH, width("current_link_width"));
    session.record(pci::MAX_LINK_SPEED, speed("max_link_speed"));
    session.record(pci::CURRENT_LINK_SPEED, speed("current_link_speed"));
}

/// Records the way to the host, and the narrowest link on it.
fn describe_upstream(session: &Session, folder: &Path, ids: Ids) {
    let Ok(real) = folder.canonicalize() else {
        return;
    };
    // The device itself, and then each port up to the root port.
    let ports = real
        .ancestors()
        .take_while(|path| is_pci_device(path))
        .collect_vec();
    let host_bridge = real.ancestors().nth(ports.len()).map_or("", file_name);
    if !(host_bridge.starts_with("pci") && host_bridge.contains(':')) {
        return;
    }
    let downwards = ports.iter().rev().map(|port| file_name(port));
    session.set(
        pci::PATH,
        itertools::chain([host_bridge], downwards).join("/"),
    );

    if has_own_switch(session, &ports, ids) {
        session.set(pci::HAS_OWN_SWITCH, true);
        record_narrowest_link(session, &ports[2..]);
    } else {
        record_narrowest_link(session, &ports);
    }
}

/// Radeon, Instinct and Arc cards have a switch of their own, below which the link is not a real one.
fn has_own_switch(session: &Session, ports: &[&Path], ids: Ids) -> bool {
    let &[_, downstream, upstream, _, ..] = ports else {
        return false;
    };
    let is_switch_of = |vendor: u64| {
        let vendor_of = |port: &Path| sysfs::read_unsigned(session, &port.join("vendor"));
        vendor_of(downstream) == Ok(vendor) && vendor_of(upstream) == Ok(vendor)
    };
    // AMD's chipsets are switches with that id too, and they have several ports.
    let has_one_port = || {
        entries(upstream)
            .iter()
            .filter(|entry| is_pci_device(entry))
            .count()
            == 1
    };
    if ids.is_of(Vendor::Amd) {
        is_switch_of(ids.vendor) || (is_switch_of(AMD_PROCESSOR_VENDOR) && has_one_port())
    } else {
        ids.is_of(Vendor::Intel) && is_switch_of(ids.vendor)
    }
}

fn is_pci_device(folder: &Path) -> bool {
    file_name(folder).parse().is_ok_and(PciAddress::is_complete)
}

/// Each link joins a downstream port to the device below it, so every second port is the lower end of one.
fn record_narrowest_link(session: &Session, ports: &[&Path]) {
    let mut links = Vec::new();
    for (lower_end, _upper_end) in ports.iter().tuples() {
        if let Ok(lanes) = read_width(session, &lower_end.join("current_link_width")) {
            let max_lanes = read_width(session, &lower_end.join("max_link_width"));
            links.push((lanes, max_lanes, lower_end));
        }
    }
    links.sort_by_key(|(lanes, ..)| *lanes);
    let Some((lanes, max_lanes, port)) = links.first() else {
        return;
    };
    session.set(pci::narrowest_link::WIDTH, *lanes);
    session.record(pci::narrowest_link::MAX_WIDTH, max_lanes.clone());
    session.set(pci::narrowest_link::ADDRESS, file_name(port));

    // A port of one lane may not be a real one, so a reader needs the next narrowest too.
    let multilane = links.iter().find(|(_, max_lanes, _)| *max_lanes != Ok(1));
    if let Some((lanes, max_lanes, _)) = multilane.filter(|_| *max_lanes == Ok(1)) {
        session.set(pci::narrowest_multilane_link::WIDTH, *lanes);
        session.record(pci::narrowest_multilane_link::MAX_WIDTH, max_lanes.clone());
    }
}

fn read_signed(session: &Session, file: &Path) -> Answer<i64> {
    let text = sysfs::read(session, file)?;
    text.parse().map_err(|_| sysfs::not_a_number(&text))
}

/// Integrated GPUs read 0, and devices that are powered off 63 or 255.
fn read_width(session: &Session, file: &Path) -> Answer<u64> {
    match sysfs::read_unsigned(session, file)? {
        lanes @ 1..=32 => Ok(lanes),
        _ => Err(no_link()),
    }
}

/// The file reads "16.0 GT/s PCIe", or "Unknown" where there is no link.
fn read_speed(session: &Session, file: &Path) -> Answer {
    let text = sysfs::read(session, file)?;
    let number = text.split(' ').next().unwrap_or_default();
    number
        .parse()
        .ok()
        .and_then(Value::float)
        .ok_or_else(no_link)
}

fn no_link() -> Unavailable {
    Reason::Unsupported.because("the device reports no PCIe link")
}
