//! Passes over the inside of an indented report, whose thousands of short lines are too many to sort one by one.
//!
//! `memchr` takes longer to start than such a line takes to search, so line ends are found a step at a time here.

use wide::u8x16;

const STEP: usize = 64;

/// Whole lines at the start of a text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LineRun {
    pub bytes: usize,
    pub lines: usize,
}

/// The first lines of a text, up to about the next that does not begin with a space. The caller takes the last few.
pub fn indented_lines(text: &[u8]) -> LineRun {
    let mut run = LineRun::default();
    let mut starts_line = 1;
    for (index, step) in text.as_chunks().0.iter().enumerate() {
        let newlines = bits_of(b'\n', step);
        let line_starts = newlines << 1 | starts_line;
        if line_starts & !bits_of(b' ', step) != 0 {
            break;
        }
        if newlines != 0 {
            run.bytes = (index + 1) * STEP - newlines.leading_zeros() as usize;
            run.lines += newlines.count_ones() as usize;
        }
        starts_line = newlines >> (STEP - 1);
    }
    run
}

/// Takes the lines at the start of a text that have this label and then a space, and adds them without the label.
pub fn copy_labelled_lines(text: &[u8], label_prefix: &[u8], report: &mut Vec<u8>) -> LineRun {
    let expected = Prefix::new(label_prefix);
    lines_while(text, |start, end| {
        if !expected.starts(&text[start..]) {
            return false;
        }
        let rest = &text[start + label_prefix.len()..];
        let length = end - start - label_prefix.len();
        // A copy of a fixed size needs no call and no branch.
        match rest.first_chunk::<STEP>() {
            Some(padded) if length <= STEP => {
                report.extend_from_slice(padded);
                report.truncate(report.len() - STEP + length);
            }
            _ => report.extend_from_slice(&rest[..length]),
        }
        true
    })
}

/// Offers `accept` the start and end of each line until it declines. Lines in the last, partial step are left.
fn lines_while(text: &[u8], mut accept: impl FnMut(usize, usize) -> bool) -> LineRun {
    let mut run = LineRun::default();
    for (index, step) in text.as_chunks().0.iter().enumerate() {
        let mut newlines = bits_of(b'\n', step);
        while newlines != 0 {
            let end = index * STEP + newlines.trailing_zeros() as usize + 1;
            if !accept(run.bytes, end) {
                return run;
            }
            run.bytes = end;
            run.lines += 1;
            newlines &= newlines - 1;
        }
    }
    run
}

/// A bit for each place in a step that holds this byte.
fn bits_of(byte: u8, step: &[u8; STEP]) -> u64 {
    let mut bits = 0;
    for (index, bytes) in step.as_chunks().0.iter().enumerate() {
        let is_equal = u8x16::from_array(*bytes).simd_eq(u8x16::splat(byte));
        bits |= u64::from(is_equal.to_bitmask()) << (16 * index);
    }
    bits
}

/// A label and the space of an indent, to be compared as one integer if they fit.
struct Prefix<'a> {
    label: &'a [u8],
    bytes: u128,
    mask: u128,
}

impl<'a> Prefix<'a> {
    fn new(label: &'a [u8]) -> Self {
        let (mut bytes, mut mask) = ([0; 16], [0; 16]);
        for (index, byte) in label.iter().chain(b" ").take(16).enumerate() {
            bytes[index] = *byte;
            mask[index] = 0xff;
        }
        Self {
            label,
            bytes: u128::from_le_bytes(bytes),
            mask: u128::from_le_bytes(mask),
        }
    }

    fn starts(&self, text: &[u8]) -> bool {
        match text.first_chunk() {
            Some(start) if self.label.len() < start.len() => {
                u128::from_le_bytes(*start) & self.mask == self.bytes
            }
            _ => matches!(text.strip_prefix(self.label), Some([b' ', ..])),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_indented_lines_never_passes_their_end() {
        for length in 0..2 * STEP {
            let lines = format!(" {}\n", "x".repeat(length)).repeat(STEP + 1);
            let run = indented_lines(format!("{lines}}}\n{lines}").as_bytes());
            assert_eq!(run.bytes, run.lines * (length + 2));
            assert!(lines.len() - run.bytes < STEP + length + 2);
        }
    }

    #[test]
    fn lines_of_any_length_lose_a_label_of_any_length() {
        for label in [
            "0: ",
            "node-017.east: ",
            "node-0017.east: ",
            "[pod/gpucaps-a/gpucaps] ",
        ] {
            let lines: Vec<_> = (0..150)
                .map(|length| format!(" {}\n", "x".repeat(length)))
                .collect();
            let labelled = format!("{label}{}", lines.join(label));
            for other in [format!("{label}}}\n"), format!("1{label} x\n"), "\n".into()] {
                let text = format!("{labelled}{other}{labelled}");
                let mut report = Vec::new();
                let run = copy_labelled_lines(text.as_bytes(), label.as_bytes(), &mut report);
                assert_eq!((run.bytes, run.lines), (labelled.len(), 150));
                assert_eq!(report, lines.concat().as_bytes());
            }
        }
    }
}
