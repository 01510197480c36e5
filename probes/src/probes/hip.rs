//! HIP: the device attributes and the properties struct, each checked against the other.
//!
//! Releases disagree on the attributes' numbers and on the struct's layout. The catalogue has both for each
//! release, and the library that was loaded decides which are used.

use std::ffi::{c_int, c_uint};

use itertools::Itertools;
use schema::Reason::{Error, Inconsistent, NeedsVersion, Unsupported};
use schema::catalogue::{self, Property};
use schema::{Answer, Value};

use super::Probe;
use super::support::library;
use super::support::wire::{self, Buffer};
use super::support::{Codes, believable, device_nodes, functions, out, parse_version, returned};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "hip",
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

/// A few disagreements are a release's quirks. More mean that the numbering is not the one that was assumed.
const QUIRKS: usize = 2;

/// From here on, the struct of HIP 4.0 differs from that of 4.1, and their version numbers do not tell them apart.
const FIRST_MOVED_MEMBER: &str = "hip.properties.max_texture1d_linear";

/// `hipDeviceP2PAttr`, from 0.
const PEER_ATTRIBUTES: [&str; 4] = [
    "performance_rank",
    "access_supported",
    "native_atomic_supported",
    "hip_array_access_supported",
];

const CODES: Codes = Codes(&[
    (1, "hipErrorInvalidValue", Unsupported),
    (2, "hipErrorOutOfMemory", Error),
    (3, "hipErrorNotInitialized", Error),
    (35, "hipErrorInsufficientDriver", Error),
    (100, "hipErrorNoDevice", Error),
    (101, "hipErrorInvalidDevice", Error),
    (304, "hipErrorOperatingSystem", Error),
    (801, "hipErrorNotSupported", Unsupported),
    (999, "hipErrorUnknown", Error),
]);

functions! { Hip, CODES;
    hipRuntimeGetVersion(version: &mut c_int);
    hipGetDeviceCount(count: &mut c_int);
    hipDeviceGetPCIBusId(address: &mut Buffer, length: c_int, device: c_int);
    hipGetDeviceProperties(properties: &mut Buffer, device: c_int);
    hipGetDevicePropertiesR0600(properties: &mut Buffer, device: c_int);
    // Under a wrong numbering an id can be one of those that write a pointer, so the output has room for one.
    hipDeviceGetAttribute(value: &mut [c_int; 4], attribute: c_uint, device: c_int);
    hipDeviceGetP2PAttribute(value: &mut c_int, attribute: c_uint, from: c_int, to: c_int);
    hipExtGetLinkTypeAndHopCount(from: c_int, to: c_int, kind: &mut u32, hops: &mut u32);
}

type Release = (u32, u32);
type Answers = Vec<(&'static Property, Answer)>;

fn run(session: &Session) -> Result<(), Failure> {
    let hip = library::start(session, |library, _| Ok(Hip { session, library }))?;
    let version = out(|version| hip.hipRuntimeGetVersion(version));
    session.record("runtime_version", version.clone());
    let count = out(|count| hip.hipGetDeviceCount(count));
    if let Err(why) = &count {
        device_nodes::record(session, device_nodes::AMD);
        return Err(if returned(&count, "hipErrorNoDevice") {
            Failure::no_devices(&why.detail)
        } else {
            why.clone().into()
        });
    }
    let release = release(version?);
    let mut devices = Vec::new();
    for index in 0..believable("hipGetDeviceCount", count?)? {
        if session.turn_to_device(index) {
            session.set("index", index);
            hip.describe(index as c_int, release);
            devices.push((index, index as c_int));
        }
    }
    session.each_link(&devices, |from, to| {
        for (id, name) in (0..).zip(PEER_ATTRIBUTES) {
            session.ask(name, || {
                out(|value| hip.hipDeviceGetP2PAttribute(value, id, *from, *to))
            });
        }
        if let Ok((kind, hops)) = out(|link: &mut (u32, u32)| {
            hip.hipExtGetLinkTypeAndHopCount(*from, *to, &mut link.0, &mut link.1)
        }) {
            session.set("link_type", kind);
            session.set("hop_count", hops);
        }
    });
    Ok(())
}

/// Up to 4.2 the version is a bare build number.
fn release(version: c_int) -> Release {
    match version.unsigned_abs() {
        ..40_000_000 => (4, 2),
        version => (version / 10_000_000, version / 100_000 % 100),
    }
}

impl Hip<'_> {
    fn describe(&self, device: c_int, release: Release) {
        let session = self.session;
        session.ask("pci_address", || {
            out(|text| self.hipDeviceGetPCIBusId(text, Buffer::TEXT_LENGTH, device))?.text()
        });
        let mut members = self.members(device, release);
        // The struct's values go out now, in case an attribute crashes the runtime. Any that fails its check is replaced.
        members
            .iter()
            .for_each(|(property, answer)| session.record(property.name(), answer.clone()));
        let numbered = catalogue::of_source("hip")
            .filter_map(|property| Some((property, property.column("ids")?)));
        let attribute = |ids| {
            Ok(
                out(|value| self.hipDeviceGetAttribute(value, id_in(ids, release)?, device))?[0]
                    .into(),
            )
        };
        let mut attributes = numbered
            .map(|(property, ids)| (property, attribute(ids)))
            .collect_vec();
        cross_check(&mut attributes, &mut members);
        members
            .into_iter()
            .chain(attributes)
            .for_each(|(property, answer)| session.record(property.name(), answer));
    }

    /// Each symbol has its own layout: the plain name fills the old struct even in releases that have the new.
    fn members(&self, device: c_int, release: Release) -> Answers {
        let (layout, filled) =
            match out(|properties| self.hipGetDevicePropertiesR0600(properties, device)) {
                Err(why) if why.reason == NeedsVersion => (
                    "r0000",
                    out(|properties| self.hipGetDeviceProperties(properties, device)),
                ),
                filled => ("r0600", filled),
            };
        let offset = |property: &Property| property.column(layout)?.parse::<usize>().ok();
        let end = catalogue::find(FIRST_MOVED_MEMBER)
            .and_then(offset)
            .filter(|_| release <= (4, 2))
            .unwrap_or(usize::MAX);
        let member = |property: &'static Property| {
            let wire = property.column("wire")?;
            let answer = match (offset(property), &filled) {
                (None, _) if layout == "r0600" => return None,
                (None, _) => Err(NeedsVersion.because("HIP 6.0")),
                (Some(offset), _) if offset >= end => Err(NeedsVersion.because("HIP 4.3")),
                (Some(offset), filled) => filled
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|bytes| wire::member(wire, &bytes.0, offset)),
            };
            Some((property, answer))
        };
        catalogue::of_source("hip").filter_map(member).collect()
    }
}

