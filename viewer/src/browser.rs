//! The browser's services, some of them by way of `start.js`.

use wasm_bindgen::prelude::*;
use web_sys::{DataTransfer, HtmlInputElement};
use yew::TargetCast;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = droppedFiles)]
    pub fn dropped_files(transfer: &DataTransfer) -> js_sys::Promise;

    pub fn download(name: &str, text: &str);

    #[wasm_bindgen(js_name = pageWith)]
    pub fn page_with(reports: &str, view: &str) -> String;

    /// It fails where the page has no clipboard, as over plain HTTP from another host.
    #[wasm_bindgen(catch, js_namespace = ["navigator", "clipboard"], js_name = writeText)]
    pub async fn copy(text: &str) -> Result<JsValue, JsValue>;
}

/// The text of one of the page's data elements.
pub fn embedded(id: &str) -> String {
    gloo_utils::document()
        .get_element_by_id(id)
        .and_then(|element| element.text_content())
        .unwrap_or_default()
}

/// What the field of an event holds.
pub fn typed(event: &impl TargetCast) -> String {
    event.target_unchecked_into::<HtmlInputElement>().value()
}
