//! Turns what a tool printed into the value that its driver gave.

use std::sync::LazyLock;

use itertools::Itertools;

use super::sheet::{Labels, squash};
use crate::catalogue::{self, Kind, Names, Property, Unit};
use crate::{Reason, Unavailable, Value};

/// Units as the tools print them. All of them mean powers of 1024 by KB, MB and GB.
const UNITS: &[(&str, Unit, f64)] = &[
    ("kb", Unit::Bytes, 1024.0),
    ("kib", Unit::Bytes, 1024.0),
    ("mb", Unit::Bytes, 1_048_576.0),
    ("mib", Unit::Bytes, 1_048_576.0),
    ("mbytes", Unit::Bytes, 1_048_576.0),
    ("gb", Unit::Bytes, 1_073_741_824.0),
    ("gib", Unit::Bytes, 1_073_741_824.0),
    ("mhz", Unit::Hz, 1e6),
    ("ghz", Unit::Hz, 1e9),
    ("w", Unit::Watts, 1.0),
];

/// A number as printed, with the word after it.
#[derive(Clone, Copy)]
pub struct Printed<'a> {
    digits: &'a str,
    unit: &'a str,
}

/// The numbers in a text, but not those in "1D", "2D" and "3D". Points are decimal unless `dotted`, as in a version.
pub fn numbers(text: &str, dotted: bool) -> Vec<Printed<'_>> {
    let mut found = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        // "1x1024" is two numbers, and "0x400" one.
        let is_hex = rest[start..].starts_with("0x")
            && !rest[start + 2..].starts_with(['x', ' '])
            && !text.contains(" pixels");
        let is_digit = |c: char| {
            if is_hex {
                c.is_ascii_hexdigit() || c == 'x'
            } else {
                c.is_ascii_digit() || (c == '.' && !dotted)
            }
        };
        let end = rest[start..]
            .find(|c| !is_digit(c))
            .map_or(rest.len(), |length| start + length);
        let start = if rest[..start].trim_start() == "-" {
            start - 1
        } else {
            start
        };
        let unit = rest[end..]
            .trim_start()
            .split(|c: char| !c.is_ascii_alphabetic())
            .next()
            .unwrap_or("");
        found.extend((!rest[end..].starts_with('D')).then_some(Printed {
            digits: rest[start..end].trim_end_matches('.'),
            unit,
        }));
        rest = &rest[end..];
    }
    found
}

impl Printed<'_> {
    /// The number in a unit, and the step that it was rounded to if that is more than one.
    pub fn convert(self, unit: Unit) -> Option<(Value, Option<f64>)> {
        let (base, factor) = unit.base();
        let Some((.., scale)) = UNITS
            .iter()
            .find(|(name, of, _)| *of == base && self.unit.eq_ignore_ascii_case(name))
        else {
            let exact = crate::value::parse_unsigned(self.digits).map(Value::from);
            return Some((
                exact.or_else(|| Value::float(self.digits.parse().ok()?))?,
                None,
            ));
        };
        let decimals = self
            .digits
            .split_once('.')
            .map_or(0, |(_, decimals)| decimals.len().min(20) as i32);
        let step = (scale / factor / 10_f64.powi(decimals)).ceil();
        Some((
            Value::float((self.digits.parse::<f64>().ok()? * scale / factor).round())?,
            (step > 1.0).then_some(step),
        ))
    }
}

/// What a tool prints in place of a value. `Some(None)` is a plain gap, which says nothing of the device.
pub fn gap(text: &str) -> Option<Option<Unavailable>> {
    let text = text.trim_matches(['[', ']']);
    match text {
        "N/A" | "Not Supported" | "Function Not Found" => Some(None),
        _ if text.starts_with("Requested functionality")
            || (text.starts_with('<') && text.contains("error")) =>
        {
            Some(None)
        }
        "Insufficient Permissions" => Some(Some(Reason::Denied.because(text))),
        "Unknown Error" | "GPU is lost" | "GPU requires reset" | "ERR!" => {
            Some(Some(Reason::Error.because(text)))
        }
        _ => None,
    }
}

pub fn flag(text: &str) -> Option<bool> {
    match squash(text.split([' ', ',']).next()?).as_str() {
        "yes" | "true" | "cltrue" | "enabled" | "active" | "1" | "little" | "tcc" => Some(true),
        "no" | "false" | "clfalse" | "disabled" | "not" | "0" | "big" | "wddm" => Some(false),
        _ => None,
    }
}

