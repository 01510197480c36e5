//! The devices of one output, while it is read.

use schema::join::{DeviceIndex, Listing};
use schema::{Source, Status};

use super::builder::DeviceBuilder;
use super::table::Table;
use crate::limits::MAX_DEVICES;

pub struct DeviceList {
    table: &'static Table,
    pub devices: Vec<DeviceBuilder>,
}

impl DeviceList {
    pub fn new(table: &'static Table) -> Self {
        Self {
            table,
            devices: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.devices.len()
    }

    pub fn is_empty(&self) -> bool {
        self.devices.is_empty()
    }

    pub fn last(&self) -> Option<&DeviceBuilder> {
        self.devices.last()
    }

    /// Begins the next device.
    pub fn begin(&mut self) -> &mut DeviceBuilder {
        // One device past the limit gets the output refused, and more would only take memory.
        self.devices.truncate(MAX_DEVICES);
        self.devices.push_mut(DeviceBuilder::new(self.table))
    }

    /// The last device so far. One is begun if there is none, since a paste may lack its heading.
    pub fn current(&mut self) -> &mut DeviceBuilder {
        match self.devices.len() {
            0 => self.begin(),
            count => &mut self.devices[count - 1],
        }
    }

    pub fn into_listing(mut self, truncated: bool) -> Listing {
        if truncated && let Some(last) = self.devices.last_mut() {
            last.drop_accumulated();
        }
        let status = if self.is_empty() && !truncated {
            Status::NoDevices
        } else {
            Status::Ok
        };
        let mut listing = Listing::from(Source::new(self.table.source, status));
        listing.source.truncated = truncated;
        for (number, device) in (0..).zip(self.devices) {
            let index = DeviceIndex::from(number);
            listing.devices.insert(index, device.into_device());
        }
        listing
    }
}
