//! What a probe has said so far, and what it is doing now.

use itertools::Itertools;
use schema::join::Listing;
use schema::{Answer, Device, Key, Reason, Source, Status, Values};

use crate::job::Job;
use crate::protocol::{Call, Failure, Message, ValueOwner};

pub struct Progress {
    listing: Listing,
    /// What went wrong, in order.
    details: Vec<String>,
    owner: ValueOwner,
    activity: Option<Activity>,
    is_finished: bool,
    is_for_one_device: bool,
}

/// What the probe announced last.
enum Activity {
    Call(Call),
    Step(String),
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
            activity: None,
            is_finished: false,
            is_for_one_device: job.target.measured_device.is_some(),
        }
    }

    pub fn apply(&mut self, message: Message) {
        match message {
            Message::About(owner) => self.owner = owner,
            Message::Calling(call) => self.activity = Some(Activity::Call(call)),
            Message::Doing(step) => self.activity = Some(Activity::Step(step)),
            Message::Answered(key, answer) => self.record(key, answer),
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

    /// The call that the probe is in, if another process could go on without it. A measurement is not repeated.
    pub fn avoidable_call(&self) -> Option<&Call> {
        match &self.activity {
            Some(Activity::Call(call)) if call.can_be_left_out() && !self.is_for_one_device => {
                Some(call)
            }
            _ => None,
        }
    }

    /// Where the probe is, as in " in cuDeviceGetAttribute (cuda.warp_size) on device 2".
    pub fn place(&self) -> String {
        let mut place = match &self.activity {
            Some(Activity::Call(call @ Call { key: Some(key), .. })) => {
                format!(" in {call} ({key})")
            }
            Some(Activity::Call(call)) => format!(" in {call}"),
            Some(Activity::Step(step)) => format!(" in {step}"),
            None => String::new(),
        };
        if let Some(device) = self.owner.device().filter(|_| !self.is_for_one_device) {
            place += &format!(" on device {device}");
        }
        place
    }

    /// Adds what the later processes learnt. This one's values come first, since it left out fewer calls.
    pub fn fill_from(&mut self, later: Self) {
        let Listing {
            source,
            devices,
            links,
        } = &mut self.listing;
        for (ends, values) in later.listing.links {
            add_missing(links.entry(ends).or_default(), values);
        }
        for (index, device) in later.listing.devices {
            let earlier = devices.remove(&index).unwrap_or_default();
            devices.insert(index, merge(earlier, device));
        }
        add_missing(&mut source.properties, later.listing.source.properties);
        source.error = source.error.take().or(later.listing.source.error);
        self.details.extend(later.details);
    }

    pub fn into_listing(mut self) -> Listing {
        if !self.details.is_empty() {
            self.listing.source.detail = Some(self.details.iter().unique().join("; "));
        }
        self.listing
    }
}

fn add_missing(values: &mut Values, others: Values) {
    for (key, value) in others {
        if !values.contains(key) {
            values.insert(key, value);
        }
    }
}

fn merge(mut earlier: Device, mut later: Device) -> Device {
    // Only a process that got further can have found a value to contradict another.
    for (key, why) in later.unavailable.iter() {
        if why.reason == Reason::Inconsistent {
            earlier.remove(key);
        }
    }
    later.absorb(earlier, |key| key);
    later
}
