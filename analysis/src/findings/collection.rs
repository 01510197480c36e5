//! Whether a report says anything of its machine.

use schema::{ErrorCause, Source, Status};

use super::finding::Finding;
use super::id::FindingId;
use crate::node::NodeType;

/// A finding if a limit kept a source from being asked, or if no source answered and some did not return. It takes
/// the place of the findings on drivers, which would blame the machine.
pub fn collection_failure(node: &NodeType) -> Option<Finding> {
    let is_limited = |source: &&Source| source.cause() == Some(ErrorCause::ResourceLimit);
    let has_answered = |source: &Source| {
        matches!(
            source.status,
            Status::Ok | Status::NoDevices | Status::Failed
        )
    };
    let has_no_answer =
        node.inventory.devices.is_empty() && !node.sources().iter().any(has_answered);
    let did_not_return = |source: &&Source| has_no_answer && source.status.is_fault();
    let source = node
        .sources()
        .iter()
        .find(is_limited)
        .or_else(|| node.sources().iter().find(did_not_return))?;
    let evidence = format!(
        "{}: {}",
        source.title(),
        source.detail.as_deref().unwrap_or(source.status.name())
    );
    Some(Finding::new(FindingId::CollectFailed, evidence))
}
