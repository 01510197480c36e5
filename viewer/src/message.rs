//! What the app gives each screen, and what a screen can ask of it.

use std::rc::Rc;

use read::Loaded;
use yew::prelude::*;

use crate::browser;
use crate::load::{Input, Progress};
use crate::state::{Library, NewReport, Screen, UrlState};

/// It is applied to the URL as it is by then, so a handler can outlive the URL that it was drawn for.
pub type UrlChange = Box<dyn FnOnce(&mut UrlState)>;

pub enum Message {
    Load(Input),
    Paste(String),
    Progress(Progress),
    Loaded(Loaded<NewReport>),
    /// Holds the report's id.
    Remove(String),
    RemoveAll,
    Navigate(UrlChange),
    /// As `Navigate`, with no step in the browser's history.
    ReplaceUrl(UrlChange),
    DismissProblems,
    SavePage,
}

#[derive(Clone, PartialEq, Properties)]
pub struct ScreenProps {
    pub library: Rc<Library>,
    pub url: Rc<UrlState>,
    pub send: Callback<Message>,
}

impl ScreenProps {
    /// A handler that goes to a changed URL.
    pub fn navigate<E: 'static>(&self, change: impl Fn(&mut UrlState, E) + 'static) -> Callback<E> {
        self.change_url(change, Message::Navigate)
    }

    /// A handler that keeps a field of the URL as it is typed. Back does not undo it letter by letter.
    pub fn bind_text(&self, field: fn(&mut UrlState) -> &mut String) -> Callback<InputEvent> {
        self.change_url(
            move |url, event| *field(url) = browser::field_value(&event),
            Message::ReplaceUrl,
        )
    }

    fn change_url<E: 'static>(
        &self,
        change: impl Fn(&mut UrlState, E) + 'static,
        message: fn(UrlChange) -> Message,
    ) -> Callback<E> {
        let change = Rc::new(change);
        self.send.reform(move |event| {
            let change = change.clone();
            message(Box::new(move |url| change(url, event)))
        })
    }

    /// A link to the first of some screens, which is marked while any of them is showing.
    pub fn link(&self, text: &'static str, screens: &[Screen]) -> Html {
        let target = UrlState {
            screen: screens[0],
            search: String::new(),
            row: String::new(),
            ..UrlState::clone(&self.url)
        };
        let current = screens.contains(&self.url.screen).then_some("page");
        html!(<a href={target.to_fragment()} aria-current={current}>{ text }</a>)
    }
}
