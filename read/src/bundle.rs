//! Reports packed for the viewer's page: in batches, each with its distinct blocks once, compressed, as a line of text.
//!
//! A batch stands by itself, so a page can leave a large fleet packed and open only the reports that are looked at.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use base64::prelude::*;
use serde::{Deserialize, Serialize};

use crate::read::blocks;
use crate::{Link, MAX_STREAM_BYTES, ReadError, Report, Unavailable, Values};

/// Enough for the blocks to weigh little, and few enough to open without a pause.
const BATCH_SIZE: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bundled {
    pub origin: String,
    /// The devices that the page opens on, if they were chosen.
    pub selector: Option<String>,
    pub report: Report,
}

#[derive(Default, Serialize, Deserialize)]
struct Batch {
    devices: Vec<DeviceBlocks>,
    links: Vec<Links>,
    /// Each report without its blocks, and the positions of those of its devices and of its links.
    reports: Vec<(Bundled, Vec<usize>, usize)>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct DeviceBlocks(
    #[serde(deserialize_with = "blocks::shared_values")] Arc<Values>,
    #[serde(deserialize_with = "blocks::shared_reasons")] Arc<BTreeMap<String, Unavailable>>,
);

#[derive(PartialEq, Serialize, Deserialize)]
struct Links(#[serde(deserialize_with = "blocks::shared_links")] Arc<Vec<Link>>);

#[derive(Default)]
pub struct Packer {
    batch: Batch,
    lines: String,
}

impl Packer {
    pub fn add(&mut self, mut bundled: Bundled) {
        use std::mem::take;
        let devices = bundled.report.devices.iter_mut().map(|device| {
            position(
                &mut self.batch.devices,
                DeviceBlocks(take(&mut device.properties), take(&mut device.unavailable)),
            )
        });
        let devices = devices.collect();
        let links = position(
            &mut self.batch.links,
            Links(take(&mut bundled.report.links)),
        );
        self.batch.reports.push((bundled, devices, links));
        if self.batch.reports.len() == BATCH_SIZE {
            self.close_batch();
        }
    }

    /// A line for each batch.
    pub fn finish(mut self) -> String {
        if !self.batch.reports.is_empty() {
            self.close_batch();
        }
        self.lines
    }

    fn close_batch(&mut self) {
        let json = serde_json::to_vec(&std::mem::take(&mut self.batch)).expect("reports are JSON");
        let mut packed = Vec::new();
        flate2::read::DeflateEncoder::new(&json[..], flate2::Compression::new(3))
            .read_to_end(&mut packed)
            .expect("memory can be read");
        BASE64_STANDARD.encode_string(packed, &mut self.lines);
        self.lines.push('\n');
    }
}

fn position<T: PartialEq>(known: &mut Vec<T>, block: T) -> usize {
    known
        .iter()
        .rposition(|other| *other == block)
        .unwrap_or_else(|| {
            known.push(block);
            known.len() - 1
        })
}

pub fn unpack(line: &str) -> Result<Vec<Bundled>, ReadError> {
    let damaged = |cause: String| ReadError::Io(format!("the page is damaged: {cause}"));
    let (packed, mut json) = (
        BASE64_STANDARD
            .decode(line)
            .map_err(|error| damaged(error.to_string()))?,
        String::new(),
    );
    flate2::bufread::DeflateDecoder::new(&packed[..])
        .take(MAX_STREAM_BYTES)
        .read_to_string(&mut json)?;
    let batch: Batch = serde_json::from_str(&json).map_err(|error| damaged(error.to_string()))?;
    let whole = |(mut bundled, devices, links): (Bundled, Vec<usize>, usize)| {
        for (device, position) in bundled.report.devices.iter_mut().zip(devices) {
            let DeviceBlocks(properties, unavailable) = batch.devices.get(position)?;
            (device.properties, device.unavailable) = (properties.clone(), unavailable.clone());
        }
        bundled.report.links = batch.links.get(links)?.0.clone();
        Some(bundled)
    };
    batch
        .reports
        .into_iter()
        .map(whole)
        .collect::<Option<_>>()
        .ok_or_else(|| damaged("a block is missing".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_come_back_whole_and_like_ones_weigh_little() {
        let report = crate::read(include_bytes!("../../examples/h100.json"))
            .unwrap()
            .remove(0);
        let bundled = Bundled {
            origin: "a.json".into(),
            selector: Some("0".into()),
            report,
        };
        let mut packer = Packer::default();
        (0..100).for_each(|_| packer.add(bundled.clone()));
        let lines = packer.finish();
        assert!(lines.len() < 100 * 1000);
        assert!(
            lines
                .lines()
                .flat_map(|line| unpack(line).unwrap())
                .eq(vec![bundled; 100])
        );
    }
}
