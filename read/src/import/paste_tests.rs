//! Damage to a paste never moves a value to another key or device.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use schema::keys::{cuda, hsa};
use schema::{Device, Key, Report, Role, Value};

use super::numbers::delocalized;
use super::paste::is_elision;
use super::tests::{
    AMD_CLINFO, CLINFO, DEVICE_QUERY, HIP_INFO, MI210_MEMORY, ROCMINFO, import, part, read,
};

const RAW_CLINFO: &str = include_str!("../../../tests/fixtures/captures/h100/clinfo-raw.txt");

/// A device's lines with other values, so that a value that strays from one device to the other is seen.
fn varied(lines: &str) -> String {
    const CHANGES: [(&str, &str); 14] = [
        ("H100", "H800"),
        ("132", "114"),
        ("1980", "1755"),
        ("85017", "45017"),
        ("1024", "768"),
        ("65536", "32768"),
        ("49152", "16384"),
        ("2150", "1900"),
        ("Example", "Another"),
        ("100", "104"),
        ("104(0x68)", "110(0x6e)"),
        ("2575", "2250"),
        ("gfx90a", "gfx908"),
        ("Yes", "No"),
    ];
    let change = |text: String, (old, new)| text.replace(old, new);
    CHANGES.into_iter().fold(lines.into(), change)
}

fn with_second(text: &str, first: &str, second: &str) -> String {
    text.replacen(first, &format!("{first}{second}"), 1)
}

/// An output of each tool with two GPUs that differ.
fn outputs() -> Vec<String> {
    let gpu = part(DEVICE_QUERY, "Device 0", "deviceQuery, ");
    let second = varied(gpu)
        .replace("Device 0", "Device 1")
        .replace("0 / 6", "1 / 6");
    let device_query = with_second(DEVICE_QUERY, gpu, &second).replace("Detected 1", "Detected 2");

    let gpu = part(ROCMINFO, "Agent 2", "*** Done");
    let second = varied(gpu)
        .replace("Agent 2", "Agent 3")
        .replace("4864", "8960")
        .replace("c0de0000", "c0de0001");
    let rocminfo = with_second(ROCMINFO, gpu, &second);

    let gpu = part(HIP_INFO, "device#                           1", "\0");
    let hip_info = HIP_INFO.replace(gpu, &varied(gpu));

    let gpu = part(AMD_CLINFO, "  Device Type", "\0");
    let amd_clinfo = with_second(AMD_CLINFO, gpu, &varied(gpu).replace("B#-61", "B#3"))
        .replace("devices:\t\t\t 1", "devices:\t\t\t 2");

    let other_platform = |text| {
        varied(text)
            .replace("NVIDIA CUDA", "Other")
            .replace("00:06.0", "01:06.0")
            .replace("00:00.6", "01:00.6")
    };
    let platform = part(CLINFO, "  Platform Name", "\n\n");
    let section = part(CLINFO, "\n\n  Platform Name", "\n\nNULL");
    let clinfo = with_second(CLINFO, section, &other_platform(section));
    let clinfo = with_second(
        &clinfo,
        platform,
        &format!("\n\n{}", other_platform(platform)),
    )
    .replacen('1', "2", 1);

    vec![
        device_query,
        rocminfo,
        hip_info,
        amd_clinfo,
        clinfo,
        RAW_CLINFO.into(),
    ]
}

/// A device's catalogued values, but for its position in the list.
fn values(device: &Device) -> impl Iterator<Item = (Key, &Value)> {
    let all = device.properties.iter().chain(device.identity.iter());
    all.filter(|(key, _)| {
        key.listed().is_some() && !key.has(Role::Index) && key.source() != schema::SourceId::Pci
    })
}

/// What a device has that the closest device of the clean text has not.
fn strays(device: &Device, clean: &Report) -> Vec<Key> {
    let strays_from = |own: &Device| {
        let wrong = values(device).filter(|(key, value)| own.get(*key) != Some(value));
        wrong.map(|(key, _)| key).collect_vec()
    };
    clean
        .devices
        .iter()
        .map(strays_from)
        .min_by_key(Vec::len)
        .unwrap()
}

fn value_count(reports: &[Report]) -> usize {
    let devices = reports.iter().flat_map(|report| &report.devices);
    devices.map(|device| values(device).count()).sum()
}

fn is_truncated(reports: &[Report]) -> bool {
    let mut sources = reports.iter().flat_map(|report| &report.sources);
    sources.any(|source| source.truncated)
}

/// The lines of a text before, in and after a run.
fn split_at_run(text: &str, start: Index, length: usize) -> [String; 3] {
    let lines = text.split_inclusive('\n').collect_vec();
    let start = start.index(lines.len());
    let end = lines.len().min(start + length);
    [&lines[..start], &lines[start..end], &lines[end..]].map(<[&str]>::concat)
}

