//! A button that copies a host list.

use yew::prelude::*;

use crate::browser;

#[derive(PartialEq, Properties)]
pub struct Props {
    /// Asked only on a click, since folding thousands of names takes a while.
    pub text: Callback<(), String>,
    #[prop_or("Copy hosts")]
    pub label: &'static str,
}

enum Status {
    Ready,
    Copied,
    /// The page has no clipboard, so this text is shown to be copied by hand.
    Refused(String),
}

#[component]
pub fn CopyButton(Props { text, label }: &Props) -> Html {
    let status = use_state(|| Status::Ready);
    let setter = status.setter();
    let text = text.clone();
    let onclick = move |_| yew::platform::spawn_local(copy(text.emit(()), setter.clone()));
    let setter = status.setter();
    let onblur = move |_| setter.set(Status::Ready);
    match &*status {
        Status::Ready => html!(<button class="small" {onclick} {onblur}>{ *label }</button>),
        Status::Copied => html!(<button class="small" {onclick} {onblur}>{ "Copied" }</button>),
        Status::Refused(text) => {
            html!(<input readonly=true aria-label="Host list" value={text.clone()} {onblur} />)
        }
    }
}

async fn copy(text: String, status: UseStateSetter<Status>) {
    status.set(match browser::copy(&text).await {
        Ok(_) => Status::Copied,
        Err(_) => Status::Refused(text),
    });
}
