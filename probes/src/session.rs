//! A probe's line to the supervisor.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use schema::join::DeviceIndex;
use schema::{Answer, Key, SourceId, Value};

use crate::files::file_name;
use crate::job::Job;
use crate::os;
use crate::protocol::{Call, Failure, Message, ProbeTarget, ValueOwner};
use crate::sysroot::Sysroot;

pub struct Session {
    job: Job,
    channel: RefCell<BufWriter<os::Channel>>,
    owner: Cell<ValueOwner>,
    /// The value that the calls are being made for.
    key: Cell<Option<Key>>,
    /// For each owner and function.
    tallies: RefCell<HashMap<(ValueOwner, String), Tally>>,
}

#[derive(Default)]
struct Tally {
    made: u32,
    left_out: u32,
}

impl Session {
    pub fn new(job: Job, channel: os::Channel) -> Self {
        Self {
            job,
            channel: RefCell::new(BufWriter::new(channel)),
            owner: Cell::new(ValueOwner::System),
            key: Cell::default(),
            tallies: RefCell::default(),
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
        if self.job.recovery.avoids(index.device) {
            return false;
        }
        self.turn_to(ValueOwner::Device(index));
        true
    }

    pub fn turn_to_system(&self) {
        self.turn_to(ValueOwner::System);
    }

    fn turn_to(&self, owner: ValueOwner) {
        self.owner.set(owner);
        self.send(&Message::About(owner));
    }

    /// Visits each ordered pair of devices, as the link from the first to the second. Each device comes with the
    /// number that `turn_to_device` accepted.
    pub fn each_link<D>(&self, devices: &[(u32, D)], mut visit: impl FnMut(&D, &D)) {
        for ((from, first), (to, second)) in itertools::iproduct!(devices, devices) {
            if from != to {
                self.turn_to(ValueOwner::Link {
                    from: (*from).into(),
                    to: (*to).into(),
                });
                visit(first, second);
            }
        }
    }

    /// Announces a step that may crash or never end, and that cannot be left out.
    pub fn doing(&self, step: impl ToString) {
        self.send(&Message::Doing(step.to_string()));
        self.flush();
    }

    /// Announces a call of the driver. It must not be made if this fails: an earlier process did not survive it.
    pub fn before_call(&self, function: &str) -> Answer<()> {
        self.announce(function, None)
    }

    /// As `before_call`, for a file that a driver serves.
    pub fn before_read(&self, path: &Path) -> Answer<()> {
        self.announce(file_name(path), Some(self.sysroot().show(path).to_string()))
    }

    fn announce(&self, name: &str, path: Option<String>) -> Answer<()> {
        let owner = self.owner.get();
        let mut tallies = self.tallies.borrow_mut();
        let tally = tallies.entry((owner, name.into())).or_default();
        let call = Call {
            owner,
            name: name.into(),
            path,
            key: self.key.get(),
            number: tally.made + tally.left_out,
        };
        if let Some(why) = self.job.recovery.reason_to_leave_out(&call, tally.made) {
            tally.left_out += 1;
            return Err(why);
        }
        tally.made += 1;
        self.send(&Message::Calling(call));
        self.flush();
        Ok(())
    }

    /// Runs a query, so that a crash in it names the key and costs only that value.
    pub fn for_key<T>(&self, key: Key, query: impl FnOnce() -> T) -> T {
        let outer = self.key.replace(Some(key));
        let answer = query();
        self.key.set(outer);
        answer
    }

    /// Runs a query for a key, and records the answer.
    pub fn ask<T: Into<Value>>(&self, key: Key, query: impl FnOnce() -> Answer<T>) {
        self.record(key, self.for_key(key, query));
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