/// An attribute's id in a release, from a list such as `7.0=10019 7.1=10020`.
fn id_in(ids: &str, release: Release) -> Answer<u32> {
    let entries = || ids.split(' ').filter_map(|entry| entry.split_once('='));
    let current = entries().rfind(|(since, _)| parse_version(since) <= Some(release));
    let first = entries().next().map_or("", |(since, _)| since);
    current
        .and_then(|(_, id)| id.parse().ok())
        .ok_or_else(|| NeedsVersion.because(format!("HIP {first}")))
}

/// Withholds the values that the attributes and the struct disagree on, and all others that this casts doubt on.
fn cross_check(attributes: &mut Answers, members: &mut Answers) {
    let disagreement = |(index, (property, answer)): (usize, &(&Property, Answer))| {
        let (name, element) = property
            .column("equals")?
            .split_once('[')
            .map_or((property.column("equals")?, None), |(name, element)| {
                (name, Some(element))
            });
        let member = members
            .iter()
            .position(|(member, _)| member.name() == name)?;
        let expected = match (members[member].1.as_ref().ok()?, element) {
            (Value::Numbers(numbers), Some(element)) => numbers
                .get(element.trim_end_matches(']').parse::<usize>().ok()?)?
                .as_f64()?,
            (value, _) => value.as_f64()?,
        };
        let given = answer.as_ref().ok()?.as_f64()?;
        // An attribute is an `int`. Newer releases cap what does not fit, and older ones cut it.
        let fitted = [
            expected.min(i32::MAX.into()),
            (expected as i64 as i32).into(),
        ];
        (!fitted.contains(&given)).then_some((
            index,
            member,
            format!("the attribute is {given} and {name} is {expected}"),
        ))
    };
    let disagreements = attributes
        .iter()
        .enumerate()
        .filter_map(disagreement)
        .collect_vec();
    if disagreements.len() <= QUIRKS {
        for (attribute, member, detail) in disagreements {
            attributes[attribute].1 = Err(Inconsistent.because(&detail));
            members[member].1 = Err(Inconsistent.because(detail));
        }
        return;
    }
    // The target's name lies near the struct's end, so if it is in its place, the layout was right.
    let value = |name| {
        members
            .iter()
            .find(|(member, _)| member.name() == name)?
            .1
            .as_ref()
            .ok()
    };
    let layout_is_right = value("properties.gcn_arch_name")
        .and_then(Value::as_text)
        .is_some_and(|name| name.starts_with("gfx"))
        && matches!(
            value("properties.warp_size").and_then(Value::as_u64),
            Some(32 | 64)
        );
    let why = Inconsistent.because(format!(
        "{} attributes contradict the properties struct",
        disagreements.len()
    ));
    // The name comes first in every layout.
    let doubtful_members = members
        .iter_mut()
        .filter(|(member, _)| !layout_is_right && member.name() != "properties.name");
    attributes
        .iter_mut()
        .chain(doubtful_members)
        .for_each(|(_, answer)| *answer = Err(why.clone()));
}
