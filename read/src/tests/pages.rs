//! Saved pages of the viewer.

use std::io::Read;

use base64::prelude::*;
use schema::{Location, Problem};

use super::support::{H100, line, load, summary};
use crate::page::{Packer, unpack};
use crate::{Loaded, LoadedReport, ReadError, reports};

fn page(batches: &str) -> String {
    // Older pages hold the examples as text, after the reports.
    include_str!("../../../index.html")
        .replace("{{reports}}", batches)
        .replace("{{wasm}}", &line("example"))
}

#[test]
fn reports_and_problems_come_back_whole_and_like_reports_weigh_little() {
    let loaded = LoadedReport {
        location: Location {
            path: "a.log".into(),
            label: Some("n1".into()),
            host: Some("n1".into()),
        },
        report: reports(H100.as_bytes()).unwrap().remove(0),
        selector: Some("0".into()),
    };
    let problems = vec![Problem::CutOff {
        location: Location::new("b.txt"),
    }];
    let mut packer = Packer::default();
    for _ in 0..100 {
        packer.add(loaded.clone());
    }
    packer.add_problems(&problems);
    let lines = packer.finish();
    assert!(lines.len() < 100 * 1000);

    let expected = Loaded::new(vec![loaded; 100], problems);
    let mut unpacked = Loaded::default();
    for line in lines.lines() {
        unpacked.append(unpack(line));
    }
    assert!(unpacked == expected);
    assert!(load(page(&lines)) == expected);
}

#[test]
fn a_page_of_the_first_release_is_read() {
    let batch = format!(
        r#"{{"devices":[[{{"cuda.attribute_120":1}},{{}}]],"links":[[]],"reports":[[{{"origin":"n1.json","selector":null,"report":{}}},[0],0]]}}"#,
        line("n1").replace("[]", r#"[{"id":"gpu0","name":"GPU"}]"#)
    );
    let mut packed = Vec::new();
    let mut encoder = flate2::read::DeflateEncoder::new(batch.as_bytes(), Default::default());
    encoder.read_to_end(&mut packed).unwrap();
    let (loaded, problems) = load(page(&BASE64_STANDARD.encode(packed))).into_parts();
    assert_eq!(*problems, []);
    assert_eq!(loaded[0].location, Location::new("n1.json"));
    assert_eq!(
        loaded[0].report.devices[0].flag(schema::keys::cuda::CLUSTER_LAUNCH),
        Some(true)
    );
}

#[test]
fn the_examples_never_stand_in_for_a_page_that_is_empty_or_damaged() {
    assert_eq!(reports(page("").as_bytes()), Err(ReadError::EmptyPage));
    let mut packer = Packer::default();
    packer.add(load(line("n1")).into_parts().0.remove(0));
    let batch = packer.finish();
    let whole = page(&batch);

    let cut = &whole[..whole.find(&batch).unwrap() + batch.len()];
    assert_eq!(
        summary(load(cut)),
        [
            "-/file report of n1",
            "-/- unreadable: the page is damaged: it is truncated"
        ]
    );
    assert!(matches!(
        reports(page(&batch[8..]).as_bytes()),
        Err(ReadError::DamagedPage(_))
    ));
    assert_eq!(
        reports(format!("{}\n{whole}{whole}", line("n0")).as_bytes())
            .unwrap()
            .len(),
        3
    );
}
