//! What clush, pdsh, srun and kubectl print.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::support::{H100, line, load, prefixed, summary};
use crate::reports;

/// The stream with a report in place of each `<host>`.
fn read(stream: &str) -> Vec<String> {
    let mut text = String::new();
    for own in stream.lines() {
        match own.strip_suffix('>').and_then(|own| own.split_once('<')) {
            Some((label, host)) => text += &format!("{label}{}\n", line(host)),
            None => text += &format!("{own}\n"),
        }
    }
    summary(load(text))
}

#[test]
fn a_host_may_be_named_like_the_tool() {
    assert_eq!(
        read("srun01: <a>\nclush3: <b>\npdsh1: Killed\nroot@n1: <c>"),
        [
            "srun01/srun01 report of a",
            "clush3/clush3 report of b",
            "root@n1/n1 report of c",
            "pdsh1/pdsh1 says Killed",
        ]
    );
}

#[test]
fn a_host_that_failed_is_named() {
    for (failure, expected) in [
        (
            "n3: bash: gpucaps: not found",
            "n3/n3 says bash: gpucaps: not found",
        ),
        ("zeus: Killed", "zeus/zeus says Killed"),
        (
            "clush: n3: exited with exit code 1",
            "n3/n3 says exited with exit code 1",
        ),
        ("pdsh@admin: n3: ssh exited", "n3/n3 says ssh exited"),
        (
            "srun: error: Node failure on n3",
            "n3/n3 says Node failure on n3",
        ),
        (
            "ssh: connect to host n3 port 22: No",
            "n3/n3 says connect to host n3 port 22: No",
        ),
        (
            "srun: error: task 3 launch failed: Unspecified error",
            "3/- says task 3 launch failed: Unspecified error",
        ),
        (
            r#"pdsh@admin: gethostbyname("n3") failed"#,
            r#"n3/n3 says gethostbyname("n3") failed"#,
        ),
        (
            r#"error: container "b" in pod "a" is terminated"#,
            r#"pod/a/b/- says container "b" in pod "a" is terminated"#,
        ),
        (
            r#"Error from server: Get "https://n3:10250/containerLogs/x/a/b?tailLines=1": EOF"#,
            r#"pod/a/b/- says Get "https://n3:10250/containerLogs/x/a/b?tailLines=1": EOF"#,
        ),
        (
            "[pod/a/b] sh: 1: not found",
            "pod/a/b/- says sh: 1: not found",
        ),
    ] {
        assert_eq!(
            read(&format!("n1: <n1>\n{failure}")),
            ["n1/n1 report of n1", expected]
        );
        if !failure.starts_with("zeus") {
            assert_eq!(read(failure), [expected]);
            assert_eq!(read(&format!("<n1>\n{failure}"))[1], expected);
        }
    }
}

#[test]
fn noise_is_no_host() {
    for noise in [
        "Warning: Permanently added 'n1' (ED25519) to the list of known hosts.",
        "bash: warning: setlocale: LC_ALL: cannot change locale",
        "-bash: module: command not found",
        "perl: warning: Setting locale failed.",
        "Support: help@example.org",
        "direnv: loading ~/.envrc",
        "lua5.3: module not found",
        "H100: ready",
        "settings: {",
        "python3: can't open file 'motd.py'",
        "pdsh@admin: rcmd: socket: Permission denied",
        "slurmstepd-n1: error: *** STEP 7.0 ON n1 CANCELLED AT 2027-01-02T08:00:00 ***",
        r#"Error from server (NotFound): pods "gpucaps-x" not found"#,
        "/etc/profile: line 3: x: not found",
        "srun: warning: can't run 1 processes on 2 nodes, setting nnodes to 1",
        "srun: error: slurm_receive_msg: Socket timed out",
        "slurmstepd: error: execve(): gpucaps: No such file or directory",
    ] {
        let expected = ["n1/n1 report of n1".into(), format!("-/- says {noise}")];
        assert_eq!(read(&format!("{noise}\nn1: <n1>")), expected);
        let alone = read(noise);
        assert!(
            alone
                .iter()
                .any(|line| line.starts_with("-/file unreadable")),
            "{noise}"
        );
    }
    assert_eq!(
        read(" 0: <n1>\nmount2: failed\n10: Killed"),
        [
            "0/- report of n1",
            "-/- says mount2: failed",
            "10/- says Killed"
        ]
    );
}

