//! Holds a report against what rocminfo and a HIP program say on the same machine.

use itertools::Itertools;
use schema::catalogue::{Column, Group, Property};
use schema::keys::{hip, hsa};
use schema::{Device, SourceId, Status, Value};

use super::fakes::{key_of, rows};
use super::machine::{Collected, Machine};
use super::rocm::Rocm;
use super::{Run, run};

/// Collects, and holds the report against both tools.
#[track_caller]
pub fn collect_and_compare(rocm: Rocm, machine: &Machine) -> Collected {
    let collected = machine.collect();
    collected.assert_source("hsa", Status::Ok, &[]);
    collected.assert_source("hip", Status::Ok, &[]);
    assert_hip_agrees(rocm, machine, &collected);

    let rocminfo = Run::of(&mut machine.program("rocminfo")).exits(0).stdout;
    let imported = read::reports(rocminfo.as_bytes()).unwrap().remove(0);
    let agents = |devices: &[Device]| -> Vec<Device> {
        let seen = devices
            .iter()
            .filter(|device| device.get(hsa::NODE).is_some());
        seen.cloned()
            .sorted_by_key(|agent| agent.integer(hsa::NODE))
            .collect()
    };
    for (theirs, ours) in agents(&imported.devices)
        .iter()
        .zip_eq(agents(&collected.report.devices))
    {
        assert!(theirs.values().count() > 35);
        for (key, value) in theirs.values().filter(|(key, _)| !is_of_unnamed_pool(*key)) {
            assert_eq!(
                ours.get(key),
                Some(value),
                "{key} of {} on {rocm:?}",
                ours.id
            );
        }
    }
    collected
}

/// rocminfo 5.2 prints no flag for ROCr 6's pool of extended scope, so that its import cannot name it as we do.
fn is_of_unnamed_pool(key: schema::Key) -> bool {
    key.instance() == Some("global")
}

fn assert_hip_agrees(rocm: Rocm, machine: &Machine, collected: &Collected) {
    let devices = collected.report.devices.iter();
    let by_index = devices.filter(|device| device.is_seen_by(SourceId::Hip));
    let by_index = by_index.sorted_by_key(|device| device.integer(hip::INDEX));
    for (device, theirs) in by_index.zip_eq(rocm.hip_values(machine).values()) {
        assert!(theirs.len() > 100, "only {} values", theirs.len());
        for row in rows(SourceId::Hip) {
            // Without images, some of HIP's limits are whatever its stack held.
            if let Some(name) = row.column(Column::Constant)
                && !(row.group == Group::Images && device.flag(hip::IMAGE_SUPPORT) == Some(false))
            {
                let ours = device.get(key_of(row));
                let expected = theirs.get(name).map(|bytes| from_c(row, bytes, ours));
                assert_eq!(ours, expected.as_ref(), "{name} on {rocm:?}");
            }
        }
    }
}

/// A C value in the form of ours. Its size is the compiler's, so a wrong width in the catalogue shows.
fn from_c(row: &Property, bytes: &[u8], ours: Option<&Value>) -> Value {
    let int = |bytes: &[u8]| i32::from_le_bytes(bytes.try_into().unwrap());
    let raw = match row.column(Column::Wire).unwrap_or("i32") {
        wire if wire.starts_with("text") => {
            let text = std::ffi::CStr::from_bytes_until_nul(bytes).unwrap();
            text.to_str().unwrap().into()
        }
        wire if wire.starts_with("bytes") => hex::encode(bytes).into(),
        _ if ours.is_some_and(|ours| ours.as_numbers().is_some()) => {
            Value::numbers(bytes.chunks(4).map(int))
        }
        _ if bytes.len() == 8 => u64::from_le_bytes(bytes.try_into().unwrap()).into(),
        _ => int(bytes).into(),
    };
    row.kind.decode(raw)
}

#[track_caller]
pub fn assert_healthy(collected: &Collected) {
    let verdict = run(["check", &collected.path]).exits(0).stdout;
    assert!(!verdict.contains("warning"), "{verdict}");
}
