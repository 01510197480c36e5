//! What the screens that judge a node against its fleet are given. A node is a position in the fleet's nodes.

use std::rc::Rc;

use analysis::hosts::HostSet;
use render::fleet::{Cause, brief};
use yew::prelude::*;

use crate::message::ScreenProps;
use crate::state::LoadedFleet;
use crate::widgets;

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

    /// A handler that shows the evidence of a cause.
    pub fn show(&self, node: usize, cause: &Cause) -> Callback<MouseEvent> {
        let (loaded, keys, devices) = (
            self.loaded.clone(),
            cause.keys.clone(),
            cause.devices.to_vec(),
        );
        self.screen
            .navigate(move |url, _| loaded.show_evidence(node, &keys, &devices, url))
    }

    /// A line for each cause, which leads to its evidence.
    pub fn causes(&self, node: usize, causes: &[Cause]) -> Html {
        causes
            .iter()
            .map(|cause| widgets::cause(&cause.text, Some(self.show(node, cause))))
            .collect()
    }

    pub fn host_list(&self, name: &str, hosts: &HostSet) -> Html {
        let (whole, short) = (hosts.to_string(), brief(hosts));
        let is_cut = whole != short;
        html! {
            <p class="hosts">
                <span>{ if self.screen.is_expanded(name) { whole } else { short } }</span>
                if is_cut { { self.screen.expander(name, "Show all") } }
            </p>
        }
    }
}
