//! The PCI inventory from sysfs. It needs no driver, so it shows the GPUs that no API does.

use std::path::Path;

use itertools::Itertools;
use schema::{Answer, PciAddress, Reason, Value};

use super::Probe;
use super::support::sysroot::{attribute, entries, field, file_name};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "pci",
    targets: |sysroot| sysroot.require(DEVICES),
    run,
};

const DEVICES: &str = "sys/bus/pci/devices";
const AMD: u64 = 0x1002;
const INTEL: u64 = 0x8086;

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
    0x1ae0, // Google
    0x1af4, // virtio
    0x1b36, // QXL
    0x1d0f, // Amazon
    0x80ee, // VirtualBox
];

/// ATI's Rage XL and ES1000, on older server boards.
const DISPLAY_ONLY_CHIPS: &[(u64, u64)] = &[(AMD, 0x4752), (AMD, 0x515e)];

fn run(session: &Session) -> Result<(), Failure> {
    let mut other_displays = Vec::new();
    let mut slots = 0..;
    for folder in entries(&session.sysroot().join(DEVICES)) {
        let number = |name| hex(session, &folder.join(name));
        // Display controllers, and AMD's Instinct GPUs, which are classed as processing accelerators.
        let Ok(class @ (0x03 | 0x12)) = number("class").map(|class| class >> 16) else {
            continue;
        };
        let (Ok(vendor), Ok(device)) = (number("vendor"), number("device")) else {
            continue;
        };
        if class == 0x12 && vendor != AMD {
            continue;
        }
        if DISPLAY_ONLY_VENDORS.contains(&vendor) || DISPLAY_ONLY_CHIPS.contains(&(vendor, device))
        {
            other_displays.push(format!("{vendor:04x}:{device:04x}"));
        } else if slots
            .next()
            .is_some_and(|slot| session.turn_to_device(slot))
        {
            session.set("address", file_name(&folder));
            session.set("device_name", device_name(vendor, device));
            describe(session, &folder, vendor);
            session.turn_to_system();
        }
    }
    if !other_displays.is_empty() {
        session.set("other_displays", Value::names(other_displays));
    }
    Ok(())
}

fn describe(session: &Session, folder: &Path, vendor: u64) {
    let read = |name: &str| attribute(session, &folder.join(name));
    let link_name = |name| {
        folder
            .join(name)
            .read_link()
            .ok()
            .map(|target| file_name(&target).to_string())
    };
    for name in [
        "vendor",
        "device",
        "subsystem_vendor",
        "subsystem_device",
        "revision",
        "class",
    ] {
        session.record(name, hex(session, &folder.join(name)));
    }
    let from_uevent = || Some(field(&read("uevent").ok()?, "DRIVER", '=')?.to_string());
    session.set(
        "driver",
        link_name("driver")
            .or_else(from_uevent)
            .unwrap_or("none".into()),
    );
    if let Some(function) = link_name("physfn") {
        session.set("physfn", function);
    }
    session.record(
        "numa_node",
        read("numa_node").and_then(|text| parse::<i64>(&text)),
    );
    session.record("local_cpulist", read("local_cpulist"));
    for name in ["max_link_width", "current_link_width"] {
        session.record(name, width(session, &folder.join(name)));
    }
    for name in ["max_link_speed", "current_link_speed"] {
        // "16.0 GT/s PCIe", or "Unknown" where there is no link.
        let speed = |text: String| text.split(' ').next()?.parse().ok().and_then(Value::float);
        session.record(
            name,
            read(name).and_then(|text| speed(text).ok_or_else(no_link)),
        );
    }
    upstream(session, folder, vendor);
}

/// Records the way to the host, and the narrowest link on it.
fn upstream(session: &Session, folder: &Path, vendor: u64) {
    let Ok(real) = folder.canonicalize() else {
        return;
    };
    let is_port = |path: &&Path| file_name(path).parse().is_ok_and(PciAddress::is_complete);
    let is_host_bridge = |name: &str| name.starts_with("pci") && name.contains(':');
    let ports = real.ancestors().take_while(is_port).collect_vec();
    let Some(bridge) = real
        .ancestors()
        .nth(ports.len())
        .filter(|path| is_host_bridge(file_name(path)))
    else {
        return;
    };
    session.set(
        "path",
        ports
            .iter()
            .chain([&bridge])
            .rev()
            .map(|path| file_name(path))
            .join("/"),
    );

    // Each link joins a downstream port to the device below it, so every second port is the lower end of one.
    // Radeon and Arc cards have a switch of their own, below which the link is not a real one.
    let is_own = |port: &Path| hex(session, &port.join("vendor")) == Ok(vendor);
    let on_card =
        [AMD, INTEL].contains(&vendor) && ports.len() > 3 && is_own(ports[1]) && is_own(ports[2]);
    if on_card {
        session.set("has_own_switch", true);
    }
    let lower_ends = ports[..ports.len().saturating_sub(1)]
        .iter()
        .skip(if on_card { 2 } else { 0 })
        .step_by(2);
    let widths = lower_ends
        .filter_map(|port| Some((width(session, &port.join("current_link_width")).ok()?, port)));
    if let Some((lanes, port)) = widths.min_by_key(|(lanes, _)| *lanes) {
        session.set("narrowest_link.width", lanes);
        session.record(
            "narrowest_link.max_width",
            width(session, &port.join("max_link_width")),
        );
        session.set("narrowest_link.address", file_name(port));
    }
}

fn hex(session: &Session, file: &Path) -> Answer<u64> {
    let text = attribute(session, file)?;
    Value::from(text.as_str())
        .as_u64()
        .ok_or_else(|| not_a_number(&text))
}

/// Integrated GPUs read 0, and devices that are powered off 63 or 255.
fn width(session: &Session, file: &Path) -> Answer<u32> {
    let lanes = parse(&attribute(session, file)?)?;
    if (1..=32).contains(&lanes) {
        Ok(lanes)
    } else {
        Err(no_link())
    }
}

fn parse<T: std::str::FromStr>(text: &str) -> Answer<T> {
    text.parse().map_err(|_| not_a_number(text))
}

fn not_a_number(text: &str) -> schema::Unavailable {
    Reason::Malformed.because(format!("not a number: {text:.40}"))
}

fn no_link() -> schema::Unavailable {
    Reason::Unsupported.because("the device reports no PCIe link")
}

/// The name in the PCI ID database, of which `build.rs` keeps the GPU makers' part.
pub fn device_name(vendor: u64, device: u64) -> String {
    const NAMES: &str = include_str!(concat!(env!("OUT_DIR"), "/pci-names.txt"));
    let find = |id: String| field(NAMES, &id, ' ');
    let maker = find(format!("{vendor:04x}"));
    match (maker, find(format!("{vendor:04x}:{device:04x}"))) {
        (Some(maker), Some(model)) => format!("{maker} {model}"),
        (maker, _) => format!(
            "{} device {vendor:04x}:{device:04x}",
            maker.unwrap_or("PCI")
        ),
    }
}
