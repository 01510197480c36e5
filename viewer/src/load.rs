//! Where reports come from: the page itself, files, and pasted text. Each succeeds or fails by itself.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use analysis::Node;
use analysis::fleet::{Digester, Intake};
use js_sys::{Date, Uint8Array};
use schema::bundle::{self, Bundled};
use wasm_bindgen_futures::JsFuture;
use web_sys::File;
use yew::Callback;

use crate::library::Entry;

/// How long the page may go without drawing.
const SLICE_MS: f64 = 80.0;
/// The browser reads this many files ahead while one is analysed.
const READ_AHEAD: usize = 16;
/// A browser cannot hold much more of one file.
const MAX_FILE_BYTES: f64 = 1e9;

pub enum Source {
    /// The batches in the page.
    Embedded(String),
    Files(Vec<File>),
    Text {
        origin: String,
        text: String,
    },
}

#[derive(Default)]
pub struct Loaded {
    /// Each with the devices to open on, if they were chosen.
    pub entries: Vec<(Entry, Option<String>)>,
    pub intake: Intake,
}

struct Loader {
    loaded: Loaded,
    digester: Digester,
    progress: Callback<(usize, usize)>,
    drawn_at: f64,
}

/// `progress` is told how many steps of how many are done.
pub async fn load(source: Source, progress: Callback<(usize, usize)>) -> Loaded {
    let mut loader = Loader {
        loaded: Loaded::default(),
        digester: Digester::with_readings(),
        progress,
        drawn_at: Date::now(),
    };
    match source {
        Source::Embedded(batches) => loader.batches(&batches).await,
        Source::Files(files) => loader.files(&files).await,
        Source::Text { origin, text } => loader.read(&origin, text.as_bytes()),
    }
    loader.loaded
}

impl Loader {
    async fn batches(&mut self, batches: &str) {
        let total = batches.lines().count();
        for (done, batch) in batches.lines().map(Rc::<str>::from).enumerate() {
            let reports = bundle::unpack(&batch)
                .inspect_err(|error| self.loaded.intake.unreadable.push(error.to_string()));
            for (
                position,
                Bundled {
                    origin,
                    selector,
                    report,
                },
            ) in reports.into_iter().flatten().enumerate()
            {
                let node = Node::new(origin, report);
                let digest = self.digester.digest(&node);
                let entry = if total > 2 {
                    Entry::packed(digest, batch.clone(), position)
                } else {
                    Entry::new(digest, node)
                };
                self.loaded.entries.push((entry, selector));
            }
            self.breathe(done + 1, total).await;
        }
    }

    async fn files(&mut self, files: &[File]) {
        let mut waiting = files.iter().map(|file| {
            (
                file.name(),
                (file.size() <= MAX_FILE_BYTES).then(|| file.array_buffer()),
            )
        });
        let mut reading: VecDeque<_> = waiting.by_ref().take(READ_AHEAD).collect();
        let (mut bytes, mut done) = (Vec::new(), 0);
        while let Some((name, promise)) = reading.pop_front() {
            reading.extend(waiting.next());
            let buffer = match promise {
                Some(promise) => JsFuture::from(promise)
                    .await
                    .map_err(|_| "the browser could not read it"),
                None => {
                    Err("it is larger than the viewer's limit of 1 GB: open it with gpucaps view")
                }
            };
            match buffer.map(|buffer| Uint8Array::new(&buffer)) {
                Ok(array) => {
                    bytes.resize(array.length() as usize, 0);
                    array.copy_to(&mut bytes);
                    self.read(&name, &bytes);
                }
                Err(cause) => self
                    .loaded
                    .intake
                    .unreadable
                    .push(format!("{name}: {cause}")),
            }
            done += 1;
            self.breathe(done, files.len()).await;
        }
    }

    fn read(&mut self, origin: &str, bytes: &[u8]) {
        let Loaded { entries, intake } = &mut self.loaded;
        schema::read_each(bytes, |item| {
            let node = intake.add(origin, item, &mut self.digester);
            entries.extend(
                node.zip(intake.nodes.pop())
                    .map(|(node, digest)| (Entry::new(digest, node), None)),
            );
        });
    }

    async fn breathe(&mut self, done: usize, total: usize) {
        if Date::now() - self.drawn_at > SLICE_MS {
            self.progress.emit((done, total));
            yew::platform::time::sleep(Duration::ZERO).await;
            self.drawn_at = Date::now();
        }
    }
}
