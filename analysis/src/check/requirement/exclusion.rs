//! Slips in the value of `!=` and `lacks`. No GPU has such a value, so every GPU would pass.

use schema::catalogue::Kind;
use schema::keys::{device, pci};
use schema::{Key, Role, Vendor};

use super::syntax::Operator;

pub fn validate(key: Key, kind: Kind, operator: Operator, text: &str) -> Result<(), String> {
    if is_several_values(key, kind, text) {
        return Err(format!(
            "\"{text}\" is several values. Give each as a requirement of its own"
        ));
    }
    if kind == Kind::Hex && text.chars().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(format!("ids are hexadecimal. Did you mean 0x{text}?"));
    }
    let is_whole_name = operator == Operator::Unequal && !text.contains('*');
    if key == device::VENDOR
        && is_whole_name
        && let Some(meant) = misspelt_vendor(text)
    {
        return Err(format!(
            "{key} is never \"{text}\". Did you mean \"{meant}\"?"
        ));
    }
    Ok(())
}

fn is_several_values(key: Key, kind: Kind, text: &str) -> bool {
    let first_digit = |word: &str| word.find(|digit: char| digit.is_ascii_digit());
    let mut words = text.split(' ');
    if !text.contains(' ') {
        false
    } else if key == device::NAME || key.has(Role::Name) {
        // "H100" and "MI300" are models. "SXM5" and "80GB" are not.
        words.all(|word| matches!(first_digit(word), Some(1 | 2)))
    } else if kind == Kind::Version {
        words.all(|word| first_digit(word) == Some(0))
    } else {
        key == pci::DRIVER
    }
}

/// Other makers' names are not known in advance, so only a near miss counts.
fn misspelt_vendor(text: &str) -> Option<&'static str> {
    let mut titles = Vendor::all().map(|vendor| vendor.descriptor().title);
    titles
        .find(|title| strsim::damerau_levenshtein(&title.to_lowercase(), &text.to_lowercase()) == 1)
}
