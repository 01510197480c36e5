//! Recognises archives. Read as text, one would be noise, or the outputs of several machines run together.

/// A tar header's length, which is more than any other mark needs.
pub const HEADER_BYTES: usize = 512;

const MARKS: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a zip archive"),
    (b"PK\x05\x06", "a zip archive"),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    (b"Rar!\x1a\x07", "a RAR archive"),
    (b"\xfd7zXZ\0", "compressed with xz"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
];

/// What an input with this start is, if it must be unpacked.
pub fn kind(start: &[u8]) -> Option<&'static str> {
    if is_tar_header(start) {
        return Some("a tar archive");
    }
    // Its mark is followed by the block size and then by the digits of pi, which a host named BZh1 is not.
    if let [b'B', b'Z', b'h', _, 0x31, 0x41, 0x59, 0x26, ..] = start {
        return Some("compressed with bzip2");
    }
    let (_, kind) = MARKS.iter().find(|(mark, _)| start.starts_with(mark))?;
    Some(kind)
}

/// The oldest format has no mark, but every format has this checksum: the sum of the header's bytes, in octal, with
/// its own field taken as spaces.
fn is_tar_header(start: &[u8]) -> bool {
    let Some(header) = start.get(..HEADER_BYTES) else {
        return false;
    };
    let sum = |bytes: &[u8]| bytes.iter().copied().map(u32::from).sum::<u32>();
    let field = &header[148..156];
    let digits = String::from_utf8_lossy(field);
    let expected = sum(header) - sum(field) + sum(&[b' '; 8]);
    u32::from_str_radix(digits.trim_matches([' ', '\0']), 8) == Ok(expected)
}
