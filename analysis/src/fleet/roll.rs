//! Which hosts reported, and when.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use schema::Item;
use serde::Serialize;

use super::digest::{Digest, Digester};
use super::hosts;
use crate::Node;

/// One sweep of a cluster takes minutes. A report this much older than the rest is left from an earlier one.
const STALE_AFTER: Duration = Duration::from_secs(6 * 3600);

/// All that was read for a fleet.
#[derive(Clone, Default)]
pub struct Intake {
    pub nodes: Vec<Digest>,
    /// Each file that could not be read, with the cause.
    pub unreadable: Vec<String>,
    /// What a fan-out tool passed on from a host, besides its report or instead of it.
    pub messages: Vec<(String, String)>,
}

/// Host lists of the nodes whose reports cannot be taken at face value.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Roll {
    /// Expected, or named in a stream, and with no report.
    pub silent: String,
    pub stale: String,
    /// They have several reports, of which the newest counts.
    pub repeated: String,
    /// For each line that was printed, the hosts that printed it.
    pub messages: BTreeMap<String, String>,
    pub unreadable: Vec<String>,
    #[serde(skip)]
    pub silent_hosts: Vec<String>,
}

fn time(node: &Digest) -> Option<SystemTime> {
    humantime::parse_rfc3339_weak(node.collected_at.as_deref()?).ok()
}

impl Intake {
    /// Takes one item of an input, and gives back its node if it is a report.
    pub fn add(&mut self, origin: &str, item: Item, digester: &mut Digester) -> Option<Node> {
        match item {
            Item::Report { label, mut report } => {
                report.host.name = report.host.name.or(label.filter(|label| is_host(label)));
                let node = Node::new(origin, *report);
                self.nodes.push(digester.digest(&node));
                return Some(node);
            }
            Item::Problem { label, error } => self.unreadable.push(format!(
                "{}: {error}",
                [origin].into_iter().chain(label.as_deref()).join(": ")
            )),
            Item::Message { label, text } => self.messages.push((label, text)),
        }
        None
    }

    /// The newest report of each host in the order of their names, and what there is to say of the rest.
    pub fn call_roll(self, expected: &[String]) -> (Vec<Digest>, Roll) {
        let Self {
            mut nodes,
            unreadable,
            messages,
        } = self;
        nodes.sort_by_cached_key(|node| {
            (
                node.title().len(),
                node.title().to_string(),
                std::cmp::Reverse(time(node)),
                node.origin.clone(),
            )
        });
        let repeated = hosts::fold(
            nodes
                .iter()
                .filter_map(|node| node.host.as_deref())
                .duplicates(),
        );
        nodes.dedup_by(|older, newer| older.host.is_some() && older.host == newer.host);

        // One clock that is far ahead must not make every other report stale.
        let times = nodes.iter().filter_map(time).sorted().collect_vec();
        let recent = times.get(times.len() * 9 / 10);
        let is_stale = |node: &&Digest| {
            recent
                .zip(time(node))
                .and_then(|(recent, own)| recent.duration_since(own).ok())
                > Some(STALE_AFTER)
        };

        // A name matches without its domain only where the other side has none.
        let whole: HashSet<_> = nodes.iter().map(Digest::title).collect();
        let short: HashSet<_> = whole.iter().map(|name| hosts::short(name)).collect();
        let has_reported = |host: &str| {
            whole.contains(host) || short.contains(host) || whole.contains(hosts::short(host))
        };
        let named = expected.iter().chain(
            messages
                .iter()
                .map(|(host, _)| host)
                .filter(|host| is_host(host)),
        );
        let silent_hosts = named
            .filter(|host| !has_reported(host))
            .unique()
            .cloned()
            .collect_vec();
        let by_text = messages
            .iter()
            .map(|(host, text)| (text.clone(), host.as_str()))
            .into_group_map();
        let roll = Roll {
            silent: hosts::fold(silent_hosts.iter().map(String::as_str)),
            stale: hosts::fold(nodes.iter().filter(is_stale).map(Digest::title)),
            repeated,
            messages: by_text
                .into_iter()
                .map(|(text, hosts)| (text, hosts::fold(hosts)))
                .collect(),
            unreadable,
            silent_hosts,
        };
        (nodes, roll)
    }
}

/// Streams also label lines by task, by pod, or with the tool's own name.
fn is_host(label: &str) -> bool {
    label.parse::<u32>().is_err()
        && !label.contains(['/', '@', ' '])
        && !["srun", "clush", "slurmstepd"].contains(&label)
}
