//! Turns what a tool printed into the value that its driver gave.

use itertools::Itertools;
use schema::catalogue::{Column, Kind, Names};
use schema::{Key, Role, Value, opencl, parse_unsigned};

use super::field_name::normalize;
use super::numbers::{self, Converted};

/// Our names for the phrases that do not end in them, by normalized phrase.
static WORDS: phf::Map<&str, &str> = include!(concat!(env!("OUT_DIR"), "/import_words.rs"));

/// Whether a tool printed this in place of a value. It says nothing of the device.
pub fn is_placeholder(text: &str) -> bool {
    let text = text.trim_matches(['[', ']']);
    let is_clinfo_error = text.starts_with('<') && text.contains("error");
    is_clinfo_error || matches!(text, "N/A" | "Not Supported")
}

/// A yes or a no, from the first word.
pub fn flag(text: &str) -> Option<bool> {
    match normalize(text.split([' ', ',']).next()?).as_str() {
        "yes" | "true" | "cltrue" | "enabled" | "active" | "1" | "little" | "tcc" => Some(true),
        "no" | "false" | "clfalse" | "disabled" | "not" | "0" | "big" | "wddm" => Some(false),
        _ => None,
    }
}

/// `None` if the text is not such a value as the key holds, so that it is not mistaken for one.
pub fn convert(key: Key, text: &str) -> Option<Converted> {
    let property = key.property()?;
    let wire = property.column(Column::Wire);
    let first_number = || numbers::first(text, property.unit);
    let decoded_number = || Some(key.decode(parse_unsigned(text)?.into()));
    let value = match property.kind {
        Kind::Int if key.has(Role::CudaVersion) => cuda_version(text)?.into(),
        Kind::Int | Kind::Float => return first_number(),
        Kind::Bool => flag(text).map(Value::Bool).or_else(decoded_number)?,
        Kind::Hex => match hex_with_suffix(text) {
            Some(id) => key.decode(id.into()),
            None => key.decode(first_number()?.value),
        },
        Kind::Numbers => {
            // A number in hex repeats the one before it.
            let numbers = numbers::decimals(text).into_iter();
            Value::numbers(numbers.filter_map(|number| number.digits.parse::<u64>().ok()))
        }
        Kind::Enum(names) => decoded_number().or_else(|| Some(name(names, text)?.into()))?,
        Kind::Enums(_) | Kind::Flags(_) | Kind::Names if is_empty_set(text) => {
            Value::Names(Default::default())
        }
        Kind::Flags(names) => decoded_number().or_else(|| name_set(names, text))?,
        Kind::Enums(names) => name_set(names, text)?,
        Kind::Names => match wire {
            Some("named_versions") => named_versions(text)?,
            Some("queue_families") => return None,
            _ => Value::names(text.split([' ', ';', '\n']).filter(|word| !word.is_empty())),
        },
        Kind::Version if wire == Some("version") => {
            let packed = first_number()?.value.as_u64()?;
            opencl::version(packed.try_into().ok()?).into()
        }
        Kind::Text | Kind::Version => text.into(),
    };
    Some(Converted::exact(value))
}

fn is_empty_set(text: &str) -> bool {
    ["", "na", "none", "clnone", "nonespecified"].contains(&normalize(text).as_str())
}

/// AMD's clinfo prints "1002h".
fn hex_with_suffix(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_suffix('h')?, 16).ok()
}

/// "12.4" as CUDA packs it.
fn cuda_version(text: &str) -> Option<u64> {
    let numbers = numbers::integers(text).into_iter();
    let (major, minor) = numbers
        .filter_map(|number| number.digits.parse::<u32>().ok())
        .map(u64::from)
        .next_tuple()?;
    // Before version 5 the minor number was printed with its zero, as in "3.20".
    let has_zero = major < 5 && minor >= 10;
    Some(major * 1000 + if has_zero { minor } else { minor * 10 })
}

/// Our names for the items of a list, if all of them have one.
fn name_set(names: Names, text: &str) -> Option<Value> {
    // Spaces part constants too, but not phrases.
    let has_constants = text.starts_with("CL_") || text.starts_with("HSA_");
    let is_separator =
        |character| ",|&\n".contains(character) || (has_constants && character == ' ');
    let mut set = Vec::new();
    for phrase in text.split(is_separator).map(str::trim) {
        if !phrase.is_empty() {
            set.push(name(names, phrase)?);
        }
    }
    Some(Value::names(set))
}

/// Our name for a vendor's constant or a tool's phrase: the longest that it ends in.
pub fn name(names: Names, phrase: &str) -> Option<&'static str> {
    const VENDOR_SUFFIXES: [&str; 4] = ["khr", "ext", "intel", "arm"];
    let phrase = phrase.split('(').next()?;
    let normalized = normalize(WORDS.get(&normalize(phrase)).unwrap_or(&phrase));
    let mut stem = normalized.as_str();
    let is_constant = phrase.contains('_');
    if is_constant {
        let mut suffixes = VENDOR_SUFFIXES.iter();
        stem = suffixes
            .find_map(|suffix| stem.strip_suffix(suffix))
            .unwrap_or(stem);
    }
    names
        .entries()
        .map(|(_, name)| name)
        .filter(|name| stem.ends_with(&normalize(name)))
        .max_by_key(|name| name.len())
}

/// From "cl_khr_icd:0x400000 …" or "cl_khr_icd 0x400000 (1.0.0) …". A name may have several words.
fn named_versions(text: &str) -> Option<Value> {
    let mut named = Vec::new();
    let mut name_words = Vec::new();
    for word in text.split([' ', '\n', ':']) {
        if word.is_empty() || word.starts_with('(') {
            continue;
        }
        if let Some(packed) = packed_version(word) {
            let name = name_words.drain(..).join(" ");
            named.push(format!("{name}:{}", opencl::version(packed)));
        } else {
            name_words.push(word);
        }
    }
    name_words.is_empty().then(|| Value::names(named))
}

/// As C's `%#x` prints it, which leaves the `0x` off zero.
fn packed_version(word: &str) -> Option<u32> {
    if word == "0" {
        return Some(0);
    }
    u32::from_str_radix(word.strip_prefix("0x")?, 16).ok()
}
