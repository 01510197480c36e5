//! Undoes what people, terminals and logs do to a tool's output.

use std::borrow::Cow;

use itertools::Itertools;

use super::importer::indent;

/// Whether a trimmed line stands for text that was left out: `...`, `[snip]` or `(40 lines omitted)`.
pub fn is_elision(line: &str) -> bool {
    const ELLIPSES: [&str; 4] = ["...", "…", "⋮", ". . ."];
    const WORDS: [&str; 10] = [
        "snip",
        "snipped",
        "cut",
        "omitted",
        "truncated",
        "skipped",
        "elided",
        "trimmed",
        "removed",
        "etc",
    ];
    // grep's mark.
    if line == "--" {
        return true;
    }
    let is_bracket = |character| "[]<>(){}-=#/*_~ ".contains(character);
    let inner = line.trim_matches(is_bracket);
    let has_ellipsis = |mark: &&str| inner.starts_with(*mark) || inner.ends_with(*mark);
    if ELLIPSES.iter().any(has_ellipsis) || matches!(inner, "." | ".." | ":") {
        return true;
    }
    let mut words = inner.split(|character: char| !character.is_alphabetic());
    let is_remark = inner.len() < line.len() || !inner.contains(' ');
    is_remark && words.any(|word| WORDS.iter().any(|sign| word.eq_ignore_ascii_case(sign)))
}

/// A line without a reader's comment after it, Markdown's emphasis or a closing backslash.
pub fn without_comment(line: &str) -> Cow<'_, str> {
    const MARKS: [&str; 6] = [" # ", " // ", " <-", " <=", " <<", " ←"];
    let comment = MARKS.iter().filter_map(|mark| line.find(mark)).min();
    // A line that is all comment may be an elision.
    let end = comment.filter(|start| *start > indent(line));
    let line = line[..end.unwrap_or(line.len())].trim_end_matches([' ', '\\']);
    if line.contains("**") && !line.contains("***") {
        return line.replace("**", "").into();
    }
    line.into()
}

/// The text without what a log or a comment puts before each line, if that hides a tool's own lines.
pub fn without_prefixes(text: &str, is_tools_line: impl Fn(&str) -> bool) -> Option<String> {
    const MAX_WORDS: usize = 8;
    let prefix_of = |line| {
        let hides_tools_line = |words: &usize| {
            split_words(line, *words).is_some_and(|(_, rest)| is_tools_line(rest.trim()))
        };
        let words = (1..=MAX_WORDS).find(hides_tools_line)?;
        Some((words, shape(split_words(line, words)?.0)))
    };
    // Prose may quote one of the tool's lines, but not two after the same words.
    let (words, prefix) = text.lines().filter_map(prefix_of).duplicates().next()?;
    let stripped = text
        .split_inclusive('\n')
        .map(|line| match split_words(line, words) {
            Some((start, rest)) if shape(start) == prefix => rest.strip_prefix(' ').unwrap_or(rest),
            _ => line,
        });
    Some(stripped.collect())
}

/// A line's first words, and the rest.
fn split_words(line: &str, count: usize) -> Option<(&str, &str)> {
    let mut rest = line;
    for _ in 0..count {
        let word = Some(rest.trim_start()).filter(|word| !word.is_empty())?;
        rest = word.trim_start_matches(|character: char| !character.is_whitespace());
    }
    Some(line.split_at(line.len() - rest.len()))
}

/// A prefix without its times and line numbers. Other digits stay, since they may tell hosts apart.
fn shape(prefix: &str) -> String {
    let is_digit = |character: char| character.is_ascii_digit();
    let varies = |word: &&str| {
        let has_fraction_or_time = word.contains(['.', ':']) && word.matches(is_digit).count() >= 4;
        let is_name = word.starts_with(char::is_alphabetic);
        word.chars().all(is_digit) || (has_fraction_or_time && !is_name)
    };
    let words = prefix.split_whitespace();
    words
        .map(|word| if varies(&word) { "0" } else { word })
        .join(" ")
}
