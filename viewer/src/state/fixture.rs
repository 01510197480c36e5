//! Libraries for the tests.

use analysis::check::Rules;
use itertools::Itertools;
use read::{InputFile, Loaded, Reader};
use schema::Location;
use serde_json::Value as Json;

use super::analyser::{NewReport, ReportAnalyser};
use super::files::{LocatedFile, group_files};
use super::library::Library;

pub const DEVICE_QUERY: &str =
    include_str!("../../../tests/fixtures/captures/h100/deviceQuery.txt");
pub const NVIDIA_SMI: &str = include_str!("../../../tests/fixtures/captures/h100/nvidia-smi-q.txt");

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

/// Reads files that were picked together, by their paths and contents.
pub fn read_files(files: &[(&str, &str)]) -> Loaded {
    let paths = files.iter().map(|(path, _)| path.to_string()).collect_vec();
    let (groups, problems) = group_files(&paths).into_parts();
    let mut loaded = Loaded::new(Vec::new(), problems.into_vec());
    for group in groups {
        let input = |file: LocatedFile| InputFile {
            location: file.location,
            bytes: files[file.position].1.into(),
        };
        loaded.append(Reader::default().read_together(&group.into_iter().map(input).collect_vec()));
    }
    loaded
}

pub fn analysed(loaded: Loaded) -> Loaded<NewReport> {
    let rules = Rules::default();
    let mut analyser = ReportAnalyser::new(&rules);
    loaded.map(|report| analyser.analyse(report))
}

/// Returns a reference to each report.
pub fn add(library: &mut Library, loaded: Loaded) -> Vec<String> {
    library.add(analysed(loaded))
}

pub fn titles(library: &Library) -> Vec<&str> {
    library
        .reports()
        .iter()
        .map(|report| library.title(report))
        .collect()
}

pub fn problems(library: &Library) -> Vec<String> {
    library.problems().iter().map(ToString::to_string).collect()
}

/// Adds a file for each host.
pub fn add_hosts(library: &mut Library, hosts: &[&str]) -> Vec<String> {
    let mut loaded = Loaded::default();
    for host in hosts {
        loaded.append(read(&format!("{host}.json"), report(host)));
    }
    add(library, loaded)
}
