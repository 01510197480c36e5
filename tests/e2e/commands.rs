//! The commands, on saved reports.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use itertools::Itertools;
use serde_json::json;

use crate::support::{Run, Scratch, assert_has, assert_valid, example, gpucaps, nvidia, root, run};

pub const H100: &str = "examples/h100.json";
pub const H200: &str = "examples/h200.json";

#[test]
fn the_examples_are_valid_and_the_h100_agrees_with_the_vendors_tools() {
    for name in ["h100", "h200"] {
        assert_valid(&example(name));
    }
    let arguments = [
        "tools/crosscheck",
        "--report",
        H100,
        "--saved",
        "tests/fixtures/captures/h100",
    ];
    let output = Run::of(
        Command::new("python3")
            .args(arguments)
            .args(["--only", "CuPy", "--only", "deviceQuery"])
            .current_dir(root()),
    );
    assert_has(
        &output.exits(0).stdout,
        &["CuPy: 108 of 108", "deviceQuery: 51 of 51"],
    );
}

#[test]
fn diff_leads_with_what_matters() {
    let text = run(["diff", H100, H200]).exits(1).stdout;
    assert_has(
        &text,
        &[
            "Memory 79.18 GiB 139.8 GiB (1.77×)",
            "50 MiB 60 MiB (1.20×)",
            "device.l2_cache ← cuda.l2_cache_size",
        ],
    );
    assert!(text.find("device.memory").unwrap() < text.find("vbios_version").unwrap());
    for noise in ["uuid", "temperature", "warp_size", "\x1b"] {
        assert!(!text.contains(noise), "{noise} is in {text}");
    }
    let diff = run(["diff", H100, H200, "--format", "json"])
        .exits(1)
        .json();
    let rows = diff["devices"][0]["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["key"].as_str().unwrap());
    assert_eq!(
        rows.filter_map(|key| schema::Key::parse(key).property()?.constant())
            .filter(|name| name.starts_with("CU_"))
            .count(),
        6
    );
}

#[test]
fn diff_all_shows_the_rest_and_keeps_its_verdict() {
    let scratch = Scratch::new();
    let other = scratch.edited("other.json", "h100", |report| {
        report["devices"][0]["identity"]["nvml.serial"] = "42".into()
    });
    assert_has(
        &run(["diff", H100, &other, "--all"]).exits(0).stdout,
        &["cuda.warp_size", "42 nvml.serial"],
    );
}

#[test]
fn an_ignored_key_is_no_difference_and_a_misspelt_one_is_an_error() {
    let scratch = Scratch::new();
    let other = scratch.edited("other.json", "h100", |report| {
        report["devices"][0]["properties"]["cuda.l2_cache_size"] = 1024.into()
    });
    run(["diff", H100, &other]).exits(1);
    for key in ["cuda.l2_cache_size", "device.l2_cache", "cuda.l2*"] {
        run(["diff", H100, &other, "--ignore", key]).exits(0);
    }
    assert_has(
        &run(["diff", H100, &other, "--ignore", "cuda.l2_cache"])
            .exits(2)
            .stderr,
        &["Did you mean \"cuda.l2_cache_size\"?"],
    );
}

#[test]
fn a_source_that_was_skipped_is_not_a_difference_but_one_that_crashed_is() {
    let machine = nvidia::machine(1);
    let save = |name, arguments: &[&str]| {
        machine
            .scratch
            .write(name, Run::of(&mut machine.command(arguments)).stdout)
    };
    let (whole, partial) = (
        save("whole.json", &[]),
        save("partial.json", &["--skip", "cuda"]),
    );
    assert_has(
        &run(["diff", &whole, &partial]).exits(0).stdout,
        &["Not collected or known on", "partial.json gpu0", "cuda"],
    );
    let machine = machine.cuda(nvidia::cuda([0]).fault("cuInit", "segv"));
    assert_has(
        &run(["diff", &whole, &machine.collect().path])
            .exits(1)
            .stdout,
        &["Source (cuda) ok crashed"],
    );
}

#[test]
fn get_prints_a_raw_line_for_each_device() {
    let machine = nvidia::bus(3).cuda(nvidia::cuda([2, 0]));
    let collected = machine.collect();
    assert_eq!(
        collected.get("cuda.total_mem"),
        ["85017493504", "", "85017493504"]
    );
    assert_eq!(collected.get("device.architecture")[0], "sm_90");
    for (selector, index) in [
        ("2", "0"),
        ("gpu0", "1"),
        ("default", "0"),
        ("13:00.0", "1"),
        ("GPU-aaaa0002", "0"),
        ("hbm3", "1\n0"),
    ] {
        assert_eq!(
            run([
                "get",
                "cuda.index",
                &format!("{}#{selector}", collected.path)
            ])
            .exits(0)
            .stdout
            .trim(),
            index
        );
    }
    let unknown = run(["get", "cuda.index", &format!("{}#3", collected.path)]).exits(2);
    assert_has(
        &unknown.stderr,
        &["no device matches \"3\"", "2 gpu2 0000:33:00.0 NVIDIA H100"],
    );
    assert_has(
        &run(["get", "CU_DEVICE_ATTRIBUTE_WARP_SIZE", H100])
            .exits(2)
            .stderr,
        &["\"cuda.warp_size\"?"],
    );
}

#[test]
fn show_narrows_by_group_and_by_text() {
    let memory = run(["show", H100, "--group", "memory"]).exits(0).stdout;
    assert!(memory.contains("cuda.total_mem") && !memory.contains("cuda.warp_size"));
    assert_has(
        &run(["show", H100, "--filter", "CL_DEVICE_HALF_FP_CONFIG"]).stdout,
        &["needs extension: cl_khr_fp16"],
    );
    assert_has(
        &run(["show", H100, "--filter", "no such thing"]).stdout,
        &["No row matches"],
    );
    let from_stdin = Run::of(
        gpucaps()
            .args(["show", "-", "--format", "json"])
            .stdin(std::fs::File::open(root().join(H100)).unwrap()),
    );
    assert_eq!(
        from_stdin.exits(0).json()[0]["devices"][0]["name"],
        "NVIDIA H100 80GB HBM3"
    );
}

#[test]
fn bad_input_names_the_file_and_the_cause() {
    let scratch = Scratch::new();
    let whole = example("h100").to_string();
    for (name, contents, cause) in [
        ("notes.txt", "hello".to_string(), "not a"),
        (
            "package.json",
            json!({"name": "x"}).to_string(),
            "no \"schema_version\"",
        ),
        ("cut.json", whole[..5000].into(), "truncated"),
        (
            "newer.json",
            whole.replace("\"schema_version\":1", "\"schema_version\":2"),
            "upgrade gpucaps",
        ),
        ("empty.json", String::new(), "empty"),
        (
            "deep.json",
            format!("{{\"schema_version\":1,\"x\":{}", "[".repeat(100_000)),
            "recursion limit",
        ),
    ] {
        let path = scratch.write(name, contents);
        for arguments in [
            vec!["show", &path],
            vec!["diff", H100, &path],
            vec!["get", "cuda.name", &path],
        ] {
            let failed = run(arguments).exits(2);
            assert_has(&failed.stderr, &[name, cause]);
            assert_eq!(failed.stdout, "");
        }
    }
    assert_has(
        &run(["show", "missing.json"]).exits(2).stderr,
        &["missing.json: No such file"],
    );
}

#[test]
fn text_from_a_report_stays_text_in_every_format() {
    let scratch = Scratch::new();
    let hostile = "=cmd|\x1b[31m<b>\u{9b}\n";
    let path = scratch.edited("hostile.json", "h100", |report| {
        report["host"]["name"] = hostile.into();
        report["devices"][0]["name"] = hostile.into();
        report["devices"][0]["properties"]["cuda.name"] = hostile.into();
        report["devices"][0]["properties"][hostile] = hostile.into();
    });
    let commands = [
        vec!["show", &path, "--all"],
        vec!["diff", H100, &path, "--all"],
        vec!["get", "cuda.name", &path],
    ];
    for (command, format) in commands
        .iter()
        .cartesian_product(["text", "json", "markdown", "csv"])
    {
        let output = run(command.iter().chain(&["--format", format])).stdout;
        assert!(
            output.contains("cmd") && !output.contains(['\x1b', '\u{9b}']),
            "{command:?} {format}"
        );
        match format {
            "markdown" => assert!(!output.contains("<b>") && !output.contains("cmd|")),
            "csv" => assert!(
                ![",=", "\n=", "\"="]
                    .iter()
                    .any(|start| output.contains(start))
            ),
            _ => {}
        }
    }
}

#[test]
fn collect_replaces_a_file_in_one_step_and_names_one_in_a_folder() {
    let machine = nvidia::bus(1);
    let scratch = &machine.scratch;
    let file = scratch.write("old.json", "old");
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    std::fs::hard_link(&file, scratch.path("reader")).unwrap();
    Run::of(&mut machine.command(&["-o", &file, "--label", "rack=r=12"])).exits(0);
    assert_eq!(
        std::fs::read_to_string(scratch.path("reader")).unwrap(),
        "old"
    );
    assert_eq!(
        std::fs::metadata(&file).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_has(&run(["show", &file]).exits(0).stdout, &["rack=r=12"]);

    Run::of(&mut machine.command(&["-o", &scratch.path("new/")])).exits(0);
    Run::of(&mut machine.command(&["-o", &scratch.path("new"), "--host-name", "node018"])).exits(0);
    Run::of(&mut machine.command(&["-o", &scratch.path("new"), "--host-name", "../escape"]))
        .exits(2);
    let names = std::fs::read_dir(scratch.path("new"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .sorted();
    assert_eq!(names.collect_vec(), ["node017.json", "node018.json"]);
    assert_has(
        &Run::of(&mut machine.command(&["-o", &scratch.path("no/such.json")]))
            .exits(2)
            .stderr,
        &["cannot write"],
    );
}

#[test]
fn every_help_has_an_example() {
    let help = run(["--help"]).exits(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for command in listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|command| *command != "help")
    {
        assert_has(
            &run([command, "--help"]).exits(0).stdout,
            &["Example", &format!("gpucaps {command}")],
        );
    }
    assert_has(
        &run(["completions", "bash"]).exits(0).stdout,
        &["--sysroot"],
    );
}
