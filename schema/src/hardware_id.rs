//! The spellings that drivers give one UUID or serial. Joining and redaction must agree on which are the same.

/// An id's "GPU-", "MIG-" or "0x", and the rest of it.
pub fn split_prefix(id: &str) -> (&str, &str) {
    let mut digits = id;
    for prefix in ["MIG-", "GPU-", "CPU-", "0x"] {
        if starts_with_ignoring_case(digits, prefix) {
            digits = &digits[prefix.len()..];
        }
    }
    id.split_at(id.len() - digits.len())
}

pub fn starts_with_ignoring_case(text: &str, start: &str) -> bool {
    let head = text.as_bytes().get(..start.len());
    head.is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes()))
}

/// What all spellings of one id have in common.
pub fn canonical(id: &str) -> String {
    let (_, digits) = split_prefix(id);
    let mut canonical = digits.trim_start_matches(['0', '-']).to_ascii_lowercase();
    canonical.retain(|character| character != '-');
    canonical
}

/// An id in hex as a number. Placeholders such as `GPU-XX`, all zeros and all ones give none.
pub fn number(id: &str) -> Option<u128> {
    let number = u128::from_str_radix(&canonical(id), 16).ok()?;
    (number != 0 && number != u128::MAX).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_one_number() {
        for id in ["GPU-00ab-cd", "gpu-ABCD", "MIG-GPU-abcd", "0xabcd", "abcd"] {
            assert_eq!((&*canonical(id), number(id)), ("abcd", Some(0xabcd)));
        }
        for id in ["GPU-XX", "CPU-XX", "0000-0000", "", &"f".repeat(32)] {
            assert_eq!(number(id), None, "{id}");
        }
    }
}
