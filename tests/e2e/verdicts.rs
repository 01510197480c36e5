//! Exit codes and host lists that people act on, and what `-o` may replace.

use std::process::Command;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::{Run, Scratch, assert_has, capture, run, small_report};

fn break_ecc(report: &mut Json) {
    report["devices"][0]["readings"]["nvml.total_ecc_errors.uncorrected.volatile"] = json!(3);
}

fn excluded(arguments: &[&str], code: i32) -> String {
    let listed = run(["fleet", "--format", "hosts"].iter().chain(arguments)).exits(code);
    listed.stdout.trim().into()
}

/// Runs a script in the scratch folder, with the binary as `$0`.
fn shell(scratch: &Scratch, script: &str) -> Run {
    Run::of(
        Command::new("bash")
            .args(["-c", script, env!("CARGO_BIN_EXE_gpucaps")])
            .current_dir(scratch.path("")),
    )
}

#[test]
fn a_gate_needs_a_gpu_whole_input_and_rules_that_say_something() {
    let scratch = Scratch::new();
    let folder = scratch.small_fleet("fleet", 2, |number, report| {
        if number == 2 {
            report["devices"] = json!([]);
        }
    });
    let (good, empty) = (format!("{folder}/n1.json"), format!("{folder}/n2.json"));
    assert_has(&run(["check", &empty]).exits(1).stdout, &["gpu.none"]);
    assert_has(
        &run(["check", &good, "--baseline", &empty]).exits(2).stderr,
        &["it has no GPU"],
    );

    let whole = scratch.write("whole.txt", capture("h100/nvidia-smi-q.txt"));
    let cut = scratch.write(
        "cut.txt",
        capture("h100/nvidia-smi-q.txt").lines().take(30).join("\n"),
    );
    assert_has(
        &run(["check", &cut, "--baseline", &whole]).exits(1).stdout,
        &["source.truncated"],
    );
    assert_has(
        &run(["check", &whole, "--baseline", &cut]).exits(2).stderr,
        &["truncated"],
    );
    assert!(
        !run(["diff", &whole, &cut])
            .exits(1)
            .stdout
            .contains("No differences")
    );
    run(["fleet", &cut]).exits(1);

    for rules in ["# require = ['node.gpu_count == 8']", "require = []"] {
        run([
            "check",
            &good,
            "--rules",
            &scratch.write("rules.toml", rules),
        ])
        .exits(2);
    }
}

#[test]
fn fail_on_sets_the_exit_code_and_the_host_list() {
    let scratch = Scratch::new();
    let folder = scratch.small_fleet("fleet", 2, |_, report| {
        report["devices"][0]["properties"]["nvml.enforced_power_limit"] = json!(500_000);
    });
    run(["check", &folder]).exits(0);
    run(["check", &folder, "--fail-on", "warning"]).exits(1);
    assert_eq!(excluded(&[&folder], 0), "");
    assert_eq!(excluded(&[&folder, "--fail-on", "warning"], 1), "n[1-2]");
}

#[test]
fn rules_are_scoped_by_model_and_label_and_no_machine_slips_between_them() {
    let scratch = Scratch::new();
    let folder = scratch.small_fleet("fleet", 4, |number, report| {
        report["host"]["labels"] = json!({"rack": if number == 2 { "old" } else { "new" }});
        if number >= 3 {
            *report =
                serde_json::from_str(&report.to_string().replace("H100", ["L4", "T4"][number - 3]))
                    .unwrap();
        }
    });
    let rules = scratch.write(
        "rules.toml",
        "[[scope]]\nmodel = 'h100'\nrequire = ['node.gpu_count == 8']\n\
         [[scope]]\nmodel = 'L4'\nrequire = ['node.gpu_count == 2']\n\
         [[scope]]\nlabels = { rack = 'old' }\nwaive = [{ finding = 'requirement.*', reason = 'Half built' }]",
    );
    assert_eq!(excluded(&[&folder, "--rules", &rules], 1), "n[1,4]");
    let checked = run(["check", &folder, "--rules", &rules]).exits(1).stdout;
    assert_has(
        &checked,
        &[
            "n1: FAILED",
            "n2: passed",
            "n3: passed",
            "n4: FAILED",
            "models is in no scope of the rules",
        ],
    );
}

#[test]
fn junit_names_are_the_same_whatever_was_found() {
    let scratch = Scratch::new();
    let names = |edit: fn(&mut Json), code| {
        let mut report = small_report("n1");
        edit(&mut report);
        let path = scratch.write("n1.json", report.to_string());
        let xml = run([
            "check",
            &path,
            "--format",
            "junit",
            "--require",
            "device.ecc_enabled",
        ])
        .exits(code)
        .stdout;
        assert!(!xml.contains('\u{ffff}'));
        let cases = xml.lines().filter(|line| line.contains("<testcase"));
        cases
            .map(|line| line.trim_end_matches(['/', '>']).to_string())
            .collect_vec()
    };
    let broken = |report: &mut Json| {
        break_ecc(report);
        report["devices"][1]["properties"]["nvml.ecc_mode.current"] = json!(false);
        report["devices"][1]["readings"]["nvml.gpu_recovery_action"] = json!("\u{ffff}");
    };
    assert_eq!(names(|_| {}, 0), names(broken, 1));
}

