//! What srun, clush, pdsh and kubectl print, and the host lists that Slurm and ClusterShell read and write.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::process::Command;

use analysis::hosts::HostSet;
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{Run, Scratch, assert_has, example, gpucaps, root};

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/streams/{name}.log", root().display())
}

fn piped(path: &str, arguments: &[&str]) -> Run {
    Run::of(gpucaps().args(arguments).stdin(File::open(path).unwrap()))
}

fn host_list(path: &str, more_arguments: &[&str]) -> Run {
    let arguments = ["fleet", "-", "--format", "hosts"];
    piped(path, &[&arguments, more_arguments].concat())
}

/// The names that `check` fails for giving no report.
fn silent_in_check(path: &str, code: i32) -> BTreeSet<String> {
    let checked = piped(path, &["check", "-", "--format", "json"]).exits(code);
    let checks = checked.json();
    let is_silent = |check: &&serde_json::Value| check.to_string().contains("\"host.silent\"");
    let silent = checks.as_array().unwrap().iter().filter(is_silent);
    silent
        .map(|check| check["host"].as_str().unwrap().into())
        .collect()
}

fn names(list: &str) -> BTreeSet<String> {
    let hosts = HostSet::parse(list).unwrap();
    hosts.iter().map(String::from).collect()
}

#[test]
fn noise_names_no_node() {
    for (name, nodes) in [
        ("srun-healthy", "n[1-5]"),
        ("srun-noise", "n[1-2]"),
        ("srun-noise-unlabelled", "n[1-2]"),
        ("srun-noise-slurmstepd", "n[1-2]"),
        ("clush-noise", "n[1-2]"),
        ("pdsh-noise", "n[1-2]"),
        ("ssh-noise", "n[1-2]"),
    ] {
        let path = fixture(name);
        for arguments in [&[][..], &["--expect", nodes]] {
            let listed = host_list(&path, arguments).exits(0);
            assert_eq!((listed.stdout.trim(), &*listed.stderr), ("", ""), "{name}");
        }
        assert_eq!(silent_in_check(&path, 0), BTreeSet::new(), "{name}");
    }
}

const FAILURES: [(&str, &str); 13] = [
    ("srun-not-found", "n[3-5]"),
    ("made-up-srun-range", "n[3-5]"),
    ("srun-all-failed", "n[1-3]"),
    ("srun-timeout", "n3"),
    ("srun-node-failure", "n3"),
    ("srun-slurmd-down", "n4"),
    ("clush-timeout", "n[3-4]"),
    ("clush-sorted", "n[3-5]"),
    ("clush-gathered", "n[3-5,7]"),
    ("clush-unlabelled", "n7"),
    ("pdsh-timeout", "n[3-4]"),
    ("pdsh-rsh", "n7"),
    ("ssh-failures", "n[6-8]"),
];

#[test]
fn exactly_the_failed_nodes_are_named() {
    for (name, failed) in FAILURES {
        let listed = host_list(&fixture(name), &[]).exits(1);
        assert_eq!(
            (listed.stdout.trim(), &*listed.stderr),
            (failed, ""),
            "{name}"
        );
        assert_eq!(silent_in_check(&fixture(name), 1), names(failed), "{name}");
    }
}

#[test]
fn noise_beside_failures_adds_no_node() {
    let scratch = Scratch::new();
    let noise = fs::read_to_string(fixture("ssh-noise")).unwrap();
    let noise = noise
        .lines()
        .filter(|line| !line.starts_with('{'))
        .join("\n");
    for (name, failed) in FAILURES {
        let stream = fs::read_to_string(fixture(name)).unwrap();
        let path = scratch.write("noisy.log", format!("{noise}\n{stream}{noise}\n"));
        assert_eq!(
            host_list(&path, &[]).exits(1).stdout.trim(),
            failed,
            "{name}"
        );
    }
}

