//! The library as a fleet. A node is a position in the fleet's nodes.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use analysis::check::Requirement;
use analysis::fleet::{Fleet, FleetNode, Options};
use analysis::hosts::HostSet;
use analysis::{Node, Selection, keys};
use jiff::Timestamp;
use schema::catalogue::Class;

use super::library::{Library, LibraryReport};
use super::url::{Screen, UrlState};

pub struct LoadedFleet {
    pub fleet: Fleet,
    /// The names of the labels that the nodes have.
    pub labels: BTreeSet<String>,
    /// Why the list of expected hosts was not used.
    pub expect_error: Option<String>,
    library: Rc<Library>,
    expect: String,
    by: String,
    nodes_by_id: HashMap<String, usize>,
}

/// It never changes, so its address tells the screens whether to draw again.
impl PartialEq for LoadedFleet {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl LoadedFleet {
    pub fn new(library: Rc<Library>, url: &UrlState, now: Option<Timestamp>) -> Self {
        let expected = match url.expect.trim() {
            "" => Ok(HostSet::default()),
            list => HostSet::parse(list),
        };
        let expect_error = expected.as_ref().err().cloned();
        let options = Options {
            expected: expected.unwrap_or_default(),
            by: Some(url.by.clone()).filter(|label| !label.is_empty()),
            now,
            ..Options::default()
        };
        let members = library
            .reports()
            .iter()
            .map(|report| report.checked.clone());
        let fleet = Fleet::new(members.collect(), library.problems(), &options);

        let mut labels = BTreeSet::new();
        let mut nodes_by_id = HashMap::new();
        for (position, node) in fleet.nodes.iter().enumerate() {
            labels.extend(node.node().report().host.labels.keys().cloned());
            nodes_by_id.insert(library.reports()[node.number].id.clone(), position);
        }
        Self {
            fleet,
            labels,
            expect_error,
            library,
            expect: url.expect.clone(),
            by: url.by.clone(),
            nodes_by_id,
        }
    }

    /// Whether `new` would be given the same.
    pub fn is_of(&self, library: &Rc<Library>, url: &UrlState) -> bool {
        self.library == *library && self.expect == url.expect && self.by == url.by
    }

    pub fn report(&self, node: usize) -> &LibraryReport {
        &self.library.reports()[self.fleet.nodes[node].number]
    }

    pub fn node_with_id(&self, id: &str) -> Option<usize> {
        self.nodes_by_id.get(id).copied()
    }

    /// "node[017-022]"
    pub fn host_list(&self, nodes: &[usize]) -> String {
        let names = nodes.iter().map(|node| &self.fleet.nodes[*node].name);
        names.collect::<HostSet>().to_string()
    }

    /// The hosts and tasks that gave no report.
    pub fn silent_count(&self) -> usize {
        let silence = &self.fleet.coverage.silence;
        silence.hosts.len() + silence.tasks.len()
    }

    /// With no list of the hosts to expect, nobody knows that none is silent.
    pub fn has_expected_hosts(&self) -> bool {
        !self.expect.trim().is_empty() && self.expect_error.is_none()
    }

    /// Sets a node beside a typical one of its group, on the screen that shows how it departs.
    pub fn compare_with_typical(&self, node: usize, url: &mut UrlState) {
        url.chosen.clear();
        if let Some(typical) = self.fleet.typical_for(node) {
            url.chosen.push(self.report(typical).id.clone());
        }
        url.chosen.push(self.report(node).id.clone());
        url.shows_equal_rows = false;
        url.screen = if self.fleet.departs_as_a_whole(node) {
            Screen::Machines
        } else {
            Screen::Compare
        };
    }

