//! The reports that are loaded, and the problems that came with them.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use analysis::fleet::{CheckedNode, Hardware};
use analysis::{Node, Selection, architecture};
use read::page::Packer;
use read::{Loaded, LoadedReport};
use schema::{Location, Problem};

use super::analyser::NewReport;

pub struct LibraryReport {
    /// Names the report in the URL.
    pub id: String,
    pub checked: Arc<CheckedNode>,
    /// "8× NVIDIA H100 80GB HBM3"
    pub hardware: String,
    /// What a search for it looks in, in lower case.
    pub search_text: String,
}

impl LibraryReport {
    fn new(id: String, checked: Arc<CheckedNode>) -> Self {
        let node = &checked.node;
        let hardware = Hardware::of(node).to_string();
        let search_text = format!("{} {} {hardware}", node.title(), node.location).to_lowercase();
        Self {
            id,
            checked,
            hardware,
            search_text,
        }
    }

    pub fn node(&self) -> &Node {
        &self.checked.node
    }
}

/// What a reference in the URL stands for: a report or an architecture, and which of its devices are meant.
pub struct ChosenReport {
    checked: Arc<CheckedNode>,
    selector: Option<String>,
}

impl ChosenReport {
    pub fn node(&self) -> &Node {
        &self.checked.node
    }

    /// `None` if the selector matches no device.
    pub fn selection(&self) -> Option<Selection<'_>> {
        Selection::new(self.node(), self.selector.as_deref()).ok()
    }
}

#[derive(Clone, Default)]
pub struct Library {
    reports: Vec<Rc<LibraryReport>>,
    by_id: HashMap<String, Rc<LibraryReport>>,
    problems: Vec<Problem>,
}

/// The screens get a new library with each change, so its address tells them whether to draw again.
impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Library {
    pub fn reports(&self) -> &[Rc<LibraryReport>] {
        &self.reports
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    pub fn get(&self, id: &str) -> Option<&Rc<LibraryReport>> {
        self.by_id.get(id)
    }

    /// Returns a reference to each report. What the library has already is not added again.
    pub fn add(&mut self, loaded: Loaded<NewReport>) -> Vec<String> {
        let (reports, problems) = loaded.into_parts();
        let known: HashSet<String> = self.problems.iter().map(Problem::to_string).collect();
        let is_new = |problem: &Problem| !known.contains(&problem.to_string());
        self.problems
            .extend(problems.into_vec().into_iter().filter(is_new));

        let mut references = Vec::new();
        for NewReport { checked, selector } in reports {
            let id = self.add_member(checked);
            references.push(match selector {
                Some(selector) => format!("{id}#{selector}"),
                None => id,
            });
        }
        references
    }

    fn add_member(&mut self, checked: Arc<CheckedNode>) -> String {
        let report = checked.node.report();
        let mut id = id_of(&checked.node);
        while let Some(other) = self.by_id.get(&id) {
            if other.node().report() == report {
                return id;
            }
            // Only their contents tell the two apart.
            let json = serde_json::to_vec(report).expect("a report is JSON");
            id = format!("{id}-{:08x}", crc32fast::hash(&json));
        }
        let added = Rc::new(LibraryReport::new(id.clone(), checked));
        self.by_id.insert(id.clone(), added.clone());
        self.reports.push(added);
        id
    }

    pub fn remove(&mut self, id: &str) {
        self.by_id.remove(id);
        self.reports.retain(|report| report.id != id);
    }

    pub fn resolve(&self, reference: &str) -> Option<ChosenReport> {
        let (id, selector) = read::split_selector(reference);
        let checked = match self.get(id) {
            Some(report) => report.checked.clone(),
            None => {
                let report = architecture::find(id.strip_prefix("arch:")?)?.to_report();
                let node = Node::new(Location::new(id), report);
                Arc::new(CheckedNode {
                    node,
                    findings: Vec::new(),
                })
            }
        };
        Some(ChosenReport {
            checked,
            selector: selector.map(String::from),
        })
    }

    /// Every report and problem, as a saved page holds them.
    pub fn pack(&self) -> String {
        let mut packer = Packer::default();
        for report in &self.reports {
            let node = report.node();
            packer.add(LoadedReport::new(
                node.location.clone(),
                node.report().clone(),
            ));
        }
        packer.add_problems(&self.problems);
        packer.finish()
    }
}

/// The title, and a checksum of the place and time, since one host can have several reports.
///
/// Links outlive the program that made them, so the checksum is one with a specification: CRC-32.
fn id_of(node: &Node) -> String {
    let mut place_and_time = node.location.to_string();
    if let Some(time) = &node.report().collected_at {
        place_and_time += &format!(" {time}");
    }
    let checksum = crc32fast::hash(place_and_time.as_bytes());
    format!("{}-{checksum:08x}", node.title().replace('#', ""))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::state::fixture::{add, add_hosts, read, report};

    #[test]
    fn an_id_is_the_title_and_the_crc_32_of_the_place_and_time() {
        // zlib.crc32(b"n1.json 2027-01-02T12:00:00Z")
        assert_eq!(add_hosts(&mut Library::default(), &["n1"]), ["n1-8b009da2"]);
    }

    #[test]
    fn what_is_loaded_twice_is_held_once() {
        let mut other = report("n1");
        other["devices"][0]["name"] = "Another".into();
        let stream = format!("{}\n{other}\n{{\"schema_version\": 1,", report("n1"));
        let mut library = Library::default();
        let first = add(&mut library, read("all.jsonl", &stream));
        assert_eq!(add(&mut library, read("all.jsonl", &stream)), first);
        assert_ne!(first[0], first[1]);
        assert_eq!(library.reports().len(), 2);
        assert_eq!(library.problems().len(), 1);
    }

    #[test]
    fn a_reference_names_devices_of_a_report_or_an_architecture() {
        let mut library = Library::default();
        let id = add_hosts(&mut library, &["n#1"]).remove(0);
        let devices = |reference: &str| {
            let chosen = library.resolve(reference)?;
            Some(
                chosen
                    .selection()?
                    .devices
                    .iter()
                    .map(|device| &device.name)
                    .join(","),
            )
        };
        assert_eq!(devices(&id).unwrap(), "NVIDIA H100 80GB HBM3");
        assert_eq!(devices(&format!("{id}#gpu0")), devices(&id));
        assert_eq!(devices("arch:sm_90").unwrap(), "sm_90 (Hopper)");
        assert_eq!(devices(&format!("{id}#gpu9")), None);
        assert_eq!(devices("arch:sm_1"), None);

        library.remove(&id);
        assert!(library.resolve(&id).is_none() && library.reports().is_empty());
    }

    #[test]
    fn a_saved_page_gives_the_same_ids_and_problems() {
        let stream = format!(
            "n1: {}\nn2: ssh: connect to host n2 port 22: No route to host\n",
            report("n1")
        );
        let mut library = Library::default();
        let ids = add(&mut library, read("pdsh.txt", stream));
        assert_eq!(library.problems()[0].location().host.as_deref(), Some("n2"));

        let page = format!(
            "<!doctype html>\n<script id=\"reports\" type=\"text/plain\">{}</script>",
            library.pack()
        );
        let mut reopened = Library::default();
        assert_eq!(add(&mut reopened, read("saved.html", page)), ids);
        assert_eq!(reopened.problems(), library.problems());
    }
}
