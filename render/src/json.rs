//! JSON that is safe to print on a terminal.

use serde::Serialize;

pub fn compact(data: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(data).map(finish)
}

pub fn indented(data: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(data).map(finish)
}

/// JSON leaves the C1 controls as they are, and some terminals act on them.
fn finish(json: String) -> String {
    let is_c1 = |character: char| ('\u{7f}'..='\u{9f}').contains(&character);
    if !json.contains(is_c1) {
        return json + "\n";
    }
    let mut escaped = String::new();
    for character in json.chars() {
        if is_c1(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped + "\n"
}
