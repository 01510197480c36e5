//! Decodes the bytes that a driver wrote, by the `wire` column of the catalogue.
//!
//! A wire is a scalar (`u8`, `u16`, `u32`, `i32`, `u64`, `i64`, `size`), a list of one (`u32[3]`, or `u32[]` for as many
//! as came), `text`, `words`, `uuid`, `bytes[N]`, or `bools[N]` and `bools8[N]` for 32-bit and 8-bit flags
//! that are read as a bit field.

use schema::{Answer, Reason, Value};

/// A zeroed buffer for a call that takes no size, or that may write more than it was asked to.
#[repr(C, align(16))]
pub struct Buffer(pub [u8; 4096]);

impl Default for Buffer {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Buffer {
    /// The size to tell a driver. The rest takes any overrun.
    pub const TEXT_LENGTH: i32 = 256;

    pub fn text(&self) -> Answer<String> {
        text(&self.0)
    }
}

/// Decodes a whole answer. One that is narrower than its wire may have been cut, and is refused.
pub fn decode(wire: &str, bytes: &[u8]) -> Answer {
    let wrong_size =
        || Reason::Malformed.because(format!("{} bytes where {wire} was expected", bytes.len()));
    let (element, count) = split(wire);
    match (element, count) {
        ("text", _) => text(bytes).map(Value::from),
        ("words", _) => Ok(Value::names(
            text(bytes)?
                .split([' ', ';'])
                .filter(|word| !word.is_empty()),
        )),
        ("uuid", _) => uuid::Uuid::from_slice(bytes)
            .map(|uuid| uuid.to_string().into())
            .map_err(|_| wrong_size()),
        (_, None) if bytes.len() == width(wire) || bytes.len() == 8 => {
            Ok(Value::integer(integer(element, bytes)))
        }
        (_, Some("")) if bytes.len().is_multiple_of(width(element)) => Ok(list(element, bytes)),
        (_, None | Some("")) => Err(wrong_size()),
        _ if bytes.len() != width(wire) => Err(wrong_size()),
        ("bytes", _) => Ok(hex::encode(bytes).into()),
        ("bools" | "bools8", _) => Ok(bytes
            .chunks(width(element))
            .rev()
            .fold(0_u64, |bits, flag| {
                bits << 1 | u64::from(flag.iter().any(|byte| *byte != 0))
            })
            .into()),
        _ => Ok(list(element, bytes)),
    }
}

/// Decodes the member of a struct at an offset.
pub fn member(wire: &str, bytes: &[u8], offset: usize) -> Answer {
    decode(wire, &bytes[offset..offset + width(wire)])
}

/// Text up to the first NUL. Bytes that are not UTF-8 are reported, not repaired.
pub fn text(bytes: &[u8]) -> Answer<String> {
    let bytes = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    let not_text = |_| {
        Reason::Malformed.because(format!(
            "not UTF-8: {}",
            hex::encode(&bytes[..bytes.len().min(96)])
        ))
    };
    str::from_utf8(bytes)
        .map(|text| text.trim().to_string())
        .map_err(not_text)
}

fn split(wire: &str) -> (&str, Option<&str>) {
    wire.strip_suffix(']')
        .and_then(|wire| wire.split_once('['))
        .map_or((wire, None), |(element, count)| (element, Some(count)))
}

fn width(wire: &str) -> usize {
    let (element, count) = split(wire);
    let each = match element {
        "u8" | "bools8" | "bytes" | "text" => 1,
        "u16" => 2,
        "u32" | "i32" | "bools" => 4,
        "u64" | "i64" => 8,
        "size" => size_of::<usize>(),
        "uuid" => 16,
        other => panic!("the catalogue has an unknown wire: {other}"),
    };
    each * count.and_then(|count| count.parse().ok()).unwrap_or(1)
}

fn integer(element: &str, bytes: &[u8]) -> i128 {
    const _: () = assert!(cfg!(target_endian = "little"));
    let negative = element.starts_with('i') && bytes.last().is_some_and(|byte| *byte >= 0x80);
    let mut wide = [if negative { 0xff } else { 0 }; 16];
    wide[..bytes.len()].copy_from_slice(bytes);
    i128::from_le_bytes(wide)
}

fn list(element: &str, bytes: &[u8]) -> Value {
    let integers = bytes
        .chunks(width(element))
        .map(|chunk| integer(element, chunk));
    Value::numbers(integers.filter_map(serde_json::Number::from_i128))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_narrow_answer_is_refused_and_a_wide_one_read_whole() {
        assert_eq!(
            decode("u64", &[1, 0, 0, 0]).unwrap_err().reason,
            Reason::Malformed
        );
        assert_eq!(
            decode("u32", &(1_u64 << 40).to_le_bytes()),
            Ok(Value::from(1_u64 << 40))
        );
        assert_eq!(decode("i32", &(-1_i32).to_le_bytes()), Ok(Value::from(-1)));
        assert_eq!(
            decode("u64[]", &[0; 12]).unwrap_err().reason,
            Reason::Malformed
        );
    }

    #[test]
    fn text_ends_at_its_first_nul_and_must_be_utf8() {
        assert_eq!(text(b"name \0junk"), Ok("name".into()));
        assert_eq!(text(b"\xf8x\0").unwrap_err().detail, "not UTF-8: f878");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_answer_panics(
            wire in "u32|i32|size|u32\\[\\]|u16\\[3\\]|text|words|uuid|bytes\\[8\\]|bools\\[6\\]",
            bytes in prop::collection::vec(any::<u8>(), 0..40),
        ) {
            if let Err(why) = decode(&wire, &bytes) {
                prop_assert_eq!(why.reason, Reason::Malformed);
            }
        }
    }
}
