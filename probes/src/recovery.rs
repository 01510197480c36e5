//! What the next process of a probe leaves out, after one has crashed or stalled.
//!
//! A fault may lie with the device or with the query. So the device is postponed, which lets the others be read whole
//! and shows whether the query fails on them too. A later process returns to it, and leaves out the calls that failed.

use itertools::Itertools;
use schema::{Reason, Unavailable};
use serde::{Deserialize, Serialize};

use crate::protocol::{Call, ValueOwner};

/// Each fault costs a start of the driver, so their number is bounded even where time is left.
const MAX_FAULTS: usize = 48;
/// A device with this many faults of its own is not returned to.
const MAX_FAULTS_OF_ONE_DEVICE: usize = 12;
/// A function whose first calls all fail is taken to fail whatever it is asked.
const MAX_FAILED_FIRST_CALLS: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    Crash,
    Stall,
}

impl FaultKind {
    /// On how many devices, slices or links a query must fail to be left out on the rest of them. Each stall takes a share of the time-out.
    fn max_repeats(self) -> usize {
        match self {
            Self::Crash => 3,
            Self::Stall => 2,
        }
    }

    fn reason(self, name: &str, place: &str) -> Unavailable {
        let verb = match self {
            Self::Crash => "crashed",
            Self::Stall => "did not answer",
        };
        Reason::Error.because(format!("{name} {verb}{place}"))
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Fault {
    call: Call,
    kind: FaultKind,
}

/// What the earlier processes of a job ran into. The first process has an empty one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recovery {
    faults: Vec<Fault>,
    postponed: Vec<u32>,
    abandoned: Vec<u32>,
    /// The only device that is not yet read whole, so that no other gains by postponing it.
    last_device: Option<u32>,
}

impl Recovery {
    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    pub fn avoids(&self, device: u32) -> bool {
        self.postponed.contains(&device) || self.abandoned.contains(&device)
    }

    /// Why a call is not to be made. `calls_made` counts the earlier ones of its name and owner that were.
    pub fn reason_to_leave_out(&self, call: &Call, calls_made: u32) -> Option<Unavailable> {
        if let Some(own) = self
            .faults_of(call)
            .find(|fault| fault.call.owner == call.owner)
        {
            return Some(own.kind.reason(&call.name, ""));
        }
        if let Some(kind) = self.fails_everywhere(call) {
            return Some(kind.reason(&call.name, " on other devices"));
        }
        let mut devices = call.owner.devices().into_iter();
        if let Some(kind) = devices.find_map(|device| self.fails_throughout(device, call)) {
            return Some(kind.reason(&call.name, " on other slices or links of the GPU"));
        }
        if calls_made == 0 && call.number >= MAX_FAILED_FIRST_CALLS {
            let fault = self
                .faults
                .iter()
                .find(|fault| fault.call.name == call.name)?;
            return Some(fault.kind.reason(&call.name, " in other queries"));
        }
        None
    }

    /// The plan for the process that follows a fault, if one is to follow.
    pub fn after_fault(&self, call: &Call, kind: FaultKind) -> Option<Self> {
        if !call.can_be_left_out() || self.faults.len() >= MAX_FAULTS {
            return None;
        }
        let mut next = self.clone();
        next.faults.push(Fault {
            call: call.clone(),
            kind,
        });
        if let Some(device) = call.owner.device()
            && next.fails_everywhere(call).is_none()
        {
            if next.count_own_faults(device) >= MAX_FAULTS_OF_ONE_DEVICE {
                next.abandoned.push(device);
            } else if next.last_device != Some(device) {
                next.postponed.push(device);
            }
        }
        Some(next)
    }

    /// The plan for the process that follows one that came to its end, if that left devices for later.
    pub fn after_finishing(&self) -> Option<Self> {
        (!self.postponed.is_empty()).then(|| Self {
            postponed: Vec::new(),
            last_device: self.postponed.iter().copied().exactly_one().ok(),
            ..self.clone()
        })
    }

    fn faults_of(&self, query: &Call) -> impl Iterator<Item = &Fault> {
        let all = self.faults.iter();
        all.filter(|fault| fault.call.is_same_query(query))
    }

    /// Whether a query has failed so widely that no one device can be the cause.
    fn fails_everywhere(&self, query: &Call) -> Option<FaultKind> {
        let kind = self.faults_of(query).last()?.kind;
        let places = self
            .faults_of(query)
            .map(|fault| fault.call.owner.devices());
        let places = places.unique().collect_vec();
        let is_in_all = |device: &u32| places.iter().all(|place| place.contains(device));
        let share_a_device = places[0].iter().any(is_in_all);
        (places.len() >= kind.max_repeats() && !share_a_device).then_some(kind)
    }

    /// Whether a query has failed on so many of one device's slices or links that it will on the others.
    fn fails_throughout(&self, device: u32, query: &Call) -> Option<FaultKind> {
        let kind = self.faults_of(query).last()?.kind;
        let owners = self.faults_of(query).map(|fault| fault.call.owner);
        let count = owners
            .filter(|owner| owner.devices().contains(&device))
            // The two directions of a link count once.
            .unique_by(|owner| match owner {
                ValueOwner::Device(index) => (owner.devices(), index.partition),
                _ => (owner.devices(), None),
            })
            .count();
        (count >= kind.max_repeats()).then_some(kind)
    }

