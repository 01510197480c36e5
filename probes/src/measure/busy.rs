//! Tells whether another process is using a device. Measuring would disturb it, and give low figures.

use schema::catalogue::Unit;
use schema::join::join;
use schema::keys::{drm, nvml, pci};
use schema::{Answer, Device, DeviceKind, Key, Reason};

use crate::options::Options;
use crate::{listings, sources};

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// A reading that shows another process at work once it passes a level.
struct SignOfUse {
    key: Key,
    idle_level: u64,
    /// A desktop passes the level too, and hardly computes.
    is_shown_by_desktop: bool,
}

/// A container may not see the process itself, so memory counts too.
const SIGNS_OF_USE: [SignOfUse; 5] = [
    SignOfUse {
        key: nvml::COMPUTE_RUNNING_PROCESSES,
        idle_level: 0,
        is_shown_by_desktop: false,
    },
    SignOfUse {
        key: nvml::memory_info::USED,
        idle_level: 256 * MIB,
        is_shown_by_desktop: true,
    },
    // Drivers before 510 have only this. It allows 1 GiB for the driver's reserve, which is 480 MiB on an H100.
    SignOfUse {
        key: nvml::memory_info::USED_WITH_RESERVED,
        idle_level: GIB + 256 * MIB,
        is_shown_by_desktop: true,
    },
    SignOfUse {
        key: drm::GPU_BUSY_PERCENT,
        idle_level: 10,
        is_shown_by_desktop: false,
    },
    SignOfUse {
        key: drm::MEM_INFO_VRAM_USED,
        idle_level: 2 * GIB,
        is_shown_by_desktop: false,
    },
];

/// Asks the sources again, since measuring the devices before this one took a while.
pub fn require_idle(device: &Device, options: &Options) -> Answer<()> {
    if device.kind() == DeviceKind::Cpu || device.get(pci::ADDRESS).is_none() {
        return Ok(());
    }
    let fresh = join(listings::ask(
        &[sources::nvml::PROBE, sources::drm::PROBE],
        options,
    ));
    // A MIG slice has readings of its own, and its neighbours do not disturb it.
    let id_key = match device.get(nvml::UUID) {
        Some(_) => nvml::UUID,
        None => pci::ADDRESS,
    };
    let is_same = |other: &&Device| other.get(id_key) == device.get(id_key);
    check_readings(fresh.devices.iter().find(is_same).unwrap_or(device))
}

fn check_readings(device: &Device) -> Answer<()> {
    let has_display = device.flag(nvml::DISPLAY_ACTIVE) == Some(true);
    for sign in SIGNS_OF_USE {
        if let Some(reading) = device.integer(sign.key)
            && reading > sign.idle_level
            && !(has_display && sign.is_shown_by_desktop)
        {
            let amount = match sign.key.unit() {
                Unit::Bytes => format!("{} MiB", reading / MIB),
                Unit::Percent => format!("{reading}%"),
                _ => reading.to_string(),
            };
            let detail = format!("another process is using it ({} is {amount})", sign.key);
            return Err(Reason::Busy.because(detail));
        }
    }
    Ok(())
}
