//! Scripts for the fake OpenCL driver, by the names in Khronos's headers.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::LazyLock;

use super::fakes::{Script, constants};

pub static IDS: LazyLock<BTreeMap<String, i64>> =
    LazyLock::new(|| constants("CL/cl_ext.h", r"CL_(DEVICE|PLATFORM|DRIVER)_\w+"));

pub trait OpenCl: Sized {
    fn bytes(self, device: impl Display, query: &str, bytes: &[u8]) -> Self;

    /// A platform with one OpenCL 3.0 GPU.
    fn platform(platform: &str, name: &str, vendor: u32, extensions: &str) -> Script {
        Script::default()
            .text("CL_PLATFORM_NAME", platform)
            .text("CL_PLATFORM_VERSION", "OpenCL 3.0 fake")
            .text("CL_PLATFORM_EXTENSIONS", "cl_khr_icd")
            .text("CL_DEVICE_NAME", name)
            .text("CL_DEVICE_VERSION", "OpenCL 3.0 fake")
            .text("CL_DEVICE_EXTENSIONS", extensions)
            .uint("CL_DEVICE_VENDOR_ID", vendor)
            .ulong("CL_DEVICE_TYPE", IDS["CL_DEVICE_TYPE_GPU"] as u64)
    }

    fn text(self, query: &str, text: &str) -> Self {
        self.bytes("*", query, format!("{text}\0").as_bytes())
    }

    fn uint(self, query: &str, number: u32) -> Self {
        self.bytes("*", query, &number.to_ne_bytes())
    }

    fn ulong(self, query: &str, number: u64) -> Self {
        self.bytes("*", query, &number.to_ne_bytes())
    }

    fn at(self, device: usize, address: &str) -> Self {
        let parts = address
            .split([':', '.'])
            .flat_map(|part| u32::from_str_radix(part, 16).unwrap().to_ne_bytes());
        self.bytes(
            device,
            "CL_DEVICE_PCI_BUS_INFO_KHR",
            &parts.collect::<Vec<_>>(),
        )
    }
}

impl OpenCl for Script {
    fn bytes(self, device: impl Display, query: &str, bytes: &[u8]) -> Self {
        self.on(
            device,
            format_args!("info:{}", IDS[query]),
            hex::encode(bytes),
        )
    }
}