#[test]
fn check_folds_the_nodes_that_pass_and_names_what_it_could_not_read() {
    let scratch = Scratch::new();
    let folder = scratch.small_fleet("fleet", 9, |number, report| {
        if number == 4 {
            break_ecc(report);
        }
    });
    assert_has(
        &run(["check", &folder]).exits(1).stdout,
        &["n[1-3,5-9]: passed", "n4: FAILED"],
    );
    scratch.write("fleet/n10.json", "{\"schema_version\": 1, \"devi");
    let checks = run(["check", &folder, "--format", "json"]).exits(2).json();
    assert_eq!(checks[9]["findings"][0]["id"], "input.unreadable");
}

#[test]
fn the_host_list_is_in_the_schedulers_names() {
    let scratch = Scratch::new();
    let folder = scratch.small_fleet("fleet", 3, |number, report| {
        report["host"]["name"] = json!(format!("n{number}.hpc.example"));
        if number < 3 {
            break_ecc(report);
        }
    });
    assert_eq!(excluded(&[&folder], 1), "n1.hpc.example,n2.hpc.example");
    assert_eq!(excluded(&[&folder, "--expect", "n[1-4]"], 1), "n[1-2,4]");
    for list in ["", "n[1-5/0]", "n[1-", "sinfo: error"] {
        run(["fleet", &folder, "--expect", list]).exits(2);
    }
    // A torn report is its host's, and a stray file is nobody's.
    scratch.write("fleet/n4.json", "{\"schema_version\": 1, \"devi");
    scratch.write("fleet/notes.txt", "ask about the risers");
    assert_eq!(excluded(&[&folder], 2), "n4,n1.hpc.example,n2.hpc.example");
}

#[test]
fn every_command_counts_the_same_gpus_and_gives_each_node_its_own_values() {
    let scratch = Scratch::new();
    let folder = scratch.small_fleet("fleet", 4, |number, report| {
        let npu = json!({"id": "accelerator0", "name": "NPU", "properties": {"hsa.device": "aie"}});
        let amd = json!({"id": "gpu0", "name": "MI210", "properties": {"kfd.vendor_id": "0x1002"}});
        report["devices"] = json!([amd, npu]);
        report["host"]["properties"]["host.amdgpu_module_version"] = json!(format!("6.{number}"));
    });
    assert_eq!(
        run(["get", "node.gpu_count", &folder]).stdout,
        "1\n1\n1\n1\n"
    );
    assert_has(&run(["fleet", &folder]).stdout, &["4 nodes, 4 GPUs"]);
    let inventory = run(["fleet", &folder, "--format", "csv"]).stdout;
    let drivers = inventory
        .lines()
        .skip(1)
        .map(|line| line.split(',').nth(10).unwrap());
    assert_eq!(drivers.collect_vec(), ["6.1", "6.2", "6.3", "6.4"]);
}

#[test]
fn fleet_takes_a_selector() {
    let scratch = Scratch::new();
    let folder = scratch.small_fleet("fleet", 2, |_, report| break_ecc(report));
    assert_has(
        &run(["fleet", &format!("{folder}#1")]).exits(0).stdout,
        &["2 nodes, 2 GPUs"],
    );
}

#[test]
fn what_fails_a_baseline_is_a_difference_between_files_and_folders() {
    type Edit = fn(&mut Json);
    let edits: [(Edit, &str); 4] = [
        (
            |gpu| {
                drop(
                    gpu["properties"]
                        .as_object_mut()
                        .unwrap()
                        .remove("nvml.compute_mode"),
                )
            },
            "not collected",
        ),
        (
            |gpu| gpu["properties"]["nvml.ecc_mode.current"] = json!(false),
            "ECC",
        ),
        (
            |gpu| gpu["properties"]["nvml.vbios_version"] = json!("96.00.74"),
            "96.00.74",
        ),
        (
            |gpu| gpu["readings"]["nvml.remapped_rows.is_pending"] = json!(true),
            "repair_pending",
        ),
    ];
    for (edit, sign) in edits {
        let scratch = Scratch::new();
        let before = scratch.small_fleet("before", 1, |_, _| {});
        let after = scratch.small_fleet("after", 1, |_, report| {
            report["collected_at"] = json!("2025-01-03T08:00:00Z");
            edit(&mut report["devices"][0]);
        });
        run(["check", &after, "--baseline", &before]).exits(1);
        assert_eq!(excluded(&[&after, "--baseline", &before], 1), "n1");
        assert_has(
            &run(["diff", &before, &after]).exits(1).stdout,
            &["worse n1", sign],
        );
        let files = [before, after].map(|folder| format!("{folder}/n1.json"));
        assert_has(
            &run(["diff", &files[0], &files[1]]).exits(1).stdout,
            &[sign],
        );
    }
}

