//! What the page shows. It lives in the URL's fragment, so Back works and a link reopens it.

use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Page {
    #[default]
    Reports,
    Compare,
    /// Whole machines side by side.
    Machines,
    Fit,
    Machine,
    Fleet,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    pub page: Page,
    /// What is compared, the baseline first: `arch:sm_90`, or a report's key with any `#SELECTOR`.
    #[serde(rename = "c")]
    pub chosen: Vec<String>,
    /// The key of the report on the machine's page, or of the node that is picked on the fleet's.
    pub node: String,
    pub search: String,
    /// Rows that are the same are shown too.
    pub all: bool,
    pub floor: bool,
    /// The titles of the groups that are folded away.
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
    pub by: String,
}

impl View {
    pub fn parse(fragment: &str) -> Option<Self> {
        Some(fragment.trim_start_matches('#'))
            .filter(|query| !query.is_empty())
            .and_then(|query| serde_html_form::from_str(query).ok())
    }

    pub fn of_address() -> Option<Self> {
        Self::parse(&gloo_utils::window().location().hash().ok()?)
    }

    pub fn fragment(&self) -> String {
        let query = serde_html_form::to_string(self).unwrap_or_default();
        format!(
            "#{}",
            query
                .split('&')
                .filter(|pair| !pair.ends_with('=') && !pair.ends_with("=false"))
                .collect::<Vec<_>>()
                .join("&")
        )
    }

    /// Puts the view in the address bar. Typing replaces the last step, so that Back does not undo it letter by letter.
    pub fn record(&self, is_step: bool) {
        let (history, fragment) = (gloo_utils::history(), self.fragment());
        _ = if is_step {
            history.push_state_with_url(&JsValue::NULL, "", Some(&fragment))
        } else {
            history.replace_state_with_url(&JsValue::NULL, "", Some(&fragment))
        };
    }
}