#[test]
fn a_report_that_is_cut_off_is_unreadable_and_its_node_is_named() {
    for (name, expected, failed) in [
        ("clush-failures", "n[1-8]", "n[3-8]"),
        ("pdsh-failures", "n[1-8]", "n[3-8]"),
        ("srun-killed", "n[1-5]", "n[2-5]"),
    ] {
        let listed = host_list(&fixture(name), &["--expect", expected]).exits(2);
        assert_eq!(listed.stdout.trim(), failed, "{name}");
        piped(&fixture(name), &["check", "-"]).exits(2);
    }
    for name in ["clush-failures", "pdsh-failures"] {
        assert_eq!(host_list(&fixture(name), &[]).stdout.trim(), "n[3-8]");
    }
}

#[test]
fn failed_pods_are_named_and_their_nodes_are_among_the_expected() {
    for (name, failed_nodes, failed_pods) in [
        ("kubectl-failures", "n[3-6]", "8829p 9wslg zqcmh"),
        ("kubectl-runtime-down", "n[2-6]", "8829p 9wslg c2sjv zqcmh"),
        ("kubectl-aborted", "n[1-7]", "zqcmh"),
    ] {
        let path = fixture(name);
        let listed = host_list(&path, &["--expect", "n1 n2 n3 n4 n5 n6 n7"]).exits(1);
        assert_eq!(listed.stdout.trim(), failed_nodes, "{name}");
        assert_eq!(host_list(&path, &[]).exits(1).stdout.trim(), "", "{name}");
        let label = |suffix| format!("pod/gpucaps-{suffix}/gpucaps");
        let labels: BTreeSet<String> = failed_pods.split(' ').map(label).collect();
        assert_eq!(silent_in_check(&path, 1), labels, "{name}");
    }
}

/// The log file that containerd writes for a node's report of eight GPUs.
fn container_log(node: usize) -> String {
    const PIECE_BYTES: usize = 16 << 10;
    let mut report = example("h100");
    report["host"]["name"] = format!("n{node}").into();
    let gpu = report["devices"][0].to_string();
    let copy = |slot: usize| {
        let text = gpu
            .replace("\"gpu0\"", &format!("\"gpu{slot}\""))
            .replace("000000100", &format!("00000{node}10{slot}"))
            .replace(":00:06.0", &format!(":0{slot}:06.0"));
        serde_json::from_str::<serde_json::Value>(&text).unwrap()
    };
    report["devices"] = (0..8).map(copy).collect();
    let report: schema::Report = serde_json::from_value(report).unwrap();
    let line = serde_json::to_vec(&report).unwrap();

    let mut log = String::new();
    for (index, piece) in line.chunks(PIECE_BYTES).enumerate() {
        let is_last = (index + 1) * PIECE_BYTES >= line.len();
        let tag = if is_last { 'F' } else { 'P' };
        let text = str::from_utf8(piece).unwrap();
        log += &format!("2027-01-02T17:12:25.{index:09}Z stdout {tag} {text}\n");
    }
    log
}

/// What `kubectl logs -l …` prints of a pod's log file. The kubelet counts `--tail` in pieces, and then joins them.
fn kubectl_logs(options: &str, pod: &str, log: &str) -> String {
    const TAIL_WITH_SELECTOR: i64 = 10;
    let mut words = options.split([' ', '=']);
    let tail = match words.find(|word| *word == "--tail") {
        Some(_) => words.next().unwrap().parse().unwrap(),
        None => TAIL_WITH_SELECTOR,
    };
    let mut printed = String::new();
    if options.contains("--prefix") {
        printed += &format!("[pod/{pod}/gpucaps] ");
    }
    let entries = log.lines().collect_vec();
    let skipped = usize::try_from(tail).map_or(0, |tail| entries.len().saturating_sub(tail));
    for entry in &entries[skipped..] {
        let (_time, _stream, tag, text) = entry.splitn(4, ' ').collect_tuple().unwrap();
        printed += text;
        if tag == "F" {
            printed.push('\n');
        }
    }
    printed
}

fn three_pods(scratch: &Scratch, options: &str) -> String {
    let of_node = |node| kubectl_logs(options, &format!("gpucaps-{node}"), &container_log(node));
    scratch.write("kubectl.log", (1..=3).map(of_node).join(""))
}

