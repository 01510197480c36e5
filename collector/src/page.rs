//! The viewer as one HTML page.

use analysis::Selection;
use serde_json::json;

/// `index.html` with the viewer and the examples inside, as `build.rs` made it.
const TEMPLATE: &str = include_str!(concat!(env!("OUT_DIR"), "/index.html"));

/// The page, opening on the selected devices.
pub fn with_reports(selections: &[Selection]) -> String {
    let mut reports: Vec<(&analysis::Node, Vec<usize>)> = Vec::new();
    for selection in selections {
        let chosen = selection.devices.iter().map(|device| device.index);
        match reports.iter_mut().find(|(node, _)| std::ptr::eq(*node, selection.node)) {
            Some((_, earlier)) => earlier.extend(chosen),
            None => reports.push((selection.node, chosen.collect())),
        }
    }
    // The page may be passed on, so it holds file names and not the folders that they were in.
    let name = |node: &analysis::Node| node.origin.rsplit('/').next().map(String::from);
    let reports = reports
        .iter()
        .map(|(node, chosen)| json!({"origin": name(node), "report": node.report, "chosen": chosen}));
    // With no `<` in it, the JSON cannot end the element that holds it.
    TEMPLATE.replacen(
        "{{reports}}",
        &json!(reports.collect::<Vec<_>>()).to_string().replace('<', "\\u003c"),
        1,
    )
}
