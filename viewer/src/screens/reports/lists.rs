//! The reports and the problems that the page holds, each of which can be removed.

use analysis::units::{count, grouped};
use schema::Problem;
use web_sys::Element;
use yew::prelude::*;

use crate::focus;
use crate::message::{Message, ScreenProps};
use crate::state::LibraryReport;

const MAX_LISTED: usize = 50;

pub fn reports(screen: &ScreenProps) -> Html {
    let search = &screen.url.report_search;
    let matching = screen.library.matching(search);
    let all = count(screen.library.reports().len(), "report");
    let (heading, remove) = match search.trim() {
        "" => (all, "Remove all".into()),
        _ => {
            let found = grouped(matching.len());
            (
                format!("{found} of {all}"),
                format!("Remove the {found} found"),
            )
        }
    };
    let (limit, expander) = limit(screen, "reports", matching.len());
    html! {
        <section id="report-list" class="card">
            <div class="bar">
                <h3>{ heading }</h3>
                <input
                    type="search"
                    aria-label="Search the reports"
                    placeholder="Search"
                    value={search.clone()}
                    oninput={screen.bind_text(|url| &mut url.report_search)}
                />
                if !matching.is_empty() {
                    <button id="remove-all" onclick={on_removal(screen, || Message::RemoveAll)}>{ remove }</button>
                }
            </div>
            <ul class="rows reports">
                { for matching.iter().take(limit).map(|report| report_item(screen, report)) }
            </ul>
            { expander }
        </section>
    }
}

fn report_item(screen: &ScreenProps, report: &LibraryReport) -> Html {
    let node = report.node();
    let title = screen.library.title(report);
    let id = report.id.clone();
    let open = screen.navigate(move |url, _| url.open_machine(&id));
    let id = report.id.clone();
    let remove = on_removal(screen, move || Message::Remove(id.clone()));
    html! {
        <li key={report.id.clone()}>
            <div>
                <button class="link" onclick={open}>{ title }</button>
                if !title.contains(&node.location.path) { <small>{ node.location.to_string() }</small> }
            </div>
            <span>{ &report.hardware }</span>
            <span class="quiet">{ node.report().collected_at.as_ref().map(ToString::to_string) }</span>
            <button class="icon" aria-label={format!("Remove {title}")} onclick={remove}>{ "×" }</button>
        </li>
    }
}

pub fn problems(screen: &ScreenProps) -> Html {
    let problems = screen.library.problems();
    let (limit, expander) = limit(screen, "problems", problems.len());
    html! {
        <section id="problem-list" class="card">
            <div class="bar">
                <h3 class="grow">{ count(problems.len(), "problem") }</h3>
                if !screen.has_reports() {
                    <button id="remove-all" onclick={on_removal(screen, || Message::RemoveAll)}>{ "Remove all" }</button>
                }
            </div>
            <ul class="rows">{ for problems.iter().take(limit).map(|problem| problem_item(screen, problem)) }</ul>
            { expander }
        </section>
    }
}

/// The warning about a report that is cut off goes only with that report.
fn problem_item(screen: &ScreenProps, problem: &Problem) -> Html {
    let text = problem.to_string();
    let removed = problem.clone();
    let remove = on_removal(screen, move || Message::RemoveProblem(removed.clone()));
    html! {
        <li key={format!("{text} {:?}", problem.location().host)}>
            <p class="grow">{ &text }</p>
            if !matches!(problem, Problem::CutOff { .. }) {
                <button class="icon" aria-label={format!("Forget the problem of {}", problem.location())} onclick={remove}>
                    { "×" }
                </button>
            }
        </li>
    }
}

/// How many items of a list to draw, and for a long one the button that changes this. The URL knows it by `name`.
fn limit(screen: &ScreenProps, name: &'static str, length: usize) -> (usize, Html) {
    if length <= MAX_LISTED {
        return (length, Html::default());
    }
    let limit = if screen.is_expanded(name) {
        length
    } else {
        MAX_LISTED
    };
    (limit, html!(<p>{ screen.expander(name, "Show all") }</p>))
}

/// The second click of a double-click lands on the row that has moved up, and must not remove that too.
fn on_removal(
    screen: &ScreenProps,
    message: impl Fn() -> Message + 'static,
) -> Callback<MouseEvent> {
    let send = screen.send.clone();
    Callback::from(move |event: MouseEvent| {
        if event.detail() > 1 {
            return;
        }
        if let Some(next) = neighbouring_button(&event.target_unchecked_into()) {
            focus::focus(&next);
        }
        send.emit(message());
    })
}

/// The × of the row below, or else of the one above.
fn neighbouring_button(button: &Element) -> Option<Element> {
    let row = button.closest("li").ok()??;
    let neighbour = row
        .next_element_sibling()
        .or_else(|| row.previous_element_sibling())?;
    neighbour.query_selector(".icon").ok()?
}
