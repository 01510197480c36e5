//! What people and programs add to the output when they pass it on: prefixes, remarks, and marks for what they left out.

use std::borrow::Cow;

use itertools::Itertools;

/// Lines that nvidia-smi does not indent, so that whatever stands before one was added.
const LANDMARKS: &[&str] = &[
    "==============NVSMI LOG",
    "Attached GPUs",
    "<nvidia_smi_log>",
];
/// What starts a remark after a value, or nvidia-smi's own note that a line is deprecated.
const REMARK_STARTS: &[&str] = &["  ", " <", " #", " //", " ←", " [", " --"];
const ELISION_WORDS: &[&str] = &["snip", "truncated", "omitted", "skipped", "elided"];

/// The text without what a comment, a quote or a log puts before every line.
pub fn without_prefix(text: &str) -> Cow<'_, str> {
    let Some(prefix) = text.lines().find_map(prefix_of_landmark) else {
        return text.into();
    };
    let prefix = prefix.trim();
    let lines = || text.split_inclusive('\n');
    // A prompt may stand before the first line alone.
    let has_prefix = |line: &&str| strip_like(line, prefix).is_some();
    if prefix.is_empty() || lines().filter(has_prefix).nth(2).is_none() {
        return text.into();
    }
    lines()
        .map(|line| strip_like(line, prefix).unwrap_or(line))
        .collect()
}

fn prefix_of_landmark(line: &str) -> Option<&str> {
    let start = LANDMARKS.iter().find_map(|landmark| line.find(landmark))?;
    Some(&line[..start])
}

/// A line without a prefix that may differ from this one in its numbers and their padding, as times do.
fn strip_like<'a>(line: &'a str, prefix: &str) -> Option<&'a str> {
    let is_digit = |character: char| character.is_ascii_digit();
    let mut rest = line;
    let digits_as_one = prefix
        .chars()
        .dedup_by(|one, other| is_digit(*one) && is_digit(*other));
    for expected in digits_as_one.filter(|character| *character != ' ') {
        rest = rest.trim_start_matches(' ');
        rest = if is_digit(expected) {
            rest.strip_prefix(is_digit)?.trim_start_matches(is_digit)
        } else {
            rest.strip_prefix(expected)?
        };
    }
    Some(rest)
}

/// A field name or a value without Markdown's emphasis, and without a remark after it.
pub fn without_remark(text: &str) -> &str {
    let text = text.trim();
    let starts = REMARK_STARTS.iter().filter_map(|start| text.find(start));
    text[..starts.min().unwrap_or(text.len())].trim_matches(['*', '`', ' '])
}

/// Whether a line that is no field stands for lines that were left out. grep prints "--".
pub fn is_elision(line: &str) -> bool {
    let line = line.trim().to_lowercase();
    ["--", ".", ":", "⋮"].contains(&line.as_str())
        || line.contains("..")
        || line.contains(". .")
        || line.contains('…')
        || ELISION_WORDS.iter().any(|word| line.contains(word))
}

/// Whether the last nvidia-smi command in a text asks for some GPUs only.
pub fn chooses_gpus(text: &str) -> bool {
    let command = text
        .rsplit_once("nvidia-smi")
        .and_then(|(_, rest)| rest.lines().next());
    let has_option = |command: &str| {
        command
            .split(' ')
            .any(|word| word == "-i" || word.starts_with("--id"))
    };
    command.is_some_and(|command| has_option(command) && !command.contains('|'))
}
