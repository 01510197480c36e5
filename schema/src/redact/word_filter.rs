//! Keeps a text's allowed words and its punctuation, and gives every other word a pseudonym.
//!
//! A word has one pseudonym in all reports, so equal texts stay equal and different ones stay different.

use std::borrow::Cow;

use super::own_names::{OwnNames, Rarity};
use super::pseudonyms::Pseudonyms;
use super::vocabulary::{self, Vocabulary};
use super::{address, id};

/// The digits of the shortest hash of a commit, as builds add it to their version.
const MIN_HASH_LENGTH: usize = 7;

/// How one kind of text is filtered.
#[derive(Clone, Copy)]
pub struct Policy {
    pub vocabulary: Vocabulary,
    /// The report's own names go if they are at least this rare, even where their words are allowed.
    pub own_names: Rarity,
    /// Versions are ordered by their numbers, so those stay.
    pub is_version: bool,
}

impl Policy {
    /// For the name of a key, a field, a driver or a function.
    pub const IDENTIFIER: Self = Self {
        vocabulary: Vocabulary::Common,
        own_names: Rarity::Label,
        is_version: false,
    };

    /// For the version of the tool that wrote a report.
    pub const VERSIONED_IDENTIFIER: Self = Self {
        is_version: true,
        ..Self::IDENTIFIER
    };

    pub const PRODUCT_NAME: Self = Self {
        vocabulary: Vocabulary::WithProducts,
        own_names: Rarity::Qualified,
        is_version: false,
    };
}

#[derive(Clone, Copy)]
pub struct WordFilter<'a> {
    pub own: &'a OwnNames,
    pub pseudonyms: &'a Pseudonyms,
}

struct Replacement {
    /// How many bytes it stands for.
    length: usize,
    pseudonym: String,
}

impl WordFilter<'_> {
    pub fn apply<'t>(&self, text: &'t str, policy: Policy) -> Cow<'t, str> {
        let mut filtered = String::new();
        let mut copied = 0;
        let mut position = 0;
        while let Some(gap) = text[position..].find(char::is_alphanumeric) {
            let start = position + gap;
            if let Some(address) = address::leading_pci_address(&text[start..]) {
                position = start + address.len();
                continue;
            }
            let word = leading_word(&text[start..]);
            let Some(replacement) = self.replacement(text, start, word, policy) else {
                position = start + word.len();
                continue;
            };
            filtered.push_str(&text[copied..start]);
            filtered.push_str(&replacement.pseudonym);
            position = start + replacement.length;
            copied = position;
        }
        if copied == 0 {
            return text.into();
        }
        (filtered + &text[copied..]).into()
    }

    /// What takes the place of a word, or of an id, an address or a name that starts with it.
    fn replacement(
        &self,
        text: &str,
        start: usize,
        word: &str,
        policy: Policy,
    ) -> Option<Replacement> {
        let rest = &text[start..];
        let (found, pseudonym) = if let Some(uuid) = id::leading_uuid(rest) {
            (uuid, self.pseudonyms.id(uuid))
        } else if let Some(address) = address_at(text, start, policy) {
            (address, self.pseudonyms.exact_word(address))
        } else if let Some(name) = self.own.leading_name(rest, policy.own_names) {
            (name, self.hide(name, policy))
        } else if self.is_id(word, policy) {
            (word, self.pseudonyms.id(word))
        } else if is_allowed(word, policy) {
            return None;
        } else {
            (word, self.hide(word, policy))
        };
        Some(Replacement {
            length: found.len(),
            pseudonym,
        })
    }

    fn is_id(&self, word: &str, policy: Policy) -> bool {
        if !vocabulary::is_hex(word) {
            return false;
        }
        let is_long_number = vocabulary::is_digits(word) && !vocabulary::is_short_number(word);
        (is_long_number && !policy.is_version) || self.own.has_id(word)
    }

    fn hide(&self, name: &str, policy: Policy) -> String {
        if !policy.is_version {
            return self.pseudonyms.exact_word(name);
        }
        let is_digit = |character: char| character.is_ascii_digit();
        let mut hidden = String::new();
        for piece in name.split_inclusive(is_digit) {
            let letters = piece.trim_end_matches(is_digit);
            if !letters.is_empty() {
                hidden.push_str(&self.pseudonyms.exact_word(letters));
            }
            hidden.push_str(&piece[letters.len()..]);
        }
        hidden
    }
}

fn is_allowed(word: &str, policy: Policy) -> bool {
    policy.vocabulary.allows(word)
        || is_small_hex(word)
        || (policy.is_version && is_build_number(word))
}

/// "0x74a1", or a PCI id with its vendor's.
fn is_small_hex(word: &str) -> bool {
    word.strip_prefix("0x")
        .is_some_and(|digits| digits.len() <= 8 && vocabulary::is_hex(digits))
}

/// A long number, a commit's hash, or either after one letter: "g1a2b3c4" or "M3000100".
fn is_build_number(word: &str) -> bool {
    word.len() >= MIN_HASH_LENGTH
        && word.get(1..).is_some_and(vocabulary::is_hex)
        && word.contains(|character: char| character.is_ascii_digit())
}

/// A version can have four small numbers, so there only a private address after its start is taken for one.
fn address_at(text: &str, start: usize, policy: Policy) -> Option<&str> {
    let Some((spelling, address)) = address::ipv4_at(text, start) else {
        return address::leading_colon_address(&text[start..]);
    };
    (!policy.is_version || (start > 0 && address.is_private())).then_some(spelling)
}

fn leading_word(text: &str) -> &str {
    let after = text.trim_start_matches(char::is_alphanumeric);
    &text[..text.len() - after.len()]
}
