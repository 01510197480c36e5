//! amdgpu's error counts and bad pages.
//!
//! `xgmi_error` is left alone, since reading it clears it. The links' errors are among these counts, as `xgmi_wafl`.

use std::path::Path;

use schema::keys::drm::{bad_pages, ras};
use schema::{Reason, Value, parse_unsigned};

use crate::driver::sysfs;
use crate::files::{entries, field, file_name};
use crate::session::Session;

pub fn record(session: &Session, device: &Path) {
    for file in entries(&device.join("ras")) {
        let name = file_name(&file);
        // The MI300 and later have the second kind of name, and not the first.
        if let Some(block) = name
            .strip_suffix("_err_count")
            .or(name.strip_prefix("aca_"))
        {
            record_counts(session, &file, block);
        } else if name == "gpu_vram_bad_pages" {
            record_bad_pages(session, &file);
        }
    }
}

/// The lines are `ue: N`, `ce: N` and on newer kernels `de: N`. During a reset there is a sentence instead.
fn record_counts(session: &Session, file: &Path, block: &str) {
    let text = match sysfs::read(session, file) {
        Ok(text) if field(&text, "ue", ':').is_some() => Ok(text),
        Ok(text) => Err(Reason::Error.because(format!("{}: {text:.60}", file_name(file)))),
        Err(why) => Err(why),
    };
    for (template, name) in [(ras::UE, "ue"), (ras::CE, "ce"), (ras::DE, "de")] {
        let key = template.with(block);
        match &text {
            Ok(text) => {
                if let Some(count) = field(text, name, ':') {
                    let count = parse_unsigned(count).ok_or_else(|| sysfs::not_a_number(count));
                    session.record(key, count);
                }
            }
            Err(why) => session.record::<Value>(key, Err(why.clone())),
        }
    }
}

/// Each line is a page, its size and its state: `0x00000001 : 0x00001000 : R`.
fn record_bad_pages(session: &Session, file: &Path) {
    let pages = sysfs::read(session, file);
    for (key, state) in [
        (bad_pages::RESERVED, ": R"),
        (bad_pages::PENDING, ": P"),
        (bad_pages::UNRESERVABLE, ": F"),
    ] {
        session.record_member(key, &pages, |pages| {
            pages.lines().filter(|page| page.ends_with(state)).count()
        });
    }
}
