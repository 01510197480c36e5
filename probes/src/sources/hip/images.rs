//! The texture limits of a GPU that has no images, such as an MI300X.
//!
//! ROCr writes a 0 for the width alone. HIP passes on whatever its stack held for the height and the depth, which
//! differs from one run to the next.

use schema::catalogue::Group;
use schema::keys::hip::properties::MAX_TEXTURE2D;
use schema::{Answer, KeyMap, Reason, Unavailable};
use serde_json::Number;

use super::tables::Attribute;

fn unwritten() -> Unavailable {
    Reason::Unsupported.because("the device has no images")
}

/// Withholds each limit that has several dimensions, if the widest 2D texture is 0.
pub fn withhold_unwritten(members: &mut KeyMap<Answer>) {
    let limits = members.get(MAX_TEXTURE2D).and_then(dimensions);
    if limits.and_then(|limits| limits.first()?.as_u64()) != Some(0) {
        return;
    }
    for (key, answer) in members.iter_mut() {
        let is_of_images = key.property().is_some_and(|row| row.group == Group::Images);
        if is_of_images && dimensions(answer).is_some() {
            *answer = Err(unwritten());
        }
    }
}

fn dimensions(answer: &Answer) -> Option<&[Number]> {
    answer.as_ref().ok()?.as_numbers()
}

/// Why an attribute is not asked for, if it repeats a member that was withheld.
pub fn unwritten_twin(attribute: &Attribute, members: &KeyMap<Answer>) -> Option<Unavailable> {
    let twin = members.get(attribute.equals.as_ref()?.key)?;
    twin.clone().err().filter(|why| *why == unwritten())
}
