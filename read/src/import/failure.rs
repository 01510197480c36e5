//! What a tool said when its driver failed.

use schema::{DriverError, KNOWN_ERRORS, KnownError, Source, SourceId, Status};

#[derive(Clone)]
pub struct Failure {
    /// The tool's own words.
    pub detail: String,
    pub error: Option<DriverError>,
}

impl Failure {
    /// A failure for which the tool printed the code.
    pub fn of_code(source: SourceId, call: Option<&str>, code: i64, detail: &str) -> Self {
        let known = KnownError::find(source, code);
        Self {
            detail: detail.into(),
            error: Some(DriverError::new(call, code, known.map(|known| known.name))),
        }
    }

    /// A failure with no code, whose words may hold a known error's message or constant.
    pub fn of_words(source: SourceId, detail: &str) -> Self {
        let mut own = KNOWN_ERRORS.iter().filter(|known| known.source == source);
        let has_message =
            |known: &&KnownError| known.message.is_some_and(|text| detail.contains(text));
        let words =
            detail.split(|character: char| !character.is_alphanumeric() && character != '_');
        let known = own
            .clone()
            .find(has_message)
            .or_else(|| own.find(|known| words.clone().any(|word| word == known.name)));
        Self {
            detail: detail.into(),
            error: known.map(|known| DriverError::new(None, known.code, Some(known.name))),
        }
    }

    pub fn record(self, source: &mut Source) {
        source.status = Status::Failed;
        source.detail = Some(self.detail);
        source.error = self.error.map(Box::new);
    }
}

/// The whole number that directly follows a phrase.
pub fn code_after(line: &str, phrase: &str) -> Option<i64> {
    let (_, after) = line.split_once(phrase)?;
    let is_of_number = |character: char| character.is_ascii_digit() || character == '-';
    after
        .split(|character| !is_of_number(character))
        .next()?
        .parse()
        .ok()
}

/// The line in which a shell says that the tool died.
pub fn crash_line(text: &str) -> Option<&str> {
    const SIGNS: [&str; 4] = [
        "Segmentation fault",
        "segmentation fault",
        "Bus error",
        "(core dumped)",
    ];
    let mut lines = text.lines().map(str::trim);
    lines.find(|line| SIGNS.iter().any(|sign| line.contains(sign)))
}
