//! The devices of one output, while it is read.

use std::collections::HashMap;

use schema::join::{DeviceIndex, Listing};
use schema::{Key, Source, Status, Values};

use super::builder::DeviceBuilder;
use super::table::Table;
use crate::limits::MAX_DEVICES;

/// Fewer values than this with no heading are a quotation, and not a device.
const MIN_VALUES_WITHOUT_HEADING: usize = 3;

pub struct DeviceList {
    table: &'static Table,
    pub devices: Vec<DeviceBuilder>,
    /// Lines that have no heading, and may be of the last device or of a later one. They are kept only if they prove
    /// to be another device.
    excerpt: Option<DeviceBuilder>,
    /// The number in the last heading.
    pub last_number: Option<u32>,
    /// Lines were left out before the first device, which may be the tool's banner alone.
    starts_with_gap: bool,
    /// Lines are missing before the end of the text.
    pub has_gap: bool,
}

/// Whether one device reaches another's memory, by the numbers in their headings.
pub struct PeerAccess {
    pub from: u64,
    pub to: u64,
    pub is_supported: bool,
}

impl DeviceList {
    pub fn new(table: &'static Table) -> Self {
        Self {
            table,
            devices: Vec::new(),
            excerpt: None,
            last_number: None,
            starts_with_gap: false,
            has_gap: false,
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
        self.settle_excerpt();
        self.push(DeviceBuilder::new(self.table))
    }

    /// Begins a device whose heading has a number, counted from 0.
    pub fn begin_numbered(&mut self, number: u32) -> &mut DeviceBuilder {
        self.has_gap |= self
            .last_number
            .is_some_and(|last| number > last.saturating_add(1));
        self.has_gap |= self.starts_with_gap && self.is_empty() && number > 0;
        self.last_number = Some(number);
        self.begin()
    }

    fn push(&mut self, device: DeviceBuilder) -> &mut DeviceBuilder {
        // One device past the limit gets the output refused, and more would only take memory.
        self.devices.truncate(MAX_DEVICES);
        self.devices.push_mut(device)
    }

    /// Where the next line goes. A device is begun if there is none, since a paste may lack its heading.
    pub fn current(&mut self) -> &mut DeviceBuilder {
        if self.devices.is_empty() {
            self.has_gap |= self.starts_with_gap;
            return self.begin();
        }
        let last = self.devices.len() - 1;
        self.excerpt.as_mut().unwrap_or(&mut self.devices[last])
    }

    /// As `current`, but a field that comes a second time is not the same device's.
    pub fn current_for(&mut self, field_name: &str) -> &mut DeviceBuilder {
        if self.current().is_repeated(field_name) {
            self.begin_excerpt();
        }
        self.current()
    }

    /// Notes that lines were left out here. Those that follow are the same device's only if no heading is missing.
    pub fn elide(&mut self, is_same_device: bool) {
        if self.is_empty() {
            self.starts_with_gap = true;
            return;
        }
        self.has_gap = true;
        self.current().drop_open_lists();
        if !is_same_device {
            self.begin_excerpt();
        }
    }

    pub fn begin_excerpt(&mut self) {
        self.settle_excerpt();
        self.excerpt = Some(DeviceBuilder::new(self.table));
        self.last_number = None;
    }

    /// Makes a device of the excerpt, if there is one.
    pub fn keep_excerpt(&mut self) {
        if let Some(excerpt) = self.excerpt.take() {
            self.has_gap = true;
            self.push(excerpt);
        }
    }

    pub fn excerpt(&self) -> Option<&DeviceBuilder> {
        self.excerpt.as_ref()
    }

    /// Whether the excerpt has a key that the last device has too.
    pub fn excerpt_repeats(&self) -> bool {
        let (Some(excerpt), Some(last)) = (&self.excerpt, self.devices.last()) else {
            return false;
        };
        excerpt
            .values()
            .any(|(key, _)| key.listed().is_some() && last.has(key))
    }

    /// Adds the excerpt to the last device, if there is one.
    pub fn merge_excerpt(&mut self) {
        if let (Some(excerpt), Some(last)) = (self.excerpt.take(), self.devices.last_mut()) {
            last.absorb(excerpt);
        }
    }

    /// Keeps the excerpt if it repeats a key of the last device, and otherwise drops it.
    pub fn settle_excerpt(&mut self) {
        let value_count = self.excerpt().map_or(0, |excerpt| excerpt.values().count());
        if value_count >= MIN_VALUES_WITHOUT_HEADING && self.excerpt_repeats() {
            self.keep_excerpt();
        }
        self.excerpt = None;
    }

    /// The listing of a text that reaches its end, or that is cut off.
    pub fn into_listing(mut self, is_cut_off: bool) -> Listing {
        self.settle_excerpt();
        if is_cut_off && let Some(last) = self.devices.last_mut() {
            last.drop_accumulated();
        }
        let truncated = is_cut_off || self.has_gap;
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

/// Links the devices. A paste may leave some out, so the number under `index_key` is not a position.
pub fn add_links(listing: &mut Listing, peers: Vec<PeerAccess>, index_key: Key, access_key: Key) {
    let mut positions: HashMap<u64, DeviceIndex> = HashMap::new();
    for (position, device) in &listing.devices {
        if let Some(index) = device.integer(index_key) {
            positions.entry(index).or_insert(*position);
        }
    }
    for peer in peers {
        if let (Some(from), Some(to)) = (positions.get(&peer.from), positions.get(&peer.to)) {
            let access = vec![(access_key, peer.is_supported.into())];
            listing.links.insert((*from, *to), Values::from(access));
        }
    }
}
