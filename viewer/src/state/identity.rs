//! What makes two reports the same one.
//!
//! A report that names its host is known by its content alone. Other tools' outputs name none, and like machines give
//! the same bytes, so there the name of the file, folder or label counts too, as it does on the command line.

use analysis::Node;
use foldhash::HashMap;
use schema::{Device, Location, Role, Source};

use super::analyser::NewReport;

#[derive(Clone)]
pub struct Identity {
    /// `None` if nothing says which machine it is of, as for a pasted tool's output.
    pub machine: Option<String>,
    pub checksum: u32,
}

impl Identity {
    /// One for each of the reports that were opened together.
    pub fn of_each(reports: &[NewReport]) -> Vec<Self> {
        let mut identities = Vec::new();
        let mut repeats: HashMap<(&Location, u32), Vec<usize>> = HashMap::default();
        for (position, report) in reports.iter().enumerate() {
            let node = &report.checked.node;
            let machine = machine_of(node).map(String::from);
            let checksum = report.checksum;
            if machine.is_none() && report.selector.is_none() && !has_uuid(node) {
                repeats
                    .entry((&node.location, checksum))
                    .or_default()
                    .push(position);
            }
            identities.push(Self { machine, checksum });
        }
        // What `cat */deviceQuery.txt` gives is of several machines.
        for ((location, _), positions) in repeats {
            if positions.len() > 1 {
                for (number, position) in positions.into_iter().enumerate() {
                    identities[position].machine = Some(format!("{location} {}", number + 1));
                }
            }
        }
        identities
    }

    /// Names the report in the URL, and tells who follows a link what to open: "n1-8b009da2", "clinfo-51c0ffee".
    pub fn id(&self, node: &Node) -> String {
        let sources = &node.report().sources;
        let tool = sources
            .iter()
            .find_map(|source| source.imported_from.as_deref());
        let name = self.machine.as_deref().or(tool).unwrap_or("report");
        format!("{}-{:08x}", name.replace('#', ""), self.checksum)
    }
}

fn machine_of(node: &Node) -> Option<&str> {
    let Location { path, label, .. } = &node.location;
    // `rack 1/clinfo.txt` and `17.txt` stand for machines, though no host has such a name. So may a path's pseudonym.
    let stands_for_machine = path.contains('/')
        || path.starts_with(|first: char| first.is_ascii_digit())
        || node.report().redacted;
    node.host()
        .or(label.as_deref())
        .or(stands_for_machine.then_some(path))
}

/// A lone file with GPU UUIDs is a copy of any report with the same content, whatever the two are named.
pub fn is_known_by_content(node: &Node) -> bool {
    node.location.label.is_none() && !node.location.path.contains('/') && has_uuid(node)
}

fn has_uuid(node: &Node) -> bool {
    node.gpus()
        .any(|gpu| gpu.text_with_role(Role::Uuid).is_some())
}

/// For two reports of one name, which can be of different tools or machines.
pub fn is_start_of(cut_off: &Node, whole: &Node) -> bool {
    let has_tool = |source: &Source| {
        let mut sources = whole.report().sources.iter();
        sources.any(|other| other.imported_from == source.imported_from)
    };
    let is_among_whole = |start: &Device| {
        whole.report().devices.iter().any(|device| {
            let mut values = start.identity.iter().chain(start.properties.iter());
            values.all(|(key, value)| device.get(key) == Some(value))
        })
    };
    let report = cut_off.report();
    report.sources.iter().all(has_tool) && report.devices.first().is_none_or(is_among_whole)
}
