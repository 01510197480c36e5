//! Devices, architectures and whole machines side by side.

mod chips;
mod comparison;
mod fit;
mod highlights;

use std::rc::Rc;

use yew::prelude::*;

use self::comparison::Comparison;
use crate::message::ScreenProps;
use crate::state::{self, Screen};
use crate::table::{AnnotatedTable, TableCard};
use crate::widgets::{self, Finder, SERIES_COUNT};

#[component]
pub fn CompareScreen(screen: &ScreenProps) -> Html {
    let inputs = (screen.library.clone(), screen.url.chosen.clone());
    let comparison = use_memo(inputs, |(library, references)| {
        Comparison::new(library, references)
    });
    // These stay as they are while the table is searched.
    let highlights = use_memo(comparison.devices.clone(), |devices| {
        highlights::cards(&devices.table)
    });
    let measurements = use_memo(comparison.devices.clone(), |_| {
        measurement_cards(&comparison)
    });

    let table = |annotated: &Rc<AnnotatedTable>| {
        let screen = screen.clone();
        html!(<TableCard {screen} {annotated} is_comparison=true />)
    };
    let hint = |text: &str| html!(<p class="empty">{ text }</p>);
    let columns = &comparison.devices.table.columns;
    let body = match screen.url.screen {
        Screen::Machines if comparison.machines.table.columns.is_empty() => {
            hint("Add a machine. A bare architecture has no host.")
        }
        Screen::Machines => table(&comparison.machines),
        _ if columns.is_empty() => {
            hint("Add a GPU from your reports, or an architecture such as sm_90 or gfx942.")
        }
        Screen::Fit => fit::form_and_cards(screen, columns, &comparison.columns()),
        _ => {
            html!(<>{ (*highlights).clone() }{ table(&comparison.devices) }{ (*measurements).clone() }</>)
        }
    };
    html!(<>{ toolbar(screen) }{ chips::list(screen, &comparison) }{ body }</>)
}

fn toolbar(screen: &ScreenProps) -> Html {
    let library = screen.library.clone();
    let suggest = move |typed: String| state::suggest_columns(&library, &typed);
    let onpick = screen.navigate(|url, reference| url.choose([reference]));
    html! {
        <div class="bar">
            <Finder label="Add a GPU, machine or architecture" {suggest} {onpick} />
            <span class="grow" />
            <nav class="tabs" aria-label="What to compare">
                { screen.link("Devices", &[Screen::Compare]) }
                { screen.link("Machines", &[Screen::Machines]) }
                { screen.link("Kernel fit", &[Screen::Fit]) }
            </nav>
        </div>
    }
}

fn measurement_cards(comparison: &Comparison) -> Html {
    let columns = comparison.columns();
    let table = &comparison.devices.table;
    let cards = columns.iter().enumerate().filter_map(|(index, devices)| {
        widgets::measurements(&table.short_title(index), devices[0])
    });
    html!(<div class="cards two">{ for cards.take(SERIES_COUNT) }</div>)
}
