//! The form in which labels are compared. The build script shares this file.

/// Lower case letters and digits alone, so that a label matches whatever its case, spacing and punctuation.
pub fn normalize(label: &str) -> String {
    label
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|character| character.to_ascii_lowercase())
        .collect()
}
