//! What the amdgpu, i915 and xe kernel drivers show in sysfs.

use std::path::Path;

use itertools::Itertools;
use schema::catalogue::{self, Kind, Property};
use schema::{Answer, Reason, Value};

use super::Probe;
use super::pci::device_name;
use super::support::sysroot::{attribute, entries, field, file_name};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "drm",
    targets: |sysroot| sysroot.require(CARDS),
    run,
};

const CARDS: &str = "sys/class/drm";

fn run(session: &Session) -> Result<(), Failure> {
    for card in entries(&session.sysroot().join(CARDS)) {
        let Some(number) = file_name(&card)
            .strip_prefix("card")
            .and_then(|number| number.parse::<u32>().ok())
        else {
            continue;
        };
        session.turn_to_system();
        let uevent = attribute(session, &card.join("device/uevent")).unwrap_or_default();
        let driver = field(&uevent, "DRIVER", '=')
            .filter(|driver| ["amdgpu", "i915", "xe"].contains(driver));
        if let Some(driver) = driver.filter(|_| session.turn_to_device(number)) {
            session.set("index", number);
            session.set("driver", driver);
            identify(session, &uevent);
            describe(session, &card, driver);
        }
    }
    Ok(())
}

fn identify(session: &Session, uevent: &str) {
    if let Some(address) = field(uevent, "PCI_SLOT_NAME", '=') {
        session.record_key("pci.address".into(), Ok(address.into()));
    }
    let ids = field(uevent, "PCI_ID", '=')
        .unwrap_or("")
        .split(':')
        .filter_map(|id| u64::from_str_radix(id, 16).ok());
    if let Some((vendor, device)) = ids.collect_tuple() {
        session.set("vendor", vendor);
        session.set("device", device);
        session.set("device_name", device_name(vendor, device));
    }
}

fn describe(session: &Session, card: &Path, driver: &str) {
    for property in catalogue::of_source("drm") {
        // One file serves all of a row's drivers, or each has its own.
        let files = property.column("file").unwrap_or("").split(' ').cycle();
        if let Some((_, file)) = property
            .column("drivers")
            .unwrap_or("")
            .split(' ')
            .zip(files)
            .find(|(name, _)| *name == driver)
        {
            // The hwmon folder has a number of its own.
            let path = match file.split_once("/*/") {
                Some((folder, name)) => entries(&card.join(folder))
                    .first()
                    .unwrap_or(&card.join(folder))
                    .join(name),
                None => card.join(file),
            };
            session.ask(property.name(), || {
                parse(property, &attribute(session, &path)?)
            });
        }
    }

    let device = card.join("device");
    for file in entries(&device.join("fw_version")) {
        if let Some((processor, version)) = file_name(&file)
            .strip_suffix("_fw_version")
            .zip(attribute(session, &file).ok())
        {
            session.set(&format!("fw_version.{processor}.version"), version);
        }
    }
    for file in entries(&device.join("ras")) {
        let Some(block) = file_name(&file).strip_suffix("_err_count") else {
            continue;
        };
        let counts = attribute(session, &file).unwrap_or_default();
        for (kind, count) in ["ue", "ce"]
            .iter()
            .filter_map(|kind| Some((kind, field(&counts, kind, ':')?.parse::<u64>().ok()?)))
        {
            session.set(&format!("ras.{block}.{kind}"), count);
        }
    }
    let tiles = entries(&device)
        .iter()
        .filter(|entry| file_name(entry).starts_with("tile"))
        .count();
    if tiles > 0 {
        session.set("tile_count", tiles);
    }
    let connectors = entries(card)
        .into_iter()
        .filter(|entry| file_name(entry).starts_with("card"));
    let is_connected = |connector: &_| {
        attribute(session, &Path::join(connector, "status"))
            .is_ok_and(|status| status == "connected")
    };
    session.set(
        "connected_displays",
        connectors
            .filter(|connector| is_connected(connector))
            .count(),
    );
}

fn parse(property: &Property, text: &str) -> Answer {
    match property.kind {
        _ if text.is_empty() => Err(Reason::Unsupported.because("the file is empty")),
        Kind::Int => Value::from(text)
            .as_u64()
            .map(Value::from)
            .ok_or_else(|| Reason::Malformed.because(format!("not a number: {text:.40}"))),
        Kind::Names => Ok(Value::names(text.split(", "))),
        _ => Ok(text.into()),
    }
}
