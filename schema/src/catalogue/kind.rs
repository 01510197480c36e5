//! The form of a key's values.

use strum::Display;

use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Bool,
    Int,
    Float,
    Text,
    /// Text that is ordered by the numbers in it.
    Version,
    /// An opaque id.
    Hex,
    Numbers,
    Names,
    /// One name for a number.
    Enum(Names),
    /// A name for each number in a list.
    Enums(Names),
    /// A name for each bit that is set.
    Flags(Names),
}

/// A row of `catalogue/names.tsv`: the names of an enum's numbers or of a bit field's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Names(pub(super) &'static [(u64, &'static str)]);

/// What a number with no name is called, so that a later release can name it.
const UNNAMED_VALUE: &str = "value_";
const UNNAMED_BIT: &str = "bit_";

impl Names {
    pub fn entries(self) -> impl Iterator<Item = (u64, &'static str)> {
        self.0.iter().copied()
    }

    fn name(self, number: u64, unnamed: &str) -> String {
        match self.entries().find(|(known, _)| *known == number) {
            Some((_, name)) => name.into(),
            None => format!("{unnamed}{number}"),
        }
    }

    fn rename(self, name: &str, unnamed: &str) -> String {
        match name.strip_prefix(unnamed).map(str::parse) {
            Some(Ok(number)) => self.name(number, unnamed),
            _ => name.into(),
        }
    }
}

impl Kind {
    /// Gives a driver's number this form. Any other value passes through.
    pub fn decode(self, raw: Value) -> Value {
        if let (Self::Enums(names), Value::Numbers(numbers)) = (self, &raw) {
            // A zero ends such a list, or is all of an empty one.
            let numbers = numbers
                .iter()
                .map_while(|number| number.as_u64().filter(|number| *number != 0));
            return Value::names(numbers.map(|number| names.name(number, UNNAMED_VALUE)));
        }
        match (self, raw.as_u64()) {
            // Any other number is kept as it came: it is evidence of a wrong id.
            (Self::Bool, Some(flag @ (0 | 1))) => Value::Bool(flag == 1),
            (Self::Hex, Some(id)) => format!("{id:#x}").into(),
            (Self::Enum(names), Some(number)) => names.name(number, UNNAMED_VALUE).into(),
            (Self::Flags(names), Some(bits)) => {
                let set_bits = (0..64).filter(|bit| bits >> bit & 1 == 1);
                Value::names(set_bits.map(|bit| names.name(bit, UNNAMED_BIT)))
            }
            _ => raw,
        }
    }

    /// Names the numbers and bits that an older release wrote as `value_N` and `bit_N`.
    pub fn name_unnamed(self, value: &mut Value) {
        let (names, unnamed) = match self {
            Self::Enum(names) | Self::Enums(names) => (names, UNNAMED_VALUE),
            Self::Flags(names) => (names, UNNAMED_BIT),
            _ => return,
        };
        match value {
            Value::Text(name) if name.starts_with(unnamed) => *name = names.rename(name, unnamed),
            Value::Names(set) if set.iter().any(|name| name.starts_with(unnamed)) => {
                *set = set.iter().map(|name| names.rename(name, unnamed)).collect();
            }
            _ => {}
        }
    }
}
