use std::fmt::Write;
use std::time::Instant;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schema::catalogue::Kind;
use schema::keys::{cuda, hip, hsa, opencl, pci};
use schema::{Device, DeviceKind, Key, Location, Report, Status, Value};

use super::table::{self, Action};
use super::{machines, one_machine, outputs};
use crate::error::ReadError;
use crate::limits::MAX_DEVICES;
use crate::reader::Reader;

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../../tests/fixtures/", $name))
    };
}

pub(super) const ROCMINFO: &str = fixture!("simulated/mi210-rocminfo.txt");
pub(super) const HIP_INFO: &str = fixture!("simulated/rx6800xt-hipInfo.txt");
pub(super) const AMD_CLINFO: &str = fixture!("made-up/clinfo-amd.txt");
pub(super) const CLINFO: &str = fixture!("captures/h100/clinfo.txt");
pub(super) const DEVICE_QUERY: &str = fixture!("captures/h100/deviceQuery.txt");
const SMI_TEXT: &str = fixture!("captures/h100/nvidia-smi-q.txt");
const SMI_XML: &str = fixture!("captures/h100/nvidia-smi.xml");

pub(super) const MI210_MEMORY: u64 = 68_702_699_520;

const ALL: &[&str] = &[
    ROCMINFO,
    HIP_INFO,
    AMD_CLINFO,
    CLINFO,
    DEVICE_QUERY,
    SMI_TEXT,
    SMI_XML,
    fixture!("captures/h100/clinfo-raw.txt"),
    fixture!("captures/h100/clinfo.json"),
    fixture!("captures/h100/cupy-attributes.txt"),
];

/// What a text holds, even if it is cut off.
pub(super) fn read(text: &str) -> Vec<Report> {
    let loaded = Reader::default().read(&Location::new("test"), text.as_bytes());
    let (reports, _) = loaded.map(|loaded| loaded.report).into_parts();
    reports
}

pub(super) fn import(text: &str) -> Report {
    let mut reports = read(text);
    assert_eq!(reports.len(), 1);
    reports.remove(0)
}

/// The part of a text from one phrase up to another.
pub(super) fn part<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = &text[text.find(start).unwrap()..];
    &rest[..rest.find(end).unwrap_or(rest.len())]
}

#[track_caller]
fn assert_values<const N: usize>(device: &Device, expected: [(Key, Value); N]) {
    for (key, value) in expected {
        assert_eq!(device.get(key), Some(&value), "{key}");
    }
}

#[test]
fn rocminfo_gives_agents_pools_and_instruction_sets() {
    // Lines of later releases, a second pool of one kind, and axes that can be told apart.
    let text = ROCMINFO
        .replace(
            "  Max Waves Per CU",
            "  SDMA engine uCode:: 9\n  Later Feature: Maybe\n  Max Waves Per CU",
        )
        .replace("FLAGS: FINE GRAINED", "FLAGS: COARSE GRAINED")
        .replacen("y                        1024(0x400)", "y 512(0x200)", 1);
    let report = import(&text);
    let source = &report.sources[0];
    assert_eq!((source.status, source.truncated), (Status::Ok, false));
    assert_eq!(
        source.properties.get(hsa::system::VERSION_MINOR),
        Some(&1.into())
    );
    let [gpu, cpu] = &report.devices[..] else {
        panic!("{:?}", report.devices)
    };
    assert_eq!((gpu.kind(), cpu.kind()), (DeviceKind::Gpu, DeviceKind::Cpu));
    assert_values(
        cpu,
        [(hsa::CACHE_SIZE, Value::numbers([32768 << 10, 0, 0, 0]))],
    );
    assert_values(
        gpu,
        [
            (hsa::INDEX, 0.into()),
            (hsa::NAME, "gfx90a".into()),
            (hsa::CHIP_ID, "0x740f".into()),
            (hsa::COMPUTE_UNIT_COUNT, 104.into()),
            (hsa::SDMA_UCODE_VERSION, 9.into()),
            (hsa::CACHE_SIZE, Value::numbers([16 << 10, 8 << 20, 0, 0])),
            (hsa::WORKGROUP_MAX_DIM, Value::numbers([1024, 512, 1024])),
            (hsa::pool::SIZE.with("global_coarse"), MI210_MEMORY.into()),
            (hsa::pool::SIZE.with("global_coarse_2"), MI210_MEMORY.into()),
            (hsa::pool::SIZE.with("group"), 65536.into()),
            (
                hsa::isa::WORKGROUP_MAX_DIM.with("native"),
                Value::numbers([1024; 3]),
            ),
            (Key::parse("hsa.imported.later_feature"), "Maybe".into()),
        ],
    );
    assert_eq!(gpu.rounding(hsa::pool::SIZE.with("group")), 1024.0);
}

