//! How much an input may hold.

/// The largest single report or tool output. A report of eight GPUs takes a third of a megabyte.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;
/// The largest stream of reports, after any decompression. One of 100,000 GPUs takes 3 GiB.
pub const MAX_STREAM_BYTES: u64 = 16 << 30;
/// The most devices and partitions in one report.
pub const MAX_DEVICES: usize = 4096;
/// How deep JSON and XML may nest. Reports go five deep.
pub const MAX_DEPTH: usize = 128;
