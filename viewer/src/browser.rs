//! The browser's services, some of them by way of `start.js`.

use jiff::Timestamp;
use wasm_bindgen::prelude::*;
use web_sys::{DataTransfer, File, FileList, HtmlInputElement};
use yew::TargetCast;

#[wasm_bindgen]
extern "C" {
    /// A file that the user chose or dropped, alone or in a folder.
    #[derive(Clone)]
    pub type PickedFile;

    /// It starts with the name of the folder that was picked, if one was.
    #[wasm_bindgen(method, getter)]
    pub fn path(this: &PickedFile) -> String;

    /// `None` if the browser could not open it.
    #[wasm_bindgen(method, getter)]
    pub fn file(this: &PickedFile) -> Option<File>;

    /// Resolves to an array of `PickedFile`s.
    #[wasm_bindgen(js_name = droppedFiles)]
    pub fn dropped_files(transfer: &DataTransfer) -> js_sys::Promise;

    #[wasm_bindgen(js_name = listedFiles)]
    pub fn listed_files(files: &FileList) -> Vec<PickedFile>;

    /// Gives a `Uint8Array` for each file, which is valid until the next is asked for, or else `undefined`.
    #[wasm_bindgen(js_name = fileContents)]
    pub fn file_contents(files: Vec<PickedFile>, max_bytes: f64) -> js_sys::AsyncIterator;

    pub fn download(name: &str, text: &str);

    #[wasm_bindgen(js_name = emptyPage)]
    pub fn empty_page() -> String;

    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn fill_randomly(bytes: &mut [u8]);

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
pub fn field_value(event: &impl TargetCast) -> String {
    event.target_unchecked_into::<HtmlInputElement>().value()
}

/// `None` if files were dropped, which may come with their paths as text, or a link, as from this page's own header.
pub fn dropped_text(transfer: &DataTransfer) -> Option<String> {
    let has = |kind: &str| transfer.types().includes(&kind.into(), 0);
    let is_text = !has("Files") && !has("text/uri-list");
    transfer
        .get_data("text")
        .ok()
        .filter(|text| is_text && !text.is_empty())
}

pub fn now() -> Option<Timestamp> {
    Timestamp::from_millisecond(js_sys::Date::now() as i64).ok()
}

pub fn fragment() -> String {
    gloo_utils::window().location().hash().unwrap_or_default()
}

pub fn random_salt() -> [u8; 16] {
    let mut salt = [0; 16];
    fill_randomly(&mut salt);
    salt
}

/// The text that was put in the tab's history with the fragment. It outlasts a reload, and no link holds it.
pub fn history_note() -> String {
    let state = gloo_utils::history().state().ok();
    state
        .and_then(|state| state.as_string())
        .unwrap_or_default()
}

// Browsers refuse changes to the history that come too fast. The page works without them.

pub fn push_fragment(fragment: &str, note: &str) {
    _ = gloo_utils::history().push_state_with_url(&note.into(), "", Some(fragment));
}

pub fn replace_fragment(fragment: &str, note: &str) {
    _ = gloo_utils::history().replace_state_with_url(&note.into(), "", Some(fragment));
}
