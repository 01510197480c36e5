//! OpenCL: every platform and device query in the catalogue, for one driver.

pub mod api;
mod decode;
mod drivers;
mod object;
mod tables;

use itertools::Itertools;
use schema::keys::opencl;
use schema::{Answer, Key, SourceId, Value};

use self::api::{Device, Interface, Platform};
use self::object::Object;
use crate::driver::library;
use crate::os;
use crate::probe::Probe;
use crate::protocol::Failure;
use crate::session::Session;

pub const PROBE: Probe = Probe {
    source: SourceId::Opencl,
    targets: drivers::targets,
    run,
};

/// These tell which device it is. They are asked first, so that it can be joined even after a crash.
const IDENTIFYING_KEYS: [Key; 5] = [
    opencl::VENDOR_ID,
    opencl::PCI_BUS_INFO_KHR,
    opencl::UUID_KHR,
    opencl::TOPOLOGY_AMD,
    opencl::NAME,
];

fn run(session: &Session) -> Result<(), Failure> {
    let unregistered = drivers::unregistered(session.sysroot());
    if !unregistered.is_empty() {
        session.set(opencl::UNREGISTERED_DRIVERS, Value::names(unregistered));
    }
    let result = start(session).map(|platforms| describe_platforms(session, &platforms));
    record_loader(session);
    result
}

/// Loads the target's driver, and gives its platforms.
pub fn start(session: &Session) -> Result<Vec<Platform<'_>>, Failure> {
    let target = session.target();
    let (interface, why_none) = match target.driver {
        Some(_) => (Interface::Icd, "the driver offers no platform"),
        None => (Interface::Plain, "no driver is registered"),
    };
    if target.libraries.is_empty() {
        return Err(Failure::no_devices(why_none));
    }
    let platforms = library::start(session, None, |loaded| {
        Ok(api::platforms(session, loaded.library, interface)?)
    })?;
    if platforms.is_empty() {
        return Err(Failure::no_devices(why_none));
    }
    Ok(platforms)
}

/// Only loading the loader tells which file programs get. That starts no driver, and comes last so that a broken
/// loader costs no other value.
fn record_loader(session: &Session) {
    session.turn_to_system();
    session.doing(format_args!("loading {}", drivers::LOADER));
    match os::load_library(drivers::LOADER) {
        Ok(loader) => session.set(opencl::LOADER, loader.path.display().to_string()),
        Err(_) => session.set(opencl::LOADER, "none"),
    }
}

fn describe_platforms(session: &Session, platforms: &[Platform]) {
    // Devices are numbered through all platforms.
    let mut numbers = 0..;
    let mut empty_platforms = 0;
    for platform in platforms {
        session.turn_to_system();
        let platform_answers = ask_platform(session, platform);
        let devices = platform.devices().unwrap_or_else(|why| {
            session.fault(why);
            Vec::new()
        });
        if devices.is_empty() {
            empty_platforms += 1;
            record_empty_platform(session, &platform_answers, empty_platforms);
        }
        for ((index, device), number) in devices.iter().enumerate().zip(&mut numbers) {
            if session.turn_to_device(number) {
                session.set(opencl::INDEX, index);
                for (key, answer) in &platform_answers {
                    session.record(*key, answer.clone());
                }
                describe_device(session, device);
            }
        }
    }
}

fn ask_platform(session: &Session, platform: &Platform) -> Vec<(Key, Answer)> {
    let get_info = |id| platform.info(id);
    let object = Object::new(
        session,
        &get_info,
        opencl::PLATFORM_VERSION,
        opencl::PLATFORM_EXTENSIONS,
    );
    tables::PLATFORM
        .iter()
        .map(|query| (query.key, session.for_key(query.key, || object.ask(query))))
        .collect()
}

/// A platform with no device goes with the source. From the second on, its keys hold its number: `opencl@2.…`.
fn record_empty_platform(session: &Session, answers: &[(Key, Answer)], number: u32) {
    let qualifier = (number > 1).then(|| number.to_string());
    for (key, answer) in answers {
        session.record(key.of_driver(qualifier.as_deref()), answer.clone());
    }
}

fn describe_device(session: &Session, device: &Device) {
    let get_info = |id| device.info(id);
    // Without its type a device is not taken for a GPU, so nothing that could crash comes before it.
    session.ask(opencl::TYPE, || {
        object::read(&get_info, tables::find(opencl::TYPE))
    });
    let object = Object::new(session, &get_info, opencl::VERSION, opencl::EXTENSIONS);
    let queries = tables::DEVICE
        .iter()
        .filter(|query| query.key != opencl::TYPE);
    for query in queries.sorted_by_key(|query| !IDENTIFYING_KEYS.contains(&query.key)) {
        session.ask(query.key, || object.ask(query));
    }
}
