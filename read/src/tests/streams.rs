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
        (
            "clush: n[3,5] (2): command timeout",
            "n[3,5]/n[3,5] says command timeout",
        ),
        ("pdsh@admin: n3: ssh exited", "n3/n3 says ssh exited"),
        (
            "srun: error: n[3-5]: tasks 2-4: Killed",
            "n[3-5]/n[3-5] says tasks 2-4: Killed",
        ),
        (
            "srun: error: Node failure on n3",
            "n3/n3 says Node failure on n3",
        ),
        (
            "ssh: connect to host n3 port 22: No",
            "n3/n3 says connect to host n3 port 22: No",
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
        "/etc/profile: line 3: x: not found",
        "srun: warning: can't run 1 processes on 2 nodes, setting nnodes to 1",
        "srun: error: slurm_receive_msg: Socket timed out",
        "slurmstepd: error: execve(): gpucaps: No such file or directory",
    ] {
        let expected = ["n1/n1 report of n1".into(), format!("-/- says {noise}")];
        assert_eq!(read(&format!("{noise}\nn1: <n1>")), expected);
        assert!(read(noise)[0].starts_with("-/file unreadable"), "{noise}");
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

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_input_yields_nothing(text in r#"(\{|\}|\n| |"|n1: |0: |srun: |clush: |\[pod/a\] |é|\{"schema_version":1|<script id="reports">|</html>|:|error: |\r){0,12}"#) {
        prop_assert!(!summary(load(text)).is_empty());
    }
}
