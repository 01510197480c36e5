//! Gives like nodes one type.

use std::sync::Arc;

use schema::{Block, Report};

use super::device_type::DeviceType;
use super::node_type::NodeType;
use super::spec::NodeSpec;
use crate::derived::DeviceSpec;
use crate::memo::Memo;

/// The types that were met so far, each by its whole spec. Each thread has its own.
#[derive(Default)]
pub struct TypeCache {
    nodes: Memo<Block<NodeSpec>, Arc<NodeType>>,
    devices: Memo<Block<DeviceSpec>, Arc<DeviceType>>,
}

impl TypeCache {
    pub(super) fn type_of(&mut self, report: &Report) -> Arc<NodeType> {
        let device_type = |spec: DeviceSpec| {
            let new = |spec: &Block<DeviceSpec>| DeviceType::new(spec.clone()).into();
            self.devices.get_or_insert_with(spec.into(), new).clone()
        };
        let new = |spec: &Block<NodeSpec>| NodeType::new(spec.clone(), device_type).into();
        self.nodes
            .get_or_insert_with(NodeSpec::of(report).into(), new)
            .clone()
    }
}
