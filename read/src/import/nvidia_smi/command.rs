//! What the command that was pasted with an output says about which GPUs it should have.

#[derive(Clone, Copy, PartialEq)]
pub enum AskedFor {
    EveryGpu,
    ChosenGpus,
    /// There is no command, or a pipe may have cut what `-i` chose.
    Unknown,
}

impl AskedFor {
    /// By the last nvidia-smi command in the text before an output.
    pub fn in_text(before: &str) -> Self {
        let after_name = before.rsplit_once("nvidia-smi").map(|(_, rest)| rest);
        let line = after_name.and_then(|rest| rest.lines().next());
        let mut pipeline = line.unwrap_or("").split('|');
        let words = pipeline.next().unwrap_or("").split(' ');
        let mut options = words.map(|word| word.trim_matches(['`', '\'', '"', ':', ',', '.']));
        let is_query = options.clone().any(|word| matches!(word, "-q" | "--query"));
        let chooses = options.any(|word| word.starts_with("-i") || word.starts_with("--id"));
        if chooses && pipeline.next().is_none() {
            Self::ChosenGpus
        } else if is_query && !chooses {
            Self::EveryGpu
        } else {
            Self::Unknown
        }
    }
}