#[test]
fn output_never_destroys_a_log_an_input_or_the_target_of_a_link() {
    let scratch = Scratch::new();
    let report = small_report("n1").to_string();
    scratch.write("in/n1.json", &report);
    for log in [
        "-o /dev/stdout",
        "-o job.out",
        "-o /dev/stderr 2>&1",
        "-o /dev/fd/3 3>&1",
        "-o -",
    ] {
        let script = format!(
            "(echo first; $0 import in/n1.json {log}; echo last) > job.out; grep -c -e ^first -e ^last -e schema_version job.out"
        );
        assert_eq!(shell(&scratch, &script).stdout, "3\n", "{log}");
    }
    assert!(
        shell(&scratch, "$0 view in -o -")
            .exits(0)
            .stdout
            .starts_with("<!doctype html>")
    );

    for command in [
        "view in/n1.json -o in/n1.json",
        "view in -o ./in/../in/n1.json",
        "import - -o in/n1.json < in/n1.json",
    ] {
        assert_has(
            &shell(&scratch, &format!("$0 {command}")).exits(2).stderr,
            &["also an input"],
        );
    }
    shell(
        &scratch,
        "mkdir out; ln -s ../in/n1.json out/n1.json; $0 collect --only pci --host-name n1 -o out/",
    )
    .exits(0);
    assert!(!std::path::Path::new(&scratch.path("out/n1.json")).is_symlink());
    assert_eq!(
        std::fs::read_to_string(scratch.path("in/n1.json")).unwrap(),
        report
    );
}

#[test]
fn a_forgotten_slash_does_not_let_every_node_write_one_file() {
    let scratch = Scratch::new();
    let sweep = |path: &str| {
        shell(
            &scratch,
            &format!(
                "set -e; for n in n1 n2; do $0 collect --only pci --host-name $n -o {path}; done; ls {path}"
            ),
        )
    };
    assert_eq!(sweep("reports").exits(0).stdout, "n1.json\nn2.json\n");
    assert_eq!(
        sweep("reports.2027-01-04").exits(0).stdout,
        "n1.json\nn2.json\n"
    );
    assert_has(
        &sweep("reports.new").exits(2).stderr,
        &["it is the report of n1"],
    );
}

#[test]
fn a_low_limit_is_told_as_that_and_is_no_verdict_on_the_machine() {
    let scratch = Scratch::new();
    // Root is exempt from the limit on processes, and another user cannot reach the build folder.
    shell(&scratch, "cp $0 gpucaps; chmod 755 . gpucaps").exits(0);
    let as_user = "[ $EUID = 0 ] && as='setpriv --reuid 54321 --regid 54321 --clear-groups'; $as";
    for limit in ["nofile=12", "nofile=50", "nproc=1", "nproc=4", "nproc=9"] {
        for command in ["collect", "check", "fleet local", "diff local local"] {
            let limited = shell(
                &scratch,
                &format!("{as_user} prlimit --{limit} ./gpucaps {command}"),
            )
            .exits(2);
            let printed = limited.stdout + &limited.stderr;
            assert!(printed.contains("the limit on"), "{printed}");
            assert!(
                !["panicked", "crashed", "gpu.none"]
                    .iter()
                    .any(|word| printed.contains(word)),
                "{printed}"
            );
        }
    }
}

#[test]
fn check_fleet_and_diff_agree_on_reports_that_a_collection_left_as_they_were() {
    let scratch = Scratch::new();
    let before = scratch.small_fleet("before", 12, |_, _| {});
    let after = scratch.small_fleet("after", 12, |number, report| {
        if number == 1 {
            report["collected_at"] = json!("2025-01-03T08:00:00Z");
        }
    });
    assert_eq!(excluded(&[&after], 1), "n[2-12]");
    assert_has(
        &run(["check", &after]).exits(1).stdout,
        &["n1: passed", "n[2-12]: FAILED", "host.stale"],
    );
    assert_has(
        &run(["diff", &before, &after]).exits(1).stdout,
        &["Not collected again: n[2-12]"],
    );
    run([
        "check",
        &format!("{after}/n1.json"),
        &format!("{after}/n2.json"),
    ])
    .exits(0);
}

#[test]
fn a_broad_waiver_a_misspelt_scope_and_a_wrong_selector_pass_nothing() {
    let scratch = Scratch::new();
    let folder = scratch.small_fleet("fleet", 1, |_, report| {
        report["host"]["labels"] = json!({"rack": "r1"});
        break_ecc(report);
    });
    let check = |rules: &str| {
        run([
            "check",
            &folder,
            "--rules",
            &scratch.write("rules.toml", rules),
        ])
    };
    check("waive = [{ key = 'nvml.*', reason = 'An upgrade' }]").exits(1);
    let waiver = "waive = [{ finding = 'ecc.*', reason = 'Known' }]";
    check(waiver).exits(0);
    let scopes =
        "scope = [{ model = 'H1OO', require = ['device.fp64'] }, { labels = { rack = 'r1' } }]";
    assert_has(
        &check(&format!("{waiver}\n{scopes}")).exits(1).stdout,
        &["no scope"],
    );
    run(["fleet", &format!("{folder}#A100")]).exits(2);
}
