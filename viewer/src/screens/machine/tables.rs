//! A machine's two tables, and the way to a row of either.

use std::rc::Rc;

use analysis::Node;
use analysis::findings::Inspector;
use itertools::Itertools;
use schema::Key;
use yew::prelude::*;

use crate::message::ScreenProps;
use crate::state::{AnnotatedTable, TableState, columns_of};

pub struct Tables {
    pub devices: Rc<AnnotatedTable>,
    pub host: Rc<AnnotatedTable>,
}

impl Tables {
    pub fn new(node: &Node) -> Self {
        let columns = columns_of(&node.devices().collect_vec(), &mut Inspector::default());
        Self {
            devices: AnnotatedTable::of_devices(&columns).into(),
            host: AnnotatedTable::of_nodes(&[node]).into(),
        }
    }

    /// A handler that searches the table, and opens the row of the first key that has one.
    pub fn show_rows(
        &self,
        screen: &ScreenProps,
        keys: &[Key],
        search: &'static str,
    ) -> Option<Callback<MouseEvent>> {
        let on_devices = self.devices.first_row_of(keys).map(|key| (key, false));
        let (key, shows_host) =
            on_devices.or_else(|| Some((self.host.first_row_of(keys)?, true)))?;
        Some(screen.navigate(move |url, _| {
            url.shows_host = shows_host;
            url.machine_table = TableState {
                search: search.into(),
                ..TableState::with_open_row(key)
            };
        }))
    }
}