#[test]
fn the_kubernetes_recipe_returns_whole_reports() {
    let manifest = fs::read_to_string(root().join("deploy/daemonset.yaml")).unwrap();
    let (_, command) = manifest.split_once("kubectl logs ").unwrap();
    let (options, _) = command.split_once('|').unwrap();
    assert_has(options, &["--ignore-errors", "2>&1"]);

    let scratch = Scratch::new();
    let path = three_pods(&scratch, options);
    assert_has(
        &piped(&path, &["fleet", "-"]).exits(0).stdout,
        &["3 nodes, 24 GPUs"],
    );
    let listed = host_list(&path, &["--expect", "n1 n2 n3 n4"]).exits(1);
    assert_eq!(listed.stdout.trim(), "n4");
}

#[test]
fn the_tail_of_a_log_is_refused_with_the_remedy() {
    let scratch = Scratch::new();
    for options in ["--prefix", "--prefix --tail 1"] {
        let refused = piped(&three_pods(&scratch, options), &["check", "-"]).exits(2);
        assert_has(&refused.stderr, &["pod/gpucaps-3/gpucaps", "--tail=-1"]);
    }
}

#[test]
fn containers_log_files_are_read_as_they_are() {
    let scratch = Scratch::new();
    let logs = container_log(1) + &container_log(2);
    let whole = piped(&scratch.write("whole.log", &logs), &["fleet", "-"]).exits(0);
    assert_has(&whole.stdout, &["2 nodes, 16 GPUs"]);

    let without_last_piece = logs.lines().dropping_back(1).join("\n");
    let cut = piped(
        &scratch.write("cut.log", without_last_piece),
        &["fleet", "-"],
    )
    .exits(2);
    assert_has(&cut.stderr, &["truncated"]);
}

/// What `scontrol show` prints. For host lists it asks no daemon, but it does read its configuration.
fn scontrol_show(what: &str, list: &str) -> String {
    let scratch = Scratch::new();
    let mut configuration = "ClusterName=test\nSlurmctldHost=localhost\n".to_string();
    let unpacked = root().join(".tools/slurm");
    let mut command = Command::new("scontrol");
    if unpacked.exists() {
        command = Command::new(unpacked.join("scontrol"));
        command.env("LD_LIBRARY_PATH", &unpacked);
        configuration += &format!("PluginDir={}\n", unpacked.display());
    }
    command.env("SLURM_CONF", scratch.write("slurm.conf", configuration));
    output_of(command.args(["show", what, list]))
}

fn nodeset(option: &str, list: &str) -> String {
    output_of(Command::new("nodeset").args([option, list]))
}

/// scontrol exits 0 for a list that it refuses.
fn output_of(command: &mut Command) -> String {
    let run = Run::of(command).exits(0);
    assert_eq!(run.stderr, "", "{command:?}");
    run.stdout
}

const AWKWARD_NAME: &str = concat!(
    "n(0|00|1|01|001|2|02|9|09|10|010|98|99|098|099|100|101|999|1000)",
    "|r[12]n[1-3]",
    "|gpu-a100-(0[7-9]|1[01])",
    "|ip-10-1-[12]-([1-3]|10)(\\.ec2\\.internal)?",
    "|node0[1-3]\\.hpc\\.example\\.org",
    "|10\\.0\\.[01]\\.(9|10|11)",
    "|x1000c0s[01]b0n[01]|dgx_[12]|4gpu[12]|n|login|Zeus",
);

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn slurm_and_clustershell_agree_with_our_host_lists(
        hosts in prop::collection::btree_set(AWKWARD_NAME, 1..80),
    ) {
        let ours = HostSet::from_iter(&hosts);
        let list = ours.to_string();
        for expanded in [scontrol_show("hostnames", &list), nodeset("--expand", &list)] {
            prop_assert_eq!(
                expanded.split_whitespace().sorted().collect_vec(),
                hosts.iter().collect_vec(),
                "{}", list
            );
        }
        let plain = hosts.iter().join(",");
        for folded in [
            scontrol_show("hostlist", &plain),
            scontrol_show("hostlistsorted", &plain),
            nodeset("--fold", &plain),
        ] {
            prop_assert_eq!(HostSet::parse(&folded), Ok(ours.clone()), "{}", folded);
        }
    }
}
