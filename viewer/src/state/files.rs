//! Which of the picked files are read, and which of them together.
//!
//! A folder is taken as a folder on the command line is, and a loose file as a file that is named there.

use std::collections::BTreeMap;

use itertools::Itertools;
use read::{Loaded, ReadError};
use schema::Location;
use schema::order::Order;

pub struct LocatedFile {
    /// A position among the picked files.
    pub position: usize,
    pub location: Location,
}

/// The files to give to `Reader::read_together`, group by group, and a problem for each folder that has none.
///
/// A path that ends in `/` is a folder that could not be listed.
pub fn group_files(paths: &[String]) -> Loaded<Vec<LocatedFile>> {
    let mut loose = Vec::new();
    let mut folders: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let mut groups = Loaded::default();
    for (position, path) in paths.iter().enumerate() {
        match path.split_once('/') {
            None => loose.push(position),
            Some(_) if path.ends_with('/') => {
                groups.append(Loaded::unreadable(
                    Location::new(path),
                    "the browser could not list it",
                ));
            }
            Some((folder, inside)) => {
                let reports = folders.entry(folder).or_default();
                if read::is_report_in_folder(inside) {
                    reports.push(position);
                }
            }
        }
    }
    groups.append(each_alone(paths, &loose));
    for (folder, positions) in folders {
        groups.append(by_host(paths, folder, positions));
    }
    groups
}

fn each_alone(paths: &[String], positions: &[usize]) -> Loaded<Vec<LocatedFile>> {
    let located = positions.iter().zip(locate(paths, positions));
    let groups = located.map(|(&position, location)| vec![LocatedFile { position, location }]);
    Loaded::new(groups.collect(), Vec::new())
}

fn by_host(paths: &[String], folder: &str, mut positions: Vec<usize>) -> Loaded<Vec<LocatedFile>> {
    if positions.is_empty() {
        return Loaded::unreadable(Location::new(folder), ReadError::EmptyFolder);
    }
    positions.order_by_key(|position| &paths[*position]);
    let locations = locate(paths, &positions);
    let file = |index: usize| LocatedFile {
        position: positions[index],
        location: locations[index].clone(),
    };
    let groups = Loaded::new(read::group_by_host(&locations), Vec::new());
    groups.map(|group| group.into_iter().map(file).collect())
}

fn locate(paths: &[String], positions: &[usize]) -> Vec<Location> {
    read::locate(
        &positions
            .iter()
            .map(|position| paths[*position].clone())
            .collect_vec(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A line for each group, with its host, and then one for each problem.
    fn describe(paths: &[&str]) -> Vec<String> {
        let paths = paths.iter().map(ToString::to_string).collect_vec();
        let (groups, problems) = group_files(&paths).into_parts();
        let mut lines = Vec::new();
        for group in groups {
            let host = group[0].location.host.as_deref().unwrap_or("no host");
            lines.push(format!(
                "{host}: {}",
                group.iter().map(|file| &paths[file.position]).join(" ")
            ));
        }
        lines.extend(problems.iter().map(ToString::to_string));
        lines
    }

    #[test]
    fn a_folders_outputs_are_named_after_their_file_or_folder_and_grouped_by_host() {
        let paths = [
            "all/n2/nvidia-smi.txt",
            "all/n1/nvidia-smi.txt",
            "all/n1/clinfo.txt",
            "all/n3.json",
            "all/n3.log",
            "all/.n4.json",
            "all/.old/n5.json",
        ];
        let groups = [
            "n1: all/n1/clinfo.txt all/n1/nvidia-smi.txt",
            "n2: all/n2/nvidia-smi.txt",
            "n3: all/n3.json",
        ];
        assert_eq!(describe(&paths), groups);
    }

    #[test]
    fn a_loose_file_is_read_whatever_its_name() {
        assert_eq!(
            describe(&["n2.log", "clinfo"]),
            ["n2: n2.log", "no host: clinfo"]
        );
    }

    #[test]
    fn a_folder_that_gives_nothing_is_a_problem() {
        let problems = [
            "all/locked/: the browser could not list it",
            "src: the folder holds no .json, .xml, .txt or .gz file",
        ];
        assert_eq!(describe(&["src/main.rs", "all/locked/"]), problems);
    }
}
