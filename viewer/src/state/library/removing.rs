//! Takes reports and problems out of the library, and puts them back.

use std::rc::Rc;

use analysis::check::ReportedNames;
use foldhash::HashSet;
use itertools::Itertools;
use schema::Problem;

use super::{Library, LibraryReport};
use crate::state::problems::Places;

/// What was taken out, each with the position that it had.
#[derive(Default)]
pub struct Removed {
    pub reports: Vec<(usize, Rc<LibraryReport>)>,
    pub problems: Vec<(usize, Problem)>,
}

impl Library {
    /// What only remarked on those reports goes with them.
    pub fn remove(&mut self, ids: &[String]) -> Removed {
        for id in ids {
            self.by_id.remove(id);
        }
        let reports = take_out(&mut self.reports, |report| {
            !self.by_id.contains_key(&report.id)
        });
        self.update_titles();

        let held = Places::of(self.reports.iter().map(|report| report.node()));
        let gone = reports
            .iter()
            .map(|(_, report)| &report.node().location)
            .collect();
        let problems = take_out(&mut self.problems, |problem| held.is_orphan(problem, &gone));
        self.review_answered();
        Removed { reports, problems }
    }

    /// Moves each problem of a host that had answered to where it belongs, now that reports have gone or come back.
    fn review_answered(&mut self) {
        let reported =
            ReportedNames::new(self.reports.iter().flat_map(|report| report.node().names()));
        let answered: HashSet<&Problem> = self.answered.iter().collect();
        self.problems.retain(|problem| !answered.contains(problem));
        let is_silent = |problem: &&Problem| {
            problem
                .location()
                .host
                .as_ref()
                .is_some_and(|host| !reported.contains(host))
        };
        self.problems
            .extend(self.answered.iter().filter(is_silent).unique().cloned());
    }

    pub fn remove_problem(&mut self, problem: &Problem) -> Removed {
        self.answered.retain(|held| held != problem);
        Removed {
            reports: Vec::new(),
            problems: take_out(&mut self.problems, |held| held == problem),
        }
    }

    pub fn clear(&mut self) -> Removed {
        let Self {
            reports, problems, ..
        } = std::mem::take(self);
        Removed {
            reports: reports.into_iter().enumerate().collect(),
            problems: problems.into_iter().enumerate().collect(),
        }
    }

    /// What has been opened again meanwhile is not doubled.
    pub fn restore(&mut self, mut removed: Removed) {
        removed
            .reports
            .retain(|(_, report)| !self.by_id.contains_key(&report.id));
        for (_, report) in &removed.reports {
            self.by_id.insert(report.id.clone(), report.clone());
        }
        put_back(&mut self.reports, removed.reports);
        self.update_titles();

        let known: HashSet<&Problem> = self.problems.iter().collect();
        removed
            .problems
            .retain(|(_, problem)| !known.contains(problem));
        put_back(&mut self.problems, removed.problems);
        self.review_answered();
    }
}

fn take_out<T>(list: &mut Vec<T>, goes: impl Fn(&T) -> bool) -> Vec<(usize, T)> {
    let (taken, kept): (Vec<_>, Vec<_>) =
        list.drain(..).enumerate().partition(|(_, item)| goes(item));
    list.extend(kept.into_iter().map(|(_, item)| item));
    taken
}

fn put_back<T>(list: &mut Vec<T>, taken: Vec<(usize, T)>) {
    let mut kept = std::mem::take(list).into_iter();
    for (position, item) in taken {
        list.extend(kept.by_ref().take(position - list.len()));
        list.push(item);
    }
    list.extend(kept);
}
