//! Turns the bytes of a file into reports: gpucaps' own, alone or in a stream, and other tools' output.

pub(crate) mod blocks;
mod json;
mod labelled;
mod quick;

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use self::labelled::{Demultiplexer, Piece};
use crate::{Report, SCHEMA_VERSION, import};

/// The largest single report or tool output. A report of eight GPUs takes a third of a megabyte.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;
/// The largest stream of reports, after any decompression. One of 100,000 GPUs takes 3 GiB.
pub const MAX_STREAM_BYTES: u64 = 16 << 30;
/// The most devices and partitions in one report.
pub const MAX_DEVICES: usize = 4096;
/// How deep JSON and XML may nest. Reports go five deep.
pub const MAX_DEPTH: usize = 128;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ReadError {
    #[error("it is empty")]
    Empty,
    #[error("it is larger than the limit of {} MiB for one report, or {} GiB for a stream of them", MAX_DOCUMENT_BYTES >> 20, MAX_STREAM_BYTES >> 30)]
    TooLarge,
    #[error("it has more devices than the limit of {MAX_DEVICES}")]
    TooManyDevices,
    #[error("it nests deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error(
        "it is not a gpucaps report, or the output of clinfo, rocminfo, hipInfo, deviceQuery, nvidia-smi -q or CuPy: {0}"
    )]
    Unknown(String),
    #[error("it is {what}, which holds too little: run `{command}` instead")]
    WrongChoice {
        what: &'static str,
        command: &'static str,
    },
    #[error("it is truncated: the JSON stops at line {line}, column {column}")]
    Truncated { line: usize, column: usize },
    #[error(
        "it has format version {0}, newer than the version {SCHEMA_VERSION} that this gpucaps reads: upgrade gpucaps"
    )]
    Newer(u64),
    #[error("it is not a valid report: {cause} at line {line}, column {column}")]
    Invalid {
        line: usize,
        column: usize,
        cause: String,
    },
    #[error("it is damaged output of {tool}: at line {line}, {cause}")]
    Malformed {
        tool: &'static str,
        line: usize,
        cause: String,
    },
    /// Reading or decompressing failed.
    #[error("{0}")]
    Io(String),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

/// One thing in an input. The label is the host, task or pod that a fan-out tool put before its lines.
#[derive(Debug)]
pub enum Item {
    Report {
        label: Option<String>,
        report: Box<Report>,
    },
    Problem {
        label: Option<String>,
        error: ReadError,
    },
    /// A line that a host printed besides a report, or instead of one.
    Message { label: String, text: String },
}

impl Item {
    fn message(label: &str, text: &str) -> Self {
        Self::Message {
            label: label.into(),
            text: format!("{:.300}", text.trim()),
        }
    }
}

impl From<Result<Report, ReadError>> for Item {
    fn from(result: Result<Report, ReadError>) -> Self {
        result.map_or_else(
            |error| Self::Problem { label: None, error },
            |report| Self::Report {
                label: None,
                report: report.into(),
            },
        )
    }
}

/// Reads every report in an input, or fails on the first that is bad.
pub fn read(bytes: &[u8]) -> Result<Vec<Report>, ReadError> {
    let mut reports = Vec::new();
    read_each(bytes, |item| match item {
        Item::Report { report, .. } => reports.push(Ok(*report)),
        Item::Problem { error, .. } => reports.push(Err(error)),
        Item::Message { .. } => {}
    });
    reports.into_iter().collect()
}

/// Hands over each item of an input as it comes, so that a fleet's stream is never in memory whole.
pub fn read_each(mut input: impl BufRead, mut take: impl FnMut(Item)) {
    const GZIP: [u8; 2] = [0x1f, 0x8b];
    let done = match input.fill_buf() {
        Ok(start) if start.starts_with(&GZIP) => {
            read_chunks(flate2::bufread::MultiGzDecoder::new(input), &mut take)
        }
        Ok(_) => read_chunks(input, &mut take),
        Err(error) => Err(error.into()),
    };
    done.unwrap_or_else(|error| take(Err(error).into()));
}

