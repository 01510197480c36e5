//! The page's frame, and the owner of its state.

use std::rc::Rc;

use gloo_events::EventListener;
use read::Loaded;
use schema::Problem;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ClipboardEvent, Element, KeyboardEvent};
use yew::prelude::*;

use crate::browser;
use crate::focus::FocusPlace;
use crate::load::{self, Input, Progress};
use crate::message::{Message, ScreenProps, UrlChange};
use crate::screens::{CompareScreen, FleetScreen, MachineScreen, ReportsScreen};
use crate::state::{self, Library, LoadedFleet, NewReport, Screen, UrlState};

const MAX_PROBLEMS_SHOWN: usize = 200;

pub struct App {
    props: ScreenProps,
    /// What the page was opened on. It is shown once its reports are loaded.
    opening_url: Option<UrlState>,
    /// It is kept while other screens show, so that coming back costs nothing.
    fleet: Option<Rc<LoadedFleet>>,
    /// Dismissing only hides the alert: the library keeps its problems.
    shows_problems: bool,
    progress: Option<Progress>,
    paste_count: usize,
    focus: FocusPlace,
    _listeners: [EventListener; 3],
}

impl Component for App {
    type Message = Message;
    type Properties = ();

    fn create(context: &Context<Self>) -> Self {
        let send = context.link().callback(|message| message);
        send.emit(Message::Load(Input::Embedded(browser::embedded("reports"))));
        Self {
            _listeners: [
                listen_to_history(send.clone()),
                listen_to_pastes(send.clone()),
                listen_to_escape(send.clone()),
            ],
            props: ScreenProps {
                library: Rc::default(),
                url: Rc::default(),
                send,
            },
            opening_url: UrlState::parse(&browser::fragment())
                .or_else(|| UrlState::parse(&browser::embedded("view"))),
            fleet: None,
            shows_problems: false,
            progress: None,
            paste_count: 0,
            focus: FocusPlace::default(),
        }
    }

    fn update(&mut self, context: &Context<Self>, message: Message) -> bool {
        self.focus = FocusPlace::now();
        match message {
            Message::Load(input) => self.start_loading(context, input),
            Message::Paste(text) => {
                self.paste_count += 1;
                let name = format!("paste {}", self.paste_count);
                self.start_loading(context, Input::Text { name, text });
            }
            Message::Progress(progress) => self.progress = Some(progress),
            Message::Loaded(loaded) => self.finish_loading(loaded),
            Message::Remove(id) => {
                let mut library = Library::clone(&self.props.library);
                library.remove(&id);
                self.set_library(library);
            }
            Message::RemoveAll => self.set_library(Library::default()),
            Message::Navigate(change) => self.navigate(self.changed_url(change)),
            Message::ReplaceUrl(change) => self.replace_url(self.changed_url(change)),
            Message::DismissProblems => self.shows_problems = false,
            Message::SavePage => {
                let page =
                    browser::page_with(&self.props.library.pack(), &self.props.url.to_fragment());
                browser::download("gpucaps.html", &page);
            }
        }
        self.refresh_fleet();
        true
    }

    fn rendered(&mut self, _: &Context<Self>, _: bool) {
        self.focus.restore();
    }

    fn view(&self, context: &Context<Self>) -> Html {
        let ondrop = context.link().callback_future(load_dropped);
        html! {
            <div class="app" {ondrop} ondragover={|event: DragEvent| event.prevent_default()}>
                { self.header() }
                <main tabindex="-1">{ self.problem_alert() }{ self.screen() }</main>
            </div>
        }
    }
}

impl App {
    fn changed_url(&self, change: UrlChange) -> UrlState {
        let mut url = UrlState::clone(&self.props.url);
        change(&mut url);
        url
    }

    fn navigate(&mut self, url: UrlState) {
        if url == *self.props.url {
            return;
        }
        browser::push_fragment(&url.to_fragment());
        if url.is_other_page_than(&self.props.url) {
            gloo_utils::window().scroll_to_with_x_and_y(0.0, 0.0);
        }
        self.props.url = url.into();
    }

    fn replace_url(&mut self, url: UrlState) {
        browser::replace_fragment(&url.to_fragment());
        self.props.url = url.into();
    }

    fn set_library(&mut self, library: Library) {
        self.props.library = library.into();
        // It would keep removed reports in memory.
        self.fleet = None;
    }

    fn start_loading(&mut self, context: &Context<Self>, input: Input) {
        self.progress = Some(Progress { done: 0, total: 1 });
        let loading = load::load(input, self.props.send.reform(Message::Progress));
        context
            .link()
            .send_future(async { Message::Loaded(loading.await) });
    }

