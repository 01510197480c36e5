//! What a probe has said so far, and what it is doing now.

use itertools::Itertools;
use schema::join::Listing;
use schema::{Answer, Key, Source, Status};

use crate::protocol::{Failure, Job, Message, ValueOwner};

pub struct Progress {
    listing: Listing,
    /// What went wrong, in order.
    details: Vec<String>,
    owner: ValueOwner,
    key: Option<Key>,
    call: Option<String>,
    is_finished: bool,
    is_for_one_device: bool,
}

impl Progress {
    pub fn new(job: &Job) -> Self {
        let source = Source {
            driver: job.target.driver.clone(),
            ..Source::new(job.source, Status::Ok)
        };
        Self {
            listing: source.into(),
            details: Vec::new(),
            owner: ValueOwner::System,
            key: None,
            call: None,
            is_finished: false,
            is_for_one_device: job.target.measured_device.is_some(),
        }
    }

    pub fn apply(&mut self, message: Message) {
        match message {
            Message::About(owner) => {
                self.owner = owner;
                self.key = None;
            }
            Message::Asking(key) => self.key = Some(key),
            Message::Calling(call) => self.call = Some(call),
            Message::Answered(key, answer) => {
                self.key = None;
                self.record(key, answer);
            }
            Message::Loaded(library) => self.listing.source.library = Some(library),
            Message::Fault(failure) => self.fail(failure),
            Message::Finished(result) => self.finish(result),
        }
    }

    fn record(&mut self, key: Key, answer: Answer) {
        let Listing {
            source,
            devices,
            links,
        } = &mut self.listing;
        match (self.owner, answer) {
            (ValueOwner::Device(index), answer) => {
                devices.entry(index).or_default().record(key, answer)
            }
            (ValueOwner::System, Ok(value)) => source.properties.insert(key, value),
            (ValueOwner::Link { from, to }, Ok(value)) => {
                links.entry((from, to)).or_default().insert(key, value)
            }
            // Only devices have a block for reasons.
            (_, Err(_)) => {}
        }
    }

    fn finish(&mut self, result: Result<(), Failure>) {
        self.is_finished = true;
        if let Err(failure) = result {
            self.fail(failure);
        } else if self.listing.devices.is_empty() && self.listing.source.status == Status::Ok {
            self.listing.source.status = Status::NoDevices;
        }
    }

    /// The source keeps the last status, and the first error that the driver returned.
    pub fn fail(&mut self, failure: Failure) {
        let source = &mut self.listing.source;
        source.status = failure.status;
        source.error = source.error.take().or(failure.error);
        self.details.push(failure.detail);
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub fn source_mut(&mut self) -> &mut Source {
        &mut self.listing.source
    }

    /// The device that the probe is at, if the job has others.
    pub fn device(&self) -> Option<u32> {
        match self.owner {
            ValueOwner::Device(index) if !self.is_for_one_device => Some(index.device),
            _ => None,
        }
    }

    /// Where the probe is, as in " in cuDeviceGetAttribute (cuda.warp_size) on device 2".
    pub fn place(&self) -> String {
        let mut place = String::new();
        if let Some(call) = &self.call {
            place += &format!(" in {call}");
        }
        if let Some(key) = self.key {
            place += &format!(" ({key})");
        }
        if let Some(device) = self.device() {
            place += &format!(" on device {device}");
        }
        place
    }

    /// Adds what a second process learnt of the other devices.
    pub fn fill_from(&mut self, rest: Self) {
        let Listing {
            source,
            devices,
            links,
        } = &mut self.listing;
        links.extend(rest.listing.links);
        for (index, device) in rest.listing.devices {
            devices.entry(index).or_default().absorb(device, |key| key);
        }
        source.error = source.error.take().or(rest.listing.source.error);
        self.details.extend(rest.details);
    }

    pub fn into_listing(mut self) -> Listing {
        if !self.details.is_empty() {
            self.listing.source.detail = Some(self.details.iter().unique().join("; "));
        }
        self.listing
    }
}