/// The outputs of other tools in an input, each as its views, for a caller that joins several inputs.
pub fn read_outputs(bytes: &[u8]) -> Result<Vec<Vec<crate::join::View>>, ReadError> {
    let mut plain = Vec::new();
    let is_packed = flate2::read::MultiGzDecoder::new(bytes)
        .take(MAX_DOCUMENT_BYTES as u64)
        .read_to_end(&mut plain)
        .is_ok();
    import::outputs(&text(if is_packed { &plain } else { bytes }))
}

/// A file that a person wrote, without what an editor, a terminal or a web page adds.
pub fn pasted_text(bytes: &[u8]) -> String {
    let plain = import::plain(&text(bytes));
    plain
        .split_inclusive('\n')
        .map(|line| if line.starts_with("```") { "\n" } else { line })
        .collect()
}

/// UTF-8, or the UTF-16 that a byte-order mark announces.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    // A general decoder would bring the tables of every encoding, a quarter of the viewer's size.
    let utf16 = |units: &[u8], read: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &units
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(read)
                .collect::<Vec<_>>(),
        )
    };
    match bytes {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes).into(),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes).into(),
        // Checking is many times faster than replacing, which few files need.
        [0xef, 0xbb, 0xbf, utf8 @ ..] | utf8 => {
            str::from_utf8(utf8).map_or_else(|_| String::from_utf8_lossy(utf8), Cow::Borrowed)
        }
    }
}

fn read_chunks(mut input: impl Read, take: &mut impl FnMut(Item)) -> Result<(), ReadError> {
    // Most reports fit, and are then read in one call.
    let (mut chunk, mut total, mut stream) = (Vec::with_capacity(1 << 19), 0, None);
    loop {
        total += (&mut input)
            .take((MAX_DOCUMENT_BYTES + 1 - chunk.len()) as u64)
            .read_to_end(&mut chunk)? as u64;
        let is_last = chunk.len() <= MAX_DOCUMENT_BYTES;
        // Only a stream can be longer than a chunk, and it can be cut after any line that ends a report.
        let ends_report = |at: &usize| {
            stream.is_some() || chunk[..*at].ends_with(b"\n}") || chunk[..*at].ends_with(b"]}")
        };
        let line_ends = (0..chunk.len()).rev().filter(|at| chunk[*at] == b'\n');
        let end = if is_last {
            chunk.len()
        } else {
            line_ends
                .take(1 << 20)
                .find(ends_report)
                .ok_or(ReadError::TooLarge)?
        };
        let found = read_text(
            &text(&chunk[..end]),
            &mut stream,
            total as usize <= MAX_DOCUMENT_BYTES,
            take,
        )?;
        if is_last {
            stream
                .into_iter()
                .flat_map(Demultiplexer::finish)
                .for_each(take);
            return Ok(());
        }
        if found == 0 || total > MAX_STREAM_BYTES {
            return Err(ReadError::TooLarge);
        }
        chunk.drain(..end);
    }
}

