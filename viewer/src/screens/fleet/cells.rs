//! The colours and shapes of the map's cells.
//!
//! A run of like cells is one dashed line, so a large fleet is as light to draw as a small one.

use std::collections::BTreeMap;

use analysis::check::Answer;
use analysis::fleet::Freshness;
use itertools::Itertools;

use crate::state::{LoadedFleet, NodeAnswers};
use crate::widgets::{SERIES_COUNT, series_class};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Colour {
    /// A requirement is typed, and this is the node's answer to it.
    Answer(Answer),
    Group(usize),
    Silent,
    /// Stale, or dated in the future.
    Stale,
    Outlier,
}

impl Colour {
    pub fn class(self) -> String {
        match self {
            Self::Answer(answer) => answer_name(answer).into(),
            Self::Group(index) => series_class(index),
            Self::Silent => "silent".into(),
            Self::Stale => "stale".into(),
            Self::Outlier => "outlier".into(),
        }
    }
}

/// It is also the class that colours it.
pub fn answer_name(answer: Answer) -> &'static str {
    match answer {
        Answer::Meets => "meets",
        Answer::Unknown => "unknown",
        Answer::Fails => "fails",
    }
}

/// One for each node, and after them one for each silent host.
pub fn colours(loaded: &LoadedFleet, answers: Option<&NodeAnswers>) -> Vec<Colour> {
    let fleet = &loaded.fleet;
    let mut colours = vec![Colour::Silent; fleet.node_count + loaded.silent_count()];
    if let Some(NodeAnswers { answers, .. }) = answers {
        colours.splice(..answers.len(), answers.iter().copied().map(Colour::Answer));
        return colours;
    }
    for (index, group) in fleet.groups.iter().enumerate() {
        for &node in &group.nodes {
            let is_current = fleet.nodes[node].freshness == Freshness::Current;
            colours[node] = if is_current {
                Colour::Group(index % SERIES_COUNT)
            } else {
                Colour::Stale
            };
        }
    }
    for &node in &fleet.outlying {
        colours[node] = Colour::Outlier;
    }
    colours
}

/// How many cells a row has: a round number that makes the map about twice as wide as it is high.
pub fn row_length(cell_count: usize) -> usize {
    (2 * cell_count).isqrt().next_multiple_of(10).max(20)
}

/// The SVG path of each colour, where a cell is one unit square.
pub fn paths(colours: &[Colour], row_length: usize) -> BTreeMap<Colour, String> {
    let mut paths: BTreeMap<Colour, String> = BTreeMap::new();
    for (y, row) in colours.chunks(row_length).enumerate() {
        let mut x = 0;
        for (length, colour) in row.iter().dedup_with_count() {
            *paths.entry(*colour).or_default() += &format!("M{x} {y}.5h{length}");
            x += length;
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_end_at_another_colour_and_at_the_end_of_a_row() {
        let mut colours = [Colour::Group(0); 6];
        colours[1] = Colour::Outlier;
        let paths = paths(&colours, 4);
        assert_eq!(paths[&Colour::Group(0)], "M0 0.5h1M2 0.5h2M0 1.5h2");
        assert_eq!(paths[&Colour::Outlier], "M1 0.5h1");
    }
}
