//! Other tools' output, and files as they really arrive.

use std::io::Write;

use analysis::findings::Inspector;
use analysis::{Node, Selection};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use read::Reader;
use schema::keys::opencl;
use schema::{Key, Location, Report, Value};

use crate::support::{Run, Scratch, assert_has, assert_valid, capture, corpus, root, run};

const OUTPUTS: [&str; 7] = [
    "clinfo.txt",
    "clinfo-raw.txt",
    "clinfo.json",
    "deviceQuery.txt",
    "nvidia-smi-q.txt",
    "nvidia-smi.xml",
    "cupy-attributes.txt",
];

fn path(output: &str) -> String {
    format!("tests/fixtures/captures/h100/{output}")
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_output_agrees_with_the_collected_report() {
    // The captures are of another board of the same model.
    let board = "--ignore=nvml.vbios_version,nvml.board_part_number,*sub_system_id,*subsystem_id,nvml.inforom_*";
    let collected = std::fs::read(root().join("examples/h100.json")).unwrap();
    let collected = &read::reports(&collected).unwrap()[0].devices[0];
    for output in OUTPUTS {
        assert_valid(&run(["import", &path(output)]).exits(0).json());
        let device = format!("{}#0", path(output));
        run(["diff", "examples/h100.json#0", &device, board]).exits(0);
        run(["check", &path(output)]).exits(0);

        // An empty device would differ in nothing too.
        let imported = read::reports(capture(&format!("h100/{output}")).as_bytes()).unwrap();
        let agreeing = values(&imported).filter(|(key, value)| collected.get(*key) == Some(value));
        let count = agreeing.count();
        assert!(count >= 40, "{output} has {count} of the collected values");
    }
}

#[test]
fn outputs_of_one_machine_join() {
    let joined = run([
        "import",
        &path("clinfo.txt"),
        &path("deviceQuery.txt"),
        &path("nvidia-smi.xml"),
    ])
    .exits(0)
    .json();
    assert_eq!(joined["devices"].as_array().unwrap().len(), 1);
    let properties = &joined["devices"][0]["properties"];
    assert!(
        properties["cuda.multiprocessor_count"] == 132
            && properties["opencl.max_compute_units"] == 132
            && properties["nvml.max_pcie_link_width"] == 16
    );
}

#[test]
fn outputs_of_two_machines_are_not_joined() {
    let other = "tests/fixtures/captures/h200/nvidia-smi.xml";
    let refused = run(["import", &path("deviceQuery.txt"), other]).exits(2);
    assert_has(&refused.stderr, &["H100", "H200", "not of one machine"]);
}

#[test]
fn a_number_of_64_bits_in_a_list_reads_back() {
    let scratch = Scratch::new();
    let huge = capture("h100/clinfo.txt").replace("1024x1024x64", "18446744073709551615x1024x64");
    let imported = run(["import", &scratch.write("clinfo.txt", huge)])
        .exits(0)
        .stdout;
    assert_has(&imported, &["[18446744073709551615,1024,64]"]);
    let again = run(["import", &scratch.write("report.json", &imported)]).exits(0);
    assert_eq!(again.stdout, imported);
}

#[test]
fn a_file_as_it_arrives_reads_like_the_clean_one() {
    let report = std::fs::read_to_string(root().join("examples/h100.json")).unwrap();
    for clean in OUTPUTS
        .map(|output| capture(&format!("h100/{output}")))
        .into_iter()
        .chain([report])
    {
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let arrivals: [Vec<u8>; 7] = [
            format!(
                "Quoting:\n{}",
                clean.lines().map(|line| format!("> {line}\n")).join("")
            )
            .into(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.into(),
            format!("me@box:~$ tool\n{clean}\nme@box:~$ ").into(),
            format!("Here is mine:\n\n```text\n{clean}\n```\nThanks!\n").into(),
            clean
                .lines()
                .map(|line| format!("\x1b[37m{line}\x1b[0m\n"))
                .join("")
                .into(),
            gzip(clean.as_bytes()),
        ];
        let expected = read::reports(clean.as_bytes()).unwrap();
        for (number, arrival) in arrivals.iter().enumerate() {
            assert!(
                read::reports(arrival).as_ref() == Ok(&expected),
                "arrival {number} of {clean:.60}"
            );
        }
        assert_eq!(
            read::reports(format!("{clean}\n{clean}").as_bytes())
                .unwrap()
                .iter()
                .flat_map(|report| &report.devices)
                .filter(|device| !device.properties.is_empty())
                .count(),
            2 * expected[0].devices.len(),
            "{clean:.60}"
        );
    }
}

#[test]
fn a_paste_keeps_machines_apart_and_stray_lines_out() {
    let (query, report) = (
        capture("h100/deviceQuery.txt"),
        std::fs::read_to_string(root().join("examples/h200.json")).unwrap(),
    );
    for other in [report, capture("h200/nvidia-smi-q.txt")] {
        assert_eq!(
            read::reports(format!("{query}{other}").as_bytes())
                .unwrap()
                .len(),
            2
        );
    }
    for prefix in ["[10:00:01] ", "2027-01-02T10:00:01.5Z ", "node017: "] {
        assert!(
            read::reports(
                query
                    .lines()
                    .map(|line| format!("{prefix}{line}\n"))
                    .join("")
                    .as_bytes()
            ) == read::reports(query.as_bytes()),
            "{prefix}"
        );
    }
    assert!(
        read::reports(
            query
                .replace("  Warp size", "  me@box:/data$ ls\n  Warp size")
                .as_bytes()
        ) == read::reports(query.as_bytes())
    );
}

#[test]
fn a_wrong_choice_is_told_what_to_run() {
    let scratch = Scratch::new();
    let table = scratch.write(
        "smi.txt",
        "+-----+\n| NVIDIA-SMI 580.178.04   Driver Version: 580.178.04 |\n",
    );
    assert_has(
        &run(["show", &table]).exits(2).stderr,
        &["smi.txt", "run `nvidia-smi -q -x` instead"],
    );
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let scratch = Scratch::new();
    let entities = "<?xml version=\"1.0\"?>\n<!DOCTYPE a [<!ENTITY x SYSTEM \"file:///etc/passwd\">]>\n<nvidia_smi_log><gpu id=\"0\"><product_name>A&x;</product_name></gpu></nvidia_smi_log>";
    assert_eq!(
        read::reports(entities.as_bytes()).unwrap()[0].devices[0].name,
        "A"
    );
    let bomb = gzip(&vec![b' '; 1 << 20]).repeat(4096);
    for (input, cause) in [
        (bomb, "larger than the limit"),
        (
            format!("<nvidia_smi_log>{}", "<a>".repeat(100_000)).into(),
            "nests deeper",
        ),
    ] {
        let mut capped = std::process::Command::new("prlimit");
        capped.args([
            "--data=500000000",
            env!("CARGO_BIN_EXE_gpucaps"),
            "show",
            &scratch.write("input", input),
        ]);
        assert_has(&Run::of(&mut capped).exits(2).stderr, &[cause]);
    }
}

#[test]
fn the_corpus_imports_with_its_devices_and_no_false_alarm() {
    let Some(index) = corpus("SOURCES.tsv") else {
        return;
    };
    for row in std::fs::read_to_string(&index)
        .unwrap()
        .lines()
        .skip(1)
        .filter(|row| !row.contains(".tar.gz"))
    {
        let (file, count) = (
            row.split('\t').next().unwrap(),
            row.split('\t').nth(7).unwrap().parse::<usize>().unwrap(),
        );
        let path = index.with_file_name(file);
        let reports = read::reports(&std::fs::read(&path).unwrap()).unwrap();
        let listed = if file.starts_with("clinfo") {
            // Each driver that lists a device gives it an index.
            let keys = reports[0]
                .devices
                .iter()
                .flat_map(|device| device.identity.keys());
            keys.filter(|key| key.listed() == Some(opencl::INDEX))
                .count()
        } else {
            Node::new(Location::new(file), reports[0].clone())
                .gpus()
                .len()
        };
        assert_eq!(listed, count, "{file}");
        assert!(
            reports[0].sources.iter().all(|source| !source.truncated),
            "{file}"
        );
        let checked = run(["check".as_ref(), path.as_os_str()]).exits(
            (["wrong-ids", "hygon", "no-gpu", "no-devices"]
                .iter()
                .any(|sign| file.contains(sign)))
            .into(),
        );
        assert_eq!(
            checked.stdout.contains("value.shifted_ids"),
            file.contains("wrong-ids")
        );
    }
}

#[test]
fn what_a_tool_says_is_wrong_leads_to_its_own_finding() {
    let scratch = Scratch::new();
    let clinfo = |error: &str| {
        capture("h100/clinfo.txt").replace(
            "(kernel)     32",
            &format!("(kernel)  <getWGsizes:9: {error}>"),
        )
    };
    let overridden =
        "Agent 2\n  Name: gfx1030\n  Device Type: GPU\n  Chip ID: 29663(0x73df)\n*** Done ***\n";
    for (text, expected) in [
        ("cudaGetDeviceCount returned 35\n", "[driver.too_old]"),
        ("cudaGetDeviceCount returned 100\n", "[driver.no_device]"),
        ("cudaGetDeviceCount returned 802\n", "[fabric.manager]"),
        (
            "cudaGetDeviceCount returned 803\n",
            "[driver.version_mismatch]",
        ),
        ("ROCk module is NOT loaded\n", "[driver.not_loaded]"),
        (
            "Unable to open /dev/kfd read-write: Permission denied\n",
            "[driver.permission]",
        ),
        (
            "hsa api call failure at line 9. Call returned 4104\n",
            "[driver.kfd]",
        ),
        ("ERROR: clGetPlatformIDs(-1001)\n", "[opencl.no_driver]"),
        (
            &clinfo("create kernel : error -46"),
            "[opencl.build_failed]",
        ),
        (&clinfo("build program : error -6"), "[opencl.build_failed]"),
    ] {
        let path = scratch.write("output.txt", text);
        let checked = run(["check", "--fail-on", "warning", &path]).exits(1);
        assert_has(&checked.stdout, &[expected]);
    }
    let checked = run(["check", &scratch.write("output.txt", overridden)]).exits(0);
    assert_has(
        &checked.stdout,
        &["ROCm reports gfx1030; chip 0x73df is a gfx1031"],
    );
}

#[test]
fn an_override_of_one_node_is_recorded() {
    let mut collect = std::process::Command::new(env!("CARGO_BIN_EXE_gpucaps"));
    collect.args(["collect", "--only", "pci"]);
    collect.env("HSA_OVERRIDE_GFX_VERSION_2", "10.3.0");
    collect.env("HSA_OVERRIDE_GFX_VERSION_TOKEN", "secret");
    let report = Run::of(&mut collect).json();
    assert_eq!(
        report["host"]["properties"]["host.env.HSA_OVERRIDE_GFX_VERSION_N"],
        serde_json::json!(["HSA_OVERRIDE_GFX_VERSION_2=10.3.0"])
    );
}

fn reports_despite_problems(bytes: &[u8]) -> Vec<Report> {
    let loaded = Reader::default().read(&Location::default(), bytes);
    let (reports, _) = loaded.map(|loaded| loaded.report).into_parts();
    reports
}

/// The properties of the first device.
fn values(reports: &[Report]) -> impl Iterator<Item = (Key, &Value)> {
    reports
        .iter()
        .flat_map(|report| &report.devices)
        .take(1)
        .flat_map(|device| device.properties.iter())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, failure_persistence: None, max_shrink_iters: 0, ..Default::default() })]

    #[test]
    fn a_cut_paste_holds_no_wrong_value(output in prop::sample::select(&OUTPUTS), share in 0.05..0.95) {
        let text = capture(&format!("h100/{output}"));
        let (whole, cut) = (read::reports(text.as_bytes()).unwrap(), &text.as_bytes()[..(text.len() as f64 * share) as usize]);
        let part = reports_despite_problems(cut);
        if part.is_empty() {
            // Only a paste that stops within the tool's header may be refused.
            prop_assert!(share < 0.1, "{output} at {}", cut.len());
            return Ok(());
        }
        for (key, value) in values(&part).filter(|(key, _)| key.listed().is_some()) {
            prop_assert!(whole[0].devices[0].get(key) == Some(value), "{output} at {}: {key} is {value}", cut.len());
        }
        prop_assert!(part[0].sources.iter().any(|source| source.truncated) || values(&part).eq(values(&whole)), "{output} at {}", cut.len());
    }

    #[test]
    fn damaged_output_never_panics(output in prop::sample::select(&OUTPUTS), edits in prop::collection::vec((any::<prop::sample::Index>(), 0..40_usize, "[ -~\n\té]{0,12}|99999999999999999999|0x|-1|\n +"), 1..60)) {
        let mut bytes = capture(&format!("h100/{output}")).into_bytes();
        for (at, length, text) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), text.bytes());
        }
        for report in reports_despite_problems(&bytes) {
            let node = Node::new(Location::default(), report);
            Inspector::default().findings(&Selection::whole(&node));
        }
    }
}
