//! What changed on which hosts between two sweeps of a fleet.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde::Serialize;

use super::departure::{Departure, Ledger};
use super::norm::Norm;
use super::profile::Strictness;
use super::{Digest, Intake, hosts};
use crate::keys::KeyPatterns;

/// Each string is a host list.
#[derive(Debug, Serialize)]
pub struct Changes {
    pub differs: bool,
    pub changed: Vec<Departure>,
    pub unchanged: String,
    pub only_before: String,
    pub only_after: String,
    pub unreadable: Vec<String>,
}

impl Changes {
    pub fn new(before: Intake, after: Intake, ignore: &KeyPatterns) -> Self {
        let ((before, earlier), (after, later)) = (before.call_roll(&[]), after.call_roll(&[]));
        // Reports that name no host are matched by the names of their files.
        fn name(node: &Digest) -> &str {
            node.title().rsplit('/').next().unwrap_or_default()
        }
        let norms: HashMap<_, _> = before
            .iter()
            .map(|node| (name(node), Norm::of_one(node)))
            .collect();
        let mut ledger = Ledger::new(&after, Strictness::Exact, ignore);
        let (matched, new): (Vec<_>, Vec<_>) =
            (0..after.len()).partition(|node| norms.contains_key(name(&after[*node])));
        matched
            .iter()
            .for_each(|node| ledger.compare(*node, &norms[name(&after[*node])]));
        let changed = ledger.close().0;

        let has_changed: HashSet<_> = changed.iter().flat_map(|change| &change.nodes).collect();
        let remaining: HashSet<_> = after.iter().map(name).collect();
        let gone = before
            .iter()
            .map(name)
            .filter(|host| !remaining.contains(host))
            .collect_vec();
        Self {
            differs: !(changed.is_empty() && gone.is_empty() && new.is_empty()),
            unchanged: hosts::fold(
                matched
                    .iter()
                    .filter(|node| !has_changed.contains(node))
                    .map(|node| name(&after[*node])),
            ),
            only_before: hosts::fold(gone),
            only_after: hosts::fold(new.iter().map(|node| name(&after[*node]))),
            unreadable: [earlier.unreadable, later.unreadable].concat(),
            changed,
        }
    }
}
