//! The names of what the user has opened. The tab remembers these over a reload, and nothing of the reports.

use itertools::Itertools;
use schema::{Location, Problem};

use super::library::{Library, Removed};

/// They are written to the tab's history with every change of the view.
const MAX_NAMES: usize = 100;
const MAX_NAMES_SHOWN: usize = 6;

#[derive(Clone, Default)]
pub struct OpenedInputs {
    /// Those that were open before the reload, and have not been opened again.
    awaited: Vec<String>,
    open: Vec<String>,
}

/// The file or the folder that the user picked, for a path in it.
pub fn input_name(path: &str) -> &str {
    path.split_inclusive('/').next().unwrap_or(path)
}

impl OpenedInputs {
    /// From what `to_text` gave before the reload.
    pub fn remembered(text: &str) -> Self {
        Self {
            awaited: text.lines().map(String::from).collect(),
            open: Vec::new(),
        }
    }

    pub fn to_text(&self) -> String {
        self.awaited.iter().chain(&self.open).join("\n")
    }

    /// Returns whether any of them was awaited.
    pub fn add(&mut self, paths: &[String]) -> bool {
        let names = paths.iter().map(|path| input_name(path));
        let awaited_count = self.awaited.len();
        self.awaited
            .retain(|awaited| names.clone().all(|name| name != awaited));
        let open = self.open.drain(..).chain(names.map(String::from));
        self.open = open.unique().take(MAX_NAMES).collect();
        self.awaited.len() < awaited_count
    }

    /// Takes out, and returns, the inputs that a removal has left nothing of.
    pub fn remove(&mut self, removed: &Removed, library: &Library) -> Vec<String> {
        let reports = library
            .reports()
            .iter()
            .map(|report| &report.node().location);
        let held = reports.chain(library.problems().iter().map(Problem::location));
        let reports = removed
            .reports
            .iter()
            .map(|(_, report)| &report.node().location);
        let gone = reports.chain(
            removed
                .problems
                .iter()
                .map(|(_, problem)| problem.location()),
        );
        let is_gone = |name: &mut String| {
            let is_of_it = |location: &Location| input_name(&location.path) == name;
            held.clone().next().is_none()
                || (gone.clone().any(is_of_it) && !held.clone().any(is_of_it))
        };
        self.open.extract_if(.., is_gone).collect()
    }

    pub fn stop_waiting(&mut self) {
        self.awaited.clear();
    }

    /// "fleet/, n1.json". `None` if nothing is awaited.
    pub fn awaited(&self) -> Option<String> {
        let shown = self.awaited.iter().take(MAX_NAMES_SHOWN).join(", ");
        match self.awaited.len() {
            0 => None,
            1..=MAX_NAMES_SHOWN => Some(shown),
            _ => Some(shown + " and others"),
        }
    }
}
