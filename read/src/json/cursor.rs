//! A position in JSON text. Every function gives `None` where the text is not what it expects.

use serde::de::DeserializeOwned;

/// serde_json counts depth from where it starts, so a part that nests deeper is left to a parse of the whole.
const MAX_PART_DEPTH: usize = 32;

pub struct Cursor<'a> {
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn skip_space(&mut self) {
        while let [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    /// Passes these very bytes, if they come next.
    pub fn skip(&mut self, bytes: &[u8]) -> bool {
        match self.rest.split_at_checked(bytes.len()) {
            Some((next, rest)) if are_equal(next, bytes) => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }

    /// Passes a punctuation mark, and the space before it.
    pub fn skip_mark(&mut self, mark: u8) -> bool {
        self.skip_space();
        self.skip(&[mark])
    }

    pub fn expect(&mut self, mark: u8) -> Option<()> {
        self.skip_mark(mark).then_some(())
    }

    /// What was passed since `rest` was `earlier`.
    pub fn since(&self, earlier: &'a [u8]) -> &'a [u8] {
        &earlier[..earlier.len() - self.rest.len()]
    }

    /// A member's name and its colon. A name with an escape is not accepted.
    pub fn name(&mut self) -> Option<&'a str> {
        self.expect(b'"')?;
        let is_special = |byte: &u8| matches!(byte, b'"' | b'\\' | ..b' ');
        let (name, rest) = self.rest.split_at(self.rest.iter().position(is_special)?);
        self.rest = rest.strip_prefix(b"\"")?;
        self.expect(b':')?;
        self.skip_space();
        str::from_utf8(name).ok()
    }

    /// Calls `member` with each name of an object, to read the value.
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &'a str) -> Option<()>,
    ) -> Option<()> {
        self.list(b'{', b'}', |cursor| {
            let name = cursor.name()?;
            member(cursor, name)
        })
    }

    /// Calls `item` with the position of each item of an array, to read it.
    pub fn array<T>(
        &mut self,
        mut item: impl FnMut(&mut Self, usize) -> Option<T>,
    ) -> Option<Vec<T>> {
        const USUAL_LENGTH: usize = 12;
        let mut items = Vec::with_capacity(USUAL_LENGTH);
        self.list(b'[', b']', |cursor| {
            cursor.skip_space();
            items.push(item(cursor, items.len())?);
            Some(())
        })?;
        Some(items)
    }

    fn list(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.expect(open)?;
        if self.skip_mark(close) {
            return Some(());
        }
        loop {
            item(self)?;
            if !self.skip_mark(b',') {
                return self.expect(close);
            }
        }
    }

    /// The next value, parsed by serde_json.
    pub fn parse<T: DeserializeOwned>(&mut self) -> Option<T> {
        if let [b'{' | b'[', ..] = self.rest {
            return parse_all(self.container()?);
        }
        let mut values = serde_json::Deserializer::from_slice(self.rest).into_iter();
        let value = values.next()?.ok()?;
        self.rest = &self.rest[values.byte_offset()..];
        Some(value)
    }

    /// The text of the next object or array, found by its brackets alone.
    pub fn container(&mut self) -> Option<&'a [u8]> {
        let start = self.rest;
        let mut depth = 0;
        loop {
            let (byte, rest) = self.rest.split_first()?;
            self.rest = rest;
            match byte {
                b'{' | b'[' if depth == MAX_PART_DEPTH => return None,
                b'{' | b'[' => depth += 1,
                _ if depth == 0 => return None,
                b'}' | b']' if depth == 1 => return Some(self.since(start)),
                b'}' | b']' => depth -= 1,
                b'"' => self.skip_rest_of_string()?,
                _ => {}
            }
        }
    }

    fn skip_rest_of_string(&mut self) -> Option<()> {
        loop {
            let special = memchr::memchr3(b'"', b'\\', b'\n', self.rest)?;
            match &self.rest[special..] {
                [b'\\', _escaped, rest @ ..] => self.rest = rest,
                [b'"', rest @ ..] => {
                    self.rest = rest;
                    return Some(());
                }
                _ => return None,
            }
        }
    }
}

/// WebAssembly's `memcmp` takes one byte at a time, and comparing is most of the work of reading a fleet.
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    if cfg!(target_family = "wasm") {
        are_equal_by_words(a, b)
    } else {
        a == b
    }
}

fn are_equal_by_words(a: &[u8], b: &[u8]) -> bool {
    let (a_words, a_rest) = a.as_chunks();
    let (b_words, b_rest) = b.as_chunks();
    let word = |bytes: &[u8; 16]| u128::from_ne_bytes(*bytes);
    a.len() == b.len()
        && std::iter::zip(a_words, b_words).all(|(a, b)| word(a) == word(b))
        && a_rest == b_rest
}

pub fn parse_all<T: DeserializeOwned>(json: &[u8]) -> Option<T> {
    // Checking the whole is quicker than serde_json's check of each string.
    serde_json::from_str(str::from_utf8(json).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparing_by_words_sees_a_change_of_any_byte_and_of_the_length() {
        for length in 0..50 {
            let bytes = vec![7; length];
            assert!(are_equal_by_words(&bytes, &bytes));
            assert!(!are_equal_by_words(&bytes, &vec![7; length + 16]));
            for position in 0..length {
                let mut changed = bytes.clone();
                changed[position] = 8;
                assert!(!are_equal_by_words(&bytes, &changed));
            }
        }
    }
}
