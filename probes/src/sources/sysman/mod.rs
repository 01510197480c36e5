//! Sysman, the management interface of Level Zero: the health of Intel's GPUs.
//!
//! It has a process of its own, since a driver starts it either by itself or with the core interface, and faults on
//! the handles of the other way.

mod api;
mod health;

use schema::keys::sysman;
use schema::{PciAddress, SourceId};

use self::api::{Device, Handle, Start, Sysman, fill};
use crate::driver::{library, wire, ze_loader};
use crate::probe::{Absent, Probe};
use crate::protocol::{Failure, ProbeTarget};
use crate::session::Session;
use crate::sysroot::Sysroot;

pub const PROBE: Probe = Probe {
    source: SourceId::Sysman,
    targets,
    run,
};

/// These make `zeInit` start Sysman too, and list whole cards whatever the user's mask hides.
const ENVIRONMENT: [(&str, &str); 3] = [
    ("ZES_ENABLE_SYSMAN", "1"),
    ("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"),
    ("ZE_AFFINITY_MASK", ""),
];

fn targets(_: &Sysroot) -> Result<Vec<ProbeTarget>, Absent> {
    let mut targets = ze_loader::require()?;
    for target in &mut targets {
        target.environment = ENVIRONMENT
            .map(|(name, value)| (name.into(), value.into()))
            .into();
    }
    Ok(targets)
}

fn run(session: &Session) -> Result<(), Failure> {
    let api = library::start(session, None, |loaded| {
        let library = loaded.library;
        Ok(Sysman { session, library })
    })?;
    let start = if api.zesInit(0).is_ok() {
        Start::ByItself
    } else {
        api.zeInit(0).map_err(ze_loader::failure_to_start)?;
        Start::WithCore
    };
    let mut devices = Vec::new();
    for driver in api.drivers(start)? {
        devices.extend(api.devices(start, driver)?);
    }
    for (number, device) in (0..).zip(devices) {
        describe(&api, device, number);
    }
    Ok(())
}

/// A device with no address is left out, since nothing would tell which GPU its health is that of.
fn describe(api: &Sysman, device: Handle<Device>, number: u32) {
    let session = api.session;
    if !session.turn_to_device(number) {
        return;
    }
    let pci = match fill(|out| api.zesDevicePciGetProperties(device, out)) {
        Ok(pci) if [pci.domain, pci.bus, pci.device] != [0; 3] => pci,
        Err(why) if why.cause().is_some() => {
            return session.fault(Failure::on_device(number, &why));
        }
        _ => return,
    };
    let address = PciAddress::new(
        pci.domain,
        pci.bus as u8,
        pci.device as u8,
        pci.function as u8,
    );
    session.set(sysman::PCI_ADDRESS, address.to_string());
    health::record(api, device);
    let properties = fill(|out| api.zesDeviceGetProperties(device, out));
    session.record_member(sysman::TYPE, &properties, |properties| properties.kind);
    session.record_member(sysman::VENDOR_ID, &properties, |properties| {
        properties.vendor_id
    });
    session.record(
        sysman::NAME,
        properties.and_then(|properties| wire::text(&properties.name)),
    );
}
