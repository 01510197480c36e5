//! Every command gets the same reports and problems from the same inputs.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::{Run, Scratch, assert_has, capture, example, gpucaps, run};

const ECC_ERRORS: &str = "nvml.total_ecc_errors.uncorrected.volatile";

/// A report on one line.
fn report(host: &str, ecc_errors: u32) -> String {
    let mut report = example("h100");
    report["host"]["name"] = json!(host);
    report["devices"][0]["readings"][ECC_ERRORS] = json!(ecc_errors);
    format!("{report}\n")
}

fn labelled(label: &str, text: &str) -> String {
    text.lines()
        .map(|line| format!("{label}: {line}\n"))
        .collect()
}

fn run_on(arguments: &[&str], standard_input: &str) -> Run {
    let scratch = Scratch::new();
    let input = File::open(scratch.write("input", standard_input)).unwrap();
    Run::of(gpucaps().args(arguments).stdin(input))
}

/// The host of each report that `import` wrote.
fn hosts(imported: &Run) -> Vec<String> {
    let reports = imported
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Json>(line).unwrap());
    reports
        .map(|report| report["host"]["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn a_host_that_is_named_like_a_tool_is_checked() {
    for host in ["srun01", "clush3", "pdsh1"] {
        let checked = run_on(&["check", "-"], &labelled(host, &report(host, 3))).exits(1);
        assert_has(&checked.stdout, &["ecc.uncorrected"]);
    }
}

#[test]
fn a_silent_host_fails_every_verdict_and_is_named_by_the_other_commands() {
    for failure in [
        "n3: ssh: connect to host n3 port 22: No route to host\n",
        "clush: n3: exited with exit code 255\n",
        "srun: error: n3: task 2: Killed\n",
    ] {
        let stream = labelled("n1", &report("n1", 0)) + failure;
        for verdict in [
            &["check", "-"][..],
            &["fleet", "-"],
            &["diff", "examples/h100.json", "-"],
        ] {
            let failed = run_on(verdict, &stream).exits(1);
            assert_has(&(failed.stdout + &failed.stderr), &["n3"]);
        }
        for other in [
            &["show", "-"][..],
            &["get", "cuda.name", "-"],
            &["import", "-"],
        ] {
            assert_has(&run_on(other, &stream).exits(0).stderr, &["n3"]);
        }
    }
}

#[test]
fn only_hosts_that_did_not_report_are_listed() {
    let tasks = labelled("0", &report("n1", 0)) + &labelled("1", &report("n2", 0));
    let aliases = labelled("n1-ib", &report("n1", 0)) + &labelled("n2-ib", &report("n2", 0));
    for (reports, other_line, listed) in [
        (
            &tasks,
            "srun: error: n[3-5]: tasks 2-4: Exited with exit code 127",
            "n[3-5]",
        ),
        (
            &tasks,
            "srun: warning: can't run 1 processes on 2 nodes",
            "",
        ),
        (
            &tasks,
            "bash: warning: setlocale: LC_ALL: cannot change locale",
            "",
        ),
        (
            &aliases,
            "Warning: Permanently added 'n1' (ED25519) to the list of known hosts.",
            "",
        ),
        (
            &aliases,
            "n1-ib: Warning: Permanently added 'n1-ib' (ED25519)",
            "",
        ),
    ] {
        let fleet = run_on(
            &["fleet", "-", "--format", "hosts"],
            &format!("{reports}{other_line}\n"),
        );
        assert_eq!(
            fleet.exits((!listed.is_empty()).into()).stdout.trim(),
            listed
        );
    }
}

#[test]
fn a_saved_page_is_read_as_its_reports_and_problems() {
    let scratch = Scratch::new();
    scratch.write("fleet/n1.json", report("n1", 0));
    scratch.write("fleet/n2.json", report("n2", 3));
    let page = scratch.path("page.html");
    run(["view", &scratch.path("fleet"), "-o", &page]).exits(0);
    assert_eq!(hosts(&run(["import", &page]).exits(0)), ["n1", "n2"]);
    assert_has(&run(["check", &page]).exits(1).stdout, &["ecc.uncorrected"]);

    scratch.write("fleet/n3.json", "");
    run(["view", &scratch.path("fleet"), "-o", &page]).exits(2);
    assert_has(
        &run(["check", &page]).exits(2).stderr,
        &["n3.json: it is empty"],
    );
}

#[test]
fn outputs_are_named_after_their_files_folders_or_labels() {
    let scratch = Scratch::new();
    let mut stream = String::new();
    for host in ["n1", "n2"] {
        let output = capture("h100/nvidia-smi-q.txt");
        scratch.write(&format!("files/{host}.txt"), &output);
        scratch.write(&format!("recurring/{host}/gpus.txt"), &output);
        scratch.write(&format!("tools/rack/{host}/nvidia-smi.txt"), &output);
        scratch.write(
            &format!("tools/rack/{host}/deviceQuery.txt"),
            capture("h100/deviceQuery.txt"),
        );
        stream += &labelled(host, &output);
    }
    scratch.write("clush.log", stream);
    for input in ["files", "recurring", "tools", "clush.log"] {
        let fleet = run(["fleet", &scratch.path(input), "--expect", "n[1-2]"]).exits(0);
        assert_has(&fleet.stdout, &["2 nodes", "n[1-2]"]);
    }
    let joined = run(["import", &scratch.path("tools/rack/n1")])
        .exits(0)
        .json();
    assert_eq!(joined["sources"].as_array().unwrap().len(), 2);
}

#[test]
fn a_folder_is_walked_without_hidden_files_logs_or_loops() {
    let scratch = Scratch::new();
    for (name, host) in [
        ("fleet/b/n2.json", "n2"),
        ("fleet/a/deep/n1.json", "n1"),
        ("elsewhere/n3.json", "n3"),
        ("fleet/.old/n8.json", "n8"),
        ("fleet/.n9.json", "n9"),
        ("fleet/run.log", "n1"),
    ] {
        scratch.write(name, report(host, 0));
    }
    symlink(scratch.path("fleet"), scratch.path("fleet/a/loop")).unwrap();
    symlink(scratch.path("elsewhere"), scratch.path("fleet/c")).unwrap();
    assert_eq!(
        hosts(&run(["import", &scratch.path("fleet")]).exits(0)),
        ["n1", "n2", "n3"]
    );
}

#[test]
fn a_link_to_a_report_that_is_gone_names_its_host() {
    let scratch = Scratch::new();
    scratch.write("fleet/n1.json", report("n1", 0));
    symlink(scratch.path("gone.json"), scratch.path("fleet/n2.json")).unwrap();
    let done = run(["fleet", &scratch.path("fleet"), "--format", "hosts"]).exits(2);
    assert_eq!(done.stdout, "n2\n");
}

#[test]
fn two_streams_are_compared_host_by_host_as_two_folders_are() {
    let scratch = Scratch::new();
    let stream = |name, hosts: &[&str]| {
        scratch.write(name, hosts.iter().map(|host| report(host, 0)).join(""))
    };
    let before = stream("before.jsonl", &["n1", "n2", "n3"]);
    run(["diff", &before, &before]).exits(0);
    for (hosts, gone) in [
        (&["n1", "n2"][..], "Only before: n3"),
        (&["n1"], "Only before: n[2-3]"),
    ] {
        assert_has(
            &run(["diff", &before, &stream("after.jsonl", hosts)])
                .exits(1)
                .stdout,
            &[gone],
        );
    }
    // One report is a standard for a fleet, and not its past.
    run(["diff", &stream("good.json", &["n1"]), &before]).exits(0);
}

#[test]
fn a_folder_of_one_hosts_outputs_is_one_machine_however_it_is_named() {
    let scratch = Scratch::new();
    for host in ["n1", "n2"] {
        for tool in ["clinfo.txt", "nvidia-smi.xml"] {
            scratch.write(
                &format!("fleet/{host}/{tool}"),
                capture(&format!("h100/{tool}")),
            );
        }
    }
    run(["diff", &scratch.path("fleet/n1"), &scratch.path("fleet/n2")]).exits(0);
    let here = Run::of(
        gpucaps()
            .current_dir(scratch.path("fleet/n1"))
            .args(["check", "."]),
    );
    assert!(here.exits(0).stdout.starts_with("n1: passed"));
    assert_eq!(
        hosts(&run(["import", &scratch.path("fleet")]).exits(0)),
        ["n1", "n2"]
    );
    run(["import", &scratch.path("fleet"), "--host-name", "z"]).exits(2);
}

#[test]
fn outputs_that_were_redacted_apart_show_no_replaced_gpu() {
    let scratch = Scratch::new();
    let output = scratch.write("nvidia-smi.xml", capture("h100/nvidia-smi.xml"));
    for folder in ["before", "after"] {
        scratch.write(
            &format!("{folder}/n1.json"),
            run(["import", &output, "--redact"]).exits(0).stdout,
        );
    }
    run([
        "check",
        &scratch.path("after"),
        "--baseline",
        &scratch.path("before"),
        "--fail-on",
        "warning",
    ])
    .exits(0);
}

#[test]
fn outputs_with_no_gpu_in_common_are_not_joined() {
    let scratch = Scratch::new();
    let query = capture("h100/deviceQuery.txt");
    let place = query.lines().find(|line| line.contains("Bus ID")).unwrap();
    let moved = query.replace(
        place,
        "  Device PCI Domain ID / Bus ID / location ID:   0 / 250 / 0",
    );
    let done = run([
        "import",
        &scratch.write("deviceQuery.txt", moved),
        &scratch.write("nvidia-smi.xml", capture("h100/nvidia-smi.xml")),
    ]);
    assert_has(&done.exits(2).stderr, &["PCI address in common"]);
}

#[test]
fn what_cannot_be_read_does_not_stop_the_rest() {
    let scratch = Scratch::new();
    let faulty = scratch.write("n1.json", report("n1", 3));
    fs::create_dir(scratch.path("empty")).unwrap();
    for command in ["check", "fleet"] {
        let done = run([
            command,
            &scratch.path("missing.json"),
            &scratch.path("empty"),
            &faulty,
        ])
        .exits(2);
        assert_has(&done.stdout, &["n1"]);
        assert_has(
            &done.stderr,
            &["missing.json: No such file", "empty: the folder holds no"],
        );
    }
}

#[test]
fn cut_off_output_is_named() {
    let cut = capture("h100/nvidia-smi-q.txt").lines().take(30).join("\n");
    let shown = run_on(&["show", "-"], &cut);
    assert_has(&shown.stdout, &["H100"]);
    assert_has(&shown.stderr, &["standard input: it is truncated"]);
}

#[test]
fn a_place_that_is_named_twice_is_read_once() {
    assert_has(
        &run_on(&["diff", "--", "-#0", "-#0"], &report("n1", 0))
            .exits(0)
            .stdout,
        &["No differences"],
    );
    let scratch = Scratch::new();
    let with_hash = scratch.write("run#1.json", report("n1", 0));
    run(["diff", &with_hash, &format!("{with_hash}#0")]).exits(0);
}

#[test]
fn a_long_stream_keeps_its_order_in_every_layout() {
    let names = (0..60)
        .map(|number| format!("n{}", number * 7 % 60))
        .collect_vec();
    let compact = |host: &String| report(host, 0);
    let indented = |host: &String| format!("{:#}\n", compact(host).parse::<Json>().unwrap());
    let scratch = Scratch::new();
    for stream in [
        names.iter().map(compact).join(""),
        names.iter().map(indented).join(""),
        names
            .iter()
            .map(|host| labelled(host, &compact(host)))
            .join(""),
        names
            .iter()
            .map(|host| labelled(host, &indented(host)))
            .join(""),
    ] {
        assert_eq!(hosts(&run_on(&["import", "-"], &stream).exits(0)), names);
        scratch.write("folder/all.json", stream);
        assert_eq!(
            hosts(&run(["import", &scratch.path("folder")]).exits(0)),
            names
        );
    }
}
