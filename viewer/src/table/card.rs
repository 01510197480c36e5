//! A table with its tools: search, switches and export.

use std::rc::Rc;

use analysis::compare::{Filter, Table};
use render::{Document, Tone};
use yew::prelude::*;

use super::detail::row_detail;
use super::grid::{Grid, why_empty};
use crate::browser;
use crate::message::ScreenProps;
use crate::state::{AnnotatedTable, UrlState};

#[derive(PartialEq, Properties)]
pub struct Props {
    pub screen: ScreenProps,
    pub annotated: Rc<AnnotatedTable>,
    /// Whether its columns are compared, so that rows which are the same can be left out.
    pub is_comparison: bool,
}

#[component]
pub fn TableCard(props: &Props) -> Html {
    let Props {
        screen, annotated, ..
    } = props;
    let open_row = annotated
        .table
        .rows
        .iter()
        .find(|row| row.key.name() == screen.url.table().row);
    html! {
        <section class="card properties" aria-label="Properties" tabindex="-1">
            { props.toolbar() }
            <Grid screen={screen.clone()} {annotated} filter={props.filter()} shows_floor={props.shows_floor()} />
            if let Some(row) = open_row { { row_detail(screen, annotated, row) } }
        </section>
    }
}

impl Props {
    fn can_differ(&self) -> bool {
        self.is_comparison && self.annotated.table.columns.len() > 1
    }

    fn has_floor(&self) -> bool {
        self.can_differ()
            && self
                .annotated
                .table
                .rows
                .iter()
                .any(|row| row.floor.is_some())
    }

    fn shows_floor(&self) -> bool {
        self.screen.url.shows_floor && self.has_floor()
    }

    fn filter(&self) -> Filter {
        let url = &self.screen.url;
        self.annotated
            .filter(url.table(), self.can_differ() && !url.shows_equal_rows)
    }

    fn toolbar(&self) -> Html {
        let url = &self.screen.url;
        let to_csv = |table: &Table, filter: &Filter| render::csv::of_tables([table], filter);
        let differences = self.switch(
            "differences",
            "Differences only",
            !url.shows_equal_rows,
            |url| &mut url.shows_equal_rows,
        );
        let floor = self.switch("floor", "Common floor", url.shows_floor, |url| {
            &mut url.shows_floor
        });
        let save_markdown = self.export("gpucaps.md", to_markdown);
        let save_csv = self.export("gpucaps.csv", to_csv);
        html! {
            <div class="bar">
                <input
                    type="search"
                    aria-label="Search the properties"
                    placeholder="Search labels, keys, values and findings"
                    value={url.table().search.clone()}
                    oninput={self.screen.adjust(search)}
                />
                if self.can_differ() { { differences } }
                if self.has_floor() { { floor } }
                <span class="grow" />
                <button id="markdown" class="small" onclick={save_markdown}>{ "Markdown" }</button>
                <button id="csv" class="small" onclick={save_csv}>{ "CSV" }</button>
            </div>
        }
    }

    fn switch(
        &self,
        id: &'static str,
        text: &str,
        checked: bool,
        field: fn(&mut UrlState) -> &mut bool,
    ) -> Html {
        let onchange = self
            .screen
            .navigate(move |url, _| *field(url) = !*field(url));
        html!(<label class="switch"><input {id} type="checkbox" {checked} {onchange} />{ text }</label>)
    }

    /// Saves the rows and columns that are shown.
    fn export(
        &self,
        file_name: &'static str,
        write: fn(&Table, &Filter) -> String,
    ) -> Callback<MouseEvent> {
        let annotated = self.annotated.clone();
        let filter = self.filter();
        let shows_floor = self.shows_floor();
        Callback::from(move |_| {
            let mut table = annotated.table.clone();
            if !shows_floor {
                for row in &mut table.rows {
                    row.floor = None;
                }
            }
            browser::download(file_name, &write(&table, &filter));
        })
    }
}

/// The open row would stay among the matches, so it closes.
fn search(url: &mut UrlState, event: InputEvent) {
    let table = url.table_mut();
    table.search = browser::field_value(&event);
    table.row.clear();
}

fn to_markdown(table: &Table, filter: &Filter) -> String {
    if table.visible(filter).next().is_some() {
        return render::comparison::table(table, filter).to_markdown();
    }
    let mut document = Document::default();
    let names = table
        .columns
        .iter()
        .map(|column| format!("{} {}", column.title, column.place()));
    document.paragraph(Tone::Plain.lines(names.chain([why_empty(filter).into()])));
    document.to_markdown()
}
