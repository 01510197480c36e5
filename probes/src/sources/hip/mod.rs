//! HIP: the device attributes and the properties struct, each checked against the other.
//!
//! Releases disagree on the attributes' numbers and on the struct's layout. The catalogue has both for each
//! release, and the library that was loaded decides which are used.

mod cross_check;
mod images;
mod tables;

use std::ffi::{c_int, c_uint};

use schema::Reason::{Error, NeedsVersion, Unsupported};
use schema::keys::hip;
use schema::{Answer, Key, KeyMap, SourceId};

use self::cross_check::Answers;
use self::tables::{ATTRIBUTES, Attribute, MEMBERS, Member};
use crate::driver::functions::{Buffer, TEXT_LENGTH, TextLength, functions, output};
use crate::driver::status::{Statuses, check_count, has_code};
use crate::driver::version::Version;
use crate::driver::{device_nodes, library};
use crate::probe::Probe;
use crate::protocol::Failure;
use crate::session::Session;

pub const PROBE: Probe = Probe {
    source: SourceId::Hip,
    targets: |_| library::require(SONAMES, &library::rocm_folders()),
    run,
};

const SONAMES: &[&str] = &[
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "libamdhip64.so.5",
    "libamdhip64.so.4",
    "libamdhip64.so",
];

/// Up to this release the version is a bare build number, which does not tell them apart.
const LAST_UNNUMBERED_RELEASE: Version = Version::new(4, 2);

/// From here on, the struct of HIP 4.0 differs from that of 4.1.
const FIRST_MOVED_MEMBER: Key = hip::properties::MAX_TEXTURE1D_LINEAR;

/// `hipDeviceP2PAttr`
const PEER_ATTRIBUTES: [(Key, c_uint); 4] = [
    (hip::PERFORMANCE_RANK, 0),
    (hip::ACCESS_SUPPORTED, 1),
    (hip::NATIVE_ATOMIC_SUPPORTED, 2),
    (hip::HIP_ARRAY_ACCESS_SUPPORTED, 3),
];

const NO_DEVICE: i32 = 100;

const STATUSES: Statuses = Statuses(&[
    (1, "hipErrorInvalidValue", Unsupported),
    (2, "hipErrorOutOfMemory", Error),
    (3, "hipErrorNotInitialized", Error),
    (35, "hipErrorInsufficientDriver", Error),
    (NO_DEVICE, "hipErrorNoDevice", Error),
    (101, "hipErrorInvalidDevice", Error),
    (304, "hipErrorOperatingSystem", Error),
    (801, "hipErrorNotSupported", Unsupported),
    (999, "hipErrorUnknown", Error),
]);

functions! {
    unsafe extern Hip, STATUSES;
    safe fn hipRuntimeGetVersion(version: &mut c_int);
    safe fn hipGetDeviceCount(count: &mut c_int);
    safe fn hipDeviceGetPCIBusId(address: &mut Buffer, length: TextLength, device: c_int);
    safe fn hipGetDeviceProperties(properties: &mut Buffer, device: c_int);
    safe fn hipGetDevicePropertiesR0600(properties: &mut Buffer, device: c_int);
    // Under a wrong numbering an id can be one of those that write a pointer, so the output has room for one.
    safe fn hipDeviceGetAttribute(value: &mut [c_int; 4], attribute: c_uint, device: c_int);
    safe fn hipDeviceGetP2PAttribute(value: &mut c_int, attribute: c_uint, from: c_int, to: c_int);
    safe fn hipExtGetLinkTypeAndHopCount(from: c_int, to: c_int, kind: &mut u32, hops: &mut u32);
}

fn run(session: &Session) -> Result<(), Failure> {
    let api = library::start(session, Some(hip::OTHER_LIBRARIES), |loaded| {
        let library = loaded.library;
        Ok(Hip { session, library })
    })?;
    let version = output(|version| api.hipRuntimeGetVersion(version));
    session.record(hip::RUNTIME_VERSION, version.clone());
    let count = api.count_devices()?;
    let release = release(version?);

    let mut devices = Vec::new();
    for index in 0..check_count("hipGetDeviceCount", count)? {
        if session.turn_to_device(index) {
            session.set(hip::INDEX, index);
            api.describe(index as c_int, release);
            devices.push((index, index as c_int));
        }
    }
    session.each_link(&devices, |from, to| api.describe_link(*from, *to));
    Ok(())
}

