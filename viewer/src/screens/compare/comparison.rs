//! The columns and tables that the URL's references stand for.

use std::rc::Rc;

use analysis::DeviceView;
use analysis::compare::fold;
use itertools::Itertools;

use crate::state::{ChosenReport, Library};
use crate::table::AnnotatedTable;

pub struct Comparison {
    chosen: Vec<ChosenReport>,
    /// A reference for each column, since identical devices share one and unlike ones of a machine do not.
    pub references: Rc<[String]>,
    pub devices: Rc<AnnotatedTable>,
    pub machines: Rc<AnnotatedTable>,
}

impl Comparison {
    pub fn new(library: &Library, references: &[String]) -> Self {
        let chosen = references
            .iter()
            .filter_map(|reference| library.resolve(reference))
            .collect_vec();
        let columns = columns(&chosen);
        let nodes = chosen
            .iter()
            .unique_by(|report| &report.id)
            .map(ChosenReport::node);
        let machines = nodes
            .filter(|node| !node.node_type().is_architecture())
            .collect_vec();
        Self {
            references: columns
                .iter()
                .map(|devices| reference_to(devices, &chosen))
                .collect(),
            devices: AnnotatedTable::of_devices(&columns).into(),
            machines: AnnotatedTable::of_nodes(&machines).into(),
            chosen,
        }
    }

    /// The devices of each column.
    pub fn columns(&self) -> Vec<Vec<DeviceView<'_>>> {
        columns(&self.chosen)
    }
}

fn columns(chosen: &[ChosenReport]) -> Vec<Vec<DeviceView<'_>>> {
    let devices = chosen
        .iter()
        .filter_map(ChosenReport::selection)
        .flat_map(|selection| selection.devices);
    let distinct = devices.unique_by(|device| (std::ptr::from_ref(device.node), device.index));
    fold(&distinct.collect_vec())
}

fn reference_to(devices: &[DeviceView], chosen: &[ChosenReport]) -> String {
    let node = devices[0].node;
    let report = chosen
        .iter()
        .find(|report| std::ptr::eq(report.node(), node));
    let id = &report.expect("a column is of a chosen report").id;
    if devices == node.main_devices() {
        return id.clone();
    }
    format!("{id}#{}", devices.iter().map(|device| &device.id).join(","))
}
