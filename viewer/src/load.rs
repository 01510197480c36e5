//! Where reports come from: the page itself, and the user's files.

use analysis::Node;
use schema::{MAX_STREAM_BYTES, ReadError, Report};
use serde::Deserialize;
use yew::UseReducerDispatcher;

use crate::state::{Action, State};

fn embedded(id: &str) -> String {
    gloo_utils::document()
        .get_element_by_id(id)
        .and_then(|element| element.text_content())
        .unwrap_or_default()
}

/// The reports that `gpucaps view` put in the page.
pub fn initial_state() -> State {
    #[derive(Deserialize)]
    struct Embedded {
        origin: String,
        report: Report,
        chosen: Vec<usize>,
    }
    let mut state = State::default();
    for Embedded { origin, report, chosen } in
        serde_json::from_str::<Vec<_>>(&embedded("reports")).unwrap_or_default()
    {
        state.add(Node::new(origin, report), Some(chosen));
    }
    state
}

pub fn examples() -> Action {
    read("examples", embedded("examples").as_bytes())
}

/// Each file succeeds or fails by itself.
pub fn files(files: web_sys::FileList, dispatcher: UseReducerDispatcher<State>) {
    let files = gloo_file::FileList::from(files);
    yew::platform::spawn_local(async move {
        for file in files.iter() {
            let name = file.name();
            dispatcher.dispatch(if file.size() > MAX_STREAM_BYTES {
                Action::Fail(format!("{name}: {}", ReadError::TooLarge))
            } else {
                let bytes = gloo_file::futures::read_as_bytes(file).await;
                bytes.map_or_else(
                    |error| Action::Fail(format!("{name}: {error}")),
                    |bytes| read(&name, &bytes),
                )
            });
        }
    });
}

fn read(name: &str, bytes: &[u8]) -> Action {
    match schema::read(bytes) {
        Ok(reports) => Action::Add(reports.into_iter().map(|report| Node::new(name, report)).collect()),
        Err(error) => Action::Fail(format!("{name}: {error}")),
    }
}