fn run_length() -> impl Strategy<Value = usize> {
    prop_oneof![1..4_usize, 1..60_usize, 1..400_usize]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, failure_persistence: None, max_shrink_iters: 0, ..Default::default() })]

    #[test]
    fn an_elision_moves_no_value(
        text in prop::sample::select(outputs()),
        start in any::<Index>(),
        length in run_length(),
        mark in prop::sample::select(&["...", "[...]", "  …", "<snip>", "(40 lines omitted)", "# ..."]),
    ) {
        let clean = import(&text);
        let [before, run, after] = split_at_run(&text, start, length);
        let reports = read(&format!("{before}{mark}\n{after}"));
        let place = format!("{} lines from line {} of {text:.50}", run.lines().count(), before.lines().count() + 1);
        for device in reports.iter().flat_map(|report| &report.devices) {
            prop_assert_eq!(strays(device, &clean), [], "{}", place);
        }
        let lost_values = value_count(&reports) < value_count(&[clean]);
        prop_assert!(!lost_values || reports.is_empty() || is_truncated(&reports), "{}", place);
    }

    /// Nothing shows that a set lost a member, or that the start of one device or pool runs on into the end of the next.
    #[test]
    fn lines_that_vanish_within_a_device_move_no_single_value(
        text in prop::sample::select(outputs()),
        start in any::<Index>(),
        length in run_length(),
    ) {
        let clean = import(&text);
        let [before, run, _] = split_at_run(&text, start, length);
        let headings = ["Device 1", "Agent ", "Pool ", "device#  ", "Device Type:\t", "Device Name", "Platform Name"];
        let run = run.lines().take_while(|line| !headings.iter().any(|heading| line.contains(heading))).map(|line| line.len() + 1).sum::<usize>();
        let reports = read(&format!("{before}{}", &text[before.len() + run..]));
        for device in reports.iter().flat_map(|report| &report.devices) {
            let is_list = |key: &Key| device.get(*key).is_some_and(|value| value.as_names().is_some() || value.as_numbers().is_some());
            let single = strays(device, &clean).into_iter().filter(|key| !is_list(key));
            prop_assert_eq!(single.collect_vec(), [], "from line {} of {:.50}", before.lines().count() + 1, text);
        }
    }
}

/// Breaks each line at a column, as a terminal does.
pub fn wrapped(line: &str, width: usize) -> String {
    let characters = line.chars().collect_vec();
    characters.chunks(width).map(String::from_iter).join("\n")
}

/// Breaks each line between words, as a mail program does.
pub fn word_wrapped(line: &str, width: usize) -> String {
    let within = line.get(..=width).and_then(|start| start.rfind(' '));
    match within.map(|at| (line[..at].trim_end(), line[at..].trim())) {
        Some((start, rest)) if !start.is_empty() && !rest.is_empty() => {
            format!("{start}\n{}", word_wrapped(rest, width))
        }
        Some(("", rest)) => word_wrapped(rest, width),
        _ => line.into(),
    }
}

/// Breaks each line after the last space that fits, as `fold -s` does.
pub fn folded(line: &str, width: usize) -> String {
    let Some(start) = line.get(..width).filter(|_| line.len() > width) else {
        return line.into();
    };
    let (start, rest) = line.split_at(start.rfind(' ').map_or(width, |space| space + 1));
    format!("{start}\n{}", folded(rest, width))
}

#[test]
fn rocminfo_in_a_narrow_window_gives_no_wrong_value() {
    let clean = import(ROCMINFO);
    for (width, wrap) in (36..60).cartesian_product([wrapped, folded]) {
        let report = import(
            &ROCMINFO
                .lines()
                .map(|line| wrap(line, width) + "\n")
                .join(""),
        );
        let gpu = &report.devices[0];
        assert_eq!(strays(gpu, &clean), [], "at {width}");
        assert_eq!(
            gpu.integer(hsa::pool::SIZE.with("group")),
            Some(65536),
            "at {width}"
        );
    }
    let report = import(&ROCMINFO.replace("64(0x40) KB", "64(0x40)\nKB"));
    assert_eq!(report.devices[0].get(hsa::pool::SIZE.with("group")), None);
}