fn release(version: c_int) -> Version {
    match version.unsigned_abs() {
        ..40_000_000 => LAST_UNNUMBERED_RELEASE,
        version => Version::new(version / 10_000_000, version / 100_000 % 100),
    }
}

impl Hip<'_> {
    /// A runtime that cannot start says so here.
    fn count_devices(&self) -> Result<c_int, Failure> {
        output(|count| self.hipGetDeviceCount(count)).map_err(|why| {
            device_nodes::record(self.session, device_nodes::AMD);
            if has_code(&why, NO_DEVICE) {
                Failure::no_devices(&why.detail).caused_by(&why)
            } else {
                why.into()
            }
        })
    }

    fn describe(&self, device: c_int, release: Version) {
        let session = self.session;
        session.ask(hip::PCI_ADDRESS, || {
            output(|text| self.hipDeviceGetPCIBusId(text, TEXT_LENGTH, device))?.text()
        });
        // The struct's values go out at once, in case an attribute crashes the runtime.
        let mut members = self.members(device, release);
        images::withhold_unwritten(&mut members);
        for (key, answer) in members.iter() {
            session.record(key, answer.clone());
        }
        let attributes = ATTRIBUTES
            .iter()
            .map(|attribute| {
                let ask = || self.attribute(device, attribute, release);
                let answer = images::unwritten_twin(attribute, &members).map_or_else(ask, Err);
                (attribute.key, answer)
            })
            .collect();
        let mut answers = Answers {
            attributes,
            members,
        };
        answers.withhold_contradictions();
        for (key, answer) in itertools::chain(answers.members, answers.attributes) {
            session.record(key, answer);
        }
    }

    fn attribute(&self, device: c_int, attribute: &Attribute, release: Version) -> Answer {
        let id = attribute.id_in(release)?;
        let query = || output(|value| self.hipDeviceGetAttribute(value, id, device));
        let [value, ..] = self.session.for_key(attribute.key, query)?;
        Ok(value.into())
    }

    /// Each symbol has its own layout: the plain name fills the old struct even in releases that have the new.
    fn members(&self, device: c_int, release: Version) -> KeyMap<Answer> {
        let r0600 = output(|properties| self.hipGetDevicePropertiesR0600(properties, device));
        if r0600.as_ref().is_err_and(|why| why.reason == NeedsVersion) {
            let r0000 = output(|properties| self.hipGetDeviceProperties(properties, device));
            let read = |member: &Member| (member.key, read_r0000_member(&r0000, member, release));
            return MEMBERS.iter().map(read).collect();
        }
        let read = |member: &Member| Some((member.key, read_member(&r0600, member, member.r0600?)));
        MEMBERS.iter().filter_map(read).collect()
    }

    fn describe_link(&self, from: c_int, to: c_int) {
        let session = self.session;
        for (key, id) in PEER_ATTRIBUTES {
            session.ask(key, || {
                output(|value| self.hipDeviceGetP2PAttribute(value, id, from, to))
            });
        }
        let mut kind = 0;
        let mut hops = 0;
        let asked = self.hipExtGetLinkTypeAndHopCount(from, to, &mut kind, &mut hops);
        if asked.is_ok() {
            session.set(hip::LINK_TYPE, kind);
            session.set(hip::HOP_COUNT, hops);
        }
    }
}

fn read_r0000_member(properties: &Answer<Buffer>, member: &Member, release: Version) -> Answer {
    let Some(offset) = member.r0000 else {
        return Err(NeedsVersion.because("HIP 6.0"));
    };
    if release <= LAST_UNNUMBERED_RELEASE && may_have_moved(offset) {
        return Err(NeedsVersion.because("HIP 4.3"));
    }
    read_member(properties, member, offset)
}

fn may_have_moved(offset: usize) -> bool {
    let first_moved = MEMBERS
        .iter()
        .find(|member| member.key == FIRST_MOVED_MEMBER);
    Some(offset) >= first_moved.and_then(|member| member.r0000)
}

fn read_member(properties: &Answer<Buffer>, member: &Member, offset: usize) -> Answer {
    let properties = properties.as_ref().map_err(Clone::clone)?;
    member.wire.decode_at(properties.bytes(), offset)
}
