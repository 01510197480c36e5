//! The makers of GPUs, from `catalogue/vendors.tsv`.

use std::fmt;

use strum::IntoEnumIterator;

include!(concat!(env!("OUT_DIR"), "/vendors.rs"));

pub struct VendorDescriptor {
    pub title: &'static str,
    pub pci_id: u16,
    /// Drivers spell the name in many ways, each of which holds one of these.
    pub name_parts: &'static [&'static str],
    /// The kernel modules that the vendor's compute APIs work with.
    pub kernel_drivers: &'static [&'static str],
    /// A part of the file name of the vendor's OpenCL driver.
    pub opencl_library: &'static str,
}

impl Vendor {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter()
    }

    pub fn descriptor(self) -> &'static VendorDescriptor {
        descriptor(self)
    }

    pub fn with_pci_id(id: u64) -> Option<Self> {
        Self::all().find(|vendor| u64::from(vendor.descriptor().pci_id) == id)
    }

    /// The vendor that a driver's spelling stands for, such as "Advanced Micro Devices, Inc.".
    pub fn named_in(text: &str) -> Option<Self> {
        Self::all().find(|vendor| {
            vendor
                .descriptor()
                .name_parts
                .iter()
                .any(|part| text.contains(part))
        })
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.descriptor().title)
    }
}
