//! A table with the findings that concern its cells.

use analysis::compare::Table;
use analysis::findings::{Finding, Inspector};
use analysis::keys::KeyPatterns;
use analysis::{DeviceView, Node, Selection};
use schema::Key;

pub struct AnnotatedTable {
    pub table: Table,
    /// For each column, the worst first.
    findings: Vec<Vec<Finding>>,
}

/// It never changes, so its address tells the screens whether to draw again.
impl PartialEq for AnnotatedTable {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl AnnotatedTable {
    /// Each column is one or more identical devices.
    pub fn of_devices(columns: &[Vec<DeviceView>]) -> Self {
        let mut table = Table::of_columns(columns, &KeyPatterns::default());
        table.add_floor();
        let selections = columns.iter().map(|devices| Selection {
            node: devices[0].node,
            devices: devices.clone(),
            is_whole: false,
        });
        Self::new(table, selections)
    }

    pub fn of_nodes(nodes: &[&Node]) -> Self {
        let table = Table::of_nodes(nodes, &KeyPatterns::default());
        Self::new(table, nodes.iter().map(|node| Selection::whole(node)))
    }

    fn new<'a>(table: Table, columns: impl Iterator<Item = Selection<'a>>) -> Self {
        let mut inspector = Inspector::default();
        let findings = columns.map(|column| inspector.findings(&column)).collect();
        Self { table, findings }
    }

    pub fn worst_finding(&self, column: usize, key: Key) -> Option<&Finding> {
        self.findings[column]
            .iter()
            .find(|finding| finding.keys.contains(&key))
    }
}
