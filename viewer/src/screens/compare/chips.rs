//! Each column's name, with the buttons that move and remove it. The first column is the baseline.

use yew::prelude::*;

use super::comparison::Comparison;
use crate::message::ScreenProps;
use crate::widgets::{badge, series_class};

pub fn list(screen: &ScreenProps, comparison: &Comparison) -> Html {
    let chips = (0..comparison.references.len()).map(|index| chip(screen, comparison, index));
    html!(<ol class="chips" aria-label="Columns">{ for chips }</ol>)
}

fn chip(screen: &ScreenProps, comparison: &Comparison, index: usize) -> Html {
    let column = &comparison.devices.table.columns[index];
    let button = |sign: &'static str, action: &'static str, new_index: Option<usize>| {
        let references = comparison.references.clone();
        let onclick = screen.navigate(move |url, _| {
            url.chosen = references.to_vec();
            let moved = url.chosen.remove(index);
            if let Some(new_index) = new_index {
                url.chosen.insert(new_index, moved);
            }
        });
        let label = format!("{action}: {}", column.title);
        html!(<button class="icon" title={action} aria-label={label} {onclick}>{ sign }</button>)
    };
    let place = if column.devices.is_empty() {
        "architecture".into()
    } else {
        column.place()
    };
    html! {
        <li key={comparison.references[index].clone()} class={series_class(index)}>
            <span><strong>{ &column.title }</strong><small>{ place }</small></span>
            if index == 0 && comparison.references.len() > 1 { { badge("baseline") } }
            if index > 0 { { button("⇤", "Make it the baseline", Some(0)) } }
            if index > 1 { { button("←", "Move it left", Some(index - 1)) } }
            { button("×", "Remove it", None) }
        </li>
    }
}
