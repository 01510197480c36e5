//! A container's log file, as containerd and CRI-O write it: `TIME stdout P TEXT` for each 16 KiB of a long line, and
//! `TIME stdout F TEXT` for its end.

/// Whether this is all that stands before the text of a piece that is not its line's last.
pub fn is_partial_header(prefix: &[u8]) -> bool {
    LogRecord::parse(prefix).is_some_and(|record| record.is_stdout && record.is_partial)
}

pub struct LogRecord<'a> {
    pub is_stdout: bool,
    pub is_partial: bool,
    /// Without the line's end.
    pub text: &'a [u8],
}

impl<'a> LogRecord<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let mut fields = line.splitn(4, |byte| *byte == b' ');
        let _time = fields.next()?;
        let (stream, tag) = (fields.next()?, fields.next()?);
        let is_record = matches!(stream, b"stdout" | b"stderr") && matches!(tag, b"P" | b"F");
        is_record.then_some(Self {
            is_stdout: stream == b"stdout",
            is_partial: tag == b"P",
            text: fields.next().unwrap_or_default(),
        })
    }
}