#[test]
fn hip_info_gives_members_features_and_peers() {
    let text = HIP_INFO
        .replace(
            "maxThreadsDim.y:                  1024",
            "maxThreadsDim.y: 512\nlaterMember: 7",
        )
        .replace(
            "peers:                            device#0 \nnon-peers:",
            "peers:\nnon-peers: device#0",
        );
    let report = import(&text);
    assert!(!report.sources[0].truncated);
    assert_values(
        &report.devices[1],
        [
            (hip::INDEX, 1.into()),
            (pci::ADDRESS, "0000:23:00.0".into()),
            (hip::properties::CLOCK_RATE, 2_575_000.into()),
            (hip::properties::TOTAL_GLOBAL_MEM, 17_158_394_348_u64.into()),
            (
                hip::properties::MAX_THREADS_DIM,
                Value::numbers([1024, 512, 1024]),
            ),
            (hip::properties::INTEGRATED, false.into()),
            (Key::parse("hip.imported.latermember"), "7".into()),
        ],
    );
    let features = report.devices[1].get(hip::properties::ARCH).unwrap();
    assert!(features.has("doubles") && features.has("warp_vote") && !features.has("funnel_shift"));
    // A hundredth of a GiB.
    assert_eq!(
        report.devices[1].rounding(hip::properties::TOTAL_GLOBAL_MEM),
        10_737_419.0
    );
    let links = report.links.iter();
    let access = links.map(|link| {
        (
            &*link.from,
            link.properties
                .get(hip::ACCESS_SUPPORTED)
                .unwrap()
                .as_bool(),
        )
    });
    assert_eq!(
        Vec::from_iter(access),
        [("gpu0", Some(true)), ("gpu1", Some(false))]
    );
}

#[test]
fn amds_clinfo_gives_its_platform_and_sets() {
    let report = import(AMD_CLINFO);
    let source = &report.sources[0];
    assert_eq!(
        (source.title(), source.truncated),
        ("opencl@amd".into(), false)
    );
    assert_eq!(report.devices.len(), 1);
    assert_values(
        &report.devices[0],
        [
            (opencl::PLATFORM_PROFILE, "FULL_PROFILE".into()),
            (opencl::TYPE, Value::names(["gpu"])),
            (opencl::VENDOR_ID, "0x1002".into()),
            (opencl::TOPOLOGY_AMD, "c3:00.0".into()),
            (
                opencl::MAX_WORK_ITEM_SIZES,
                Value::numbers([1024, 512, 256]),
            ),
            (opencl::MAX_CLOCK_FREQUENCY, 2150.into()),
            (opencl::LOCAL_MEM_TYPE, "local".into()),
            (
                opencl::SVM_CAPABILITIES,
                Value::names(["coarse_grain_buffer", "fine_grain_buffer"]),
            ),
            (
                opencl::QUEUE_ON_HOST_PROPERTIES,
                Value::names(["profiling_enable"]),
            ),
            (opencl::ENDIAN_LITTLE, true.into()),
            (
                opencl::EXTENSIONS,
                Value::names(["cl_khr_fp16", "cl_khr_fp64"]),
            ),
        ],
    );
}

#[test]
fn a_paste_without_its_header_is_still_of_a_gpu() {
    for (text, first_line) in [
        (ROCMINFO, "  Name:                    gfx90a"),
        (AMD_CLINFO, "  Device Type"),
        (HIP_INFO, "Name:"),
        (CLINFO, "  Device Vendor  "),
        (DEVICE_QUERY, "  CUDA Capability"),
        (SMI_TEXT, "    Product Name"),
    ] {
        let paste = &text[text.find(first_line).unwrap()..];
        assert_eq!(
            import(paste).devices[0].kind(),
            DeviceKind::Gpu,
            "{first_line}"
        );
    }
}

#[test]
fn lines_left_out_of_rocminfo_lose_no_gpu() {
    for left_out in [
        part(ROCMINFO, "Agent 2", "  Name"),
        "  Device Type:             GPU",
    ] {
        let report = import(&ROCMINFO.replace(left_out, "[...]"));
        let devices = report
            .devices
            .iter()
            .map(|device| (device.kind(), device.integer(hsa::COMPUTE_UNIT_COUNT)));
        assert_eq!(
            Vec::from_iter(devices),
            [(DeviceKind::Gpu, Some(104)), (DeviceKind::Cpu, Some(1))]
        );
    }
    let before_type = &ROCMINFO[..ROCMINFO.find("  Device Type").unwrap()];
    assert_eq!(import(before_type).devices[0].kind(), DeviceKind::Unknown);
}