#[test]
fn a_word_is_a_host_among_hosts_that_are_named_by_words() {
    assert_eq!(
        read("hera: <hera>\nzeus: out of memory\nSupport: call us"),
        [
            "hera/hera report of hera",
            "zeus/zeus says out of memory",
            "-/- says Support: call us"
        ]
    );
}

#[test]
fn what_a_task_printed_is_of_the_hosts_that_srun_names_for_it() {
    let errors = "srun: error: n2: task 1: Killed\nsrun: error: n[3-5]: tasks 2-3,10: Killed";
    assert_eq!(
        read(&format!(" 1: a\n 3: b\n 4: c\n10: d\n{errors}"))[..6],
        [
            "1/n2 says a",
            "n3/n3 says task 3: b",
            "n4/n4 says task 3: b",
            "n5/n5 says task 3: b",
            "4/- says c",
            "-/- says task 10: d"
        ]
    );
}

#[test]
fn a_line_with_no_end_does_not_take_the_next_report() {
    let cut = &line("n1")[..30];
    assert_eq!(
        read("[pod/a/c] unable to retrieve container logs for containerd://35[pod/b/c] <n2>"),
        [
            "pod/b/c/- report of n2",
            "pod/a/c/- says unable to retrieve container logs for containerd://35"
        ]
    );
    assert_eq!(
        read(&format!("[pod/a/c] {cut}[pod/b/c] <n2>")),
        [
            "pod/b/c/- report of n2",
            "pod/a/c/- unreadable: it is truncated: the JSON stops at line 1, column 30"
        ]
    );
    let from_pdsh = read(&format!("n1: {cut}n2: <n2>"));
    assert_eq!(from_pdsh[0], "-/- report of n2");
    assert!(from_pdsh[1].starts_with("n1/n1 unreadable"));
    assert_eq!(read("clush: 5/5\rn1: <n1>")[0], "n1/n1 report of n1");
}

#[test]
fn standard_error_between_the_parts_of_a_report_is_left_out_of_it() {
    let whole = line("n1");
    let (first, second) = whole.split_at(whole.find("n1").unwrap());
    assert_eq!(
        read(&format!("0: {first}\n0: a warning\n0: {second}")),
        ["0/- report of n1", "0/- says a warning"]
    );
    let time = "2027-01-02T08:00:00.1Z";
    assert_eq!(
        read(&format!(
            "{time} stdout P {first}\n{time} stderr F a warning\n{time} stdout F {second}"
        )),
        ["-/- report of n1"]
    );
}

#[test]
fn a_cut_report_does_not_take_the_next_with_it() {
    let cut = &line("n1")[..30];
    assert_eq!(
        read(&format!("{cut}\n<n2>")),
        [
            "-/- report of n2",
            "-/- unreadable: it is truncated: the JSON stops at line 2, column 0"
        ]
    );
    assert_eq!(
        read(&format!("n2: <n2>\nn1: {cut}\nn3: <n3>")),
        [
            "n2/n2 report of n2",
            "n3/n3 report of n3",
            "n1/n1 unreadable: it is truncated: the JSON stops at line 2, column 30"
        ]
    );
}

#[test]
fn mixed_lines_of_long_reports_are_put_together() {
    let expected = reports(H100.as_bytes()).unwrap().remove(0);
    let compact = serde_json::to_string(&expected).unwrap();
    let parts = compact
        .as_bytes()
        .chunks(1024)
        .map(String::from_utf8_lossy)
        .join("\n");
    for text in [&parts, H100] {
        let [first, second] = ["0: ", "1: "].map(|label| prefixed(label, text));
        let mixed = first.lines().interleave(second.lines()).join("\n");
        let stream = format!("{mixed}\n{}{text}", prefixed("2: ", text));
        let stream = stream.replace(&format!("\n{parts}"), &format!("\n{compact}"));
        assert!(reports(stream.as_bytes()).unwrap() == vec![expected.clone(); 4]);
        assert_eq!(summary(load(stream)).len(), 4);
    }
}

