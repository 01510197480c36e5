//! Files that hold one report, or nothing.

use std::io::Read;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schema::{ErrorCause, Report, SourceId};
use serde_json::{Value as Json, json};

use super::support::{H100, line, load, prefixed, summary};
use crate::{MAX_DEVICES, MAX_DOCUMENT_BYTES, ReadError, Splitter, reports};

fn sample() -> Json {
    json!({
        "schema_version": 1,
        "tool": {"name": "gpucaps", "version": "9.0.0", "commit": "abc"},
        "host": {"name": "node017", "properties": {}, "rack": 4},
        "sources": [{"name": "cuda", "status": "ok", "retries": 2}],
        "devices": [{
            "id": "gpu0", "name": "GPU", "identity": {}, "readings": {}, "colour": ["green"],
            "properties": {"cuda.attribute_400": 7, "future.key": [1.5, 2]},
            "unavailable": {"nvml.serial": {"reason": "asleep", "since": 3}}
        }],
        "links": [{"from": "gpu0", "to": "gpu0", "source": "cuda", "properties": {}, "hops": 0}],
        "signature": {"by": "x"}
    })
}

/// As gpucaps writes it, with the version first.
fn saved() -> String {
    serde_json::to_string(&read_json(&sample()).unwrap()[0]).unwrap()
}

fn read_json(json: &Json) -> Result<Vec<Report>, ReadError> {
    reports(json.to_string().as_bytes())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(bytes, flate2::Compression::fast());
    encoder.read_to_end(&mut packed).unwrap();
    packed
}

#[test]
fn fields_and_keys_of_a_later_release_are_kept() {
    assert_eq!(json!(read_json(&sample()).unwrap()[0]), sample());
}

#[test]
fn reports_of_every_format_are_written_back_unchanged() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/formats/1");
    let mut causes = Vec::new();
    for file in std::fs::read_dir(folder).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        let report = reports(&bytes).unwrap().remove(0);
        assert!(json!(report) == serde_json::from_slice::<Json>(&bytes).unwrap());
        let cuda = report
            .sources
            .iter()
            .find(|source| source.name == SourceId::Cuda);
        causes.extend(cuda.and_then(|source| source.cause()));
    }
    assert_eq!(causes, [ErrorCause::FabricNotReady]);
}

#[test]
fn numbered_ids_and_bits_get_their_names() {
    let mut json = sample();
    json["devices"][0]["properties"] = json!({
        "cuda.attribute_120": 1, "opencl.type": ["bit_2", "bit_40"], "nvml.architecture": "value_9"
    });
    assert_eq!(
        json!(read_json(&json).unwrap()[0].devices[0].properties),
        json!({"cuda.cluster_launch": true, "opencl.type": ["bit_40", "gpu"], "nvml.architecture": "hopper"})
    );
}

#[test]
fn a_newer_format_is_refused_whatever_its_shape() {
    let other_shape = json!({"devices": "other", "schema_version": 2});
    assert_eq!(read_json(&other_shape), Err(ReadError::Newer(2)));
    let mut json = sample();
    json["schema_version"] = 3.into();
    assert_eq!(read_json(&json), Err(ReadError::Newer(3)));
}

#[test]
fn a_wrong_value_is_named_with_its_line_in_the_input() {
    let damaged = H100.replace("\"cuda.warp_size\": 32", "\"cuda.warp_size\": null");
    let input = format!("$ gpucaps collect\n{H100}{damaged}");
    let Err(ReadError::Invalid { line, cause, .. }) = reports(input.as_bytes()) else {
        panic!("it was not refused as invalid");
    };
    assert!(
        cause.starts_with("cuda.warp_size: invalid type: null"),
        "{cause}"
    );
    assert_eq!(
        input.lines().nth(line - 1).unwrap().trim(),
        "\"cuda.warp_size\": null,"
    );
}

#[test]
fn deep_nesting_overflows_nothing() {
    let deep = format!("{}{}", "[".repeat(500_000), "]".repeat(500_000));
    for place in ["[1.5,2]", "[\"green\"]"] {
        let read = reports(saved().replace(place, &deep).as_bytes());
        assert!(matches!(read, Err(ReadError::Invalid { .. })));
    }
}

