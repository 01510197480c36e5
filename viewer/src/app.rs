//! The page's frame and its state.

use std::rc::Rc;

use gloo_events::EventListener;
use itertools::Itertools;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ClipboardEvent, Element};
use yew::prelude::*;

use crate::browser;
use crate::compare::Compare;
use crate::fleet::FleetPage;
use crate::library::Library;
use crate::load::{self, Loaded, Source};
use crate::machine::Machine;
use crate::start::Start;
use crate::view::{Page, View};

/// More reports than this are a fleet, and open as one.
const MAX_COMPARED_AT_ONCE: usize = 8;
const MAX_FAILURES_SHOWN: usize = 200;

pub enum Message {
    Load(Source),
    Paste(String),
    Progress((usize, usize)),
    Loaded(Loaded),
    /// A report by its key, or all of them.
    Remove(Option<String>),
    Expect(Vec<String>),
    Go(View),
    /// As `Go`, with no step in the browser's history.
    Amend(View),
    Dismiss,
    Save,
}

/// What every page is given.
#[derive(Clone, PartialEq, Properties)]
pub struct Shell {
    pub library: Rc<Library>,
    pub view: Rc<View>,
    pub send: Callback<Message>,
}

impl Shell {
    /// A handler that goes to a changed view.
    pub fn go<E: 'static>(&self, change: impl Fn(&mut View, E) + 'static) -> Callback<E> {
        self.changing(change, Message::Go)
    }

    /// A handler that keeps a field of the view as it is typed.
    pub fn typing(&self, field: fn(&mut View) -> &mut String) -> Callback<InputEvent> {
        self.changing(
            move |view, event| *field(view) = browser::typed(&event),
            Message::Amend,
        )
    }

    fn changing<E: 'static>(
        &self,
        change: impl Fn(&mut View, E) + 'static,
        message: fn(View) -> Message,
    ) -> Callback<E> {
        let view = self.view.clone();
        self.send.reform(move |event| {
            let mut view = View::clone(&view);
            change(&mut view, event);
            message(view)
        })
    }

    /// A link to another page, marked if one of `current` is showing.
    pub fn link(&self, text: &'static str, page: Page, current: &[Page]) -> Html {
        let href = View {
            page,
            search: String::new(),
            row: String::new(),
            ..View::clone(&self.view)
        }
        .fragment();
        html!(<a {href} aria-current={current.contains(&self.view.page).then_some("page")}>{ text }</a>)
    }
}

pub struct App {
    shell: Shell,
    /// The view that the page was opened on. It is shown once its reports are loaded.
    awaited: Option<View>,
    failures: Vec<String>,
    progress: Option<(usize, usize)>,
    pastes: usize,
    _listeners: [EventListener; 2],
}

impl Component for App {
    type Message = Message;
    type Properties = ();

    fn create(context: &Context<Self>) -> Self {
        let send = context.link().callback(|message| message);
        let (on_history, on_paste) = (send.clone(), send.clone());
        let history = EventListener::new(&gloo_utils::window(), "popstate", move |_| {
            on_history.emit(Message::Amend(View::of_address().unwrap_or_default()))
        });
        let paste = EventListener::new(&gloo_utils::document(), "paste", move |event| {
            let is_in_field = event
                .target()
                .and_then(|target| target.dyn_into::<Element>().ok())
                .is_some_and(|target| target.tag_name() == "INPUT");
            let text = event
                .unchecked_ref::<ClipboardEvent>()
                .clipboard_data()
                .and_then(|data| data.get_data("text").ok());
            text.filter(|_| !is_in_field)
                .into_iter()
                .for_each(|text| on_paste.emit(Message::Paste(text)));
        });
        context
            .link()
            .send_message(Message::Load(Source::Embedded(browser::embedded(
                "reports",
            ))));
        let awaited = View::of_address().or_else(|| View::parse(&browser::embedded("view")));
        let shell = Shell {
            library: Rc::default(),
            view: Rc::default(),
            send,
        };
        Self {
            shell,
            awaited,
            failures: Vec::new(),
            progress: None,
            pastes: 0,
            _listeners: [history, paste],
        }
    }

    fn update(&mut self, context: &Context<Self>, message: Message) -> bool {
        match message {
            Message::Load(source) => {
                let progress = self.shell.send.reform(Message::Progress);
                self.progress = Some((0, 1));
                context
                    .link()
                    .send_future(async { Message::Loaded(load::load(source, progress).await) });
            }
            Message::Paste(text) => {
                self.pastes += 1;
                context.link().send_message(Message::Load(Source::Text {
                    origin: format!("paste {}", self.pastes),
                    text,
                }));
            }
            Message::Progress(progress) => self.progress = Some(progress),
            Message::Loaded(loaded) => self.shelve(loaded),
            Message::Remove(Some(key)) => self.change_library(|library| library.remove(&key)),
            Message::Remove(None) => self.shell.library = Rc::default(),
            Message::Expect(hosts) => self.change_library(|library| library.expected = hosts),
            Message::Go(view) => self.show(view, true),
            Message::Amend(view) => self.show(view, false),
            Message::Dismiss => self.failures.clear(),
            Message::Save => browser::download(
                "gpucaps.html",
                &browser::page_with(&self.shell.library.pack(), &self.shell.view.fragment()),
            ),
        }
        true
    }

