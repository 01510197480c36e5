//! What is compared, with the buttons that move and remove each. The first column is the baseline.

use std::rc::Rc;

use yew::prelude::*;

use crate::message::ScreenProps;
use crate::state::{ColumnEdit, Entry};
use crate::widgets::{badge, series_class};

pub fn list(screen: &ScreenProps, entries: &Rc<Vec<Entry>>) -> Html {
    let chips = (0..entries.len()).map(|index| chip(screen, entries, index));
    html!(<ol class="chips" aria-label="Columns" tabindex="-1">{ for chips }</ol>)
}

fn chip(screen: &ScreenProps, entries: &Rc<Vec<Entry>>, index: usize) -> Html {
    let entry = &entries[index];
    let button = |sign: &'static str, action: &'static str, edit: ColumnEdit| {
        let entries = entries.clone();
        let onclick = screen.navigate(move |url, _| url.chosen = edit.apply(&entries, index));
        let label = format!("{action}: {} {}", entry.title, entry.note);
        html!(<button class="icon" title={action} aria-label={label} {onclick}>{ sign }</button>)
    };
    html! {
        <li key={entry.references.join(" ")} class={entry.column.map_or("missing".into(), series_class)}>
            <span><strong>{ &entry.title }</strong><small>{ &entry.note }</small></span>
            if entry.column == Some(0) && entries.len() > 1 { { badge("baseline") } }
            if entry.column > Some(0) { { button("⇤", "Make it the baseline", ColumnEdit::MakeBaseline) } }
            if entry.column > Some(1) { { button("←", "Move it left", ColumnEdit::MoveLeft) } }
            { button("×", "Remove it", ColumnEdit::Remove) }
        </li>
    }
}
