//! Decodes the bytes that a driver wrote, by the `wire` column of the catalogue.

use std::fmt::Display;

use schema::{Answer, Reason, Unavailable, Value};

/// How a value lies in memory. It is displayed as the catalogue spells it.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Wire {
    #[strum(to_string = "{0}")]
    Scalar(Integer),
    #[strum(to_string = "{0}[{1}]")]
    Array(Integer, usize),
    /// As many as came.
    #[strum(to_string = "{0}[]")]
    List(Integer),
    Text,
    #[strum(to_string = "text[{0}]")]
    FixedText(usize),
    /// Text that lists names.
    Words,
    Uuid,
    #[strum(to_string = "bytes[{0}]")]
    Bytes(usize),
    /// Flags of 32 bits each, which are read as a bit field.
    #[strum(to_string = "bools[{0}]")]
    Bools(usize),
    /// The same, of 8 bits each.
    #[strum(to_string = "bools8[{0}]")]
    Bools8(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Integer {
    U8,
    U16,
    U32,
    I32,
    U64,
    I64,
    Size,
}

impl Wire {
    /// Decodes a whole answer. One that is narrower than its wire may have been cut, and is refused.
    pub fn decode(self, bytes: &[u8]) -> Answer {
        if !self.accepts_length(bytes.len()) {
            return Err(wrong_size(bytes, self));
        }
        Ok(match self {
            Self::Scalar(integer) => Value::integer(integer.decode(bytes)),
            Self::Array(integer, _) | Self::List(integer) => integer.decode_list(bytes),
            Self::Text | Self::FixedText(_) => text(bytes)?.into(),
            Self::Words => Value::names(text(bytes)?.replace(';', " ").split_whitespace()),
            Self::Uuid => {
                let uuid = uuid::Uuid::from_slice(bytes).map_err(|_| wrong_size(bytes, self))?;
                uuid.to_string().into()
            }
            Self::Bytes(_) => hex::encode(bytes).into(),
            Self::Bools(_) => bit_field(bytes, 4),
            Self::Bools8(_) => bit_field(bytes, 1),
        })
    }

    /// Decodes the member of a struct at an offset.
    pub fn decode_at(self, structure: &[u8], offset: usize) -> Answer {
        let rest = structure.get(offset..).unwrap_or_default();
        let member = self.width().and_then(|width| rest.get(..width));
        self.decode(member.unwrap_or(rest))
    }

    /// The size in bytes, unless it varies.
    fn width(self) -> Option<usize> {
        match self {
            Self::Scalar(integer) => Some(integer.width()),
            Self::Array(integer, count) => Some(integer.width() * count),
            Self::FixedText(count) | Self::Bytes(count) | Self::Bools8(count) => Some(count),
            Self::Bools(count) => Some(4 * count),
            Self::Uuid => Some(16),
            Self::List(_) | Self::Text | Self::Words => None,
        }
    }

    fn accepts_length(self, length: usize) -> bool {
        match self {
            // Drivers give some 32-bit numbers in 64 bits.
            Self::Scalar(integer) => length == integer.width() || length == 8,
            Self::List(integer) => length.is_multiple_of(integer.width()),
            _ => self.width().is_none_or(|width| width == length),
        }
    }
}

impl Integer {
    fn width(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 | Self::I32 => 4,
            Self::U64 | Self::I64 => 8,
            Self::Size => size_of::<usize>(),
        }
    }

    fn decode(self, bytes: &[u8]) -> i128 {
        const _: () = assert!(cfg!(target_endian = "little"));
        let is_signed = matches!(self, Self::I32 | Self::I64);
        let is_negative = is_signed && bytes.last().is_some_and(|byte| *byte >= 0x80);
        let mut extended = [if is_negative { 0xff } else { 0 }; 16];
        extended[..bytes.len()].copy_from_slice(bytes);
        i128::from_le_bytes(extended)
    }

    fn decode_list(self, bytes: &[u8]) -> Value {
        let integers = bytes.chunks(self.width()).map(|chunk| self.decode(chunk));
        Value::numbers(integers.filter_map(serde_json::Number::from_i128))
    }
}

fn bit_field(bytes: &[u8], flag_width: usize) -> Value {
    let mut bits = 0_u64;
    for (bit, flag) in bytes.chunks(flag_width).enumerate() {
        if flag.iter().any(|byte| *byte != 0) {
            bits |= 1 << bit;
        }
    }
    bits.into()
}

/// Text up to the first NUL. Bytes that are not UTF-8 are reported, not repaired.
pub fn text(bytes: &[u8]) -> Answer<String> {
    const SHOWN_BYTES: usize = 96;
    let bytes = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.trim().into()),
        Err(_) => {
            let shown = hex::encode(&bytes[..bytes.len().min(SHOWN_BYTES)]);
            Err(Reason::Malformed.because(format!("not UTF-8: {shown}")))
        }
    }
}

pub fn wrong_size(bytes: &[u8], expected: impl Display) -> Unavailable {
    let length = bytes.len();
    Reason::Malformed.because(format!("{length} bytes where {expected} was expected"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Integer::{I32, Size, U16, U32, U64};
    use super::*;

    #[test]
    fn a_narrow_answer_is_refused_and_a_wide_one_read_whole() {
        let wide = 1_u64 << 40;
        assert_eq!(
            Wire::Scalar(U32).decode(&wide.to_le_bytes()),
            Ok(wide.into())
        );
        assert_eq!(Wire::Scalar(I32).decode(&[0xff; 4]), Ok((-1).into()));
        assert_eq!(
            Wire::Scalar(U64).decode(&[1, 0, 0, 0]),
            Err(Reason::Malformed.because("4 bytes where u64 was expected"))
        );
        assert_eq!(
            Wire::List(U64).decode(&[0; 12]),
            Err(Reason::Malformed.because("12 bytes where u64[] was expected"))
        );
    }

    #[test]
    fn text_ends_at_its_first_nul_and_must_be_utf8() {
        assert_eq!(text(b"name \0junk"), Ok("name".into()));
        assert_eq!(text(b"\xf8x\0").unwrap_err().detail, "not UTF-8: f878");
    }

    const WIRES: &[Wire] = &[
        Wire::Scalar(U32),
        Wire::Scalar(Size),
        Wire::List(I32),
        Wire::Array(U16, 3),
        Wire::Text,
        Wire::FixedText(8),
        Wire::Words,
        Wire::Uuid,
        Wire::Bytes(8),
        Wire::Bools(6),
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_bytes_give_a_value_or_are_malformed(
            wire in prop::sample::select(WIRES),
            bytes in prop::collection::vec(any::<u8>(), 0..40),
            offset in 0..48_usize,
        ) {
            for answer in [wire.decode(&bytes), wire.decode_at(&bytes, offset)] {
                if let Err(why) = answer {
                    prop_assert_eq!(why.reason, Reason::Malformed);
                }
            }
        }
    }
}
