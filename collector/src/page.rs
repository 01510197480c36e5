//! The viewer as one HTML page.

use analysis::Selection;
use serde_json::json;

use crate::redact::Redactor;

/// `index.html` with the viewer and the examples inside, as `build.rs` made it.
const TEMPLATE: &str = include_str!(concat!(env!("OUT_DIR"), "/index.html"));

/// The page, opening on the selected devices.
pub fn with_reports(selections: &[Selection], mut redactor: Option<Redactor>) -> anyhow::Result<String> {
    let mut reports: Vec<(&analysis::Node, Vec<usize>)> = Vec::new();
    for selection in selections {
        let chosen = selection.devices.iter().map(|device| device.index);
        match reports.iter_mut().find(|(node, _)| std::ptr::eq(*node, selection.node)) {
            Some((_, earlier)) => earlier.extend(chosen),
            None => reports.push((selection.node, chosen.collect())),
        }
    }
    let mut entries = Vec::new();
    for (position, (node, chosen)) in reports.into_iter().enumerate() {
        // The page may be passed on, so it holds file names and not the folders that they were in.
        entries.push(match &mut redactor {
            Some(redactor) => json!({"origin": format!("report {}", position + 1), "report": redactor.report(&node.report)?, "chosen": chosen}),
            None => json!({"origin": node.origin.rsplit('/').next(), "report": node.report, "chosen": chosen}),
        });
    }
    // With no `<` in it, the JSON cannot end the element that holds it.
    Ok(TEMPLATE.replacen("{{reports}}", &json!(entries).to_string().replace('<', "\\u003c"), 1))
}
