//! What is loaded and what is chosen.

use std::rc::Rc;

use analysis::Node;
use yew::Reducible;

/// A device, by the positions of its report and of itself.
pub type DeviceId = (usize, usize);

#[derive(Clone, Default)]
pub struct State {
    pub nodes: Vec<Rc<Node>>,
    pub chosen: Vec<DeviceId>,
    /// Files that did not load, each with its cause.
    pub failures: Vec<String>,
    /// Counts the changes, so that views can tell cheaply that there were none.
    pub revision: u32,
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.revision == other.revision
    }
}

pub enum Action {
    Add(Vec<Node>),
    Fail(String),
    DismissFailures,
    Toggle(DeviceId),
}

impl State {
    pub fn add(&mut self, node: Node, chosen: Option<Vec<usize>>) {
        if self.nodes.iter().any(|loaded| loaded.report == node.report) {
            return;
        }
        let chosen =
            chosen.unwrap_or_else(|| node.main_devices().iter().map(|device| device.index).collect());
        self.chosen.extend(chosen.into_iter().map(|device| (self.nodes.len(), device)));
        self.nodes.push(Rc::new(node));
    }
}

impl Reducible for State {
    type Action = Action;

    fn reduce(self: Rc<Self>, action: Action) -> Rc<Self> {
        let mut state = Rc::unwrap_or_clone(self);
        match action {
            Action::Add(nodes) => nodes.into_iter().for_each(|node| state.add(node, None)),
            Action::Fail(message) => state.failures.push(message),
            Action::DismissFailures => state.failures.clear(),
            Action::Toggle(device) if state.chosen.contains(&device) => {
                state.chosen.retain(|other| *other != device)
            }
            Action::Toggle(device) => state.chosen.push(device),
        }
        state.revision += 1;
        state.into()
    }
}
