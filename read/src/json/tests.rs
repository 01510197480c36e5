use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use schema::Report;
use serde_json::{Value as Json, json};

use super::Walker;
use crate::upgrade;

/// Small, so that a random edit often lands on the structure, and with every field.
fn sample(number: u32) -> Json {
    let device = |id: &str| {
        json!({
            "id": id, "name": "GPU \"é\"", "parent": null, "colour": ["green", {"}": "]"}],
            "identity": {"cuda.index": 1, "cuda.uuid": format!("GPU-{number}"), "later.id": [1, 2]},
            "properties": {"cuda.attribute_120": 1, "nvml.architecture": "value_9", "a.b": number % 2},
            "readings": {"nvml.gpu_recovery_action": "value_1", "nvml.power_usage": number, "z.z": 1.5},
            "unavailable": {"nvml.serial": {"reason": "error", "detail": "f returned 15", "since": 3}},
            "precision": {"cuda.clock_rate": 0.5},
        })
    };
    json!({
        "schema_version": 1,
        "tool": {"name": "gpucaps", "version": "0.1.0"},
        "collected_at": "2027-01-02T08:00:00Z",
        "redacted": true,
        "host": {"name": "n1", "labels": {"a": "b"}, "properties": {"host.memory": number}, "rack": 4},
        "sources": [{"name": "cuda", "status": "failed", "detail": "cuInit returned 803", "elapsed_ms": number}],
        "devices": [device("gpu0"), device("gpu1"), {"id": "cpu0", "name": "", "identity": {}}],
        "links": [{"from": "gpu0", "to": "gpu1", "source": "cuda", "properties": {"opencl.type": ["bit_2"]}}],
        "signature": {"by": "x"},
    })
}

fn layouts(json: &Json) -> [String; 4] {
    let indented = format!("{json:#}");
    [
        json.to_string(),
        indented.replace('\n', "\r\n"),
        indented.replace('\n', "\t\n").replace("\": ", "\" : "),
        indented,
    ]
}

fn by_serde(json: &[u8]) -> Option<Report> {
    let mut report = serde_json::from_slice(json).ok()?;
    upgrade::report(&mut report);
    Some(report)
}

fn by_walker(walker: &mut Walker, json: &[u8]) -> Option<Report> {
    let (report, after) = walker.read(json)?;
    after
        .iter()
        .all(|byte| b" \t\r\n".contains(byte))
        .then_some(report)
}

#[test]
fn the_walker_reads_every_layout_itself() {
    let mut walker = Walker::default();
    // Each number is the start of the next, which a comparison of bytes must not be fooled by.
    for number in [1, 12, 125, 12] {
        for text in layouts(&sample(number)) {
            let expected = by_serde(text.as_bytes()).unwrap();
            assert_eq!(
                by_walker(&mut walker, text.as_bytes()),
                Some(expected.clone())
            );
            assert_eq!(by_walker(&mut walker, text.as_bytes()), Some(expected));
        }
    }
}

#[test]
fn like_devices_share_their_blocks() {
    let mut walker = Walker::default();
    let [first, _, third] = [1, 2, 3]
        .map(|number| by_walker(&mut walker, sample(number).to_string().as_bytes()).unwrap());
    assert!(std::ptr::eq(
        &*first.devices[0].properties,
        &*third.devices[1].properties
    ));
}

fn any_edit() -> impl Strategy<Value = (Index, usize, Vec<u8>)> {
    let snippets: &[&[u8]] = &[
        b"",
        b" ",
        b"\n",
        b"\x0c",
        b",",
        b":",
        b"{",
        b"}",
        b"[",
        b"]",
        b"\"",
        b"\\",
        b"\\u0061",
        b"0",
        b"7",
        b".5",
        b"e9",
        b"-",
        b"null",
        b"\xff",
        b"\"name\":\"x\",",
        b"\"a.b\":2,",
        b"\"cuda.attribute_120\":0,",
    ];
    let snippet = prop::sample::select(snippets).prop_map(Vec::from);
    (any::<Index>(), 0..3_usize, snippet)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 400, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_warm_reader_and_plain_serde_agree_or_both_refuse(
        layout in 0..4_usize,
        inputs in prop::collection::vec((0..30_u32, prop::collection::vec(any_edit(), 0..3)), 1..8),
    ) {
        let mut walker = Walker::default();
        for (number, edits) in inputs {
            let mut bytes = layouts(&sample(number))[layout].clone().into_bytes();
            for (at, length, snippet) in edits {
                let start = at.index(bytes.len());
                bytes.splice(start..bytes.len().min(start + length), snippet);
            }
            let expected = by_serde(&bytes);
            if let Some(report) = by_walker(&mut walker, &bytes) {
                prop_assert_eq!(Some(report), expected.clone());
            }
            // What the walker leaves to serde must come out the same too.
            if let Some(report) = expected {
                let found = super::search(&mut walker, str::from_utf8(&bytes).unwrap(), 0);
                prop_assert_eq!(found.reports, [super::accept(report)]);
            }
        }
    }
}
