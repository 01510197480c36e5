//! The handful of differences that matter, as bars against the baseline.

use analysis::compare::{Change, Row, Table};
use analysis::units;
use yew::prelude::*;

use crate::widgets::meter;

/// Each has a colour of its own. The table has the rest.
pub const MAX_BARS: usize = 8;
const SERIES: [&str; MAX_BARS] = [
    "series-0", "series-1", "series-2", "series-3", "series-4", "series-5", "series-6", "series-7",
];

pub fn view(table: &Table) -> Html {
    html! {
        <>
            <div class="cards" id="highlights">{ for table.highlights().map(|row| card(table, row)) }</div>
            for caveat in &table.caveats { <p class="caveat">{ caveat }</p> }
        </>
    }
}

fn card(table: &Table, row: &Row) -> Html {
    let amount = |index: usize| {
        row.cells[index]
            .value
            .as_ref()
            .and_then(|value| value.as_f64())
    };
    let shown = 0..table.columns.len().min(MAX_BARS);
    let most = shown.clone().filter_map(amount).fold(0.0, f64::max);
    let bar = |index: usize| {
        let cell = &row.cells[index];
        let class = match cell.change {
            Some(Change::Better) => "better",
            Some(Change::Worse) => "worse",
            _ => "different",
        };
        let figure = html!(
            <>
                <span class={classes!(cell.value.is_none().then_some("quiet"))}>{ &cell.text }</span>
                <b {class}>{ cell.ratio.map(units::ratio) }</b>
            </>
        );
        meter(
            &table.short_title(index),
            amount(index).map_or(0.0, |amount| amount / most),
            SERIES[index],
            figure,
        )
    };
    html!(
        <section class={classes!("card", (most == 0.0).then_some("bare"))}>
            <h2>{ &row.label }</h2>
            { for shown.map(bar) }
        </section>
    )
}
