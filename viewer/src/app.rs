//! The page's frame.

use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::load;
use crate::picker::Picker;
use crate::state::Action;
use crate::table::Comparison;

#[component]
pub fn App() -> Html {
    let state = use_reducer(load::initial_state);
    let dispatcher = state.dispatcher();
    let ondrop = Callback::from({
        let dispatcher = dispatcher.clone();
        move |event: DragEvent| {
            event.prevent_default();
            if let Some(files) = event.data_transfer().and_then(|transfer| transfer.files()) {
                load::files(files, dispatcher.clone());
            }
        }
    });
    let onpick = Callback::from({
        let dispatcher = dispatcher.clone();
        move |event: Event| {
            if let Some(files) = event.target_unchecked_into::<HtmlInputElement>().files() {
                load::files(files, dispatcher.clone());
            }
        }
    });
    let dispatch = Callback::from(move |action| dispatcher.dispatch(action));
    html! {
        <div class="app" {ondrop} ondragover={|event: DragEvent| event.prevent_default()}>
            <header>
                <h1>{"gpucaps"}</h1>
                <label class="button">{"Open reports"}<input type="file" multiple=true onchange={onpick}/></label>
                <button id="load-examples" onclick={dispatch.reform(|_| load::examples())}>{"Load examples"}</button>
            </header>
            if !state.failures.is_empty() {
                <div class="failures" role="alert">
                    <ul>{for state.failures.iter().map(|failure| html!(<li>{failure}</li>))}</ul>
                    <button onclick={dispatch.reform(|_| Action::DismissFailures)}>{"Dismiss"}</button>
                </div>
            }
            <Picker state={(*state).clone()} ontoggle={dispatch.reform(Action::Toggle)}/>
            <Comparison state={(*state).clone()}/>
        </div>
    }
}
