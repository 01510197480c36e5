//! Archives, which are refused whole.

use std::io::Read;

use flate2::read::GzEncoder;

use super::support::{DEVICE_QUERY, line, load, summary};

/// A tar archive in the oldest format, or with the mark of a later one.
fn tar(mark: &[u8], files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = Vec::new();
    for (name, text) in files {
        let mut header = [0; 512];
        header[..name.len()].copy_from_slice(name.as_bytes());
        header[124..135].copy_from_slice(format!("{:011o}", text.len()).as_bytes());
        header[148..156].fill(b' ');
        header[257..257 + mark.len()].copy_from_slice(mark);
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
        archive.extend(header);
        archive.extend(text.as_bytes());
        archive.resize(archive.len().next_multiple_of(512), 0);
    }
    archive
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Default::default())
        .read_to_end(&mut packed)
        .unwrap();
    packed
}

#[test]
fn an_archive_gives_no_machine_and_says_what_to_do() {
    let report = line("n3");
    let files = [
        ("n1/deviceQuery.txt", DEVICE_QUERY),
        ("n2/deviceQuery.txt", DEVICE_QUERY),
        ("n3.json", &report),
    ];
    let stored_zip = [b"PK\x03\x04\x0a\0\0\0\n", report.as_bytes()].concat();
    for (bytes, kind) in [
        (tar(b"", &files), "a tar archive"),
        (tar(b"ustar  \0", &files), "a tar archive"),
        (gzip(&tar(b"ustar\x0000", &files)), "a tar archive"),
        (stored_zip, "a zip archive"),
        (b"\xfd7zXZ\0\0\x04".to_vec(), "compressed with xz"),
        (b"BZh91AY&SY".to_vec(), "compressed with bzip2"),
    ] {
        let problem = format!("-/file unreadable: it is {kind}: unpack it first");
        assert_eq!(summary(load(bytes)), [problem]);
    }
}

#[test]
fn a_host_whose_name_starts_as_an_archive_does_is_read() {
    let stream = format!("BZh1: {}\n", line("BZh1"));
    assert_eq!(summary(load(stream)), ["BZh1/BZh1 report of BZh1"]);
}
