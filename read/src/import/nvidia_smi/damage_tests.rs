//! However a paste is damaged, what is read is right, and a fault is not lost without a word.

use std::sync::LazyLock;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schema::keys::nvml::{self, total_ecc_errors::uncorrected};
use schema::{Device, Key, Report, Role};

use super::tests::{TEXT, XML, import, try_import};

const SLICE: &str = "    MIG Device
        Index : #
        GPU Instance ID : 1#
        Compute Instance ID : 0
        Device Attributes
            Shared
                Multiprocessor count : 2#
                Copy Engine count : 1
                Encoder count : 0
                Decoder count : 1
                OFA count : 0
                JPG count : 1
        ECC Errors
            Volatile
                SRAM Uncorrectable : 0
        Shared FB Memory Usage
            Total : 998# MiB
            Reserved : 0 MiB
            Used : 9 MiB
            Free : 997# MiB
        Shared BAR1 Memory
            Total : 618# MiB
            Used : 0 MiB
            Free : 618# MiB
";
const FAULT: &str = "            DRAM Uncorrectable : 7";

/// Two GPUs, of which the second has two slices and an error since the driver was loaded. No two counts are equal.
fn clean_lines() -> Vec<String> {
    let (header, first) = TEXT.split_at(TEXT.find("GPU 0000").unwrap());
    let slices = SLICE.replace('#', "0") + &SLICE.replace('#', "1");
    let second = first
        .replace("00:06.0", "00:07.0")
        .replace("0100", "0200")
        .replacen("    Accounting Mode", &(slices + "    Accounting Mode"), 1);
    let text = [&header.replace(": 1\n", ": 2\n"), first, &second].concat();
    let mut lines = text.lines().map(String::from).collect_vec();
    for (number, line) in lines.iter_mut().enumerate() {
        if line.ends_with(": 0") && line.contains("rrectable") {
            *line = line.replace(": 0", &format!(": {}", 100 + number));
        }
    }
    let volatile = lines
        .iter()
        .positions(|line| line.contains("DRAM Uncorr"))
        .nth(2);
    lines[volatile.unwrap()] = FAULT.into();
    lines
}

static CLEAN: LazyLock<Report> = LazyLock::new(|| import(&damaged(&clean_lines(), 0)));

/// What chats, logs and editors do to each line.
const LINE_DAMAGE: &[fn(usize, &str) -> String] = &[
    |_, line| line.into(),
    |_, line| line.trim_start().into(),
    |_, line| line.split(' ').dedup().join(" "),
    |_, line| line.replace("    ", "\t"),
    |_, line| line.replace("    ", "  "),
    |_, line| format!("{line}\n"),
    |_, line| format!("% {line}"),
    |_, line| format!("# {line}"),
    |_, line| format!("// {}", line.trim_start()),
    |_, line| format!("> > {line}"),
    |number, line| format!("{number:6}\t{line}"),
    |number, line| format!("Jan  5 10:00:{:02} n1 check[812]: {line}", number % 60),
    |number, line| format!("I0105 10:00:00.{number:06} main.go:12] {line}"),
];

fn damaged(lines: &[String], damage: usize) -> String {
    let lines = lines.iter().enumerate();
    lines
        .map(|(number, line)| LINE_DAMAGE[damage](number, line) + "\n")
        .collect()
}

fn listed_values(report: &Report) -> Vec<String> {
    let values = report.devices.iter().flat_map(|device| {
        let listed = device.values().filter(|(key, _)| key.listed().is_some());
        listed.map(|(key, value)| format!("{} {key} {value}", device.id))
    });
    values.collect()
}

#[test]
fn damage_to_every_line_changes_nothing() {
    let xml = XML.lines().map(String::from).collect_vec();
    for lines in [clean_lines(), xml] {
        let clean = import(&damaged(&lines, 0));
        for damage in 0..LINE_DAMAGE.len() {
            let report = import(&damaged(&lines, damage));
            assert!(!report.sources[0].truncated, "damage {damage}");
            assert_eq!(
                listed_values(&report),
                listed_values(&clean),
                "damage {damage}"
            );
        }
    }
}

#[test]
fn slices_are_under_their_own_gpu() {
    let devices = CLEAN.devices.iter().map(|device| {
        let mebibytes = device.integer(nvml::memory_info::TOTAL).unwrap() >> 20;
        (device.parent.as_deref(), mebibytes)
    });
    assert_eq!(
        devices.collect_vec(),
        [
            (None, 81559),
            (None, 81559),
            (Some("gpu1"), 9980),
            (Some("gpu1"), 9981)
        ]
    );
}

