//! Reads a map of values, such as a device's readings, by comparing it with the last one.
//!
//! No two such maps are equal, but their keys come in the same order and most of their values repeat.

use schema::{Key, Value, Values};

use super::cursor::Cursor;
use crate::upgrade;

#[derive(Default)]
pub struct ValueCache {
    members: Vec<Member>,
}

struct Member {
    /// From the `{` or `,` before the key, to the end of the value.
    text: Vec<u8>,
    value_start: usize,
    key: Key,
    value: Value,
}

impl ValueCache {
    pub fn read(&mut self, cursor: &mut Cursor) -> Option<Values> {
        let start = cursor.rest;
        if cursor.skip_mark(b'{') && cursor.skip_mark(b'}') {
            return Some(Values::new());
        }
        cursor.rest = start;

        let mut entries = Vec::with_capacity(self.members.len());
        loop {
            let position = entries.len();
            let is_same = self
                .members
                .get(position)
                .is_some_and(|member| member.skip(cursor));
            if !is_same {
                if position > 0 && cursor.rest.trim_ascii_start().starts_with(b"}") {
                    cursor.expect(b'}')?;
                    return Some(entries.into());
                }
                self.read_member(cursor, position)?;
            }
            let member = &self.members[position];
            entries.push((member.key, member.value.clone()));
        }
    }

    fn read_member(&mut self, cursor: &mut Cursor, position: usize) -> Option<()> {
        let start = cursor.rest;
        let key = match self.members.get(position) {
            Some(last) if cursor.skip(&last.text[..last.value_start]) => last.key,
            _ => read_key(cursor, if position == 0 { b'{' } else { b',' })?,
        };
        cursor.skip_space();
        let value_start = cursor.since(start).len();
        let mut value = cursor.parse()?;
        upgrade::value(key, &mut value);

        let text = cursor.since(start);
        match self.members.get_mut(position) {
            Some(member) => {
                text.clone_into(&mut member.text);
                member.value_start = value_start;
                member.key = key;
                member.value = value;
            }
            None => self.members.push(Member {
                text: text.into(),
                value_start,
                key,
                value,
            }),
        }
        Some(())
    }
}

impl Member {
    /// Passes this member, if it comes next.
    fn skip(&self, cursor: &mut Cursor) -> bool {
        // Without the byte after it, `12` would match the start of `125`.
        let is_whole = matches!(
            cursor.rest.get(self.text.len()),
            Some(b',' | b'}' | b'\n' | b'\r' | b' ')
        );
        is_whole && cursor.skip(&self.text)
    }
}

fn read_key(cursor: &mut Cursor, separator: u8) -> Option<Key> {
    cursor.expect(separator)?;
    let key = Key::parse(cursor.name()?);
    // Renaming a key concerns the whole map. Collectors write such keys among the properties only.
    upgrade::named_attribute(key).is_none().then_some(key)
}
