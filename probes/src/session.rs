//! A probe's line to the supervisor.

use std::cell::RefCell;
use std::io::{BufWriter, Write};

use schema::join::DeviceIndex;
use schema::{Answer, Key, SourceId, Value};

use crate::os;
use crate::protocol::{Failure, Job, Message, ProbeTarget, ValueOwner};
use crate::sysroot::Sysroot;

pub struct Session {
    job: Job,
    channel: RefCell<BufWriter<os::Channel>>,
}

impl Session {
    pub fn new(job: Job, channel: os::Channel) -> Self {
        Self {
            job,
            channel: RefCell::new(BufWriter::new(channel)),
        }
    }

    pub fn source(&self) -> SourceId {
        self.job.source
    }

    pub fn sysroot(&self) -> &Sysroot {
        &self.job.sysroot
    }

    pub fn target(&self) -> &ProbeTarget {
        &self.job.target
    }

    pub fn may_use_devices(&self) -> bool {
        self.job.may_use_devices
    }

    /// Makes a device the owner of the values that follow. False if the probe must keep away from it.
    #[must_use]
    pub fn turn_to_device(&self, index: impl Into<DeviceIndex>) -> bool {
        let index = index.into();
        if self.job.avoided_devices.contains(&index.device) {
            return false;
        }
        self.send(&Message::About(ValueOwner::Device(index)));
        true
    }

    pub fn turn_to_system(&self) {
        self.send(&Message::About(ValueOwner::System));
    }

    /// Visits each ordered pair of devices, as the link from the first to the second. Each device comes with the
    /// number that `turn_to_device` accepted.
    pub fn each_link<D>(&self, devices: &[(u32, D)], mut visit: impl FnMut(&D, &D)) {
        for ((from, first), (to, second)) in itertools::iproduct!(devices, devices) {
            if from != to {
                self.send(&Message::About(ValueOwner::Link {
                    from: (*from).into(),
                    to: (*to).into(),
                }));
                visit(first, second);
            }
        }
    }

    /// Announces a call that may crash or never return.
    pub fn calling(&self, function: impl ToString) {
        self.send(&Message::Calling(function.to_string()));
        self.flush();
    }

    /// Announces the key, so that a crash in the query names it, and records the answer.
    pub fn ask<T: Into<Value>>(&self, key: Key, query: impl FnOnce() -> Answer<T>) {
        self.send(&Message::Asking(key));
        self.record(key, query());
    }

    pub fn set(&self, key: Key, value: impl Into<Value>) {
        self.record(key, Ok(value));
    }

    /// Records a value in the form that the catalogue gives it, or the reason that there is none.
    pub fn record<T: Into<Value>>(&self, key: Key, answer: Answer<T>) {
        let answer = answer.map(|raw| key.decode(raw.into()));
        self.send(&Message::Answered(key, answer));
    }

    /// Records one member of an answer that has several.
    pub fn record_member<S, T: Into<Value>>(
        &self,
        key: Key,
        whole: &Answer<S>,
        member: impl FnOnce(&S) -> T,
    ) {
        self.record(key, whole.as_ref().map(member).map_err(Clone::clone));
    }

    pub fn loaded(&self, library: impl ToString) {
        self.send(&Message::Loaded(library.to_string()));
    }

    /// Marks the source as failed, without giving up on its other devices.
    pub fn fault(&self, failure: impl Into<Failure>) {
        self.send(&Message::Fault(failure.into()));
    }

    pub fn finish(&self, result: Result<(), Failure>) {
        self.send(&Message::Finished(result));
        self.flush();
    }

    fn send(&self, message: &Message) {
        let mut channel = self.channel.borrow_mut();
        if serde_json::to_writer(&mut *channel, message).is_err() || writeln!(channel).is_err() {
            os::end_process_group();
        }
    }

    fn flush(&self) {
        if self.channel.borrow_mut().flush().is_err() {
            os::end_process_group();
        }
    }
}