    fn finish_loading(&mut self, loaded: Loaded<NewReport>) {
        self.progress = None;
        let (reports, problems) = loaded.into_parts();
        self.shows_problems |= !problems.is_empty();
        let before = self.props.library.clone();
        let mut library = Library::clone(&before);
        let added = library.add(Loaded::new(reports, problems.into_vec()));
        self.set_library(library);

        let opening_url = self.opening_url.take();
        match opening_url.or_else(|| state::after_loading(&self.props.url, &before, added)) {
            Some(url) if before.reports().is_empty() => self.replace_url(url),
            Some(url) => self.navigate(url),
            None => {}
        }
    }

    fn refresh_fleet(&mut self) {
        let ScreenProps { library, url, .. } = &self.props;
        let is_current = self
            .fleet
            .as_ref()
            .is_some_and(|fleet| fleet.is_of(library, url));
        if matches!(url.screen, Screen::Fleet | Screen::Machine) && !is_current {
            self.fleet = Some(LoadedFleet::new(library.clone(), url, browser::now()).into());
        }
    }

    fn has_reports(&self) -> bool {
        !self.props.library.reports().is_empty()
    }

    fn header(&self) -> Html {
        let props = &self.props;
        html! {
            <header class="top">
                <h1>{ "gpucaps" }</h1>
                <nav aria-label="Views">
                    { props.link("Reports", &[Screen::Reports]) }
                    { props.link("Compare", &[Screen::Compare, Screen::Machines, Screen::Fit]) }
                    if self.has_reports() {
                        { props.link("Machine", &[Screen::Machine]) }
                        { props.link("Fleet", &[Screen::Fleet]) }
                    }
                </nav>
                if let Some(Progress { done, total }) = self.progress {
                    <progress aria-label="Loading reports" value={done.to_string()} max={total.to_string()} />
                } else if self.has_reports() {
                    <button id="save" onclick={props.send.reform(|_| Message::SavePage)}>{ "Save page" }</button>
                }
            </header>
        }
    }

    fn problem_alert(&self) -> Html {
        let problems = self.props.library.problems();
        if !self.shows_problems || problems.is_empty() {
            return Html::default();
        }
        // The latest are those of what was just loaded.
        let (earlier, latest) =
            problems.split_at(problems.len().saturating_sub(MAX_PROBLEMS_SHOWN));
        html! {
            <div class="problems" role="alert">
                <ul tabindex="0">
                    if !earlier.is_empty() {
                        <li>{ format!("The last {} of {} problems:", latest.len(), problems.len()) }</li>
                    }
                    for text in latest.iter().map(Problem::to_string) { <li>{ text }</li> }
                </ul>
                <button onclick={self.props.send.reform(|_| Message::DismissProblems)}>{ "Dismiss" }</button>
            </div>
        }
    }

    fn screen(&self) -> Html {
        let props = self.props.clone();
        match (props.url.screen, &self.fleet) {
            (Screen::Compare | Screen::Machines | Screen::Fit, _) => {
                html!(<CompareScreen ..props />)
            }
            (Screen::Machine, Some(loaded)) if self.has_reports() => {
                html!(<MachineScreen screen={props} {loaded} />)
            }
            (Screen::Fleet, Some(loaded)) if self.has_reports() => {
                html!(<FleetScreen screen={props} {loaded} />)
            }
            _ => html!(<ReportsScreen ..props />),
        }
    }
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
                url.table_mut().row.clear()
            })));
        }
    })
}

/// Text that is pasted anywhere but into a field is read as a report.
fn listen_to_pastes(send: Callback<Message>) -> EventListener {
    EventListener::new(&gloo_utils::document(), "paste", move |event| {
        let target = event
            .target()
            .and_then(|target| target.dyn_into::<Element>().ok());
        if target.is_some_and(|target| target.tag_name() == "INPUT") {
            return;
        }
        if let Some(data) = event.unchecked_ref::<ClipboardEvent>().clipboard_data()
            && let Ok(text) = data.get_data("text")
        {
            send.emit(Message::Paste(text));
        }
    })
}

/// The event's data expires when its handler returns, so it is asked for before the future starts.
fn load_dropped(event: DragEvent) -> impl Future<Output = Message> {
    event.prevent_default();
    let listing = event
        .data_transfer()
        .map(|transfer| browser::dropped_files(&transfer));
    async {
        let mut files = Vec::new();
        if let Some(listing) = listing
            && let Ok(array) = JsFuture::from(listing).await
        {
            files.extend(
                js_sys::Array::from(&array)
                    .iter()
                    .map(JsCast::unchecked_into),
            );
        }
        Message::Load(Input::Files(files))
    }
}
