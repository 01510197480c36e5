//! What the names of files say: whether to read them, and which hosts they are of.

use std::collections::HashMap;

use itertools::Itertools;
use schema::Location;

use crate::label::is_host_name;

/// The extensions of the files that are read in a folder. A log or a page there would repeat its reports.
const REPORT_EXTENSIONS: &[&str] = &["json", "jsonl", "gz", "xml", "txt"];
const OTHER_EXTENSIONS: &[&str] = &["log", "out", "md", "html"];

/// In lower case, with `-` between words. A name comes before those that it contains.
const TOOL_NAMES: &[&str] = &[
    "nvidia-smi",
    "nvidiasmi",
    "nvsmi",
    "smi",
    "clinfo",
    "rocminfo",
    "hipinfo",
    "hip-info",
    "devicequery",
    "device-query",
    "cupy",
    "gpucaps",
];
/// Words that say how a tool was run, as in `nvidia-smi-q-x.txt`.
const OPTION_WORDS: &[&str] = &[
    "q",
    "x",
    "a",
    "query",
    "raw",
    "xml",
    "json",
    "attributes",
    "out",
    "output",
    "report",
];
const WORD_SEPARATORS: [char; 4] = ['-', '_', '.', ' '];

/// A folder with more names than this is a fleet's, even if its sibling has the same ones.
const MAX_NAMES_OF_ONE_HOST: usize = 8;

/// Splits `INPUT#SELECTOR`.
pub fn split_selector(argument: &str) -> (&str, Option<&str>) {
    match argument.rsplit_once('#') {
        Some((input, selector)) => (input, Some(selector)),
        None => (argument, None),
    }
}

/// Whether a file in a folder is read. Hidden ones are not, since a collector that is still writing uses one.
pub fn is_report_name(path: &str) -> bool {
    let (_, name) = split_path(path);
    !name.starts_with('.') && strip_extension(name, REPORT_EXTENSIONS).is_some()
}

/// The location of each file, with the host that it or its folder is named after.
pub fn locate(paths: &[String]) -> Vec<Location> {
    let files = paths.iter().map(|path| NamedFile::new(path)).collect_vec();
    let names = files.iter().filter(|file| file.host.is_some()).unique();
    let folders_with_name = names.clone().counts_by(NamedFile::name_among_siblings);
    let mut is_of_fleet = HashMap::new();
    for (folder, hosts) in names.into_group_map_by(|file| file.folder) {
        is_of_fleet.insert(folder, are_hosts_of_a_fleet(&hosts));
    }

    let mut locations = Vec::new();
    for (path, file) in paths.iter().zip(&files) {
        let folder_host = host_in_name(split_path(file.folder).1);
        let is_named_by_folder = file.host.is_none_or(|_| {
            folders_with_name[&file.name_among_siblings()] > 1 && !is_of_fleet[file.folder]
        });
        let host = if is_named_by_folder {
            folder_host.or(file.host)
        } else {
            file.host
        };
        locations.push(Location {
            host: host.filter(|host| is_host_name(host)).map(Into::into),
            ..Location::new(path)
        });
    }
    locations
}

/// The positions of the files of each host in each folder, in the order of their first files.
///
/// Give each group to `Reader::read_together`.
pub fn group_by_host(locations: &[Location]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut group_of_host = HashMap::new();
    for (position, location) in locations.iter().enumerate() {
        let group = match &location.host {
            Some(host) => *group_of_host
                .entry((folder_of(&location.path), host))
                .or_insert(groups.len()),
            None => groups.len(),
        };
        if group == groups.len() {
            groups.push(Vec::new());
        }
        groups[group].push(position);
    }
    groups
}

pub fn folder_of(path: &str) -> &str {
    split_path(path).0
}

/// The host that a file itself is named after, whatever its folder.
pub fn host_of_file(path: &str) -> Option<&str> {
    NamedFile::new(path).host.filter(|host| is_host_name(host))
}

#[derive(PartialEq, Eq, Hash)]
struct NamedFile<'a> {
    folder: &'a str,
    /// `None` if the file is named after a tool alone.
    host: Option<&'a str>,
}

impl<'a> NamedFile<'a> {
    fn new(path: &'a str) -> Self {
        let (folder, mut name) = split_path(path);
        while let Some(stem) =
            strip_extension(name, REPORT_EXTENSIONS).or(strip_extension(name, OTHER_EXTENSIONS))
        {
            name = stem;
        }
        let host = host_in_name(name);
        Self { folder, host }
    }

    /// What files of one name in sibling folders have in common.
    fn name_among_siblings(&self) -> (&'a str, Option<&'a str>) {
        (folder_of(self.folder), self.host)
    }
}

