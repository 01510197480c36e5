//! The field for a report or a tool's output as text.

use wasm_bindgen::JsCast;
use web_sys::ClipboardEvent;
use yew::prelude::*;

use crate::browser;
use crate::message::Message;

pub fn paste_box(send: &Callback<Message>, typed: &AttrValue) -> Html {
    let paste = read_at_once(send, typed);
    let onpaste = move |event: Event| {
        let data = event.unchecked_ref::<ClipboardEvent>().clipboard_data();
        paste(&event, data.and_then(|data| data.get_data("text").ok()));
    };
    let drop = read_at_once(send, typed);
    let ondrop = move |event: DragEvent| {
        drop(
            &event,
            event
                .data_transfer()
                .as_ref()
                .and_then(browser::dropped_text),
        )
    };
    let read = send.reform(|()| Message::ReadPasteBox);
    let onkeydown = move |event: KeyboardEvent| {
        if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) {
            read.emit(());
        }
    };
    html! {
        <div class="paste">
            <textarea
                rows="2"
                value={typed}
                spellcheck="false"
                aria-label="Paste a report or a tool's output"
                placeholder="Or paste a report, or the output of clinfo, rocminfo, hipInfo, deviceQuery or nvidia-smi -q"
                oninput={send.reform(|event: InputEvent| Message::EditPasteBox(browser::field_value(&event)))}
                {onpaste}
                {ondrop}
                {onkeydown}
            />
            <button id="read-text" title="Ctrl+Enter" onclick={send.reform(|_| Message::ReadPasteBox)}>{ "Read" }</button>
        </div>
    }
}

/// Text that lands in an empty box needs no click. In any other, it is an edit.
fn read_at_once(send: &Callback<Message>, typed: &str) -> impl Fn(&Event, Option<String>) + use<> {
    let (send, is_empty) = (send.clone(), typed.trim().is_empty());
    move |event, text| {
        if is_empty && let Some(text) = text {
            event.prevent_default();
            send.emit(Message::EditPasteBox(text));
            send.emit(Message::ReadPasteBox);
        }
    }
}
