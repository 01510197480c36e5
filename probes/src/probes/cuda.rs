//! The CUDA driver API. No context is created.

use std::ffi::{c_int, c_uint};

use schema::Reason::{Denied, Error, NeedsVersion, Unsupported};
use schema::{Answer, catalogue};

use super::Probe;
use super::support::library::{self, Unusable};
use super::support::wire::Buffer;
use super::support::{Codes, believable, device_nodes, functions, out, returned};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "cuda",
    targets: |_| library::require(&["libcuda.so.1"], library::NVIDIA_FOLDERS),
    run,
};

/// How far past the catalogue's last attribute a newer driver is searched for more.
const SPARE_ATTRIBUTE_IDS: u32 = 128;

/// `CUdevice_P2PAttribute`, from 1.
const PEER_ATTRIBUTES: [&str; 5] = [
    "performance_rank",
    "access_supported",
    "native_atomic_supported",
    "cuda_array_access_supported",
    "only_partial_native_atomic_supported",
];

const CODES: Codes = Codes(&[
    (1, "CUDA_ERROR_INVALID_VALUE", Unsupported),
    (2, "CUDA_ERROR_OUT_OF_MEMORY", Error),
    (3, "CUDA_ERROR_NOT_INITIALIZED", Error),
    (34, "CUDA_ERROR_STUB_LIBRARY", Error),
    (36, "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER", NeedsVersion),
    (46, "CUDA_ERROR_DEVICE_UNAVAILABLE", Error),
    (100, "CUDA_ERROR_NO_DEVICE", Error),
    (101, "CUDA_ERROR_INVALID_DEVICE", Error),
    (102, "CUDA_ERROR_DEVICE_NOT_LICENSED", Error),
    (304, "CUDA_ERROR_OPERATING_SYSTEM", Error),
    (800, "CUDA_ERROR_NOT_PERMITTED", Denied),
    (801, "CUDA_ERROR_NOT_SUPPORTED", Unsupported),
    (802, "CUDA_ERROR_SYSTEM_NOT_READY", Error),
    (803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", Error),
    (804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", Error),
    (805, "CUDA_ERROR_MPS_CONNECTION_FAILED", Error),
    (999, "CUDA_ERROR_UNKNOWN", Error),
]);

functions! { Cuda, CODES;
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: &mut c_int);
    cuDeviceGetCount(count: &mut c_int);
    cuDeviceGet(device: &mut c_int, ordinal: c_int);
    cuDeviceGetName(name: &mut Buffer, length: c_int, device: c_int);
    cuDeviceGetPCIBusId(address: &mut Buffer, length: c_int, device: c_int);
    cuDeviceGetUuid(uuid: &mut [u8; 16], device: c_int);
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: c_int);
    cuDeviceTotalMem_v2(bytes: &mut usize, device: c_int);
    cuDeviceGetAttribute(value: &mut c_int, attribute: c_uint, device: c_int);
    cuDeviceGetP2PAttribute(value: &mut c_int, attribute: c_uint, from: c_int, to: c_int);
}

fn run(session: &Session) -> Result<(), Failure> {
    let cuda = library::start(session, |library, _| Cuda { session, library }.initialise())
        .inspect_err(|_| device_nodes::record(session, device_nodes::NVIDIA))?;
    let mut devices = Vec::new();
    for index in 0..believable(
        "cuDeviceGetCount",
        out(|count| cuda.cuDeviceGetCount(count))?,
    )? {
        if !session.turn_to_device(index) {
            continue;
        }
        session.set("index", index);
        match out(|device| cuda.cuDeviceGet(device, index as c_int)) {
            Ok(device) => {
                cuda.describe(device);
                devices.push((index, device));
            }
            Err(why) => session.fault(format_args!("{} on device {index}", why.detail)),
        }
    }
    session.each_link(&devices, |from, to| {
        for (id, name) in (1..).zip(PEER_ATTRIBUTES) {
            session.ask(name, || {
                out(|value| cuda.cuDeviceGetP2PAttribute(value, id, *from, *to))
            });
        }
    });
    Ok(())
}

impl Cuda<'_> {
    fn initialise(self) -> Result<Self, Unusable> {
        // The version needs no start-up, and helps to explain one that fails.
        self.session.ask("driver_version", || {
            out(|version| self.cuDriverGetVersion(version))
        });
        let started = self.cuInit(0);
        let (stub, no_device) = (
            returned(&started, "CUDA_ERROR_STUB_LIBRARY"),
            returned(&started, "CUDA_ERROR_NO_DEVICE"),
        );
        match started {
            Ok(()) => Ok(self),
            Err(why) if stub => Err(Unusable::Stub(Failure::failed(format!(
                "only a stub was found: {}",
                why.detail
            )))),
            Err(why) if no_device => Err(Unusable::Broken(Failure::no_devices(why.detail))),
            Err(why) => Err(why.into()),
        }
    }

    fn describe(&self, device: c_int) {
        let session = self.session;
        session.ask("pci_address", || {
            out(|text| self.cuDeviceGetPCIBusId(text, Buffer::TEXT_LENGTH, device))?.text()
        });
        session.ask("uuid", || self.uuid(device));
        session.ask("name", || {
            out(|text| self.cuDeviceGetName(text, Buffer::TEXT_LENGTH, device))?.text()
        });
        // The symbol without `_v2` stops at 4 GiB.
        session.ask("total_mem", || {
            out(|bytes| self.cuDeviceTotalMem_v2(bytes, device))
        });

        let attribute = |id| out(|value| self.cuDeviceGetAttribute(value, id, device));
        let mut last_known = 0;
        for (property, id) in
            catalogue::of_source("cuda").filter_map(|property| Some((property, property.id()?)))
        {
            session.ask(property.name(), || attribute(id));
            last_known = last_known.max(id);
        }
        for id in last_known + 1..=last_known + SPARE_ATTRIBUTE_IDS {
            if let Ok(value) = attribute(id) {
                session.set(&format!("attribute_{id}"), value);
            }
        }
    }

    /// Under MIG only `_v2` tells a slice from its GPU. Drivers before CUDA 11.4 lack it.
    fn uuid(&self, device: c_int) -> Answer<String> {
        let bytes =
            out(|uuid| self.cuDeviceGetUuid_v2(uuid, device)).or_else(|why| match why.reason {
                NeedsVersion => out(|uuid| self.cuDeviceGetUuid(uuid, device)),
                _ => Err(why),
            })?;
        Ok(format!("GPU-{}", uuid::Uuid::from_bytes(bytes)))
    }
}
