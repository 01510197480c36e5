//! A search box with a list of suggestions.

use yew::prelude::*;

use crate::browser;
use crate::state::Suggestion;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub label: &'static str,
    /// Is given what is typed.
    pub suggest: Callback<String, Vec<Suggestion>>,
    /// Is given a suggestion's reference.
    pub onpick: Callback<String>,
}

/// The state while the list is open.
#[derive(Clone, Default)]
struct Query {
    typed: String,
    /// A position among the suggestions.
    marked: usize,
}

#[component]
pub fn Finder(
    Props {
        label,
        suggest,
        onpick,
    }: &Props,
) -> Html {
    let state = use_state(|| None::<Query>);
    let query = (*state).clone().unwrap_or_default();
    let suggestions = if state.is_some() {
        suggest.emit(query.typed.clone())
    } else {
        Vec::new()
    };
    let set = Callback::from(move |query| state.set(query));
    let close = set.reform(|()| None);
    let pick = onpick.reform(move |reference| {
        close.emit(());
        reference
    });
    let open = |typed| Some(Query { typed, marked: 0 });
    let is_open = !suggestions.is_empty();
    html! {
        <div class="finder">
            <input
                id="finder"
                role="combobox"
                autocomplete="off"
                aria-label={*label}
                placeholder={*label}
                value={query.typed.clone()}
                aria-expanded={is_open.to_string()}
                aria-controls="suggestions"
                aria-activedescendant={is_open.then(|| format!("suggestion-{}", query.marked))}
                oninput={set.reform(move |event| open(browser::field_value(&event)))}
                onclick={set.reform(move |event| open(browser::field_value(&event)))}
                onblur={set.reform(|_| None)}
                onkeydown={key_handler(query.clone(), is_open, suggest.clone(), set.clone(), pick.clone())}
            />
            if !is_open && !query.typed.is_empty() {
                <p role="status">{ "Nothing that is loaded or built in matches." }</p>
            }
            { suggestion_list(suggestions, query.marked, &pick) }
        </div>
    }
}

fn key_handler(
    drawn: Query,
    is_open: bool,
    suggest: Callback<String, Vec<Suggestion>>,
    set: Callback<Option<Query>>,
    pick: Callback<String>,
) -> Callback<KeyboardEvent> {
    Callback::from(move |event: KeyboardEvent| {
        // A fast typist is ahead of the list that is drawn.
        let typed = browser::field_value(&event);
        let marked = if typed == drawn.typed {
            drawn.marked
        } else {
            0
        };
        let suggestions = || suggest.emit(typed.clone());
        let mark = |position: isize| {
            let marked = position.rem_euclid(suggestions().len().max(1) as isize) as usize;
            set.emit(Some(Query {
                typed: typed.clone(),
                marked,
            }));
        };
        match event.key().as_str() {
            "ArrowDown" => mark(marked as isize + 1),
            "ArrowUp" => mark(marked as isize - 1),
            "Enter" if is_open || !typed.is_empty() => {
                if let Some(suggestion) = suggestions().into_iter().nth(marked) {
                    pick.emit(suggestion.reference);
                }
            }
            "Escape" if is_open || !typed.is_empty() => {
                // The list closes, and the open row stays.
                event.prevent_default();
                set.emit(None);
            }
            _ => {}
        }
    })
}

fn suggestion_list(suggestions: Vec<Suggestion>, marked: usize, pick: &Callback<String>) -> Html {
    html! {
        <ul id="suggestions" role="listbox" aria-label="Matches" hidden={suggestions.is_empty()}>
            for (index, Suggestion { reference, title, note }) in suggestions.into_iter().enumerate() {
                <li
                    id={format!("suggestion-{index}")}
                    role="option"
                    aria-selected={(index == marked).to_string()}
                    onmousedown={pick.reform(move |_| reference.clone())}
                >
                    { title }
                    <small>{ note }</small>
                </li>
            }
        </ul>
    }
}
