//! A program that forgets `serve_if_child` gets a report that says so, and its children start no children.

use gpucaps_probes::{Options, collect, sources};
use schema::{SourceId, Status};

fn main() {
    // The host cannot be skipped, so exactly one child starts.
    let report = collect(&Options {
        skipped: sources().collect(),
        ..Options::default()
    });
    if cfg!(target_os = "linux") {
        let host = report.sources.last().unwrap();
        assert_eq!((host.name, host.status), (SourceId::Host, Status::Failed));
        assert_eq!(
            host.detail.as_deref(),
            Some("the program does not call serve_if_child first in main")
        );
    }
}
