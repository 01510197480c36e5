//! Turns the bytes of a file into reports.

use serde::Deserialize;
use serde_json::error::Category;

use crate::{Device, Report, SCHEMA_VERSION, Value, catalogue};

/// The largest input that is read. A report of eight GPUs takes about a quarter of a megabyte.
pub const MAX_INPUT_BYTES: u64 = 256 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ReadError {
    #[error("it is empty")]
    Empty,
    #[error("it is larger than the limit of {} MiB", MAX_INPUT_BYTES >> 20)]
    TooLarge,
    #[error("it is not a gpucaps report: {0}")]
    NotAReport(String),
    #[error("it is truncated: the JSON stops at line {line}, column {column}")]
    Truncated { line: usize, column: usize },
    #[error(
        "it has format version {0}, newer than the version {SCHEMA_VERSION} that this gpucaps reads: upgrade gpucaps"
    )]
    Newer(u64),
    #[error("it is not a valid report: {0}")]
    Invalid(String),
}

/// Reads one report, or several that follow each other.
pub fn read(bytes: &[u8]) -> Result<Vec<Report>, ReadError> {
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(ReadError::TooLarge);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let mut stream = serde_json::Deserializer::from_str(&text).into_iter::<Report>();
    let mut reports = Vec::new();
    loop {
        let rest = &text[stream.byte_offset()..];
        match stream.next() {
            Some(Ok(mut report)) if report.schema_version == SCHEMA_VERSION => {
                report.devices.iter_mut().for_each(name_numbered);
                reports.push(report);
            }
            Some(Ok(report)) => return Err(wrong_version(report.schema_version.into())),
            Some(Err(error)) => return Err(explain(rest, &error)),
            None if reports.is_empty() => return Err(ReadError::Empty),
            None => return Ok(reports),
        }
    }
}

fn wrong_version(version: u64) -> ReadError {
    match version {
        0 => ReadError::Invalid("there is no format version 0".into()),
        newer => ReadError::Newer(newer),
    }
}

/// Finds the cause that the user can act on: a newer format need not parse as today's.
fn explain(json: &str, error: &serde_json::Error) -> ReadError {
    #[derive(Deserialize)]
    struct Header {
        schema_version: Option<u64>,
    }
    if !json.trim_start().starts_with('{') {
        return ReadError::NotAReport(format!("a JSON object was expected at line {}", error.line()));
    }
    match Header::deserialize(&mut serde_json::Deserializer::from_str(json)) {
        Ok(Header { schema_version: None }) => {
            ReadError::NotAReport("the JSON has no \"schema_version\"".into())
        }
        Ok(Header { schema_version: Some(version) }) if version != u64::from(SCHEMA_VERSION) => {
            wrong_version(version)
        }
        _ if error.classify() == Category::Eof => {
            ReadError::Truncated { line: error.line(), column: error.column() }
        }
        _ => ReadError::Invalid(error.to_string()),
    }
}

/// Gives today's names to the ids, numbers and bits that were unknown to the release that wrote the report.
fn name_numbered(device: &mut Device) {
    let numbered = |name: &String| name.starts_with("bit_") || name.starts_with("value_");
    let renamed = device.values().filter_map(|(key, value)| {
        if let Some(id) = key.strip_prefix("cuda.attribute_")
            && let Ok(id) = id.parse()
        {
            let property = catalogue::of_source("cuda").find(|property| property.id() == Some(id))?;
            return Some((key.clone(), property.key.to_string(), property.decode(value.clone())));
        }
        let stale = match value {
            Value::Text(name) => numbered(name),
            Value::Names(names) => names.iter().any(numbered),
            _ => false,
        };
        let property = stale.then(|| catalogue::find(key))??;
        Some((key.clone(), key.clone(), property.refresh(value)))
    });
    for (old_key, key, value) in renamed.collect::<Vec<_>>() {
        device.remove(&old_key);
        device.insert(key, value);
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

    fn read_json(json: &serde_json::Value) -> Result<Vec<Report>, ReadError> {
        read(json.to_string().as_bytes())
    }

    #[test]
    fn fields_and_keys_of_a_later_release_are_kept() {
        assert_eq!(serde_json::to_value(&read_json(&sample()).unwrap()[0]).unwrap(), sample());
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
        assert_eq!(read_json(&json!({"devices": "other", "schema_version": 2})), Err(ReadError::Newer(2)));
        let mut json = sample();
        json["schema_version"] = 3.into();
        assert_eq!(read_json(&json), Err(ReadError::Newer(3)));
    }

    #[test]
    fn other_files_are_told_apart() {
        assert_eq!(read(b" \n"), Err(ReadError::Empty));
        for other in ["hello", "[1]", r#"{"name": "package"}"#] {
            assert!(matches!(read(other.as_bytes()), Err(ReadError::NotAReport(_))), "{other}");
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
        fn a_report_cut_anywhere_is_called_truncated(length in 1..sample().to_string().len()) {
            let truncated = matches!(read(&sample().to_string().as_bytes()[..length]), Err(ReadError::Truncated { .. }));
            prop_assert!(truncated);
        }
    }
}
