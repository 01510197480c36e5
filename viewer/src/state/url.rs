//! What the page shows. It lives in the URL's fragment, so Back works and a link reopens it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Screen {
    #[default]
    Reports,
    Compare,
    /// Whole machines side by side.
    Machines,
    Fit,
    Machine,
    Fleet,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UrlState {
    #[serde(rename = "page")]
    pub screen: Screen,
    /// What is compared, the baseline first. Each is a reference: `arch:sm_90`, or a report's id with any `#SELECTOR`.
    #[serde(rename = "c")]
    pub chosen: Vec<String>,
    /// The id of the report on the Machine screen, or of the node that is picked on the Fleet screen.
    pub node: String,
    pub search: String,
    #[serde(rename = "all")]
    pub shows_equal_rows: bool,
    #[serde(rename = "floor")]
    pub shows_floor: bool,
    /// The titles of the table's sections that are folded away.
    pub folded: Vec<String>,
    /// The key of the row that is open.
    pub row: String,
    pub threads: String,
    pub registers: String,
    pub vgprs: String,
    pub shared: String,
    /// The key whose distribution over the fleet is shown.
    pub key: String,
    pub require: String,
    /// The list of the hosts that should have reported.
    pub expect: String,
    /// The label that the fleet is also grouped by.
    pub by: String,
}

impl UrlState {
    pub fn parse(fragment: &str) -> Option<Self> {
        let query = fragment.trim_start_matches('#');
        if query.is_empty() {
            return None;
        }
        serde_html_form::from_str(query).ok()
    }

    /// Fields that are empty or off are left out.
    pub fn to_fragment(&self) -> String {
        let query = serde_html_form::to_string(self).unwrap_or_default();
        let is_set =
            |pair: &&str| !pair.ends_with('=') && !matches!(*pair, "all=false" | "floor=false");
        format!("#{}", query.split('&').filter(is_set).join("&"))
    }

    /// Adds to what is compared, each reference once.
    pub fn choose(&mut self, references: impl IntoIterator<Item = String>) {
        self.chosen = self.chosen.drain(..).chain(references).unique().collect();
    }

    pub fn open_machine(&mut self, id: &str) {
        self.screen = Screen::Machine;
        self.node = id.into();
        self.search.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_holds_only_what_is_set_and_reads_back_the_same() {
        let url = UrlState {
            screen: Screen::Compare,
            chosen: vec!["n1-0a#gpu0,gpu1".into(), "arch:sm_90".into()],
            shows_floor: true,
            search: "false".into(),
            require: "a >= 1 & b =".into(),
            ..UrlState::default()
        };
        let fragment = url.to_fragment();
        assert_eq!(
            fragment,
            "#page=compare&c=n1-0a%23gpu0%2Cgpu1&c=arch%3Asm_90&search=false&floor=true&require=a+%3E%3D+1+%26+b+%3D"
        );
        assert_eq!(UrlState::parse(&fragment), Some(url));
    }

    #[test]
    fn an_empty_or_foreign_fragment_is_no_state() {
        for fragment in ["", "#", "#page=nowhere"] {
            assert_eq!(UrlState::parse(fragment), None, "{fragment}");
        }
    }
}
