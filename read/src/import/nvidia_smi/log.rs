//! One run of nvidia-smi while it is read. It takes the values of either form, each with its path of field names.

use std::sync::LazyLock;

use schema::join::{DeviceIndex, Listing};
use schema::keys::nvml;
use schema::{Device, PciAddress, Source, SourceId, Status, Value, nvidia};

use super::gpu::GpuBuilder;
use super::messages;
use crate::import::builder::DeviceBuilder;
use crate::import::field_name::normalize;
use crate::import::table::{self, Table};
use crate::limits::MAX_DEVICES;

static SYSTEM: LazyLock<Table> =
    LazyLock::new(|| Table::new(SourceId::Nvml, &table::NVIDIA_SMI_SYSTEM));

/// No real path is this long, and a section's field name is copied for each line below it.
const MAX_PATH_BYTES: usize = 1024;

pub struct Log {
    system: DeviceBuilder,
    /// The GPUs, each followed by its MIG slices.
    devices: Vec<(DeviceIndex, GpuBuilder)>,
    /// Where the last GPU is among them.
    last_gpu: usize,
    /// The lines under one GPU's heading turned out to be another's.
    has_mixed_gpus: bool,
}

impl Log {
    pub fn new() -> Self {
        Self {
            system: DeviceBuilder::new(&SYSTEM),
            devices: Vec::new(),
            last_gpu: 0,
            has_mixed_gpus: false,
        }
    }

    pub fn is_of_system(field_name: &str) -> bool {
        SYSTEM.has(field_name)
    }

    pub fn add_to_system(&mut self, field_name: &str, value: &str) {
        if value.starts_with(|first: char| first.is_ascii_digit()) {
            self.system.add_line(field_name, value);
        }
    }

    pub fn driver_branch(&self) -> Option<u32> {
        nvidia::driver_branch(self.system.get(nvml::DRIVER_VERSION)?.as_text()?)
    }

    pub fn attached(&self) -> Option<u64> {
        self.system.get(nvml::DEVICE_COUNT).and_then(Value::as_u64)
    }

    pub fn gpu_count(&self) -> u32 {
        self.devices.last().map_or(0, |(index, _)| index.device + 1)
    }

    /// One device past the limit gets the output refused, and more would only take memory.
    fn is_full(&self) -> bool {
        self.devices.len() > MAX_DEVICES
    }

    pub fn begin_gpu(&mut self, bus_id: Option<&str>) {
        if !self.is_full() {
            self.last_gpu = self.devices.len();
            let index = self.gpu_count().into();
            self.devices.push((index, GpuBuilder::new(bus_id)));
        }
    }

    pub fn begin_slice(&mut self) {
        if let Some((last, _)) = self.devices.last().filter(|_| !self.is_full()) {
            let index = DeviceIndex {
                device: last.device,
                partition: Some(last.partition.map_or(0, |number| number + 1)),
            };
            self.devices.push((index, GpuBuilder::of_slice()));
        }
    }

    /// Takes a value at a path below the last GPU.
    pub fn add(&mut self, path: &[&str], value: &str) {
        let Some(section) = path.first() else { return };
        // Process lists name users' programs, and are left out.
        if normalize(section).ends_with("processes") {
            return self.add_only_if_error(path, if path.len() == 1 { value } else { "" });
        }
        let Some(field_name) = joined(path) else {
            return;
        };
        if GpuBuilder::key(&field_name) == Some(nvml::pci_info::BUS_ID) {
            self.check_address(value);
        }
        if let Some((_, gpu)) = self.devices.get_mut(self.last_gpu) {
            gpu.add(&field_name, value);
        }
    }

    /// Takes a line whose value is of no use, unless it is an error of the driver's.
    pub fn add_only_if_error(&mut self, path: &[&str], value: &str) {
        if let Some(why) = messages::error(value)
            && let Some(field_name) = joined(path)
            && let Some((_, gpu)) = self.devices.get_mut(self.last_gpu)
        {
            gpu.add_error(&field_name, why);
        }
    }

    /// Takes a value at a path below the last slice.
    pub fn add_to_slice(&mut self, path: &[&str], value: &str) {
        if let Some((index, slice)) = self.devices.last_mut()
            && index.partition.is_some()
            && let Some(field_name) = joined(path)
        {
            slice.add(&field_name, value);
        }
    }

    /// Another address than the heading's shows that the rest of one GPU and the start of the next are missing.
    /// Nothing shows where, so the lines between are of neither.
    fn check_address(&mut self, bus_id: &str) {
        let Some((index, gpu)) = self.devices.get(self.last_gpu) else {
            return;
        };
        let parse = |text: &str| text.parse::<PciAddress>().ok();
        if let Some((heading, own)) = gpu.bus_id().and_then(parse).zip(parse(bus_id))
            && !heading.may_equal(own)
        {
            let emptied = (*index, GpuBuilder::new(gpu.bus_id()));
            self.devices.truncate(self.last_gpu);
            self.devices.push(emptied);
            self.begin_gpu(None);
            self.has_mixed_gpus = true;
        }
    }

    pub fn into_listing(self, truncated: bool) -> Listing {
        let has_no_devices = self.devices.is_empty() && self.attached() == Some(0);
        let status = if has_no_devices {
            Status::NoDevices
        } else {
            Status::Ok
        };
        let mut listing = Listing::from(Source::new(SourceId::Nvml, status));
        let is_damaged =
            self.has_mixed_gpus || self.devices.iter().any(|(_, gpu)| gpu.is_damaged());
        listing.source.truncated = (truncated || is_damaged) && !has_no_devices;
        listing.source.properties = self.system.to_values();
        // A GPU's position is its index only in a list of them all.
        let is_numbered = self.attached() == Some(self.gpu_count().into());
        let branch = self.driver_branch();
        for (index, builder) in self.devices {
            let mut device = builder.into_device(listing.source.truncated);
            if is_numbered && index.partition.is_none() {
                device.insert(nvml::INDEX, index.device.into());
            }
            rename_used_memory(&mut device, branch);
            listing.devices.insert(index, device);
        }
        listing
    }
}

fn joined(path: &[&str]) -> Option<String> {
    let bytes: usize = path.iter().map(|field_name| field_name.len()).sum();
    (bytes <= MAX_PATH_BYTES).then(|| path.join("/"))
}

/// Drivers that have no line for the reserve count it as used.
fn rename_used_memory(device: &mut Device, branch: Option<u32>) {
    use nvml::memory_info::{RESERVED, USED, USED_WITH_RESERVED};
    if device.get(RESERVED).is_none()
        && branch < Some(nvidia::FIRST_BRANCH_WITH_RESERVE)
        && device.get(USED).is_some()
        && let Some(used) = device.remove(USED)
    {
        device.insert(USED_WITH_RESERVED, used);
    }
}