/// `monday/n1.txt` and `monday/n2.txt` are hosts, though `tuesday/` has the same files.
fn are_hosts_of_a_fleet(files: &[&NamedFile]) -> bool {
    let without_digits = |host: &str| host.replace(|c: char| c.is_ascii_digit(), "");
    let hosts = files.iter().filter_map(|file| file.host);
    files.len() > MAX_NAMES_OF_ONE_HOST || !hosts.map(without_digits).all_unique()
}

/// A name without the tool's that it starts or ends with: `n1` for `n1-clinfo`, and nothing for `clinfo-raw`.
fn host_in_name(name: &str) -> Option<&str> {
    // Every replacement is of one byte by one, so positions hold for `name` too.
    let words = format!(
        "-{}-",
        name.to_ascii_lowercase().replace(WORD_SEPARATORS, "-")
    );
    let is_between_hyphens = |tool: &str, start: usize| {
        words[..start].ends_with('-') && words[start + tool.len()..].starts_with('-')
    };
    let tool = TOOL_NAMES.iter().find_map(|tool| {
        let start = words
            .find(tool)
            .filter(|start| is_between_hyphens(tool, *start))?;
        Some(start - 1..start - 1 + tool.len())
    });
    let Some(tool) = tool else {
        let is_generic = matches!(&*words, "--" | "-out-" | "-output-" | "-report-");
        return (!is_generic).then_some(name);
    };
    let before = name[..tool.start].trim_end_matches(WORD_SEPARATORS);
    match (before, without_options(&name[tool.end..])) {
        ("", "") => None,
        (host, "") | ("", host) => Some(host),
        _ => Some(name),
    }
}

fn without_options(mut words: &str) -> &str {
    loop {
        words = words.trim_start_matches(WORD_SEPARATORS);
        let (first, rest) = words.split_once(WORD_SEPARATORS).unwrap_or((words, ""));
        if !OPTION_WORDS
            .iter()
            .any(|word| word.eq_ignore_ascii_case(first))
        {
            return words;
        }
        words = rest;
    }
}

/// The folder and the name.
fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once(['/', '\\']).unwrap_or(("", path))
}

fn strip_extension<'a>(name: &'a str, extensions: &[&str]) -> Option<&'a str> {
    let (stem, extension) = name.rsplit_once('.')?;
    let is_known = extensions
        .iter()
        .any(|known| known.eq_ignore_ascii_case(extension));
    is_known.then_some(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn located(paths: &str) -> Vec<Location> {
        locate(&paths.split(' ').map(String::from).collect_vec())
    }

    #[test]
    fn a_host_is_named_after_its_file_or_its_folder() {
        for (paths, hosts) in [
            (
                "r/n1.txt r/n1.hpc.org.xml.gz r/smith.TXT",
                "n1 n1.hpc.org smith",
            ),
            (
                "a/deviceQuery.txt b/nvidia-smi-q-x.xml c/report.json",
                "a b c",
            ),
            (
                "clinfo.txt ./clinfo-raw.txt ../hipInfo.txt r/12.txt",
                "- - - -",
            ),
            (
                "r/n1-clinfo.txt r/nvidia_smi_q.n2.txt r/é-smi.txt",
                "n1 n2 -",
            ),
            ("r/a/gpus.txt r/b/gpus.txt r/b/other.txt", "a b other"),
            ("clinfo/n1.txt rocminfo/n1.txt", "n1 n1"),
            ("mon/n1.txt mon/n2.txt tue/n1.txt tue/n2.txt", "n1 n2 n1 n2"),
            ("r/n1.txt r/n1.txt r/n1.xml", "n1 n1 n1"),
        ] {
            let locations = located(paths);
            let mut found = locations
                .iter()
                .map(|location| location.host.as_deref().unwrap_or("-"));
            assert_eq!(found.join(" "), hosts, "{paths}");
        }
    }

    #[test]
    fn files_are_grouped_by_folder_and_host() {
        let locations = located("a/clinfo.txt a/n1.txt a/smi.txt b/smi.txt smi.txt clinfo.txt");
        assert_eq!(
            group_by_host(&locations),
            [vec![0, 2], vec![1], vec![3], vec![4], vec![5]]
        );
    }

    #[test]
    fn logs_pages_and_hidden_files_of_a_folder_are_not_read() {
        let names = [
            "r/n1.JSON",
            "n1.xml.gz",
            "r/.n1.json",
            "run.log",
            "page.html",
            "json",
        ];
        assert_eq!(
            names.map(is_report_name),
            [true, true, false, false, false, false]
        );
    }

    #[test]
    fn the_selector_follows_the_last_hash() {
        assert_eq!(split_selector("a#1.json#0,1"), ("a#1.json", Some("0,1")));
        assert_eq!(split_selector("a.json"), ("a.json", None));
    }
}
