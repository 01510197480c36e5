//! The events that are of the page as a whole.

use gloo_events::EventListener;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ClipboardEvent, Element, KeyboardEvent};
use yew::prelude::*;

use crate::browser;
use crate::load::Input;
use crate::message::Message;
use crate::state::{Screen, UrlState};

pub fn start(send: &Callback<Message>) -> [EventListener; 3] {
    [
        listen_to_history(send.clone()),
        listen_to_pastes(send.clone()),
        listen_to_escape(send.clone()),
    ]
}

fn listen_to_history(send: Callback<Message>) -> EventListener {
    EventListener::new(&gloo_utils::window(), "popstate", move |_| {
        let restored = UrlState::parse(&browser::fragment()).unwrap_or_default();
        send.emit(Message::ReplaceUrl(Box::new(|url| *url = restored)));
    })
}

/// Escape closes the panel of the open row.
fn listen_to_escape(send: Callback<Message>) -> EventListener {
    EventListener::new(&gloo_utils::document(), "keydown", move |event| {
        if event.dyn_ref().map(KeyboardEvent::key).as_deref() == Some("Escape")
            && !event.default_prevented()
        {
            send.emit(Message::Navigate(Box::new(|url| {
                if matches!(
                    url.screen,
                    Screen::Compare | Screen::Machines | Screen::Machine
                ) {
                    url.table_mut().row.clear();
                }
            })));
        }
    })
}

/// Text that is pasted anywhere but into a field is read as a report.
fn listen_to_pastes(send: Callback<Message>) -> EventListener {
    EventListener::new(&gloo_utils::document(), "paste", move |event| {
        if !is_in_field(event)
            && let Some(data) = event.unchecked_ref::<ClipboardEvent>().clipboard_data()
            && let Ok(text) = data.get_data("text")
        {
            send.emit(Message::Paste(text));
        }
    })
}

fn is_in_field(event: &Event) -> bool {
    let target = event
        .target()
        .and_then(|target| target.dyn_into::<Element>().ok());
    target.is_some_and(|target| target.matches("input, textarea") == Ok(true))
}

/// Files are opened wherever they land, and text unless it lands in a field.
pub fn on_drop(send: Callback<Message>) -> impl Fn(DragEvent) {
    move |event| {
        let Some(transfer) = event.data_transfer() else {
            return;
        };
        if let Some(text) = browser::dropped_text(&transfer) {
            if !is_in_field(&event) {
                event.prevent_default();
                send.emit(Message::Paste(text));
            }
            return;
        }
        event.prevent_default();
        // The event's data expires when its handler returns.
        let listing = JsFuture::from(browser::dropped_files(&transfer));
        let send = send.clone();
        yew::platform::spawn_local(async move {
            if let Ok(array) = listing.await {
                let files = js_sys::Array::from(&array)
                    .into_iter()
                    .map(JsCast::unchecked_into);
                send.emit(Message::Load(Input::Files(files.collect())));
            }
        });
    }
}