/// The device of the clean text that has the same address or slice number. Without those, any GPU may be meant.
fn candidates<'a>(device: &Device, clean: &'a Report) -> impl Iterator<Item = &'a Device> {
    clean.devices.iter().filter(|own| {
        let agrees = |key| {
            device
                .get(key)
                .is_none_or(|value| own.get(key) == Some(value))
        };
        own.parent.is_some() == device.parent.is_some()
            && agrees(nvml::pci_info::BUS_ID)
            && agrees(nvml::GPU_INSTANCE_ID)
    })
}

/// Nothing shows that a term of a sum, or a member of a set, was deleted from the middle of its section.
fn is_built_from(key: Key, deleted: &[String]) -> bool {
    let has_line = |part| deleted.iter().any(|line| line.contains(part));
    (key.has(Role::Counter) && has_line("RAM "))
        || (key == nvml::CURRENT_CLOCKS_EVENT_REASONS && has_line("Active"))
        || (key == nvml::memory_info::USED_WITH_RESERVED && has_line("Driver Version"))
}

fn check_deletion(
    start: usize,
    length: usize,
    mark: Option<&str>,
    damage: usize,
) -> Result<(), String> {
    let mut lines = clean_lines();
    let end = lines.len().min(start + length);
    let deleted = lines
        .splice(start..end, mark.map(String::from))
        .collect_vec();
    let Some(report) = try_import(&damaged(&lines, damage)) else {
        return Ok(());
    };
    let truncated = report.sources[0].truncated;
    let has_fault = lines.iter().any(|line| line == FAULT);
    let shows_fault = |gpu: &Device| {
        gpu.integer(uncorrected::VOLATILE)
            .is_some_and(|count| count % 1000 >= 7)
    };
    let of_second = report.devices.iter().rfind(|gpu| gpu.parent.is_none());
    if has_fault && !truncated && !of_second.is_some_and(shows_fault) {
        return Err("the fault is lost".into());
    }
    // The start of one device and the end of the next can join without a seam. The count of GPUs still shows it.
    if deleted.iter().any(|line| line == "GPU 00000000:00:07.0") && start > 8 {
        let is_as_if_chosen = report
            .devices
            .iter()
            .filter(|gpu| gpu.parent.is_none())
            .count()
            == 1;
        return (truncated || is_as_if_chosen)
            .then_some(())
            .ok_or("a GPU is lost".into());
    }
    let joins_slices = deleted.iter().any(|line| line == "    MIG Device") && mark.is_none();
    for device in report
        .devices
        .iter()
        .filter(|own| own.parent.is_none() || !joins_slices)
    {
        let values = device
            .values()
            .filter(|(key, _)| key.listed().is_some() && !is_built_from(*key, &deleted));
        let values = values.collect_vec();
        let wrong = |own: &Device| {
            values
                .iter()
                .filter(|(key, value)| own.get(*key) != Some(value))
                .collect_vec()
        };
        let fewest = candidates(device, &CLEAN).map(wrong).min_by_key(Vec::len);
        if fewest.as_ref().is_none_or(|wrong| !wrong.is_empty()) {
            return Err(format!("{} has {fewest:?}", device.id));
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_value_moves_when_lines_are_deleted(
        start in 0..clean_lines().len(),
        length in prop_oneof![1..12_usize, 1..300_usize],
        mark in prop::sample::select(&[None, None, Some("..."), Some("    [snip]"), Some("--")][..]),
        damage in 0..LINE_DAMAGE.len(),
    ) {
        prop_assert_eq!(check_deletion(start, length, mark, damage), Ok(()));
    }

    #[test]
    fn a_remark_changes_nothing(
        position in 8..clean_lines().len(),
        remark in "( {4}){0,3}(# see below|Look here|note: this one is odd|<--- here|\\$ date)",
        is_after_value: bool,
        damage in 0..3_usize,
    ) {
        let mut lines = clean_lines();
        if is_after_value {
            lines[position] += "   <--- here";
        } else {
            lines.insert(position, remark);
        }
        let report = import(&damaged(&lines, damage));
        prop_assert!(!report.sources[0].truncated);
        prop_assert_eq!(listed_values(&report), listed_values(&CLEAN));
    }
}
