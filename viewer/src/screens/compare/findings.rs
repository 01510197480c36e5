//! The errors and warnings of what is compared.

use yew::prelude::*;

use crate::message::ScreenProps;
use crate::state::{AnnotatedTable, TableState};
use crate::widgets::finding_item;

/// Each column's heading still has its mark.
const MAX_LISTED: usize = 8;

pub fn card(screen: &ScreenProps, annotated: &AnnotatedTable) -> Html {
    let mut items = Vec::new();
    for (index, column) in annotated.table.columns.iter().enumerate() {
        for finding in annotated.alarms(index) {
            let open = |key| {
                screen.navigate(move |url, _| *url.table_mut() = TableState::with_open_row(key))
            };
            let place = format!("{}:", column.node);
            items.push(finding_item(
                finding,
                &place,
                annotated.first_row_of(&finding.keys).map(open),
            ));
        }
    }
    let left_out = items.len().saturating_sub(MAX_LISTED);
    html! {
        if !items.is_empty() {
            <section class="card" id="findings">
                <h2>{ "Findings" }</h2>
                <ul class="rows">{ for items.into_iter().take(MAX_LISTED) }</ul>
                if left_out > 0 { <p class="quiet">{ format!("And {left_out} more, on the columns that are marked.") }</p> }
            </section>
        }
    }
}