    fn view(&self, context: &Context<Self>) -> Html {
        let shell = self.shell.clone();
        let ondrop = context.link().callback_future(|event: DragEvent| {
            event.prevent_default();
            let files = event
                .data_transfer()
                .map(|transfer| JsFuture::from(browser::dropped_files(&transfer)));
            async move {
                let files = if let Some(files) = files {
                    files.await.ok()
                } else {
                    None
                };
                Message::Load(Source::Files(
                    files
                        .iter()
                        .flat_map(js_sys::Array::from)
                        .map(JsCast::unchecked_into)
                        .collect(),
                ))
            }
        });
        html! {
            <div class="app" {ondrop} ondragover={|event: DragEvent| event.prevent_default()}>
                <header class="top">
                    <h1>{ "gpucaps" }</h1>
                    <nav aria-label="Views">
                        { shell.link("Reports", Page::Reports, &[Page::Reports]) }
                        { shell.link("Compare", Page::Compare, &[Page::Compare, Page::Machines, Page::Fit]) }
                        if !shell.library.entries.is_empty() {
                            { shell.link("Machine", Page::Machine, &[Page::Machine]) }
                            { shell.link("Fleet", Page::Fleet, &[Page::Fleet]) }
                        }
                    </nav>
                    if let Some((done, total)) = self.progress {
                        <progress
                            aria-label="Loading reports"
                            value={done.to_string()}
                            max={total.to_string()}
                        />
                    } else if !shell.library.entries.is_empty() {
                        <button id="save" onclick={shell.send.reform(|_| Message::Save)}>
                            { "Save page" }
                        </button>
                    }
                </header>
                <main>
                    if !self.failures.is_empty() {
                        <div class="failures" role="alert">
                            <ul tabindex="0">
                                { for self.failures.iter().take(MAX_FAILURES_SHOWN).map(|failure| html!(<li>{failure}</li>)) }
                            </ul>
                            <button onclick={shell.send.reform(|_| Message::Dismiss)}>{ "Dismiss" }</button>
                        </div>
                    }
                    { match shell.view.page {
                        Page::Compare | Page::Machines | Page::Fit => html!(<Compare ..shell/>),
                        Page::Machine if !shell.library.entries.is_empty() => html!(<Machine ..shell/>),
                        Page::Fleet if !shell.library.entries.is_empty() => html!(<FleetPage ..shell/>),
                        _ => html!(<Start ..shell/>),
                    } }
                </main>
            </div>
        }
    }
}

impl App {
    fn show(&mut self, view: View, is_step: bool) {
        view.record(is_step);
        self.shell.view = view.into();
    }

    fn change_library<T>(&mut self, change: impl FnOnce(&mut Library) -> T) -> T {
        let mut library = Library::clone(&self.shell.library);
        let result = change(&mut library);
        self.shell.library = library.into();
        result
    }

    /// Adds what was loaded, and turns to the page that suits it.
    fn shelve(&mut self, Loaded { entries, intake }: Loaded) {
        self.progress = None;
        self.failures.extend(intake.unreadable);
        let is_first = self.shell.library.entries.is_empty();
        let added = self.change_library(|library| {
            library.messages.extend(intake.messages);
            entries
                .into_iter()
                .map(|(entry, selector)| {
                    [Some(library.add(entry)), selector]
                        .into_iter()
                        .flatten()
                        .join("#")
                })
                .collect_vec()
        });
        let mut view = View::clone(&self.shell.view);
        view.chosen
            .retain(|reference| self.shell.library.choice(reference).is_some());
        match &added[..] {
            _ if let Some(awaited) = self.awaited.take() => return self.show(awaited, false),
            [] => return,
            many if many.len() > MAX_COMPARED_AT_ONCE
                && !many.iter().all(|reference| reference.contains('#')) =>
            {
                view.page = Page::Fleet
            }
            [only] if is_first && view.chosen.is_empty() && !only.contains('#') => {
                (view.page, view.node, view.chosen) = (Page::Machine, only.clone(), added)
            }
            _ => {
                (view.page, view.chosen) = (
                    Page::Compare,
                    view.chosen.into_iter().chain(added).unique().collect(),
                )
            }
        }
        self.show(view, !is_first);
    }
}
