//! What nvidia-smi prints where a call to NVML gave no value: the text of `nvmlErrorString`, or "N/A".

use schema::{DriverError, ErrorCause, KNOWN_ERRORS, KnownError, Reason, SourceId, Unavailable};

pub const NOT_SUPPORTED: i64 = 3;
const UNKNOWN_ERROR: i64 = 999;

/// The starts of the messages that mean only that the GPU or the driver has no such value.
const ABSENCES: &[&str] = &[
    "N/A",
    "Not Supported",
    "Not Found",
    "Not available",
    "No data",
    "Function Not Found",
    "Invalid Argument",
    "Argument version mismatch",
    "Requested functionality",
    "Deprecated",
    // `NVML_VALUE_NOT_AVAILABLE`, as a count of 64 bits.
    "18446744073709551615",
];

/// Messages beside those of `errors.tsv`: other releases' wordings, nvidia-smi's own, and codes that have no cause.
const OTHER_MESSAGES: &[(&str, i64)] = &[
    ("Uninitialized", 1),
    ("Insufficient Size", 7),
    (
        "Unable to communicate with GPU because it is insufficiently powered",
        8,
    ),
    (
        "The NVIDIA kernel module detected an issue with GPU interrupts",
        11,
    ),
    ("GPU requires restart", 16),
    ("The operating system has blocked the request", 17),
    ("RM has detected an NVML/RM version mismatch", 18),
    ("In use by another client", 19),
    ("ERR!", UNKNOWN_ERROR),
];

pub fn is_absence(text: &str) -> bool {
    ABSENCES.iter().any(|start| starts_with(text, start))
}

/// The error whose message a text starts with. Advice may follow the message.
pub fn error(text: &str) -> Option<Unavailable> {
    let of_nvml = KNOWN_ERRORS
        .iter()
        .filter(|known| known.source == SourceId::Nvml);
    // Some releases print the fabric's status as its constant.
    let (message, code) = of_nvml
        .flat_map(|known| {
            known
                .message
                .into_iter()
                .chain([known.name])
                .map(|text| (text, known.code))
        })
        .chain(OTHER_MESSAGES.iter().copied())
        .find(|(message, _)| starts_with(text, message))?;
    Some(with_code(code, message))
}

/// NVML's error of this code, in the words that nvidia-smi had for it.
pub fn with_code(code: i64, message: &str) -> Unavailable {
    let name = KnownError::find(SourceId::Nvml, code).map(|known| known.name);
    let error = DriverError::new(None, code, name);
    let reason = match error.cause() {
        Some(ErrorCause::Permission) => Reason::Denied,
        _ => Reason::Error,
    };
    Unavailable {
        error: Some(error.into()),
        ..reason.because(message)
    }
}

/// In any case, and in brackets or not.
fn starts_with(text: &str, message: &str) -> bool {
    let start = text.trim_start_matches('[').get(..message.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(message))
}
