//! Compresses the viewer when it is built, and decompresses it in the page.
//!
//! LZMA leaves the viewer a quarter smaller than gzip, the best that every browser can undo by itself. So
//! `collector/build.rs` calls `compress`, and also builds this crate into a small module that `viewer/start.js` runs.

use std::io::{self, Read, Write};

use lzma_rust2::{LzmaOptions, LzmaReader, LzmaWriter};

/// The `.lzma` format, whose header holds the original length. Levels go from 0 to 9, as those of `xz` do.
pub fn compress(bytes: &[u8], level: u32) -> io::Result<Vec<u8>> {
    let mut options = LzmaOptions::with_preset(level);
    // The page has to allocate the dictionary.
    options.dict_size = options.dict_size.min(4 << 20);
    let mut writer = LzmaWriter::new_use_header(Vec::new(), &options, Some(bytes.len() as u64))?;
    writer.write_all(bytes)?;
    writer.finish()
}

/// Memory for the page to fill or read. It is freed with the module.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub extern "C" fn allocate(length: usize) -> *mut u8 {
    vec![0; length].leak().as_mut_ptr()
}

/// Whether the input filled the output.
///
/// # Safety
///
/// The pointers come from two calls of `allocate`, with these lengths.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub unsafe extern "C" fn decompress(
    input: *const u8,
    input_length: usize,
    output: *mut u8,
    output_length: usize,
) -> bool {
    // SAFETY: the caller gives two separate allocations.
    let (input, output) = unsafe {
        (
            std::slice::from_raw_parts(input, input_length),
            std::slice::from_raw_parts_mut(output, output_length),
        )
    };
    let Ok(mut reader) = LzmaReader::new_mem_limit(input, u32::MAX, None) else {
        return false;
    };
    // A browser switches to the optimised code of a function only between calls.
    let mut pieces = output.chunks_mut(16 << 10);
    pieces.all(|piece| reader.read_exact(piece).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decompressed(packed: &[u8], length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        // SAFETY: both are live allocations of these lengths.
        let is_whole =
            unsafe { decompress(packed.as_ptr(), packed.len(), bytes.as_mut_ptr(), length) };
        is_whole.then_some(bytes)
    }

    #[test]
    fn what_is_compressed_comes_back_unless_it_is_cut_off() {
        let text: String = (0..20_000).map(|number| format!("gpu{number} ")).collect();
        for level in [0, 9] {
            let packed = compress(text.as_bytes(), level).unwrap();
            assert_eq!(packed[5..13], (text.len() as u64).to_le_bytes());
            assert_eq!(decompressed(&packed, text.len()).unwrap(), text.as_bytes());
            assert_eq!(decompressed(&packed[..packed.len() / 2], text.len()), None);
        }
    }
}
