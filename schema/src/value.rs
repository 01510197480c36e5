//! The value of one property.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};
use serde_json::Number;

/// Integers past this are written as text, because jq and JavaScript would round them.
const LARGEST_EXACT: i128 = 1 << 53;

/// A property's value, in the unit that the driver gave it in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Value {
    Bool(bool),
    Number(Number),
    /// Text, an opaque id in hex, or an integer past 2^53 in decimal.
    Text(String),
    /// A sorted set, such as extensions or the bits of a bit field. Every empty list is read as this.
    Names(BTreeSet<String>),
    Numbers(Vec<Number>),
}

impl Value {
    pub fn integer(integer: i128) -> Self {
        if integer.abs() > LARGEST_EXACT {
            Self::Text(integer.to_string())
        } else {
            Self::Number((integer as i64).into())
        }
    }

    /// Whole numbers become integers, so that `16.0` and `16` are one value. `None` if not finite.
    pub fn float(float: f64) -> Option<Self> {
        if float.fract() == 0.0 && float.abs() <= LARGEST_EXACT as f64 {
            Some(Self::integer(float as i128))
        } else {
            Number::from_f64(float).map(Self::Number)
        }
    }

    pub fn names<S: Into<String>>(names: impl IntoIterator<Item = S>) -> Self {
        Self::Names(names.into_iter().map(Into::into).collect())
    }

    /// A list. An integer past 2^53 stays a number here, since a list cannot mix numbers and text.
    pub fn numbers<N: Into<Number>>(numbers: impl IntoIterator<Item = N>) -> Self {
        let numbers = numbers.into_iter().map(Into::into).collect_vec();
        if numbers.is_empty() {
            Self::Names(BTreeSet::new())
        } else {
            Self::Numbers(numbers)
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self {
            Some(*flag)
        } else {
            None
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self {
            number.as_f64()
        } else {
            None
        }
    }

    /// The value as an unsigned integer, whether it is stored as a number or as hex or decimal text.
    pub fn as_u64(&self) -> Option<u64> {
        match self {
            Self::Number(number) => number.as_u64(),
            Self::Text(text) => parse_unsigned(text),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_names(&self) -> Option<&BTreeSet<String>> {
        if let Self::Names(names) = self {
            Some(names)
        } else {
            None
        }
    }

    pub fn as_numbers(&self) -> Option<&[Number]> {
        if let Self::Numbers(numbers) = self {
            Some(numbers)
        } else {
            None
        }
    }

    /// Whether this is a set that holds `name`.
    pub fn has(&self, name: &str) -> bool {
        self.as_names().is_some_and(|names| names.contains(name))
    }
}

/// Reads decimal, or hex after `0x`.
pub fn parse_unsigned(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => text.parse().ok(),
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

macro_rules! from_integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Value {
            fn from(integer: $integer) -> Self {
                Self::integer(integer as i128)
            }
        }
    )*};
}
from_integers!(u8 u16 u32 u64 usize i32 i64);

/// The raw value: text unquoted, lists joined by spaces.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Names(names) => names.iter().format(" ").fmt(f),
            Self::Numbers(numbers) => numbers.iter().format(" ").fmt(f),
        }
    }
}

// Written out because serde's untagged enums buffer every value and cannot say what they expected.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, a boolean, text, or a list of numbers or of names")
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_f64<E: de::Error>(self, float: f64) -> Result<Value, E> {
        Value::float(float).ok_or_else(|| E::invalid_value(de::Unexpected::Float(float), &self))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut numbers = Vec::new();
        let mut names = Vec::new();
        while let Some(item) = list.next_element()? {
            match item {
                ListItem::Number(number) if names.is_empty() => {
                    numbers.push(whole_if_possible(number))
                }
                ListItem::Name(name) if numbers.is_empty() => names.push(name),
                _ => return Err(de::Error::custom("a list holds only numbers or only names")),
            }
        }
        if numbers.is_empty() {
            Ok(Value::names(names))
        } else {
            Ok(Value::Numbers(numbers))
        }
    }
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "a list holds only numbers or only names")]
enum ListItem {
    Name(String),
    Number(Number),
}

/// Makes `16.0` and `16` one number.
fn whole_if_possible(number: Number) -> Number {
    match number.as_f64().and_then(Value::float) {
        Some(Value::Number(whole)) if number.is_f64() => whole,
        _ => number,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(json: &str) -> Result<Value, serde_json::Error> {
        serde_json::from_str(json)
    }

    #[test]
    fn integers_that_javascript_would_round_become_text() {
        assert_eq!(
            serde_json::to_string(&Value::from(1_u64 << 53)).unwrap(),
            "9007199254740992"
        );
        assert_eq!(Value::from(u64::MAX), Value::from("18446744073709551615"));
        assert_eq!(Value::from(u64::MAX).as_u64(), Some(u64::MAX));
    }

    #[test]
    fn spellings_of_one_value_are_equal() {
        assert_eq!(parse("16.0").unwrap(), parse("16").unwrap());
        assert_eq!(
            parse(r#"["b", "a", "a"]"#).unwrap(),
            Value::names(["a", "b"])
        );
        assert_eq!(parse("[]").unwrap(), Value::numbers::<u32>([]));
    }

    #[test]
    fn objects_nulls_and_mixed_lists_are_refused() {
        for json in ["{}", "null", r#"[1, "a"]"#, "[[1]]", "[true]"] {
            assert!(parse(json).is_err(), "{json}");
        }
    }

    fn any_value() -> impl Strategy<Value = Value> {
        prop_oneof![
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_filter_map("finite", Value::float),
            any::<String>().prop_map(Value::from),
            any::<Vec<String>>().prop_map(Value::names),
            any::<Vec<u64>>().prop_map(Value::numbers),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_value_survives_json(value in any_value()) {
            prop_assert_eq!(parse(&serde_json::to_string(&value).unwrap()).unwrap(), value);
        }
    }
}
