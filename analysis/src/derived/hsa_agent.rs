//! The rows that HCC's `hc-info` had for an HSA device. Where it printed a constant, the row has a real source or none.

use schema::keys::{device, hsa, kfd};
use schema::{DeviceKind, Reason, SourceId};

use super::memory::vram_banks;
use super::rows::{Rows, worded};

/// `HSA_CAP_TRAP_DEBUG_SUPPORT` in the kernel's `kfd_sysfs.h`.
const DEBUG_SUPPORT: u64 = 1 << 15;

pub fn fill(rows: &mut Rows) {
    if !rows.spec.is_seen_by(SourceId::Hsa) && !rows.spec.is_seen_by(SourceId::Kfd) {
        return;
    }
    if let (Some(major), Some(minor)) = (rows.get(hsa::VERSION_MAJOR), rows.get(hsa::VERSION_MINOR))
    {
        let version = format!("{major}.{minor}");
        let origin = worded("{} and {}", &[hsa::VERSION_MAJOR, hsa::VERSION_MINOR]);
        rows.row(device::HSA_VERSION).value(origin, Some(version));
    }
    rows.row(device::HSA_PROFILE)
        .keys(&[hsa::PROFILE])
        .convert(kfd::CPU_CORES_COUNT, |cores| {
            Some(if cores.as_u64()? > 0 { "full" } else { "base" })
        });
    rows.row(device::DEFAULT_CPU_ACCESS)
        .infer("what {} implies", device::HSA_PROFILE, |profile| {
            Some(if profile.as_text()? == "full" {
                "read_write"
            } else {
                "none"
            })
        });

    let is_gpu = rows.spec.kind == DeviceKind::Gpu;
    rows.row(device::MEMORY_DEDICATED)
        .keys_if(is_gpu, &[hsa::pool::SIZE.with("global_coarse")])
        .sum(&vram_banks(kfd::mem_bank::SIZE_IN_BYTES));
    rows.row(device::DEBUG_SUPPORT)
        .infer("bit 15 of {}", kfd::CAPABILITY, |bits| {
            Some(bits.as_u64()? & DEBUG_SUPPORT != 0)
        })
        .or_missing(
            Reason::Unknown,
            "HSA has no such query, and KFD was not read",
        );
    rows.row(device::EMULATED).or_missing(
        Reason::Unsupported,
        "no AMD interface tells an emulated device from a real one",
    );
}
