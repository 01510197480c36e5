//! Recognises an id of hardware where no row says that there is one.

use crate::hardware_id::split_prefix;

const UUID_LENGTH: usize = 36;

/// The UUID that a text starts with.
pub fn leading_uuid(text: &str) -> Option<&str> {
    let uuid = text.get(..UUID_LENGTH)?;
    let fits = |(position, byte): (usize, u8)| match position {
        8 | 13 | 18 | 23 => byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    uuid.bytes().enumerate().all(fits).then_some(uuid)
}

/// Whether a word is a UUID, or the start of one as a visibility mask gives it: "GPU-8932f937".
pub fn has_uuid_form(word: &str) -> bool {
    let (prefix, digits) = split_prefix(word);
    if prefix.starts_with("GPU-") || prefix.starts_with("MIG-") {
        return digits
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    }
    leading_uuid(digits) == Some(digits)
}

/// Whether a key or field that the catalogue lacks holds an id. Its name is all there is to go by.
pub fn is_id_name(name: &str) -> bool {
    const PARTS: [&str; 8] = [
        "serial",
        "uuid",
        "guid",
        "uniqueid",
        "unique_id",
        "hiveid",
        "hive_id",
        "asset_tag",
    ];
    const WORDS: [&str; 3] = ["pdi", "luid", "mac"];
    let name = name.to_ascii_lowercase();
    PARTS.iter().any(|part| name.contains(part))
        || name.split(['.', '_']).any(|word| WORDS.contains(&word))
}