/// Returns how many reports, good or bad, the text held. `is_all` is whether it is the whole input.
fn read_text(
    text: &str,
    stream: &mut Option<Demultiplexer>,
    is_all: bool,
    take: &mut impl FnMut(Item),
) -> Result<usize, ReadError> {
    let mut found = 0;
    let mut count = |item: Item| {
        found += usize::from(!matches!(item, Item::Message { .. }));
        take(item);
    };
    // Colour codes are rare enough that a report which starts plainly is first tried as it is.
    let is_plain = text.starts_with("{\"")
        || text.starts_with("{\n")
        || !text.contains(['\x1b', '\u{a0}']) && !text.contains("\n>");
    let text = if is_plain {
        Cow::Borrowed(text)
    } else {
        import::plain(text).into()
    };
    if stream.is_some() || labelled::is_stream(&text) {
        stream
            .get_or_insert_default()
            .feed(&text, |piece| count(Piece::parse(piece)));
        return Ok(found);
    }
    let mut other = String::new();
    json::reports(&text, &mut other).for_each(|result| count(result.into()));
    if is_all && !other.trim().is_empty() && found > 0 {
        // Beside a report there may be a tool's output, or only a log.
        import::reports(&other)
            .into_iter()
            .flatten()
            .for_each(|report| take(Ok(report).into()));
    }
    if found > 0 || !is_all {
        return Ok(found);
    }
    let imported = import::reports(&text)?;
    let first_line = text
        .lines()
        .enumerate()
        .find(|(_, line)| !line.trim().is_empty());
    match (imported.len(), first_line) {
        (0, None) => Err(ReadError::Empty),
        (0, Some((_, line))) if line.trim_start().starts_with('{') => Err(ReadError::Unknown(
            "the JSON has no \"schema_version\"".into(),
        )),
        (0, Some(_)) if text.contains('\0') => Err(ReadError::Unknown(
            "it is not text, or is UTF-16 with no byte-order mark".into(),
        )),
        (0, Some((number, line))) => Err(ReadError::Unknown(format!(
            "line {} is \"{:.40}\"",
            number + 1,
            line.trim()
        ))),
        (count, _) => {
            imported
                .into_iter()
                .for_each(|report| take(Ok(report).into()));
            Ok(count)
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn sample() -> serde_json::Value {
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

    fn read_json(json: &serde_json::Value) -> Result<Vec<Report>, ReadError> {
        read(json.to_string().as_bytes())
    }

    #[test]
    fn fields_and_keys_of_a_later_release_are_kept() {
        assert_eq!(
            serde_json::to_value(&read_json(&sample()).unwrap()[0]).unwrap(),
            sample()
        );
    }

    #[test]
    fn numbered_ids_and_bits_get_their_names() {
        let mut json = sample();
        json["devices"][0]["properties"] = json!({"cuda.attribute_120": 1, "opencl.type": ["bit_2", "bit_40"], "nvml.architecture": "value_9"});
        let device = &read_json(&json).unwrap()[0].devices[0];
        assert_eq!(
            json!(device.properties),
            json!({"cuda.cluster_launch": true, "opencl.type": ["bit_40", "gpu"], "nvml.architecture": "hopper"})
        );
    }

    #[test]
    fn a_newer_format_is_refused_whatever_its_shape() {
        assert_eq!(
            read_json(&json!({"devices": "other", "schema_version": 2})),
            Err(ReadError::Newer(2))
        );
        let mut json = sample();
        json["schema_version"] = 3.into();
        assert_eq!(read_json(&json), Err(ReadError::Newer(3)));
    }

    #[test]
    fn both_parsers_read_alike_and_neither_overflows() {
        assert_eq!(
            read(format!("{} ok", saved()).as_bytes()),
            Ok(vec![quick::report(&saved()).unwrap()])
        );
        let deep = format!("{}{}", "[".repeat(500_000), "]".repeat(500_000));
        for place in ["[1.5,2]", "[\"green\"]"] {
            assert!(matches!(
                read(saved().replace(place, &deep).as_bytes()),
                Err(ReadError::Invalid { .. })
            ));
        }
    }

    #[test]
    fn other_files_are_told_apart() {
        assert_eq!(read(b" \n"), Err(ReadError::Empty));
        for other in ["hello", "[1]", r#"{"name": "package"}"#] {
            assert!(
                matches!(read(other.as_bytes()), Err(ReadError::Unknown(_))),
                "{other}"
            );
        }
    }

    #[test]
    fn windows_encodings_read_like_the_clean_file() {
        let text = format!("\u{feff}{:#}", sample()).replace('\n', "\r\n");
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(text.as_bytes()), read_json(&sample()));
        assert_eq!(read(&utf16), read_json(&sample()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_report_cut_anywhere_is_called_truncated(length in 2..saved().len()) {
            let truncated = matches!(read(&saved().as_bytes()[..length]), Err(ReadError::Truncated { .. }));
            prop_assert!(truncated);
        }
    }
}
