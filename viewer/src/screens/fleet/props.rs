//! What each part of the Fleet screen is given. A node is a position in the fleet's nodes.

use std::rc::Rc;

use yew::prelude::*;

use crate::message::ScreenProps;
use crate::state::LoadedFleet;

#[derive(Clone, PartialEq, Properties)]
pub struct FleetProps {
    pub screen: ScreenProps,
    pub loaded: Rc<LoadedFleet>,
}

impl FleetProps {
    /// A handler that opens a node on the Machine screen.
    pub fn open(&self, node: usize) -> Callback<MouseEvent> {
        let id = self.loaded.report(node).id.clone();
        self.screen.navigate(move |url, _| url.open_machine(&id))
    }

    /// A handler that sets a node beside a typical one.
    pub fn compare(&self, node: usize) -> Callback<MouseEvent> {
        let loaded = self.loaded.clone();
        self.screen
            .navigate(move |url, _| loaded.compare_with_typical(node, url))
    }

    /// For a `CopyButton`.
    pub fn host_list(&self, nodes: Rc<[usize]>) -> Callback<(), String> {
        let loaded = self.loaded.clone();
        Callback::from(move |()| loaded.host_list(&nodes))
    }
}
