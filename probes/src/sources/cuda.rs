//! The CUDA driver API. No context is created.
//!
//! Ids and statuses come from cudarc, but its functions are not called: they panic on a missing symbol, return a
//! closed enum, and take a toolkit's stub before the driver.

use std::ffi::{c_int, c_uint};

use cudarc::driver::sys::CUdevice_P2PAttribute::*;
use cudarc::driver::sys::{CUdevice, CUresult};
use schema::keys::cuda;
use schema::{Answer, Key, Reason, SourceId};

use crate::driver::device_nodes;
use crate::driver::functions::{Buffer, TEXT_LENGTH, TextLength, functions, output};
use crate::driver::library::{self, Unusable};
use crate::driver::status::{Statuses, check_count, has_code, or_older};
use crate::probe::Probe;
use crate::protocol::Failure;
use crate::session::Session;

pub const PROBE: Probe = Probe {
    source: SourceId::Cuda,
    targets: |_| library::require(&["libcuda.so.1"], library::NVIDIA_FOLDERS),
    run,
};

/// How far past the catalogue's last attribute a newer driver is searched for more.
const SPARE_ATTRIBUTE_IDS: u32 = 128;

const PEER_ATTRIBUTES: [(Key, c_uint); 5] = [
    (
        cuda::PERFORMANCE_RANK,
        CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK as _,
    ),
    (
        cuda::ACCESS_SUPPORTED,
        CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED as _,
    ),
    (
        cuda::NATIVE_ATOMIC_SUPPORTED,
        CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED as _,
    ),
    // The header has two names for this number, and cudarc keeps the older.
    (
        cuda::CUDA_ARRAY_ACCESS_SUPPORTED,
        CU_DEVICE_P2P_ATTRIBUTE_ACCESS_ACCESS_SUPPORTED as _,
    ),
    // cudarc has this one only under its features for CUDA 13.
    (cuda::ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED, 5),
];

macro_rules! statuses {
    ($($name:ident => $reason:ident,)*) => {
        Statuses(&[
            $((CUresult::$name as i32, stringify!($name), Reason::$reason),)*
            // cudarc has this one only under its features for CUDA 13.
            (36, "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER", Reason::NeedsVersion),
        ])
    };
}

/// Those that a query can return, and those of running a kernel.
pub const STATUSES: Statuses = statuses! {
    CUDA_ERROR_INVALID_VALUE => Unsupported,
    CUDA_ERROR_OUT_OF_MEMORY => Error,
    CUDA_ERROR_NOT_INITIALIZED => Error,
    CUDA_ERROR_STUB_LIBRARY => Error,
    CUDA_ERROR_DEVICE_UNAVAILABLE => Error,
    CUDA_ERROR_NO_DEVICE => Error,
    CUDA_ERROR_INVALID_DEVICE => Error,
    CUDA_ERROR_DEVICE_NOT_LICENSED => Error,
    CUDA_ERROR_NO_BINARY_FOR_GPU => Error,
    CUDA_ERROR_ECC_UNCORRECTABLE => Error,
    CUDA_ERROR_INVALID_PTX => Error,
    CUDA_ERROR_NVLINK_UNCORRECTABLE => Error,
    CUDA_ERROR_JIT_COMPILER_NOT_FOUND => Error,
    CUDA_ERROR_OPERATING_SYSTEM => Error,
    CUDA_ERROR_ILLEGAL_ADDRESS => Error,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => Error,
    CUDA_ERROR_LAUNCH_TIMEOUT => Error,
    CUDA_ERROR_ILLEGAL_INSTRUCTION => Error,
    CUDA_ERROR_LAUNCH_FAILED => Error,
    CUDA_ERROR_NOT_PERMITTED => Denied,
    CUDA_ERROR_NOT_SUPPORTED => Unsupported,
    CUDA_ERROR_SYSTEM_NOT_READY => Error,
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => Error,
    CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => Error,
    CUDA_ERROR_MPS_CONNECTION_FAILED => Error,
    CUDA_ERROR_UNKNOWN => Error,
};

