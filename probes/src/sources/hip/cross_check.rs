//! Checks HIP's attributes and its properties struct against each other.

use schema::keys::hip::properties::{GCN_ARCH_NAME, NAME, WARP_SIZE};
use schema::{Answer, Key, KeyMap, Reason, Value};

use super::tables::{ATTRIBUTES, Attribute};

/// A few disagreements are a release's quirks. More mean that the numbering is not the one that was assumed.
const MAX_QUIRKS: usize = 2;

pub struct Answers {
    pub attributes: KeyMap<Answer>,
    pub members: KeyMap<Answer>,
}

struct Disagreement {
    attribute: Key,
    member: Key,
    detail: String,
}

impl Answers {
    /// Withholds the values that the two disagree on, and all others that this casts doubt on.
    pub fn withhold_contradictions(&mut self) {
        let disagreements: Vec<_> = ATTRIBUTES
            .iter()
            .filter_map(|attribute| self.compare(attribute))
            .collect();
        if disagreements.len() > MAX_QUIRKS {
            return self.withhold_all_doubtful(disagreements.len());
        }
        for disagreement in disagreements {
            let withheld = Err(Reason::Inconsistent.because(disagreement.detail));
            self.members.insert(disagreement.member, withheld.clone());
            self.attributes.insert(disagreement.attribute, withheld);
        }
    }

    fn compare(&self, attribute: &Attribute) -> Option<Disagreement> {
        let equals = attribute.equals.as_ref()?;
        let member = value(&self.members, equals.key)?;
        let expected = match equals.element {
            Some(element) => member.as_numbers()?.get(element)?.as_f64()?,
            None => member.as_f64()?,
        };
        let given = value(&self.attributes, attribute.key)?.as_f64()?;
        // An attribute is an `int`. Newer releases cap what does not fit, and older ones cut it.
        let capped = expected.min(i32::MAX.into());
        let cut = f64::from(expected as i64 as i32);
        if given == capped || given == cut {
            return None;
        }
        let name = equals.key.name_in_source();
        Some(Disagreement {
            attribute: attribute.key,
            member: equals.key,
            detail: format!("the attribute is {given} and {name} is {expected}"),
        })
    }

    fn withhold_all_doubtful(&mut self, disagreements: usize) {
        let detail = format!("{disagreements} attributes contradict the properties struct");
        let why = Reason::Inconsistent.because(detail);
        for (_, answer) in self.attributes.iter_mut() {
            *answer = Err(why.clone());
        }
        if self.is_layout_right() {
            return;
        }
        for (key, answer) in self.members.iter_mut() {
            // The name comes first in every layout.
            if key != NAME {
                *answer = Err(why.clone());
            }
        }
    }

    /// The target's name lies near the struct's end, so if it is in its place, so is all before it.
    fn is_layout_right(&self) -> bool {
        let target = value(&self.members, GCN_ARCH_NAME).and_then(Value::as_text);
        let warp_size = value(&self.members, WARP_SIZE).and_then(Value::as_u64);
        target.is_some_and(|name| name.starts_with("gfx")) && matches!(warp_size, Some(32 | 64))
    }
}

fn value(answers: &KeyMap<Answer>, key: Key) -> Option<&Value> {
    answers.get(key)?.as_ref().ok()
}
