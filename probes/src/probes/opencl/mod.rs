//! OpenCL: every platform and device query in the catalogue, for one driver.

mod api;
mod decode;
mod drivers;

use itertools::Itertools;
use schema::catalogue::{self, Property};
use schema::{Answer, Reason, Value};

use super::Probe;
use super::support::{library, parse_version};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "opencl",
    targets: drivers::targets,
    run,
};

/// The queries that tell which device it is come first, so that it can be joined even after a crash.
const FIRST: &[&str] = &[
    "type",
    "vendor_id",
    "pci_bus_info_khr",
    "uuid_khr",
    "topology_amd",
    "name",
];

fn run(session: &Session) -> Result<(), Failure> {
    let loader = library::find(&[drivers::LOADER], library::NO_FOLDERS)
        .first()
        .map(|path| library::resolve(path).display().to_string());
    session.set("loader", loader.unwrap_or("none".into()));
    let unregistered = drivers::unregistered(session.sysroot());
    if !unregistered.is_empty() {
        session.set("unregistered_drivers", Value::names(unregistered));
    }
    let installable = session.target().driver.is_some();
    let none_registered = || Failure::no_devices("no driver is registered");
    if session.target().libraries.is_empty() {
        return Err(none_registered());
    }
    let platforms = library::start(session, |library, _| {
        Ok(api::platforms(session, library, installable)?)
    })?;
    if platforms.is_empty() {
        return Err(if installable {
            Failure::no_devices("the driver offers no platform")
        } else {
            none_registered()
        });
    }

    let (platform_rows, device_rows): (Vec<&Property>, Vec<&Property>) =
        catalogue::of_source("opencl")
            .filter(|property| property.id().is_some())
            .sorted_by_key(|property| !FIRST.contains(&property.name()))
            .partition(|property| property.name().starts_with("platform_"));
    let (mut slots, mut empty_platforms) = (0.., 0);
    for platform in &platforms {
        session.turn_to_system();
        let object = Object::new("platform_", |id| platform.info(id));
        let shared = platform_rows
            .iter()
            .map(|property| (property.name(), object.ask(property)))
            .collect_vec();
        let devices = platform
            .devices()
            .inspect_err(|why| session.fault(&why.detail))
            .unwrap_or_default();
        if devices.is_empty() {
            empty_platforms += 1;
            let prefix = if empty_platforms == 1 {
                "opencl".into()
            } else {
                format!("opencl@{empty_platforms}")
            };
            shared.iter().for_each(|(name, answer)| {
                session.record_key(format!("{prefix}.{name}"), answer.clone())
            });
        }
        for ((index, device), slot) in devices.into_iter().enumerate().zip(&mut slots) {
            if session.turn_to_device(slot) {
                session.set("index", index);
                shared
                    .iter()
                    .for_each(|(name, answer)| session.record(name, answer.clone()));
                let object = Object::new("", |id| platform.device_info(device, id));
                device_rows
                    .iter()
                    .for_each(|property| session.ask(property.name(), || object.ask(property)));
            }
        }
    }
    Ok(())
}

/// A platform or a device, with the version and extensions that decide what may be asked of it.
struct Object<Q> {
    query: Q,
    version: Answer<(u32, u32)>,
    extensions: Answer,
}

impl<Q: Fn(u32) -> Answer<Vec<u8>>> Object<Q> {
    fn new(prefix: &str, query: Q) -> Self {
        let read = |name| {
            fetch(
                &query,
                catalogue::find(&format!("opencl.{prefix}{name}")).expect("a catalogue row"),
            )
        };
        let version = read("version").and_then(|version| {
            let number = version
                .as_text()
                .and_then(|text| parse_version(text.split(' ').nth(1)?));
            number.ok_or_else(|| Reason::Malformed.because("the OpenCL version cannot be read"))
        });
        Self {
            version,
            extensions: read("extensions"),
            query,
        }
    }

    /// Vendors reuse ids, so a query outside its version or extension can return another's answer.
    fn ask(&self, property: &Property) -> Answer {
        if let Some(needs) = property.column("needs") {
            self.meets(needs)?;
        }
        fetch(&self.query, property)
    }

    /// `needs` lists alternatives: versions, extensions, or a key that must be true.
    fn meets(&self, needs: &str) -> Answer<()> {
        for need in needs.split(' ') {
            let met = if let Some(version) = parse_version(need) {
                self.version.clone()? >= version
            } else if let Some(flag) = catalogue::find(need) {
                let is_set = self.ask(flag)?.as_u64() != Some(0);
                return is_set
                    .then_some(())
                    .ok_or_else(|| Reason::Unsupported.because(format!("{need} is false")));
            } else {
                self.extensions.as_ref().map_err(Clone::clone)?.has(need)
            };
            if met {
                return Ok(());
            }
        }
        let reason = if needs.starts_with("cl_") {
            Reason::NeedsExtension
        } else {
            Reason::NeedsVersion
        };
        Err(reason.because(needs.replace(' ', " or ")))
    }
}

fn fetch(query: impl Fn(u32) -> Answer<Vec<u8>>, property: &Property) -> Answer {
    let (id, wire) = property
        .id()
        .zip(property.column("wire"))
        .expect("an OpenCL query has an id and a wire");
    let bytes = query(id)?;
    // NVIDIA and PoCL write some bit fields in 32 bits. Every bit that has a name is among those.
    let is_short_flags =
        matches!(property.kind, catalogue::Kind::Flags(_)) && wire == "u64" && bytes.len() == 4;
    decode::decode(if is_short_flags { "u32" } else { wire }, &bytes)
}