#[test]
fn each_host_of_a_range_has_its_own_problem() {
    for (failure, text) in [
        ("clush: n[3,5] (2): command timeout", "command timeout"),
        (
            "srun: error: n[3,5]: tasks 2-3: Killed",
            "tasks 2-3: Killed",
        ),
        (
            "srun: error: Nodes n3,n5 are still not ready",
            "Nodes n3,n5 are still not ready",
        ),
    ] {
        let expected = ["n3", "n5"].map(|host| format!("{host}/{host} says {text}"));
        assert_eq!(read(failure), expected);
    }
    for list in ["n[1-9/0]", "n[1-4000000000]"] {
        let lines = read(&format!("n1: <n1>\nclush: {list} (9): command timeout"));
        assert!(
            lines[1].starts_with("-/- unreadable: it names failed hosts"),
            "{lines:?}"
        );
    }
}

#[test]
fn a_name_that_may_be_a_hosts_is_one() {
    for (host, said) in [
        ("gpu-7x", "Authorised users only"),
        ("10.0.0.7", "out of memory"),
        ("DGX1", "Input/output error"),
        ("rack1.3", "Killed"),
        ("zeus", "root@zeus: Permission denied (publickey)."),
    ] {
        assert_eq!(
            read(&format!("n1: <n1>\n{host}: {said}"))[1],
            format!("{host}/{host} says {said}")
        );
    }
    assert_eq!(read("DGX1: <a>\nDGX2: hello")[1], "DGX2/DGX2 says hello");
    assert_eq!(
        read("n1: <a>\nzeus: hello\nclush: zeus: exited")[1],
        "zeus/zeus says hello"
    );
}

#[test]
fn an_unlabelled_report_does_not_take_the_lines_after_it() {
    let failure = "Welcome\nn4: bash: gpucaps: command not found";
    for report in [line("n1"), H100.into(), H100.replace("  ", "")] {
        for after in ["", "\nn2: <n2>"] {
            let lines = read(&format!("{report}\n{failure}{after}"));
            assert!(
                lines.contains(&"n4/n4 says bash: gpucaps: command not found".into()),
                "{lines:?}"
            );
        }
    }
    assert_eq!(read("<n1>\n 3: oom\nWelcome\n10: <n2>")[2], "3/- says oom");
}

#[test]
fn json_in_a_banner_is_no_report() {
    assert_eq!(read("n1: {\nn1: <n1>"), ["n1/n1 report of n1"]);
    assert_eq!(
        read("n1: {\nn1:   \"motd\": 1\nn1: }\nn1: <n1>"),
        [
            "n1/n1 report of n1",
            "n1/n1 says {",
            "n1/n1 says \"motd\": 1",
            "n1/n1 says }"
        ]
    );
    assert_eq!(
        read("settings: {\n  \"a\": 1\n}\n<n1>"),
        ["-/file report of n1"]
    );
    for cut in [
        "n2: {",
        "n2: {\nn2:   \"schema_ver",
        "n2: {\"col",
        "n2: <n2>\nn2: {",
    ] {
        let lines = read(&format!("n1: <n1>\n{cut}"));
        assert!(
            lines
                .last()
                .unwrap()
                .starts_with("n2/n2 unreadable: it is truncated"),
            "{lines:?}"
        );
    }
}

#[test]
fn a_tools_error_beside_its_hosts_report_is_a_message() {
    let error = "Failed to initialize NVML: Driver/library version mismatch";
    assert_eq!(
        read(&format!("n1: {error}\nn1: <n1>\nn2: {error}")),
        [
            "n1/n1 report of n1",
            "n2/n2 report of -",
            &format!("n1/n1 says {error}")
        ]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_input_yields_nothing(text in r#"(\{|\}|\n| |"|n1: |0: |srun: |clush: |\[pod/a\] |é|\{"schema_version":1|<script id="reports">|</html>|:|error: |\r){0,12}"#) {
        prop_assert!(!summary(load(text)).is_empty());
    }
}