#[test]
fn limits_are_kept() {
    let mut json = sample();
    json["devices"] = vec![json!({"id": "", "name": ""}); MAX_DEVICES + 1].into();
    assert_eq!(read_json(&json), Err(ReadError::TooManyDevices));

    let endless_line = Splitter::new(Default::default(), std::io::repeat(b' '));
    let loaded = endless_line.map(|piece| summary(crate::Reader::default().read_piece(piece)));
    let limit = format!("larger than the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20);
    assert!(matches!(&loaded.flatten().collect::<Vec<_>>()[..], [only] if only.contains(&limit)));
}

#[test]
fn other_files_are_told_apart() {
    for empty in ["", " \n"] {
        assert_eq!(reports(empty.as_bytes()), Err(ReadError::Empty));
    }
    for (other, why) in [
        ("\nhello", "line 2 is \"hello\""),
        ("[1]", "line 1 is \"[1]\""),
        ("name: x\nversion: 2\n", "line 1 is \"name: x\""),
        (
            r#"{"name": "package"}"#,
            "the JSON has no \"schema_version\"",
        ),
        (r#"{"devices": []}"#, "the JSON has no \"schema_version\""),
        (
            "a\0b\0",
            "it is not text, or is UTF-16 with no byte-order mark",
        ),
    ] {
        assert_eq!(
            reports(other.as_bytes()),
            Err(ReadError::Unknown(why.into()))
        );
    }
}

#[test]
fn a_report_as_it_arrives_reads_like_the_clean_file() {
    for clean in [format!("{:#}", sample()), saved()] {
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let arrivals: [Vec<u8>; 10] = [
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.into(),
            gzip(clean.as_bytes()),
            format!("me@box:~$ gpucaps collect\n{clean} ok\nme@box:~$ ").into(),
            format!("Mine:\n```json\n{clean}\n```\n").into(),
            prefixed("> ", &clean).into(),
            prefixed("\x1b[37m", &clean).into(),
            prefixed("2027-01-02T10:00:01Z ", &clean).into(),
            prefixed("[10:00:01] n1: ", &clean).into(),
            clean.replace("  ", "").into(),
        ];
        for (number, arrival) in arrivals.iter().enumerate() {
            assert_eq!(reports(arrival), read_json(&sample()), "arrival {number}");
        }
    }
}

#[test]
fn a_damaged_archive_gives_what_came_before_the_damage() {
    let mut packed = gzip(format!("{}\n{}\n", line("n1"), line("n2")).as_bytes());
    packed.truncate(packed.len() - 4);
    let lines = summary(load(packed));
    assert_eq!(lines[..2], ["-/- report of n1", "-/- report of n2"]);
    assert!(lines[2].contains("unreadable"));
}

#[test]
fn only_a_file_of_one_report_is_named_after_its_host() {
    assert_eq!(summary(load(line("n1"))), ["-/file report of n1"]);
    assert_eq!(summary(load("")), ["-/file unreadable: it is empty"]);
    for separator in ["\n", ""] {
        assert_eq!(
            summary(load([line("n1"), line("n2")].join(separator))),
            ["-/- report of n1", "-/- report of n2"]
        );
    }
}

#[test]
fn a_report_cut_anywhere_is_noticed_and_spares_its_neighbour() {
    let good = line("n1");
    for whole in [
        saved(),
        sample().to_string(),
        format!("{:#}", sample()),
        H100[..200].into(),
    ] {
        for length in 1..whole.len() {
            let cut = &whole[..length];
            for text in [
                format!("{good}\n{cut}"),
                format!("{good}{cut}\n"),
                format!("{good}\n{cut}\nWelcome\n"),
                format!("{cut}\n{good}"),
                format!("{cut}{good}"),
            ] {
                let lines = summary(load(&text));
                let count = |part: &str| lines.iter().filter(|line| line.contains(part)).count();
                assert!(
                    count("report of n1") == 1 && count("unreadable") > 0,
                    "{text}: {lines:?}"
                );
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_report_cut_anywhere_is_called_truncated(length in 2..saved().len(), ending in "\n?") {
        let read = reports(format!("{}{ending}", &saved()[..length]).as_bytes());
        prop_assert!(matches!(read, Err(ReadError::Truncated { .. })), "{read:?}");
    }
}
