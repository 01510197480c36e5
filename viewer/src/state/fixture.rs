//! Libraries for the tests.

use analysis::check::Rules;
use read::{Loaded, Reader};
use schema::Location;
use serde_json::Value as Json;

use super::analyser::ReportAnalyser;
use super::library::Library;

/// The example H100's report, under another host name.
pub fn report(host: &str) -> Json {
    let mut report: Json =
        serde_json::from_str(include_str!("../../../examples/h100.json")).unwrap();
    report["host"]["name"] = host.into();
    report["collected_at"] = "2027-01-02T12:00:00Z".into();
    report
}

pub fn read(path: &str, text: impl ToString) -> Loaded {
    Reader::default().read(&Location::new(path), text.to_string().as_bytes())
}

/// Returns a reference to each report.
pub fn add(library: &mut Library, loaded: Loaded) -> Vec<String> {
    let rules = Rules::default();
    let mut analyser = ReportAnalyser::new(&rules);
    library.add(loaded.map(|report| analyser.analyse(report)))
}

/// Adds a file for each host.
pub fn add_hosts(library: &mut Library, hosts: &[&str]) -> Vec<String> {
    let mut loaded = Loaded::default();
    for host in hosts {
        loaded.append(read(&format!("{host}.json"), report(host)));
    }
    add(library, loaded)
}
