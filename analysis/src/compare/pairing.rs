//! Decides which device of one machine is compared with which of another.

use itertools::Itertools;

use crate::DeviceView;

/// One device of each side, or none where a side has nothing to put there.
pub type Slot<'a> = Vec<Option<DeviceView<'a>>>;

/// Grounds for pairing two devices of one kind, the strongest first.
const GROUNDS: [fn(DeviceView, DeviceView) -> bool; 5] = [
    |a, b| a.name == b.name && a.address() == b.address() && a.id == b.id,
    |a, b| a.name == b.name && a.address() == b.address(),
    |a, b| a.name == b.name,
    |a, b| a.vendor() == b.vendor(),
    |_, _| true,
];

/// Pairs the sides' devices, so that each is in exactly one slot.
pub fn pair<'a>(sides: &[Vec<DeviceView<'a>>]) -> Vec<Slot<'a>> {
    // Two single devices were chosen to be compared, whatever they are.
    if sides.iter().all(|devices| devices.len() == 1) {
        return vec![sides.iter().map(|devices| Some(devices[0])).collect()];
    }
    let mut slots: Vec<Slot> = Vec::new();
    for (side, devices) in sides.iter().enumerate() {
        let mut waiting = devices.clone();
        for ground in GROUNDS {
            for slot in slots.iter_mut().filter(|slot| slot[side].is_none()) {
                let Some(anchor) = slot.iter().flatten().next().copied() else {
                    continue;
                };
                let fits =
                    |device: &DeviceView| is_like(anchor, *device) && ground(anchor, *device);
                slot[side] = waiting
                    .iter()
                    .position(fits)
                    .map(|position| waiting.remove(position));
            }
        }
        slots.extend(waiting.into_iter().map(|device| {
            (0..sides.len())
                .map(|at| (at == side).then_some(device))
                .collect()
        }));
    }
    slots
}

fn is_like(a: DeviceView, b: DeviceView) -> bool {
    a.kind() == b.kind() && a.parent.is_some() == b.parent.is_some()
}

/// Groups slots that would give the same table. Each group has, for each side, its identical devices.
///
/// Where one machine has more GPUs than another, the spare ones are compared with what their like were paired with.
pub fn fold<'a>(slots: &[Slot<'a>]) -> Vec<Vec<Vec<DeviceView<'a>>>> {
    let mut groups: Vec<Vec<Vec<DeviceView>>> = Vec::new();
    for slot in slots {
        let filled = (0..slot.len())
            .map(|side| slot[side].or_else(|| stand_in(slot, slots, side)))
            .collect_vec();
        let is_alike = |group: &&mut Vec<Vec<DeviceView>>| {
            group
                .iter()
                .zip(&filled)
                .all(|(members, device)| match (members.first(), device) {
                    (Some(member), Some(device)) => member.is_identical_to(*device),
                    (member, device) => member.is_none() && device.is_none(),
                })
        };
        match groups.iter_mut().find(is_alike) {
            Some(group) => {
                for (members, device) in group.iter_mut().zip(slot) {
                    members.extend(device.filter(|device| !members.contains(device)));
                }
            }
            None => groups.push(filled.into_iter().map(Vec::from_iter).collect()),
        }
    }
    groups
}

fn stand_in<'a>(slot: &Slot<'a>, slots: &[Slot<'a>], side: usize) -> Option<DeviceView<'a>> {
    let (own_side, own) = slot
        .iter()
        .enumerate()
        .find_map(|(side, device)| Some((side, (*device)?)))?;
    let pairs = slots
        .iter()
        .filter_map(|other| other[own_side].zip(other[side]));
    let like_pairs = pairs.filter(|(like, _)| like.name == own.name && is_like(*like, own));
    like_pairs
        .min_by_key(|(like, _)| !like.is_identical_to(own))
        .map(|(_, partner)| partner)
}
