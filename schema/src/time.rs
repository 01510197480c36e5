//! When a report was collected.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::intern::named_in_json;

/// An instant, and the text that a report gave it as, so that the report is written again unchanged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Time {
    text: Box<str>,
    instant: Option<Timestamp>,
}

impl Time {
    /// RFC 3339, with any offset. A time with none is in UTC.
    pub fn parse(text: &str) -> Self {
        let in_utc = || {
            Offset::UTC
                .to_timestamp(text.parse::<DateTime>().ok()?)
                .ok()
        };
        Self {
            text: text.into(),
            instant: text.parse().ok().or_else(in_utc),
        }
    }

    /// What times are compared by. `None` if the text is no time.
    pub fn instant(&self) -> Option<Timestamp> {
        self.instant
    }

    fn name(&self) -> &str {
        &self.text
    }
}

/// In UTC, to the second.
impl From<Timestamp> for Time {
    fn from(instant: Timestamp) -> Self {
        Self::parse(&format!("{instant:.0}"))
    }
}

named_in_json!(Time, { "type": "string", "format": "date-time" });

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_agree_and_keep_their_text() {
        let noon = Time::parse("2027-01-02T12:00:00Z").instant();
        assert!(noon.is_some());
        for text in [
            "2027-01-02T04:00:00-08:00",
            "2027-01-02 12:00:00",
            "2027-01-02t12:00:00.000z",
        ] {
            assert_eq!(Time::parse(text).instant(), noon, "{text}");
            assert_eq!(Time::parse(text).to_string(), text);
        }
        assert_eq!(Time::parse("yesterday").instant(), None);
    }
}
