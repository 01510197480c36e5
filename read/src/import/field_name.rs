//! The form in which field names are compared. The build script shares this file.

/// Lower case letters and digits alone, so that a field name matches whatever its case, spacing and punctuation.
pub fn normalize(field_name: &str) -> String {
    field_name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|character| character.to_ascii_lowercase())
        .collect()
}