#[test]
fn a_change_to_every_line_reads_as_the_clean_text_does() {
    /// A line as it arrives, given its number.
    type Change = fn(usize, &str) -> String;
    let changes: [(&str, Change); 12] = [
        ("collapsed", |_, line| line.split_whitespace().join(" ")),
        ("dedented", |_, line| line.trim_start().into()),
        ("indented", |_, line| format!("    {line}")),
        ("quoted twice", |_, line| format!("> > {line}")),
        ("commented out", |_, line| format!("## {line}")),
        ("numbered", |number, line| format!("{number:6}\t{line}")),
        ("in syslog", |number, line| {
            format!("Jan  4 10:00:{:02} box probe[7]: {line}", number % 60)
        }),
        ("in docker's log", |number, line| {
            format!("#12 0.{number:03} {line}")
        }),
        ("remarked on", |number, line| match number % 3 {
            0 if !line.trim().is_empty() => format!("{line}   <-- was 7 before"),
            _ => line.into(),
        }),
        ("wrapped at 80", |_, line| wrapped(line, 80)),
        ("wrapped between words", |_, line| word_wrapped(line, 76)),
        ("wrapped at 100", |_, line| wrapped(line, 100)),
    ];
    for text in outputs() {
        let clean = import(&text);
        for (name, change) in changes {
            let lines = text.lines().enumerate();
            let reports = read(
                &lines
                    .map(|(number, line)| change(number, line) + "\n")
                    .join(""),
            );
            let place = format!("{name}: {text:.50}");
            let devices = reports.iter().flat_map(|report| &report.devices);
            assert_eq!(
                devices
                    .flat_map(|device| strays(device, &clean))
                    .collect_vec(),
                [],
                "{place}"
            );
            let expected = value_count(std::slice::from_ref(&clean));
            assert_eq!(
                (value_count(&reports), is_truncated(&reports)),
                (expected, false),
                "{place}"
            );
        }
    }
}

#[test]
fn devices_without_headings_stay_apart_and_a_quoted_line_is_no_device() {
    let text = &outputs()[0];
    let report = import(
        &text
            .lines()
            .filter(|line| !line.starts_with("Device "))
            .join("\n"),
    );
    let units = report
        .devices
        .iter()
        .map(|gpu| gpu.integer(cuda::MULTIPROCESSOR_COUNT));
    assert_eq!(units.collect_vec(), [Some(132), Some(114)]);

    let quoted = format!("{DEVICE_QUERY}Is this right...\n  Warp size: 32\n");
    assert_eq!(import(&quoted), import(DEVICE_QUERY));
    let names_first = format!(
        "  Name: A CPU\n  Marketing Name: A CPU\n  Name: gfx90a\n{ROCMINFO}  Name: gfx90a\n"
    );
    assert_eq!(import(&names_first), import(ROCMINFO));
    let after_prose = format!("Version: 22.04\nSee below...\n{AMD_CLINFO}");
    assert_eq!(import(&after_prose), import(AMD_CLINFO));
}

#[test]
fn an_elision_in_an_agent_keeps_its_later_lines_if_the_next_agent_has_its_heading() {
    let report = import(&outputs()[1].replacen("  Fast F16 Operation:      TRUE", "...", 1));
    let size = report.devices[0].integer(hsa::pool::SIZE.with("global_coarse"));
    assert_eq!(
        (size, report.sources[0].truncated),
        (Some(MI210_MEMORY), true)
    );
}

#[test]
fn numbers_read_alike_in_every_locale() {
    for (printed, plain) in [
        ("122,570 MBytes", "122570 MBytes"),
        (
            "122.570 MBytes (25.165.824 bytes)",
            "122570 MBytes (25165824 bytes)",
        ),
        ("25 165 824", "25165824"),
        ("25'165'824", "25165824"),
        ("2.418 MHz (2,42 GHz)", "2418 MHz (2.42 GHz)"),
        ("1,980 GHz", "1.980 GHz"),
        ("1,566.00 Mhz", "1566.00 Mhz"),
        ("666.667 Mhz", "666.667 Mhz"),
        ("4093509632 (3.812GiB)", "4093509632 (3.812GiB)"),
        ("64, Little-Endian", "64, Little-Endian"),
    ] {
        assert_eq!(delocalized(printed), plain);
    }
    let grouped = DEVICE_QUERY
        .replace("2147483647", "2,147,483,647")
        .replace("65535", "65,535");
    assert_eq!(import(&grouped), import(DEVICE_QUERY));
}

#[test]
fn a_path_or_a_command_is_no_elision() {
    for line in [
        "/etc/OpenCL/vendors/amdocl64.icd",
        "root@host:~# ls /etc/OpenCL/vendors/",
        "/etc/",
        "(see /etc/OpenCL/vendors)",
        "# clinfo | cut -c1-80",
        "[root@host removed]#",
        "/var/log/truncated.txt",
        "- the old driver was removed",
    ] {
        assert!(!is_elision(line), "{line}");
        let with_line = CLINFO.replacen("\nNULL", &format!("\n{line}\nNULL"), 1);
        for text in [
            format!("{line}\n{CLINFO}"),
            with_line,
            format!("{CLINFO}{line}\n"),
        ] {
            assert!(!is_truncated(&read(&text)), "{line}");
        }
    }
    for line in [
        "etc.",
        "[etc]",
        "snip",
        "<snip>",
        "-- snip",
        "---8<--- cut here ---8<---",
        "/* CPU agents removed */",
        "# 40 lines omitted",
        "// [snip]",
    ] {
        assert!(is_elision(line), "{line}");
    }
}
