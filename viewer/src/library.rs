//! The reports that are loaded.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::rc::Rc;

use analysis::fleet::{Digest, Intake};
use analysis::{Node, Selection, architecture};
use itertools::Itertools;
use schema::bundle::{self, Bundled, Packer};

pub struct Entry {
    /// Names the report in the URL.
    pub key: String,
    pub digest: Digest,
    /// What a search for it looks in, in lower case.
    pub words: String,
    node: OnceCell<Rc<Node>>,
    /// Its batch in the page and its place there. A fleet would not fit in memory unpacked.
    packed: Option<(Rc<str>, usize)>,
}

impl Entry {
    pub fn new(digest: Digest, node: Node) -> Self {
        Self {
            node: Rc::new(node).into(),
            ..Self::unopened(digest)
        }
    }

    pub fn packed(digest: Digest, batch: Rc<str>, position: usize) -> Self {
        Self {
            packed: Some((batch, position)),
            ..Self::unopened(digest)
        }
    }

    fn unopened(digest: Digest) -> Self {
        // One host can have several reports.
        let mut hasher = DefaultHasher::new();
        hasher.write(format!("{} {:?}", digest.origin, digest.collected_at).as_bytes());
        let key = format!(
            "{}-{:04x}",
            digest.title().replace('#', ""),
            hasher.finish() as u16
        );
        let words =
            format!("{} {} {}", digest.title(), digest.origin, digest.hardware()).to_lowercase();
        Self {
            key,
            digest,
            words,
            node: OnceCell::new(),
            packed: None,
        }
    }

    pub fn node(&self) -> &Rc<Node> {
        self.node.get_or_init(|| {
            let (batch, position) = self.packed.as_ref().expect("an entry is open or packed");
            let Bundled { origin, report, .. } = bundle::unpack(batch)
                .expect("it was unpacked when it was loaded")
                .swap_remove(*position);
            Node::new(origin, report).into()
        })
    }
}

#[derive(Clone, Default)]
pub struct Library {
    pub entries: Vec<Rc<Entry>>,
    by_key: HashMap<String, Rc<Entry>>,
    /// What fan-out tools printed, by host.
    pub messages: Vec<(String, String)>,
    /// The hosts that should have reported.
    pub expected: Vec<String>,
}

/// A library never changes, so views tell cheaply whether they have another.
impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A report, and which of its devices are meant.
#[derive(Clone)]
pub struct Choice {
    pub key: String,
    pub node: Rc<Node>,
    selector: Option<String>,
}

impl Choice {
    pub fn selection(&self) -> Option<Selection<'_>> {
        Selection::new(&self.node, self.selector.as_deref()).ok()
    }
}

impl Library {
    /// Returns the report's key. One that is there already is not added again.
    pub fn add(&mut self, mut entry: Entry) -> String {
        while let Some(other) = self.by_key.get(&entry.key) {
            if other.node().report == entry.node().report {
                return entry.key;
            }
            entry.key = format!("{}-{}", entry.key, self.entries.len());
        }
        let entry = Rc::new(entry);
        self.by_key.insert(entry.key.clone(), entry.clone());
        self.entries.push(entry.clone());
        entry.key.clone()
    }

    pub fn remove(&mut self, key: &str) {
        self.by_key.remove(key);
        self.entries.retain(|entry| entry.key != key);
    }

    pub fn get(&self, key: &str) -> Option<&Rc<Entry>> {
        self.by_key.get(key)
    }

    /// What a reference in the URL stands for.
    pub fn choice(&self, reference: &str) -> Option<Choice> {
        let (key, selector) = reference
            .split_once('#')
            .map_or((reference, None), |(key, selector)| {
                (key, Some(selector.into()))
            });
        let bare = || {
            Some(Rc::new(Node::new(
                key,
                architecture::find(key.strip_prefix("arch:")?)?.to_report(),
            )))
        };
        Some(Choice {
            key: key.into(),
            node: self
                .get(key)
                .map(|entry| entry.node().clone())
                .or_else(bare)?,
            selector,
        })
    }

    /// Each digest's number is its entry's position.
    pub fn intake(&self) -> Intake {
        let numbered = |(number, entry): (usize, &Rc<Entry>)| entry.digest.clone().numbered(number);
        Intake {
            nodes: self.entries.iter().enumerate().map(numbered).collect(),
            messages: self.messages.clone(),
            unreadable: Vec::new(),
        }
    }

    /// Every report, as a page holds them.
    pub fn pack(&self) -> String {
        let mut packer = Packer::default();
        let batch_of = |entry: &&Rc<Entry>| {
            entry
                .packed
                .as_ref()
                .map(|(batch, _)| Rc::as_ptr(batch).addr())
        };
        for (_, entries) in &self.entries.iter().chunk_by(batch_of) {
            let unpacked = OnceCell::new();
            for entry in entries {
                let report = match &entry.packed {
                    Some((batch, position)) => unpacked
                        .get_or_init(|| bundle::unpack(batch).unwrap_or_default())[*position]
                        .report
                        .clone(),
                    None => entry.node().report.clone(),
                };
                packer.add(Bundled {
                    origin: entry.digest.origin.clone(),
                    selector: None,
                    report,
                });
            }
        }
        packer.finish()
    }
}
