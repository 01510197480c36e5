//! What people add to the output when they pass it on: remarks, and the command that they ran.

/// What starts a remark after a value, or nvidia-smi's own note that a line is deprecated.
const REMARK_STARTS: &[&str] = &["  ", " <", " #", " //", " ←", " [", " --"];

/// A field name or a value without Markdown's emphasis, and without a remark after it.
pub fn without_remark(text: &str) -> &str {
    let text = text.trim();
    let starts = REMARK_STARTS.iter().filter_map(|start| text.find(start));
    text[..starts.min().unwrap_or(text.len())].trim_matches(['*', '`', ' '])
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