functions! {
    unsafe extern Cuda, STATUSES;
    safe fn cuInit(flags: c_uint);
    safe fn cuDriverGetVersion(version: &mut c_int);
    safe fn cuDeviceGetCount(count: &mut c_int);
    safe fn cuDeviceGet(device: &mut CUdevice, ordinal: c_int);
    safe fn cuDeviceGetName(name: &mut Buffer, length: TextLength, device: CUdevice);
    safe fn cuDeviceGetPCIBusId(address: &mut Buffer, length: TextLength, device: CUdevice);
    safe fn cuDeviceGetUuid(uuid: &mut [u8; 16], device: CUdevice);
    safe fn cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: CUdevice);
    safe fn cuDeviceTotalMem_v2(bytes: &mut usize, device: CUdevice);
    safe fn cuDeviceGetAttribute(value: &mut c_int, attribute: c_uint, device: CUdevice);
    safe fn cuDeviceGetP2PAttribute(value: &mut c_int, attribute: c_uint, from: CUdevice, to: CUdevice);
}

fn run(session: &Session) -> Result<(), Failure> {
    let api = library::start(session, Some(cuda::OTHER_LIBRARIES), |loaded| {
        let library = loaded.library;
        Cuda { session, library }.initialise()
    })
    .inspect_err(|_| device_nodes::record(session, device_nodes::NVIDIA))?;

    let count = output(|count| api.cuDeviceGetCount(count))?;
    let mut devices = Vec::new();
    for index in 0..check_count("cuDeviceGetCount", count)? {
        if !session.turn_to_device(index) {
            continue;
        }
        session.set(cuda::INDEX, index);
        match output(|device| api.cuDeviceGet(device, index as c_int)) {
            Ok(device) => {
                api.describe(device);
                api.record_attributes(device);
                devices.push((index, device));
            }
            Err(why) => session.fault(Failure::on_device(index, &why)),
        }
    }
    session.each_link(&devices, |from, to| {
        for (key, id) in PEER_ATTRIBUTES {
            session.ask(key, || {
                output(|value| api.cuDeviceGetP2PAttribute(value, id, *from, *to))
            });
        }
    });
    Ok(())
}

impl Cuda<'_> {
    fn initialise(self) -> Result<Self, Unusable> {
        // The version needs no start-up, and helps to explain one that fails.
        self.session.ask(cuda::DRIVER_VERSION, || {
            output(|version| self.cuDriverGetVersion(version))
        });
        let Err(why) = self.cuInit(0) else {
            return Ok(self);
        };
        if has_code(&why, CUresult::CUDA_ERROR_STUB_LIBRARY as i32) {
            Err(Unusable::Stub(why))
        } else if has_code(&why, CUresult::CUDA_ERROR_NO_DEVICE as i32) {
            let failure = Failure::no_devices(&why.detail).caused_by(&why);
            Err(Unusable::Broken(failure))
        } else {
            Err(why.into())
        }
    }

    fn describe(&self, device: CUdevice) {
        let session = self.session;
        session.ask(cuda::PCI_ADDRESS, || {
            output(|text| self.cuDeviceGetPCIBusId(text, TEXT_LENGTH, device))?.text()
        });
        session.ask(cuda::UUID, || self.uuid(device));
        session.ask(cuda::NAME, || {
            output(|text| self.cuDeviceGetName(text, TEXT_LENGTH, device))?.text()
        });
        // The symbol without `_v2` stops at 4 GiB.
        session.ask(cuda::TOTAL_MEM, || {
            output(|bytes| self.cuDeviceTotalMem_v2(bytes, device))
        });
    }

    /// Under MIG only `_v2` tells a slice from its GPU. Drivers before CUDA 11.4 lack it.
    fn uuid(&self, device: CUdevice) -> Answer<String> {
        let newer = output(|uuid| self.cuDeviceGetUuid_v2(uuid, device));
        let bytes = or_older(newer, || output(|uuid| self.cuDeviceGetUuid(uuid, device)))?;
        Ok(format!("GPU-{}", uuid::Uuid::from_bytes(bytes)))
    }

    fn record_attributes(&self, device: CUdevice) {
        let attribute = |id| output(|value| self.cuDeviceGetAttribute(value, id, device));
        let mut last_known = 0;
        for key in Key::of_source(SourceId::Cuda) {
            if let Some(id) = key.property().and_then(|property| property.id()) {
                self.session.ask(key, || attribute(id));
                last_known = last_known.max(id);
            }
        }
        for id in last_known + 1..=last_known + SPARE_ATTRIBUTE_IDS {
            if let Ok(value) = attribute(id) {
                let key = Key::parse(&format!("cuda.attribute_{id}"));
                self.session.set(key, value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogues_errors_are_cudarcs() {
        STATUSES.assert_agree_with_catalogue(SourceId::Cuda);
    }
}
