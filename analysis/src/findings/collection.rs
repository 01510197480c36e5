//! Whether a report says anything of its machine.

use super::finding::Finding;
use super::id::FindingId;
use crate::node::NodeType;

/// It takes the place of the findings on drivers, which would blame the machine.
pub fn collection_failure(node: &NodeType) -> Option<Finding> {
    let source = node.uncollected_source()?;
    let evidence = format!(
        "{}: {}",
        source.title(),
        source.detail.as_deref().unwrap_or(source.status.name())
    );
    Some(Finding::new(FindingId::CollectFailed, evidence))
}
