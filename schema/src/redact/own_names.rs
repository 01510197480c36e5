//! The names and ids that one report is known to hold, and how to find them in text that otherwise stays.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::HashSet;

use super::pseudonyms::Pseudonyms;
use super::{id, vocabulary};
use crate::catalogue::Role;
use crate::key::Key;
use crate::report::Report;

/// A shorter name could be a part of any value by chance.
const MIN_NAME_LENGTH: usize = 3;
const MIN_ID_LENGTH: usize = 6;
/// The most bytes in a DNS name. Every word is compared with each of the host's parts.
const MAX_HOST_LENGTH: usize = 253;

/// What the machine that runs the redaction would give away, whichever report is being redacted.
#[derive(Clone, Debug, Default)]
pub struct LocalNames {
    /// The host's own name, where the report has been given another.
    pub host: Option<String>,
    pub user: Option<String>,
    /// The path of the user's home folder.
    pub home: Option<String>,
}

/// How unlikely it is that a driver's value holds a name by chance. Hosts are often named after their GPUs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rarity {
    /// Letters alone: "phoenix".
    Plain,
    /// "node017", but also "a100-sxm4".
    Numbered,
    /// With a domain: "node017.example.org".
    Qualified,
}

struct Name {
    text: String,
    rarity: Rarity,
}

pub struct OwnNames<'a> {
    pseudonyms: &'a Pseudonyms,
    /// Hosts, domains and users, the longest first.
    names: Vec<Name>,
    /// The words of the labels' keys and values, in lower case.
    label_words: HashSet<String>,
    /// As `id::canonical` gives them.
    ids: HashSet<String>,
}

pub fn holds_id(key: Key) -> bool {
    key.has(Role::Uuid) || key.has(Role::Serial) || key.has(Role::UniqueId)
}

impl<'a> OwnNames<'a> {
    pub fn of(report: &Report, local: &LocalNames, pseudonyms: &'a Pseudonyms) -> Self {
        let mut own = Self {
            pseudonyms,
            names: Vec::new(),
            label_words: label_words(report),
            ids: ids(report),
        };
        for host in [&report.host.name, &local.host].into_iter().flatten() {
            own.add_host(host);
        }
        if let Some(user) = &local.user {
            own.add_name(user);
        }
        if let Some(home) = &local.home
            && let Some(folder) = home.rsplit(['/', '\\']).find(|part| !part.is_empty())
        {
            own.add_name(folder);
        }
        own.names.sort_by_key(|name| Reverse(name.text.len()));
        own
    }

    fn add_host(&mut self, host: &str) {
        let host = &host[..host.floor_char_boundary(MAX_HOST_LENGTH)];
        self.add_name(host);
        // An IP address has no domain.
        if let Some((_, domain)) = host.split_once('.')
            && domain.contains(char::is_alphabetic)
        {
            self.add_name(domain);
            // The last part is a top-level domain, such as "com".
            for part in host.rsplit('.').skip(1) {
                self.add_name(part);
            }
        }
    }

    fn add_name(&mut self, name: &str) {
        if !is_telling(name) {
            return;
        }
        let rarity = if name.contains('.') {
            Rarity::Qualified
        } else if name.chars().all(char::is_alphabetic) {
            Rarity::Plain
        } else {
            Rarity::Numbered
        };
        self.names.push(Name {
            text: name.into(),
            rarity,
        });
    }

    pub fn has_id(&self, word: &str) -> bool {
        word.len() >= MIN_ID_LENGTH
            && word.bytes().any(|byte| byte.is_ascii_digit())
            && self.ids.contains(&id::canonical(word))
    }

    /// For a value that comparisons rest on. Labels are not looked for, since they often repeat such values.
    pub fn replace_in_value<'t>(&self, text: &'t str, least: Rarity) -> Cow<'t, str> {
        self.replace(text, |rest| self.leading_name(rest, least))
    }

    /// For the name of a key, a field, a driver or a file.
    pub fn replace_in_identifier<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.replace(text, |rest| {
            self.leading_name(rest, Rarity::Plain)
                .or_else(|| self.leading_label_word(rest))
        })
    }

    /// Looks at the start of each word for an id, and with `find_name` for a name.
    fn replace<'t>(
        &self,
        text: &'t str,
        find_name: impl Fn(&'t str) -> Option<&'t str>,
    ) -> Cow<'t, str> {
        let mut replaced = String::new();
        let mut copied = 0;
        let mut position = 0;
        while let Some(gap) = text[position..].find(char::is_alphanumeric) {
            let start = position + gap;
            let rest = &text[start..];
            let word = leading_word(rest);
            let id = id::leading_uuid(rest).or_else(|| self.has_id(word).then_some(word));
            let (found, pseudonym) = if let Some(id) = id {
                (id, self.pseudonyms.id(id))
            } else if let Some(name) = find_name(rest) {
                (name, self.pseudonyms.word(name))
            } else {
                position = start + word.len();
                continue;
            };
            replaced.push_str(&text[copied..start]);
            replaced.push_str(&pseudonym);
            position = start + found.len();
            copied = position;
        }
        if copied == 0 {
            return text.into();
        }
        (replaced + &text[copied..]).into()
    }

    fn leading_name<'t>(&self, text: &'t str, least: Rarity) -> Option<&'t str> {
        for name in &self.names {
            if name.rarity >= least && id::starts_with_ignoring_case(text, &name.text) {
                let (found, after) = text.split_at(name.text.len());
                if !after.starts_with(char::is_alphanumeric) {
                    return Some(found);
                }
            }
        }
        None
    }

    fn leading_label_word<'t>(&self, text: &'t str) -> Option<&'t str> {
        let word = leading_word(text);
        self.label_words
            .contains(&word.to_lowercase())
            .then_some(word)
    }
}

/// A host that is called "ubuntu" or "18" gives nothing away where that word appears.
fn is_telling(name: &str) -> bool {
    name.len() >= MIN_NAME_LENGTH
        && !vocabulary::is_common(name)
        && !vocabulary::is_short_number(name)
}

fn leading_word(text: &str) -> &str {
    let after = text.trim_start_matches(char::is_alphanumeric);
    &text[..text.len() - after.len()]
}

fn label_words(report: &Report) -> HashSet<String> {
    let texts = report
        .host
        .labels
        .iter()
        .flat_map(|(key, value)| [key, value]);
    let words = texts.flat_map(|text| text.split(|character: char| !character.is_alphanumeric()));
    words
        .filter(|word| is_telling(word))
        .map(str::to_lowercase)
        .collect()
}

fn ids(report: &Report) -> HashSet<String> {
    let mut ids = HashSet::default();
    for device in &report.devices {
        for (key, value) in device.identity.iter() {
            if holds_id(key)
                && let Some(id) = value.as_text().map(id::canonical)
                && id.len() >= MIN_ID_LENGTH
            {
                ids.insert(id);
            }
        }
    }
    ids
}
