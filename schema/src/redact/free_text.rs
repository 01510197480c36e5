//! Text that can name anything: another host, a project, a network address. Only what is known to be harmless stays.

use std::borrow::Cow;

use super::word_filter::{Policy, WordFilter};
use super::{id, path, vocabulary};
use crate::pci::PciAddress;

pub struct FreeText<'a> {
    pub filter: WordFilter<'a>,
}

impl FreeText<'_> {
    pub fn redact(&self, text: &str) -> String {
        let mut redacted = String::with_capacity(text.len());
        let mut previous = "";
        for piece in text.split_inclusive(is_separator) {
            let token = piece
                .trim_end_matches(is_separator)
                .trim_end_matches(['.', ':']);
            if previous == "returned" && is_status_code(token) {
                redacted.push_str(token);
            } else {
                self.push_token(&mut redacted, token);
            }
            redacted.push_str(&piece[token.len()..]);
            previous = token;
        }
        redacted
    }

    /// A token is a path, an address, or words that `/`, `:` and `@` join, as in a URL.
    fn push_token(&self, redacted: &mut String, token: &str) {
        const JOINERS: [char; 4] = ['/', '\\', ':', '@'];
        if path::is_absolute(token) {
            redacted.push_str(&path::redact_list(token, self.filter));
        } else if token.contains(':') && is_pci_address(token) {
            redacted.push_str(token);
        } else if has_colon_address(token) {
            redacted.push_str(&self.filter.pseudonyms.word(token));
        } else {
            for piece in token.split_inclusive(JOINERS) {
                let word = piece.trim_end_matches(JOINERS);
                redacted.push_str(&self.word(word));
                redacted.push_str(&piece[word.len()..]);
            }
        }
    }

    fn word<'w>(&self, word: &'w str) -> Cow<'w, str> {
        if self.filter.own.has_id(word) || id::has_uuid_form(word) {
            return self.filter.pseudonyms.id(word).into();
        }
        if vocabulary::is_short_number(word)
            || vocabulary::is_common(word)
            || vocabulary::is_catalogue_key(word)
        {
            return word.into();
        }
        if path::is_library_name(word) {
            return path::redact_file_name(word, self.filter).into();
        }
        if vocabulary::is_api_name(word) {
            return self.filter.apply(word, Policy::IDENTIFIER);
        }
        // Messages name devices by their ids, which look like hosts: "gpu1".
        if self.filter.own.has_device(word) {
            return word.into();
        }
        self.filter.pseudonyms.word(word).into()
    }
}

fn is_separator(character: char) -> bool {
    let is_bracket = matches!(character, '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>');
    let is_quote = matches!(character, '"' | '\'' | '`');
    let is_sign = matches!(
        character,
        ',' | ';' | '=' | '|' | '*' | '!' | '?' | '#' | '%' | '&' | '+'
    );
    character.is_whitespace() || is_bracket || is_quote || is_sign
}

/// Level Zero's codes have eight hex digits, like a short id.
fn is_status_code(token: &str) -> bool {
    token
        .strip_prefix("0x")
        .is_some_and(|digits| digits.len() <= 8 && vocabulary::is_hex(digits))
}

fn is_pci_address(token: &str) -> bool {
    token
        .parse::<PciAddress>()
        .is_ok_and(|address| address.function.is_some())
}

/// Whether a token may hold an IPv6 or MAC address, whose groups would each pass for a number.
fn has_colon_address(token: &str) -> bool {
    token.matches(':').count() >= 2 && token.contains(char::is_numeric)
}