    fn count_own_faults(&self, device: u32) -> usize {
        let calls = self.faults.iter().map(|fault| &fault.call);
        calls
            .filter(|call| call.owner.device() == Some(device))
            .filter(|call| self.fails_everywhere(call).is_none())
            .count()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const QUERIES: u32 = 40;

    /// A device and a query.
    type Place = (u32, u32);

    /// Plays one process over a driver with a function for each query, and gives the call in which it fails.
    fn play(
        plan: &Recovery,
        devices: u32,
        fails: impl Fn(Place) -> bool,
        answered: &mut BTreeSet<Place>,
    ) -> Option<Call> {
        for (device, query) in itertools::iproduct!(0..devices, 0..QUERIES) {
            let call = Call {
                owner: ValueOwner::Device(device.into()),
                name: format!("query{query}"),
                path: None,
                key: None,
                number: 0,
            };
            if plan.avoids(device) || plan.reason_to_leave_out(&call, 0).is_some() {
                continue;
            }
            if fails((device, query)) {
                return Some(call);
            }
            answered.insert((device, query));
        }
        None
    }

    /// The values that no process got, and how many processes there were.
    fn lost(devices: u32, kind: FaultKind, fails: impl Fn(Place) -> bool) -> (Vec<Place>, usize) {
        let mut answered = BTreeSet::new();
        let mut next = Some(Recovery::default());
        let mut starts = 0;
        while let Some(plan) = next {
            starts += 1;
            next = match play(&plan, devices, &fails, &mut answered) {
                Some(call) => plan.after_fault(&call, kind),
                None => plan.after_finishing(),
            };
        }
        let all = itertools::iproduct!(0..devices, 0..QUERIES);
        (
            all.filter(|place| !answered.contains(place)).collect(),
            starts,
        )
    }

    fn link(from: u32, to: u32) -> ValueOwner {
        ValueOwner::Link {
            from: from.into(),
            to: to.into(),
        }
    }

    /// Whether a query is left out for an owner, after it has crashed for some others.
    fn is_left_out(owner: ValueOwner, crashed: &[ValueOwner]) -> bool {
        let call = |owner| Call {
            owner,
            name: "query".into(),
            path: None,
            key: None,
            number: 0,
        };
        let mut plan = Recovery::default();
        for owner in crashed {
            plan = plan.after_fault(&call(*owner), FaultKind::Crash).unwrap();
        }
        plan.reason_to_leave_out(&call(owner), 0).is_some()
    }

    #[test]
    fn crashes_on_the_links_of_one_gpu_cost_only_its_links() {
        let of_first = [link(0, 1), link(0, 2), link(0, 3)];
        assert!(!is_left_out(link(5, 6), &of_first));
        assert!(is_left_out(link(4, 0), &of_first));
        assert!(!is_left_out(
            link(0, 3),
            &[link(0, 1), link(1, 0), link(0, 2)]
        ));
        assert!(is_left_out(
            link(5, 6),
            &[link(0, 1), link(0, 2), link(1, 2)]
        ));
    }

    #[test]
    fn crashes_on_the_slices_of_one_gpu_cost_only_its_slices() {
        let slice = |device, slot| {
            ValueOwner::Device(schema::join::DeviceIndex {
                device,
                partition: Some(slot),
            })
        };
        let of_first = [slice(0, 0), slice(0, 1), slice(0, 2)];
        assert!(!is_left_out(slice(1, 0), &of_first));
        assert!(is_left_out(slice(0, 3), &of_first));
        assert!(is_left_out(
            slice(3, 0),
            &[slice(0, 0), slice(1, 0), slice(2, 0)]
        ));
    }

    #[test]
    fn a_healthy_driver_starts_once() {
        assert_eq!(lost(8, FaultKind::Crash, |_| false), (Vec::new(), 1));
    }

    #[test]
    fn queries_that_fail_on_every_device_cost_only_their_own_values() {
        let kinds = [FaultKind::Crash, FaultKind::Stall];
        for (devices, bad_count, kind) in itertools::iproduct!([1, 2, 3, 8, 64], 1..=8, kinds) {
            let is_bad = |(_, query): Place| query % 5 == 0 && query / 5 < bad_count;
            let (lost, starts) = lost(devices, kind, is_bad);
            assert_eq!(lost.len() as u32, devices * bad_count);
            assert!(lost.into_iter().all(is_bad));
            assert!(starts as u32 <= 4 * bad_count + 2, "{starts} starts");
        }
    }

    #[test]
    fn a_query_that_crashes_on_two_devices_is_still_asked_of_the_others() {
        let bad = [(0, 7), (1, 7)];
        assert_eq!(
            lost(8, FaultKind::Crash, |place| bad.contains(&place)).0,
            bad
        );
    }

    #[test]
    fn a_device_that_fails_every_query_is_given_up_and_costs_the_others_nothing() {
        let fails = |(device, query): Place| device == 1 || query == 30;
        let (lost, starts) = lost(4, FaultKind::Crash, fails);
        assert!(lost.into_iter().all(fails));
        assert!(starts < 20, "{starts} starts");
    }
}