#[test]
fn streams_and_files_agree_on_what_is_one_machine() {
    const NAME: &str = "NVIDIA H100 80GB HBM3";
    let slice = DEVICE_QUERY.replace(NAME, &format!("{NAME} MIG 1g.10gb"));
    let other_model = DEVICE_QUERY.replace(NAME, "NVIDIA H200");
    let mixed = format!("{other_model}Device 1: \"{NAME}\"\nResult = PASS\n");
    for (first, second, refusal) in [
        (SMI_TEXT, DEVICE_QUERY, None),
        (SMI_TEXT, &slice, None),
        (SMI_TEXT, ROCMINFO, None),
        (
            SMI_TEXT,
            &other_model,
            Some("has H100 80GB HBM3 where another has H200"),
        ),
        (
            SMI_TEXT,
            &mixed,
            Some("has H200 where another has H100 80GB HBM3"),
        ),
        (CLINFO, CLINFO, Some("two outputs of clinfo,")),
        (
            SMI_TEXT,
            SMI_XML,
            Some("two outputs of NVML (nvidia-smi -q and nvidia-smi -q -x)"),
        ),
    ] {
        let both = [all_outputs(first).unwrap(), all_outputs(second).unwrap()].concat();
        let reports = machines(both.clone());
        match (one_machine(both), refusal) {
            (Ok(report), None) => assert_eq!(reports, [report]),
            (Err(error), Some(refusal)) => {
                assert!(error.to_string().contains(refusal), "{error}");
                assert_eq!(reports.len(), 2);
            }
            (result, _) => panic!("{:?} for {refusal:?}", result.err()),
        }
    }
}

#[test]
fn too_many_devices_are_refused() {
    for heading in [
        "Agent 1\n",
        "GPU 0000:18:00.0\n",
        "Device 0: \"A\"\n",
        "  Device Name  A\n",
    ] {
        assert_eq!(
            all_outputs(&heading.repeat(MAX_DEVICES)).unwrap()[0][0]
                .devices
                .len(),
            MAX_DEVICES
        );
        assert_eq!(
            all_outputs(&heading.repeat(MAX_DEVICES + 9)).err(),
            Some(ReadError::TooManyDevices)
        );
    }
}

#[test]
fn unknown_lines_take_linear_time() {
    let seconds = |count: usize| {
        let mut text = String::from("Device 0: \"A\"\n  Warp size: 32\n");
        for number in (0..count).rev() {
            writeln!(text, "  Field {count} {number:06}: 1").unwrap();
        }
        let start = Instant::now();
        let report = machines(all_outputs(&text).unwrap()).remove(0);
        let elapsed = start.elapsed();
        assert_eq!(report.devices[0].properties.len(), count + 2);
        assert_eq!(report.devices[0].integer(cuda::WARP_SIZE), Some(32));
        elapsed.as_secs_f64()
    };
    // Quadratic time would give 400. The rest of the margin is for a busy machine.
    assert!(seconds(100_000) / seconds(5_000) < 150.0);
}

/// A member's name is text in its table, so the compiler cannot check it.
#[test]
fn every_member_is_a_flag_of_a_set_in_its_table() {
    let has_flag = |set: Key, member: &str| match set.property().unwrap().kind {
        Kind::Flags(names) => names.entries().any(|(_, name)| name == member),
        _ => false,
    };
    for rows in [&table::CLINFO, &table::CLINFO_AMD, &table::NVIDIA_SMI] {
        for action in rows.values() {
            let Action::Member { set, name } = *action else {
                continue;
            };
            let is_heading =
                |other: &Action| matches!(other, Action::StartSet(set) if has_flag(*set, name));
            let is_known = match set {
                Some(set) => has_flag(set, name),
                None => rows.values().any(is_heading),
            };
            assert!(is_known, "{name}");
        }
    }
}

fn odd_text() -> impl Strategy<Value = String> {
    prop_oneof![
        "18446744073709551615|18446744073709551616|9007199254740993|4294967296|9{20,400}",
        "-1|-0|-0\\.0|-9223372036854775809|0\\.5|16\\.0|1\\.[0-9]{1,30}|1e400|0xf{1,20}",
        "value_1|bit_0|N/A|GPU is lost|\\[Unknown Error\\]|NaN|inf",
        "[ -~é𝟘]{0,8}",
    ]
}

/// Puts other text in place of one of the numbers.
fn replace_number(text: &mut String, which: prop::sample::Index, replacement: &str) {
    let is_digit = |character: char| character.is_ascii_digit();
    let starts = text.match_indices(is_digit).map(|(start, _)| start);
    let starts = Vec::from_iter(starts.filter(|start| !text[..*start].ends_with(is_digit)));
    let start = *which.get(&starts);
    let end = text.len() - text[start..].trim_start_matches(is_digit).len();
    text.replace_range(start..end, replacement);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, failure_persistence: None, max_shrink_iters: 0, max_global_rejects: 100, ..Default::default() })]

    #[test]
    fn what_is_imported_reads_back_equal(
        output in 0..ALL.len(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), odd_text()), 1..30),
    ) {
        let mut text = ALL[output].to_string();
        for (which, replacement) in edits {
            replace_number(&mut text, which, &replacement);
        }
        let reports = read(&text);
        // Odd text can break the syntax of XML and JSON. Proptest fails if it rejects too many cases.
        prop_assume!(!reports.is_empty());
        for report in reports {
            let written = serde_json::to_string(&report).unwrap();
            prop_assert!(read(&written) == [report], "output {output}");
        }
    }
}

fn all_outputs(text: &str) -> Result<Vec<Vec<schema::join::Listing>>, ReadError> {
    outputs(text).into_iter().collect()
}
