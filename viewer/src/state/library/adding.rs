//! Takes new reports into the library, each once.

use std::rc::Rc;
use std::sync::Arc;

use analysis::Node;
use analysis::fleet::CheckedNode;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use read::Loaded;
use schema::Problem;

use super::{Library, LibraryReport};
use crate::state::analyser::NewReport;
use crate::state::identity::{Identity, is_known_by_content, is_start_of};
use crate::state::problems::{self, Places};

impl Library {
    /// Returns a reference to each report. For a copy, it is to the one that is held.
    pub fn add(&mut self, loaded: Loaded<NewReport>) -> Vec<String> {
        let (reports, new_problems) = loaded.into_parts();
        let mut intake = Intake::new(self);
        let mut ids = Vec::new();
        for (report, identity) in reports.iter().zip(Identity::of_each(&reports)) {
            ids.push(intake.take(&report.checked, identity));
        }
        let successors = intake.successors;
        self.by_id.retain(|id, _| !successors.contains_key(id));
        self.reports
            .retain(|report| !successors.contains_key(&report.id));
        self.update_titles();

        let nodes = reports
            .iter()
            .map(|report| &report.checked.node)
            .collect_vec();
        self.update_problems(&nodes, new_problems.into_vec());

        let reference = |(id, report): (&String, &NewReport)| {
            let id = successors.get(id).unwrap_or(id);
            match &report.selector {
                Some(selector) => format!("{id}#{selector}"),
                None => id.clone(),
            }
        };
        ids.iter().zip(&reports).map(reference).collect()
    }

    fn update_problems(&mut self, nodes: &[&Node], new_problems: Vec<Problem>) {
        let mut all = std::mem::take(&mut self.problems);
        self.answered
            .extend(problems::drop_solved(&mut all, nodes, &new_problems));
        all.extend(new_problems);
        let held = Places::of(self.nodes());
        let offered = nodes.iter().map(|node| &node.location).collect();
        all.retain(|problem| !held.is_orphan(problem, &offered));
        self.problems = all.into_iter().unique().collect();
    }
}

/// The adding of the reports that were opened together.
struct Intake<'a> {
    library: &'a mut Library,
    by_checksum: HashMap<u32, Rc<LibraryReport>>,
    earlier_ids: HashSet<String>,
    /// The earlier reports that are cut off, by their titles.
    cut_off: HashMap<String, Rc<LibraryReport>>,
    /// For the id of each report that gives way to a better one, the id of that.
    successors: HashMap<String, String>,
}

impl<'a> Intake<'a> {
    fn new(library: &'a mut Library) -> Self {
        let reports = library.reports.iter();
        let cut_off = reports
            .clone()
            .filter(|report| report.node().report().is_cut_off());
        Self {
            by_checksum: reports
                .clone()
                .map(|report| (report.identity.checksum, report.clone()))
                .collect(),
            earlier_ids: reports.map(|report| report.id.clone()).collect(),
            cut_off: cut_off
                .map(|report| (report.node().title().into(), report.clone()))
                .collect(),
            successors: HashMap::default(),
            library,
        }
    }

    /// Returns the report's id.
    fn take(&mut self, checked: &Arc<CheckedNode>, identity: Identity) -> String {
        let node = &checked.node;
        let mut id = identity.id(node);
        while let Some(held) = self.library.get(&id) {
            if held.node().report() == node.report() {
                return id;
            }
            // They differ in something that the checksum leaves out.
            id.push('+');
        }

        let equal = self.by_checksum.get(&identity.checksum);
        if let Some(equal) = equal.filter(|held| held.node().report() == node.report()) {
            let is_renamed = self.earlier_ids.contains(&equal.id) && is_known_by_content(node);
            if equal.identity.machine.is_none() {
                self.successors.insert(equal.id.clone(), id.clone());
            } else if identity.machine.is_none() || is_renamed {
                return equal.id.clone();
            }
        }
        if let Some(start) = self.cut_off.get(node.title())
            && !node.report().is_cut_off()
            && is_start_of(start.node(), node)
        {
            self.successors.insert(start.id.clone(), id.clone());
        }

        let report = Rc::new(LibraryReport::new(id.clone(), identity, checked.clone()));
        self.by_checksum
            .insert(report.identity.checksum, report.clone());
        self.library.by_id.insert(id.clone(), report.clone());
        self.library.reports.push(report);
        id
    }
}
