//! Finds the numbers in what a tool printed, and puts them into a key's unit.

use schema::catalogue::Unit;
use schema::{Value, parse_unsigned};
use serde_json::Number;

/// A value in the form and unit of its key.
pub struct Converted {
    pub value: Value,
    /// The step that the tool rounded it to, if that is more than one.
    pub step: Option<Number>,
}

impl Converted {
    pub fn exact(value: impl Into<Value>) -> Self {
        Self {
            value: value.into(),
            step: None,
        }
    }
}

/// A number as printed, with the word after it.
#[derive(Clone, Copy)]
pub struct PrintedNumber<'a> {
    pub digits: &'a str,
    unit: &'a str,
}

impl PrintedNumber<'_> {
    pub fn convert(self, unit: Unit) -> Option<Converted> {
        let Some(scale) = scale(self.unit, unit.base()) else {
            return match parse_unsigned(self.digits) {
                Some(integer) => Some(Converted::exact(integer)),
                None => Value::float(self.digits.parse().ok()?).map(Converted::exact),
            };
        };
        let printed: f64 = self.digits.parse().ok()?;
        let fraction = self.digits.split_once('.').map_or("", |(_, after)| after);
        let decimal_places = fraction.len().min(20) as i32;
        let step = (scale / unit.factor() / 10_f64.powi(decimal_places)).ceil();
        Some(Converted {
            value: Value::float((printed * scale / unit.factor()).round())?,
            step: Number::from_f64(step).filter(|_| step > 1.0),
        })
    }
}

/// How many of a base unit a printed unit is. All the tools mean powers of 1024 by KB, MB and GB.
fn scale(printed_unit: &str, base: Unit) -> Option<f64> {
    match (base, printed_unit.to_ascii_lowercase().as_str()) {
        (Unit::Bytes, "kb" | "kib") => Some(1024.0),
        (Unit::Bytes, "mb" | "mib" | "mbytes") => Some(1_048_576.0),
        (Unit::Bytes, "gb" | "gib") => Some(1_073_741_824.0),
        (Unit::Hz, "mhz") => Some(1e6),
        (Unit::Hz, "ghz") => Some(1e9),
        (Unit::Watts, "w") => Some(1.0),
        _ => None,
    }
}

/// The first number in a text.
pub fn first(text: &str, unit: Unit) -> Option<Converted> {
    decimals(&delocalized(text)).first()?.convert(unit)
}

/// A text with its numbers as C prints them: "122570" for "122,570" or "122.570 MBytes", and "1.98" for "1,98".
///
/// It is not for lists, where a comma parts the numbers.
pub fn delocalized(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        plain.push_str(&rest[..start]);
        let (leading, after) = split_digits(&rest[start..]);
        plain.push_str(leading);
        rest = after;
        let is_fraction = plain[..plain.len() - leading.len()].ends_with('.');
        if leading.len() <= 3
            && !leading.starts_with('0')
            && !is_fraction
            && has_groups(leading, rest)
        {
            while let Some((group, after)) = next_group(rest) {
                plain.push_str(group);
                rest = after;
            }
        }
        if let Some(fraction) = rest.strip_prefix(',')
            && let (digits, unit) = split_digits(fraction)
            && !digits.is_empty()
            && !first_word(unit).is_empty()
        {
            plain.push('.');
            rest = fraction;
        }
    }
    plain + rest
}

fn split_digits(text: &str) -> (&str, &str) {
    let after = text.trim_start_matches(|character: char| character.is_ascii_digit());
    text.split_at(text.len() - after.len())
}

/// The three digits after a thousands separator, and what follows them.
fn next_group(text: &str) -> Option<(&str, &str)> {
    const SEPARATORS: [char; 7] = [',', '.', '\'', '’', ' ', '\u{2009}', '\u{202f}'];
    Some(split_digits(text.strip_prefix(SEPARATORS)?)).filter(|(group, _)| group.len() == 3)
}

/// Whether the text after a number's leading digits holds its thousands. One point or comma may start a fraction instead.
fn has_groups(leading: &str, text: &str) -> bool {
    let Some((_, after)) = next_group(text) else {
        return false;
    };
    if next_group(after).is_some() {
        return true;
    }
    match first_word(after).to_ascii_lowercase().as_str() {
        "bytes" | "mbytes" => true,
        // hipInfo may print 666.667 MHz, but no clock is 2.418 MHz.
        "mhz" => !text.starts_with('.') || leading.len() <= 2,
        "ghz" | "gb" | "gib" => false,
        _ => !text.starts_with('.'),
    }
}

/// The first number in a text, if it is a whole one, whatever unit follows it.
pub fn first_unsigned(text: &str) -> Option<u64> {
    first(text, Unit::Count)?.value.as_u64()
}

/// A count, with any marks around it or a remark after it. A zero is in doubt beside another number, as in "0 -> 2".
pub fn count(text: &str) -> Option<u64> {
    let start = text.trim_start_matches(|character: char| !character.is_alphanumeric());
    let count = first_unsigned(text).filter(|_| !start.starts_with(char::is_alphabetic))?;
    (count > 0 || integers(text).len() == 1).then_some(count)
}

/// The numbers in a text, where "1.5" is one.
pub fn decimals(text: &str) -> Vec<PrintedNumber<'_>> {
    find_all(text, |character| {
        character.is_ascii_digit() || character == '.'
    })
}

/// The numbers in a text, where "8.6" is two, as in a version.
pub fn integers(text: &str) -> Vec<PrintedNumber<'_>> {
    find_all(text, |character| character.is_ascii_digit())
}

fn find_all(text: &str, is_in_decimal: fn(char) -> bool) -> Vec<PrintedNumber<'_>> {
    // "0x400" is one number, but "0x0 pixels" is two.
    let may_have_hex = !text.contains(" pixels");
    let is_in_hex = |character: char| character.is_ascii_hexdigit() || character == 'x';
    let mut found = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        let (before, number) = rest.split_at(start);
        let after_prefix = number.strip_prefix("0x").filter(|_| may_have_hex);
        let is_hex = after_prefix.is_some_and(|digits| !digits.starts_with(['x', ' ']));
        let after = number.trim_start_matches(if is_hex { is_in_hex } else { is_in_decimal });
        let is_negative = before.trim_start() == "-";
        let digits = &rest[start - usize::from(is_negative)..rest.len() - after.len()];
        // "1D", "2D" and "3D" are names.
        if !after.starts_with('D') {
            found.push(PrintedNumber {
                digits: digits.trim_end_matches('.'),
                unit: first_word(after),
            });
        }
        rest = after;
    }
    found
}

fn first_word(text: &str) -> &str {
    let is_separator = |character: char| !character.is_ascii_alphabetic();
    text.trim_start().split(is_separator).next().unwrap_or("")
}
