//! What the loader hands over: reports, and with them always the problems.

use std::ops::Deref;

use schema::{Location, Problem, Report};

#[derive(Clone, Debug, PartialEq)]
pub struct LoadedReport {
    pub location: Location,
    pub report: Report,
    /// The devices that were chosen, by `INPUT#SELECTOR` or in a saved page.
    pub selector: Option<String>,
}

impl LoadedReport {
    pub fn new(location: Location, report: Report) -> Self {
        Self {
            location,
            report,
            selector: None,
        }
    }
}

/// Reports, or what was made of each, and the problems. The only way to the one is `into_parts`, which gives both.
#[must_use]
#[derive(Clone, Debug, PartialEq)]
pub struct Loaded<T = LoadedReport> {
    items: Vec<T>,
    problems: Vec<Problem>,
}

impl<T> Loaded<T> {
    pub fn new(items: Vec<T>, problems: Vec<Problem>) -> Self {
        Self { items, problems }
    }

    pub fn unreadable(location: Location, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        Self::new(Vec::new(), vec![Problem::Unreadable { location, cause }])
    }

    pub fn append(&mut self, other: Self) {
        self.items.extend(other.items);
        self.problems.extend(other.problems);
    }

    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Loaded<U> {
        Loaded::new(self.items.into_iter().map(change).collect(), self.problems)
    }

    pub fn into_parts(self) -> (Vec<T>, Problems) {
        (self.items, Problems(self.problems))
    }
}

impl<T> Default for Loaded<T> {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new())
    }
}

#[must_use = "a verdict that leaves out what could not be read is a false pass"]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Problems(Vec<Problem>);

impl Problems {
    pub fn into_vec(self) -> Vec<Problem> {
        self.0
    }
}

impl Deref for Problems {
    type Target = [Problem];

    fn deref(&self) -> &[Problem] {
        &self.0
    }
}
