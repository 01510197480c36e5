//! The bar at the top of every screen.

use analysis::units::count;
use yew::prelude::*;

use crate::load::Progress;
use crate::message::{Message, ScreenProps};
use crate::state::Screen;

pub fn header(props: &ScreenProps, progress: Option<Progress>) -> Html {
    html! {
        <header class="top">
            <h1>{ "gpucaps" }</h1>
            <nav aria-label="Views">
                { props.link("Reports", &[Screen::Reports]) }
                { props.link("Compare", &[Screen::Compare, Screen::Machines, Screen::Fit]) }
                if props.has_reports() {
                    { props.link("Machine", &[Screen::Machine]) }
                    { props.link("Fleet", &[Screen::Fleet]) }
                }
            </nav>
            <div class="buttons">
                if !props.library.problems().is_empty() { { problem_count(props) } }
                if let Some(Progress { done, total }) = progress {
                    // A single file has no steps to count, so its bar only moves.
                    <progress aria-label="Loading reports" value={(total > 1).then(|| done.to_string())} max={total.to_string()} />
                } else if props.has_reports() {
                    <button id="save" onclick={props.send.reform(|_| Message::SavePage)}>{ "Save page" }</button>
                    <button
                        id="save-redacted"
                        title="Save the page with pseudonyms for host names, serials, UUIDs, labels and paths"
                        onclick={props.send.reform(|_| Message::SaveRedactedPage)}
                    >
                        { "Save redacted" }
                    </button>
                }
            </div>
        </header>
    }
}

/// It opens and closes the alert.
fn problem_count(props: &ScreenProps) -> Html {
    let onclick = props.adjust(|url, _| url.hides_problems = !url.hides_problems);
    let is_open = !props.url.hides_problems;
    html! {
        <button id="problem-count" class="error" aria-expanded={is_open.to_string()} {onclick}>
            { count(props.library.problems().len(), "problem") }
        </button>
    }
}
