//! What the page says about its reports on every screen: what went wrong, what is missing, and what was just done.

use analysis::units::count;
use yew::prelude::*;

use crate::message::{Message, ScreenProps};
use crate::screens::file_pickers;
use crate::state::{Screen, Session};
use crate::{focus, widgets};

const MAX_PROBLEMS_SHOWN: usize = 50;

/// The latest come first, since they are of what was just opened.
pub fn problem_alert(props: &ScreenProps) -> Html {
    let problems = props.library.problems();
    if props.url.hides_problems || problems.is_empty() {
        return Html::default();
    }
    let hide = props.adjust(|url, ()| url.hides_problems = true);
    let dismiss = move |_| {
        focus::focus_first("#problem-count");
        hide.emit(());
    };
    html! {
        <div class="problems" role="alert">
            <strong>{ count(problems.len(), "problem") }</strong>
            <ul tabindex="0">
                for problem in problems.iter().rev().take(MAX_PROBLEMS_SHOWN) { <li>{ problem.to_string() }</li> }
                if problems.len() > MAX_PROBLEMS_SHOWN { <li>{ "The Reports screen lists the rest." }</li> }
            </ul>
            <button class="small" onclick={dismiss}>{ "Dismiss" }</button>
        </div>
    }
}

/// What a reload has closed, or what a link needs. Compare and Machine name the reports that they lack themselves.
pub fn not_open(props: &ScreenProps, session: &Session) -> Html {
    let shows_pickers = props.shown_screen() == Screen::Reports;
    if let Some(names) = session.opened.awaited() {
        let text =
            format!("The page keeps no reports over a reload. Open again, or drop here: {names}");
        return html! {
            <div id="reopen" class="caveat bar" role="status">
                <div class="grow"><p>{ text }</p></div>
                if !shows_pickers { { file_pickers(props) } }
                <button onclick={props.send.reform(|_| Message::StopWaiting)}>{ "Dismiss" }</button>
            </div>
        };
    }
    let missing = props.url.missing_reports(&props.library);
    if !missing.is_empty() && matches!(props.shown_screen(), Screen::Reports | Screen::Fleet) {
        widgets::not_loaded(&missing.join(", "))
    } else if props.shown_screen() != props.url.screen {
        widgets::not_loaded("the reports of this view")
    } else {
        Html::default()
    }
}

/// It lies over the page, so that no button moves from under the pointer.
pub fn last_action(props: &ScreenProps, session: &Session) -> Html {
    let undoable = session
        .undoable()
        .filter(|_| props.shown_screen() == Screen::Reports);
    html! {
        <div class="last-action" aria-live="polite">
            if let Some(text) = &session.already_open {
                <div id="already-open">
                    <p>{ text }</p>
                    <button class="icon" aria-label="Dismiss" onclick={props.send.reform(|_| Message::DismissAlreadyOpen)}>
                        { "×" }
                    </button>
                </div>
            }
            if let Some((removed, removal_count)) = undoable {
                <div id="removed">
                    <p>
                        { format!("Removed {removed}.") }
                        if removal_count > 1 { <small>{ format!("{removal_count} removals can be undone") }</small> }
                    </p>
                    <button id="undo" onclick={props.send.reform(|_| Message::Undo)}>{ "Undo" }</button>
                </div>
            }
        </div>
    }
}
