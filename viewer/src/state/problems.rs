//! When a problem of loading ends.

use analysis::Node;
use analysis::check::ReportedNames;
use foldhash::HashSet;
use schema::{Location, Problem};

/// Drops the problems that newly loaded reports answer, and those of files that were read again. Returns the ones
/// that another file answers, which hold again without it.
pub fn drop_solved(
    earlier: &mut Vec<Problem>,
    nodes: &[&Node],
    new_problems: &[Problem],
) -> Vec<Problem> {
    let reported = ReportedNames::new(nodes.iter().flat_map(|node| node.names()));
    let of_nodes = nodes.iter().map(|node| &node.location);
    let named_after: HashSet<_> = of_nodes.clone().map(|location| &location.host).collect();
    let read_again = of_nodes.chain(new_problems.iter().map(Problem::location));
    let places: HashSet<_> = read_again
        .flat_map(|Location { path, label, .. }| [(path, label), (path, &None)])
        .collect();
    let mut answered = Vec::new();
    earlier.retain(|problem| {
        let Location { path, label, host } = problem.location();
        let has_reported = host.as_ref().is_some_and(|host| reported.contains(host));
        let is_read_again = places.contains(&(path, label));
        if has_reported && !is_read_again && !matches!(problem, Problem::CutOff { .. }) {
            answered.push(problem.clone());
        }
        match problem {
            Problem::Unreadable { .. } => {
                !(has_reported || is_read_again || (host.is_some() && named_after.contains(host)))
            }
            // Another stream of that name may be of other hosts, so a host is silent until it reports.
            Problem::Message { .. } => !(has_reported || (is_read_again && host.is_none())),
            Problem::CutOff { .. } => true,
        }
    });
    answered
}

/// The places of the reports that are held.
pub struct Places<'a> {
    all: HashSet<&'a Location>,
    cut_off: HashSet<&'a Location>,
}

impl<'a> Places<'a> {
    pub fn of(nodes: impl Iterator<Item = &'a Node> + Clone) -> Self {
        let location = |node: &'a Node| &node.location;
        Self {
            all: nodes.clone().map(location).collect(),
            cut_off: nodes
                .filter(|node| node.report().is_cut_off())
                .map(location)
                .collect(),
        }
    }

    /// Whether a problem only remarked on a report that is not held. The host that printed a banner before such a
    /// report would otherwise pass for silent.
    pub fn is_orphan(&self, problem: &Problem, gone: &HashSet<&Location>) -> bool {
        match problem {
            Problem::CutOff { location } => !self.cut_off.contains(location),
            Problem::Message { location, .. } => {
                location.label.is_some() && gone.contains(location) && !self.all.contains(location)
            }
            Problem::Unreadable { .. } => false,
        }
    }
}
