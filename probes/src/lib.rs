//! Asks a machine's GPU drivers, and makes a report of what they say.
//!
//! A driver can crash, hang or print, so each one runs in a child process: the calling program, started again. That
//! program must therefore call [`serve_if_child`] first in `main`.
//!
//! ```no_run
//! use gpucaps_probes::{Options, collect, serve_if_child};
//!
//! fn main() -> std::io::Result<()> {
//!     serve_if_child()?;
//!     for device in collect(&Options::default()).devices {
//!         println!("{}: {}", device.id, device.name);
//!     }
//!     Ok(())
//! }
//! ```

mod child;
mod driver;
mod files;
mod job;
mod limits;
mod listings;
mod measure;
mod options;
mod os;
mod probe;
mod progress;
mod protocol;
mod recovery;
mod session;
mod sources;
mod supervisor;
mod sysroot;

pub use child::serve_if_child;
pub use options::Options;
use schema::join::{Listing, join};
use schema::{Host, Report, SourceId, SourceKind, Time};
use sysroot::Sysroot;

/// The sources that can be asked or skipped.
pub fn sources() -> impl Iterator<Item = SourceId> {
    let is_asked = |source: &SourceId| {
        matches!(
            source.descriptor().kind,
            SourceKind::Api | SourceKind::Kernel
        )
    };
    SourceId::ALL.iter().copied().filter(is_asked)
}

/// Collects a report. It returns whatever the drivers do, and each source's entry says how asking it went.
///
/// The caller's descriptors past the standard three are marked close-on-exec, so that no driver inherits them.
///
/// On any system but Linux, every source is absent.
pub fn collect(options: &Options) -> Report {
    child::end_if_child();
    let collected_at = Time::from(jiff::Timestamp::now());
    let mut listings = listings::ask(sources::PROBES, options);
    limits::explain_faults(listings.iter_mut().map(|listing| &mut listing.source));
    let host = take_host(&mut listings, &Sysroot::new(&options.sysroot));
    let mut report = if options.measure && os::CAN_COLLECT {
        measure::join_and_measure(listings, options)
    } else {
        join(listings)
    };
    report.collected_at = Some(collected_at);
    report.host = host;
    report
}

/// The host's values have a place of their own in a report. It stays among the sources only if asking it went wrong.
fn take_host(listings: &mut Vec<Listing>, sysroot: &Sysroot) -> Host {
    let mut host = Host {
        name: sources::host::name(sysroot),
        ..Host::default()
    };
    listings.retain_mut(|Listing { source, .. }| {
        if source.name != SourceId::Host {
            return true;
        }
        host.properties = std::mem::take(&mut source.properties);
        source.status.is_fault()
    });
    host
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_source_that_can_be_asked_has_one_probe() {
        let probed = sources::PROBES.iter().map(|probe| probe.source).sorted();
        let described = sources().chain([SourceId::Host]).sorted();
        assert_eq!(probed.collect_vec(), described.collect_vec());
    }
}
