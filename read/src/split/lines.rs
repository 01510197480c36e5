//! The lines of an input, after decompression and as UTF-8, from a buffer that never holds much more than one.

use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;

use super::indented::LineRun;
use crate::error::ReadError;
use crate::limits::{MAX_DOCUMENT_BYTES, MAX_STREAM_BYTES};
use crate::{archive, text};

const FIRST_BUFFER_BYTES: usize = 32 << 10;
/// The buffer grows to this many times what it must keep, so that little is moved to make room.
const ROOM_FACTOR: usize = 4;
/// More at once would leave the processor's cache before it is used.
const MAX_READ_BYTES: usize = 128 << 10;

type Input<'a> = Box<dyn Read + Send + 'a>;

pub struct Lines<'a> {
    /// `None` once it has ended or failed.
    input: Option<Input<'a>>,
    buffer: Vec<u8>,
    /// `buffer[start..end]` is read and not yet consumed.
    start: usize,
    end: usize,
    /// The length of the line at `start`, if it was looked for.
    line_length: Option<usize>,
    total_bytes: u64,
    consumed_lines: usize,
    /// Why the lines ended early.
    error: Option<ReadError>,
}

impl<'a> Lines<'a> {
    pub fn new(input: impl Read + Send + 'a) -> Self {
        let (input, error) = match decoded(Box::new(input)) {
            Ok(input) => (Some(input), None),
            Err(error) => (None, Some(error)),
        };
        let mut lines = Self {
            input,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            line_length: None,
            total_bytes: 0,
            consumed_lines: 0,
            error,
        };
        if let Some(kind) = archive::kind(lines.peek_bytes(archive::HEADER_BYTES)) {
            lines.fail(ReadError::Archive(kind));
        }
        lines
    }

    /// The next line, with its end. It is empty when there is none.
    pub fn peek(&mut self) -> &[u8] {
        let length = match self.line_length {
            Some(length) => length,
            None => self.find_line_end(),
        };
        self.line_length = Some(length);
        &self.buffered()[..length]
    }

    /// The next bytes, across lines: at least `length` of them, unless the input ends first.
    pub fn peek_bytes(&mut self, length: usize) -> &[u8] {
        while self.buffered().len() < length && self.fill() {}
        self.buffered()
    }

    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn consume_line(&mut self) {
        self.start += self.peek().len();
        self.line_length = None;
        self.consumed_lines += 1;
    }

    /// Consumes the start of the next line, whose rest is then taken for a line.
    pub fn consume_bytes(&mut self, length: usize) {
        self.start += length;
        self.line_length = self.line_length.map(|whole| whole - length);
    }

    /// Consumes whole lines of `buffered`.
    pub fn consume(&mut self, run: LineRun) {
        if run.lines > 0 {
            self.start += run.bytes;
            self.line_length = None;
            self.consumed_lines += run.lines;
        }
    }

    pub fn consumed_lines(&self) -> usize {
        self.consumed_lines
    }

    /// Ends the lines here.
    pub fn fail(&mut self, error: ReadError) {
        self.input = None;
        self.start = self.end;
        self.line_length = None;
        self.error.get_or_insert(error);
    }

    pub fn take_error(&mut self) -> Option<ReadError> {
        self.error.take()
    }

    fn find_line_end(&mut self) -> usize {
        let mut searched = 0;
        loop {
            if let Some(offset) = memchr::memchr(b'\n', &self.buffered()[searched..]) {
                return searched + offset + 1;
            }
            searched = self.buffered().len();
            if searched > MAX_DOCUMENT_BYTES {
                self.fail(ReadError::TooLarge);
            }
            if !self.fill() {
                return self.buffered().len();
            }
        }
    }

    /// Reads some more, and returns whether there may be more still.
    fn fill(&mut self) -> bool {
        if self.input.is_some() && self.end == self.buffer.len() {
            self.make_room();
        }
        let Some(input) = &mut self.input else {
            return false;
        };
        let limit = self.buffer.len().min(self.end + MAX_READ_BYTES);
        match input.read(&mut self.buffer[self.end..limit]) {
            Ok(0) => self.input = None,
            Ok(count) => {
                self.end += count;
                self.total_bytes += count as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => {
                self.input = None;
                self.error = Some(error.into());
            }
        }
        if self.total_bytes > MAX_STREAM_BYTES {
            self.fail(ReadError::TooLarge);
        }
        self.input.is_some()
    }

    fn make_room(&mut self) {
        self.buffer.copy_within(self.start..self.end, 0);
        self.end -= self.start;
        self.start = 0;
        // A long input of short lines is worth larger reads too.
        let for_reads = self.total_bytes.min(2 * MAX_READ_BYTES as u64) as usize;
        let wanted = (self.end * ROOM_FACTOR)
            .max(for_reads)
            .clamp(FIRST_BUFFER_BYTES, MAX_DOCUMENT_BYTES + MAX_READ_BYTES);
        if wanted > self.buffer.len() {
            self.buffer.resize(wanted, 0);
        }
    }
}

/// Undoes gzip and UTF-16, and drops a byte-order mark.
fn decoded(mut input: Input) -> Result<Input, ReadError> {
    const GZIP_MARK: &[u8] = &[0x1f, 0x8b];
    let mut start = read_start(&mut input)?;
    if start.starts_with(GZIP_MARK) {
        input = Box::new(MultiGzDecoder::new(Cursor::new(start).chain(input)));
        start = read_start(&mut input)?;
    }
    if text::is_utf16(&start) {
        let mut bytes = start;
        input
            .take(MAX_DOCUMENT_BYTES as u64)
            .read_to_end(&mut bytes)?;
        if bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(ReadError::TooLarge);
        }
        return Ok(Box::new(Cursor::new(text::decode(&bytes).into_owned())));
    }
    if start == text::UTF8_MARK {
        return Ok(input);
    }
    Ok(Box::new(Cursor::new(start).chain(input)))
}

/// As many bytes as the longest mark has.
fn read_start(input: &mut Input) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input
        .take(text::UTF8_MARK.len() as u64)
        .read_to_end(&mut start)?;
    Ok(start)
}
