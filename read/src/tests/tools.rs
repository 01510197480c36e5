//! Other tools' output: whose it is, and what is joined.

use itertools::Itertools;
use schema::ErrorCause;

use super::support::{DEVICE_QUERY, H200_NVIDIA_SMI, NVIDIA_SMI, line, load, prefixed, summary};
use crate::{InputFile, ReadError, Reader, locate, reports};

fn files(texts: &[(&str, &str)]) -> Vec<InputFile> {
    let paths = texts.iter().map(|(path, _)| path.to_string()).collect_vec();
    let located = locate(&paths).into_iter().zip(texts);
    located
        .map(|(location, (_, text))| InputFile {
            location,
            bytes: text.as_bytes().into(),
        })
        .collect()
}

#[test]
fn a_label_before_every_line_names_the_host() {
    for prefix in ["n1: ", "[10:00:01] n1: ", "n1: 2027-01-02T10:00:01Z "] {
        let labelled = prefixed(prefix, DEVICE_QUERY);
        assert!(
            reports(labelled.as_bytes()) == reports(DEVICE_QUERY.as_bytes()),
            "{prefix}"
        );
        assert_eq!(summary(load(labelled)), ["n1/n1 report of -"]);
    }
}

#[test]
fn each_host_of_a_stream_has_its_own_report() {
    let (first, second) = (
        prefixed("n1: ", NVIDIA_SMI),
        prefixed("n2: ", H200_NVIDIA_SMI),
    );
    let stream = first.lines().interleave(second.lines()).join("\n")
        + "\nn3: Failed to initialize NVML: Driver/library version mismatch\nn4: bash: nvidia-smi: not found\n";
    assert_eq!(
        summary(load(&stream)),
        [
            "n1/n1 report of -",
            "n2/n2 report of -",
            "n3/n3 report of -",
            "n4/n4 says bash: nvidia-smi: not found"
        ]
    );
    let (loaded, _) = load(&stream).into_parts();
    assert!(loaded[1].report == reports(H200_NVIDIA_SMI.as_bytes()).unwrap()[0]);
    assert_eq!(
        loaded[2].report.sources[0].cause(),
        Some(ErrorCause::VersionMismatch)
    );
}

#[test]
fn several_machines_in_a_file_do_not_share_its_name() {
    assert_eq!(summary(load(NVIDIA_SMI)), ["-/file report of -"]);
    assert_eq!(summary(load(NVIDIA_SMI.repeat(2))), ["-/- report of -"; 2]);
    for text in [
        format!("{NVIDIA_SMI}{}", line("n1")),
        format!("{}\n{NVIDIA_SMI}", line("n1")),
    ] {
        assert_eq!(
            summary(load(text)),
            ["-/file report of n1", "-/- report of -"]
        );
    }
}

#[test]
fn cut_off_output_gives_its_report_and_says_so() {
    let cut = NVIDIA_SMI.lines().take(30).join("\n");
    assert_eq!(
        summary(load(&cut)),
        ["-/file report of -", "-/file cut off"]
    );
    assert!(matches!(
        reports(cut.as_bytes()),
        Err(ReadError::Incomplete(_))
    ));

    let (loaded, _) = load(&cut).into_parts();
    let imported = serde_json::to_string(&loaded[0].report).unwrap();
    assert_eq!(summary(load(imported)), summary(load(&cut)));
}

#[test]
fn the_files_of_a_host_become_one_machine() {
    let read = |texts| Reader::default().read_together(&files(texts));
    let (joined, problems) = read(&[
        ("r/a/deviceQuery.txt", DEVICE_QUERY),
        ("r/a/smi.txt", NVIDIA_SMI),
    ])
    .into_parts();
    assert!(problems.is_empty());
    let [only] = &joined[..] else {
        panic!("{} reports", joined.len())
    };
    assert_eq!(
        (&*only.location.path, only.location.host.as_deref()),
        ("r/a", Some("a"))
    );
    assert_eq!(
        (only.report.sources.len(), only.report.devices.len()),
        (2, 1)
    );

    let apart = read(&[
        ("a/deviceQuery.txt", DEVICE_QUERY),
        ("a/smi.txt", H200_NVIDIA_SMI),
        ("a/clinfo.txt", ""),
    ]);
    assert_eq!(
        summary(apart),
        [
            "-/a report of -",
            "-/a report of -",
            "-/a unreadable: it is empty"
        ]
    );
}

#[test]
fn joining_on_demand_says_why_it_cannot() {
    let labelled = prefixed("n1: ", DEVICE_QUERY);
    for (second, why) in [
        (DEVICE_QUERY.into(), "there are two outputs of deviceQuery"),
        (
            H200_NVIDIA_SMI.into(),
            "one output has H100 80GB HBM3 where another has H200",
        ),
        (
            prefixed("n2: ", NVIDIA_SMI),
            "one output is from n1 and another from n2",
        ),
        (line("n1"), "b.txt: it is a gpucaps report already"),
        (String::new(), "b.txt: it is empty"),
    ] {
        let error = Reader::default()
            .join(&files(&[("a.txt", &labelled), ("b.txt", &second)]))
            .unwrap_err();
        assert!(error.to_string().starts_with(why), "{error}");
    }
}

#[test]
fn a_damaged_output_spares_the_others() {
    let damaged = "<?xml version=\"1.0\" ?>\n<nvidia_smi_log>\n<gpu></wrong>\n";
    let lines = summary(load(format!("{damaged}{DEVICE_QUERY}")));
    assert_eq!(lines[0], "-/file report of -");
    assert!(
        lines[1].contains("damaged output of nvidia-smi"),
        "{lines:?}"
    );
}