/// `None` if the text is not such a value, so that it is kept as text and not mistaken for one.
pub fn convert(property: &Property, text: &str) -> Option<(Value, Option<f64>)> {
    let first = || numbers(text, false).first()?.convert(property.unit);
    let bare_number =
        || crate::value::parse_unsigned(text).map(|number| property.decode(number.into()));
    let is_empty = ["", "na", "none", "clnone", "nonespecified"].contains(&squash(text).as_str());
    let value = match property.kind {
        Kind::Int if property.key.ends_with("driver_version") => {
            return cuda_version(text).map(|version| (version.into(), None));
        }
        Kind::Int | Kind::Float => return first(),
        Kind::Bool => flag(text).map(Value::Bool).or_else(bare_number)?,
        Kind::Hex => match text
            .strip_suffix('h')
            .and_then(|digits| u64::from_str_radix(digits, 16).ok())
        {
            Some(id) => property.decode(id.into()),
            None => property.decode(first()?.0),
        },
        Kind::Numbers => Value::numbers(
            numbers(text, false)
                .iter()
                .filter(|number| !number.digits.starts_with("0x"))
                .filter_map(|number| number.digits.parse::<u64>().ok()),
        ),
        Kind::Enum(names) => bare_number().or_else(|| name(names, text).map(Value::from))?,
        Kind::Enums(_) | Kind::Flags(_) | Kind::Names if is_empty => Value::names::<&str>([]),
        Kind::Flags(_) if let Some(bits) = bare_number() => bits,
        Kind::Enums(names) | Kind::Flags(names) => Value::names(
            phrases(text)
                .map(|phrase| name(names, phrase))
                .collect::<Option<Vec<_>>>()?,
        ),
        Kind::Names if property.column("wire") == Some("named_versions") => {
            Value::names(named_versions(text)?)
        }
        Kind::Names if property.column("wire") == Some("queue_families") => return None,
        Kind::Names => Value::names(text.split([' ', ';', '\n']).filter(|word| !word.is_empty())),
        Kind::Version if property.column("wire") == Some("version") => {
            catalogue::opencl_version(first()?.0.as_u64()? as u32).into()
        }
        Kind::Text | Kind::Version => text.into(),
    };
    Some((value, None))
}

/// "12.4" as CUDA packs it. Before version 5 the minor number was printed with its zero, as in "3.20".
fn cuda_version(text: &str) -> Option<u64> {
    let (major, minor) = numbers(text, true)
        .iter()
        .filter_map(|number| number.digits.parse::<u32>().ok().map(u64::from))
        .next_tuple()?;
    Some(
        major * 1000
            + if major < 5 && minor >= 10 {
                minor
            } else {
                minor * 10
            },
    )
}

/// The items of a list. Constants are also parted by spaces, and phrases are not.
fn phrases(text: &str) -> impl Iterator<Item = &str> {
    let has_constants = text.starts_with("CL_") || text.starts_with("HSA_");
    text.split(move |c| ",|&\n".contains(c) || (has_constants && c == ' '))
        .map(str::trim)
        .filter(|phrase| !phrase.is_empty())
}

/// Our name for a vendor's constant or a tool's phrase: the longest that it ends in.
pub fn name(names: Names, phrase: &str) -> Option<&'static str> {
    static WORDS: LazyLock<Labels> =
        LazyLock::new(|| Labels::parse(include_str!("../../imports/words.tsv")));
    let phrase = phrase.split('(').next()?;
    let words = squash(WORDS.get(phrase).unwrap_or(phrase));
    let words = ["khr", "ext", "intel", "arm"]
        .iter()
        .find_map(|suffix| words.strip_suffix(suffix).filter(|_| phrase.contains('_')))
        .unwrap_or(&words);
    names
        .entries()
        .map(|(_, name)| name)
        .filter(|name| words.ends_with(&squash(name)))
        .max_by_key(|name| name.len())
}

/// From "cl_khr_icd:0x400000 …" or "cl_khr_icd 0x400000 (1.0.0) …".
fn named_versions(text: &str) -> Option<Vec<String>> {
    let (mut named, mut words) = (Vec::new(), Vec::new());
    for word in text
        .split([' ', '\n', ':'])
        .filter(|word| !word.is_empty() && !word.starts_with('('))
    {
        match word
            .strip_prefix("0x")
            .map_or((word == "0").then_some(0), |hex| {
                u32::from_str_radix(hex, 16).ok()
            }) {
            Some(packed) => named.push(format!(
                "{}:{}",
                words.drain(..).join(" "),
                catalogue::opencl_version(packed)
            )),
            None => words.push(word),
        }
    }
    words.is_empty().then_some(named)
}