    /// The nodes that meet a typed requirement, or why it cannot be read.
    pub fn nodes_meeting(&self, text: &str) -> Result<Vec<usize>, String> {
        let requirement = text
            .parse::<Requirement>()
            .map_err(|error| error.to_string())?;
        let key = requirement.key();
        let nodes = self.fleet.nodes.iter().map(FleetNode::node);
        let is_in_a_report = || nodes.clone().any(|node| keys::is_in_report(key, node));
        keys::check(key, is_in_a_report).map_err(|error| error.to_string())?;

        // This runs at each keystroke. Nodes of one type share their devices' compared values, and so the answer.
        let is_of_type = !keys::is_of_machine(key) && key.class().is_some_and(Class::is_compared);
        let mut answers = HashMap::new();
        let judge = |node: &Node| requirement.is_met(&Selection::whole(node));
        let mut meeting = Vec::new();
        for (position, node) in nodes.enumerate() {
            let is_met = if is_of_type {
                *answers
                    .entry(node.node_type().id)
                    .or_insert_with(|| judge(node))
            } else {
                judge(node)
            };
            if is_met {
                meeting.push(position);
            }
        }
        Ok(meeting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::fixture::{add, add_hosts, read, report};

    /// n1 to n3 are alike, but n3 has another serial and less host memory. n4 has less GPU memory.
    fn library() -> Library {
        let mut odd = report("n3");
        odd["devices"][0]["identity"]["nvml.serial"] = "S3".into();
        odd["host"]["properties"]["host.memory"] = (1 << 30).into();
        let mut small = report("n4");
        small["devices"][0]["properties"]["cuda.total_mem"] = (1 << 30).into();
        let mut library = Library::default();
        add(&mut library, read("n4.json", small));
        add(&mut library, read("n3.json", odd));
        add_hosts(&mut library, &["n2", "n1"]);
        library
    }

    fn fleet(library: Library, expect: &str, now: &str) -> LoadedFleet {
        let url = UrlState {
            expect: expect.into(),
            ..UrlState::default()
        };
        LoadedFleet::new(library.into(), &url, now.parse().ok())
    }

    #[test]
    fn the_filter_judges_each_nodes_own_values_as_well_as_its_types() {
        let loaded = fleet(library(), "", "");
        let hosts = |text| {
            loaded
                .nodes_meeting(text)
                .map(|nodes| loaded.host_list(&nodes))
        };
        assert_eq!(hosts("cuda.total_mem > 2 GiB").unwrap(), "n[1-3]");
        assert_eq!(hosts("nvml.serial == S3").unwrap(), "n3");
        assert_eq!(hosts("host.memory > 2 GiB").unwrap(), "n[1-2,4]");
        assert!(
            hosts("device.memroy > 1")
                .unwrap_err()
                .contains("Did you mean \"device.memory\"")
        );
    }

    #[test]
    fn the_filter_gives_the_evaluators_answer_for_every_number_of_a_report() {
        let loaded = fleet(library(), "", "");
        let nodes = &loaded.fleet.nodes;
        let first = nodes[0].node();
        let mut judged = 0;
        for key in analysis::fleet::keys_of(nodes) {
            let value = first.get(key).or(first.device(0).get(key));
            let Some(number) = value.and_then(|value| value.as_f64()) else {
                continue;
            };
            let text = format!("{key} == {number}");
            let Ok(requirement) = text.parse::<Requirement>() else {
                continue;
            };
            let is_met = |node: &usize| requirement.is_met(&Selection::whole(nodes[*node].node()));
            assert_eq!(
                loaded.nodes_meeting(&text),
                Ok((0..nodes.len()).filter(is_met).collect()),
                "{text}"
            );
            judged += 1;
        }
        assert!(judged > 200, "{judged}");
    }

    #[test]
    fn problems_expected_hosts_and_the_clock_reach_the_verdict() {
        let mut ahead = report("n5");
        ahead["collected_at"] = "2030-01-01T00:00:00Z".into();
        let mut library = library();
        add(
            &mut library,
            read(
                "pdsh.txt",
                format!("n5: {ahead}\nn6: gpucaps: command not found\n"),
            ),
        );
        let loaded = fleet(library, "n[1-5,7]", "2027-01-03T00:00:00Z");
        assert_eq!(loaded.fleet.coverage.silence.hosts.to_string(), "n[6-7]");
        assert_eq!(loaded.fleet.coverage.future_dated.to_string(), "n5");
    }

    #[test]
    fn a_host_list_that_cannot_be_read_says_so() {
        let loaded = fleet(library(), "n[1-", "");
        assert!(loaded.expect_error.is_some() && !loaded.has_expected_hosts());
    }

    #[test]
    fn an_outlier_is_compared_with_a_typical_node() {
        let loaded = fleet(library(), "", "");
        let mut url = UrlState::default();
        loaded.compare_with_typical(3, &mut url);
        let nodes: Vec<_> = url
            .chosen
            .iter()
            .map(|id| loaded.node_with_id(id).unwrap())
            .collect();
        assert_eq!(loaded.host_list(&nodes), "n[1,4]");
        assert!(url.chosen[1].starts_with("n4-"));
    }
}
