//! Exit codes, and what the problems of reading make of them.

use analysis::Node;

use analysis::findings::collection_failure;

use anyhow::{Result, bail};
use itertools::Itertools;
use read::{Loaded, Problems};
use schema::Problem;

use crate::output;

/// The exit codes, as diff(1) has them. The worse of two is their `max`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub enum Outcome {
    /// The same, or passed.
    Fine = 0,
    /// Different, or failed.
    Flagged = 1,
    Trouble = 2,
}

impl Outcome {
    pub fn flagged_if(condition: bool) -> Self {
        if condition { Self::Flagged } else { Self::Fine }
    }

    /// Names every problem on standard error. An unreadable input is trouble, whatever the rest showed.
    pub fn of_problems(problems: &[Problem]) -> Self {
        for problem in problems {
            output::message(problem);
        }
        if problems.iter().any(Problem::is_unreadable) {
            Self::Trouble
        } else {
            Self::Fine
        }
    }

    /// Names the machines that could not be collected, which are trouble too.
    pub fn of_collection<'a>(nodes: impl Iterator<Item = &'a Node>) -> Self {
        let mut outcome = Self::Fine;
        for node in nodes {
            if let Some(failure) = collection_failure(node.node_type()) {
                output::message(format_args!(
                    "{}: it could not be collected: {}",
                    node.location, failure.evidence
                ));
                outcome = Self::Trouble;
            }
        }
        outcome
    }

    /// As `of_problems`, for a command whose own result shows the other problems.
    pub fn of_unreadable(problems: &[Problem]) -> Self {
        Self::of_problems(
            &problems
                .iter()
                .filter(|problem| problem.is_unreadable())
                .cloned()
                .collect_vec(),
        )
    }
}

/// Fails with the problems if there is no report to work on.
pub fn at_least_one<T>(loaded: Loaded<T>) -> Result<(Vec<T>, Problems)> {
    let (items, problems) = loaded.into_parts();
    if items.is_empty() {
        bail!(no_report(&problems));
    }
    Ok((items, problems))
}

pub fn no_report(problems: &[Problem]) -> String {
    let causes = problems.iter().join("\n");
    if problems.iter().any(Problem::is_unreadable) {
        causes
    } else {
        format!("there is no report in the input\n{causes}")
    }
}
