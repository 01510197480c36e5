//! Replaces what identifies a machine or a person, wherever in a report it appears.
//!
//! A pseudonym has the form of what it replaces, so the report still reads, joins and compares.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use regex_lite::{Captures, Regex};
use schema::Report;
use schema::catalogue::{self, Class};
use serde_json::Value as Json;

pub const HELP: &str = "Replace host names, serials, UUIDs, labels and home folders by pseudonyms, for posting in public";

/// A key or field with one of these in its name holds an id of one piece of hardware.
static ID_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)serial|uuid|guid|unique_?id|hive_?id|(^|[._])(pdi|luid|luid_khr|asset_tag|mac|mac_address)$",
    )
    .expect("a valid pattern")
});
static HOST_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)host_?name|fqdn|user_?name|(^|[._])user$").expect("a valid pattern")
});

/// Ids that can be told by their form: UUIDs, and the starts of them that visibility masks hold.
static ID_FORM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)\b((?:GPU-|MIG-)+)([0-9a-f][0-9a-f-]*)\b|\b()([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b",
    )
    .expect("a valid pattern")
});

/// The folder that holds home folders, and the user's name in it.
static HOME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)([/\\](?:homes?\d*|users?)[/\\]+)([^/\\\s:"',;]+)"#).expect("a valid pattern")
});

/// The same, with every folder below it: clusters have `/home/group/user`, and Windows has spaces in names.
static UNDER_HOME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)([/\\](?:homes?\d*|users?)[/\\]+)((?:[^/\\\s:"',;]+(?: \w+)*[/\\]+)+|[^/\\\s:"',;]+)"#)
        .expect("a valid pattern")
});

/// Names that are shorter than this could be a part of any driver's value by chance.
const DISTINCTIVE_LENGTH: usize = 6;

/// Pseudonyms are consistent for as long as this lives.
pub struct Redactor {
    /// Its random keys are the salt. They never leave this process.
    salt: RandomState,
    /// What this machine would give away, whichever report is being redacted.
    local: Vec<(String, &'static str)>,
}

/// The texts that must not appear, in lower case and the longest first, each with its pseudonym.
struct Secrets {
    ids: Vec<(String, String)>,
    names: Vec<(String, String)>,
    labels: Vec<(String, String)>,
}

impl Redactor {
    /// `real_name` is the host's own name, where the report has been given another.
    pub fn new(real_name: Option<String>) -> Self {
        let variable = |name| {
            std::env::var(name)
                .ok()
                .filter(|value| value.len() > 2 && !["root", "/root"].contains(&value.as_str()))
        };
        let local = [
            (real_name, "host"),
            (variable("USER"), "user"),
            (variable("HOME"), "/home/user"),
        ];
        Self {
            salt: RandomState::new(),
            local: local
                .into_iter()
                .filter_map(|(name, kind)| Some((name?, kind)))
                .collect(),
        }
    }

    pub fn report(&self, report: &Report) -> Result<Report> {
        let mut json = serde_json::to_value(report)?;
        let secrets = self.secrets(report, &json);
        self.walk(&mut json, "", &secrets);
        let mut redacted = schema::read(json.to_string().as_bytes())?.remove(0);
        redacted.host.name = report
            .host
            .name
            .as_ref()
            .map(|name| self.name("host", name));
        let label = |(key, value): (&String, &String)| {
            (replace(key, &secrets.names), self.name("label", value))
        };
        redacted.host.labels = report.host.labels.iter().map(label).collect();
        Ok(Report {
            redacted: true,
            ..redacted
        })
    }

    fn secrets(&self, report: &Report, json: &Json) -> Secrets {
        let (mut ids, mut names) = (Vec::new(), self.local.clone());
        names.extend(report.host.name.clone().map(|name| (name, "host")));
        visit(json, "", &mut |key, text| {
            if HOST_KEY.is_match(key) {
                names.push((text.into(), "host"));
            } else if ID_KEY.is_match(key) {
                let bare = text
                    .trim_start_matches("GPU-")
                    .trim_start_matches("MIG-")
                    .trim_start_matches("0x");
                // Drivers print one id with and without its dashes, and in hex or in decimal.
                let decimal = text
                    .strip_prefix("0x")
                    .and_then(|hex| u64::from_str_radix(hex, 16).ok())
                    .map(|id| id.to_string());
                ids.extend(
                    [bare.to_string(), bare.replace('-', "")]
                        .into_iter()
                        .chain(decimal)
                        .filter(|id| id.len() >= DISTINCTIVE_LENGTH),
                );
            }
            names.extend(
                HOME.captures_iter(text)
                    .map(|home| (home[2].to_string(), "user"))
                    .filter(|(name, _)| name.len() > 2),
            );
        });
        // A name with a domain gives away both of its parts.
        let parts = names
            .iter()
            .filter(|(_, kind)| *kind == "host")
            .filter_map(|(name, _)| name.split_once('.'));
        let parts = parts
            .flat_map(|(host, domain)| [(host.to_string(), "host"), (domain.to_string(), "domain")])
            .collect_vec();
        let ordered = |pairs: Vec<(String, String)>| {
            let pairs = pairs
                .into_iter()
                .filter(|(secret, _)| secret.len() > 1)
                .map(|(secret, pseudonym)| (secret.to_ascii_lowercase(), pseudonym));
            pairs
                .unique()
                .sorted_by_key(|(secret, _)| std::cmp::Reverse(secret.len()))
                .collect()
        };
        Secrets {
            ids: ordered(
                ids.into_iter()
                    .map(|id| (id.clone(), self.id(&id)))
                    .collect(),
            ),
            names: ordered(
                names
                    .into_iter()
                    .chain(parts)
                    .map(|(name, kind)| (name.clone(), self.name(kind, &name)))
                    .collect(),
            ),
            labels: ordered(
                report
                    .host
                    .labels
                    .values()
                    .filter(|value| value.parse::<f64>().is_err())
                    .map(|value| (value.clone(), self.name("label", value)))
                    .collect(),
            ),
        }
    }

    fn walk(&self, json: &mut Json, key: &str, secrets: &Secrets) {
        match json {
            Json::Array(items) => items
                .iter_mut()
                .for_each(|item| self.walk(item, key, secrets)),
            Json::Object(members) => {
                for (name, mut member) in std::mem::take(members) {
                    // The reason that an id is missing is no id.
                    let inherited =
                        if ID_KEY.is_match(key) && !["reason", "detail"].contains(&&*name) {
                            key
                        } else {
                            &name
                        };
                    self.walk(&mut member, inherited, secrets);
                    let is_ours = catalogue::find(&name).is_some()
                        || !name.contains('.') && FIELDS.contains(&&*name);
                    members.insert(
                        if is_ours {
                            name
                        } else {
                            self.free_text(&name, secrets)
                        },
                        member,
                    );
                }
            }
            Json::Number(number) if ID_KEY.is_match(key) && number.as_u64() > Some(0) => {
                *json = self.id(&number.to_string()).into()
            }
            Json::String(text) if ID_KEY.is_match(key) => *text = self.id(text),
            Json::String(text) => {
                let is_drivers_own = catalogue::find(key).is_some_and(|property| {
                    property.class != Class::Identity
                        && !key.contains(".env.")
                        && !key.ends_with("stubs")
                });
                *text = if is_drivers_own || FIELDS.contains(&key) {
                    self.structured(text, secrets)
                } else {
                    self.free_text(text, secrets)
                };
            }
            _ => {}
        }
    }

    /// Text that comparisons rest on. A host that is called "gpu0" or "nvidia" must not garble it.
    fn structured(&self, text: &str, secrets: &Secrets) -> String {
        let is_distinctive = |(name, _): &&(String, String)| {
            name.len() >= DISTINCTIVE_LENGTH
                && name.contains(|c: char| !c.is_alphabetic())
                && text.contains(name)
                && text != name
        };
        replace(
            &self.ids_in(text, secrets),
            &secrets
                .names
                .iter()
                .filter(is_distinctive)
                .cloned()
                .collect_vec(),
        )
    }

    fn free_text(&self, text: &str, secrets: &Secrets) -> String {
        let home = |home: &Captures| {
            format!(
                "{}{}{}",
                &home[1],
                self.name("user", &home[2]),
                if home[2].ends_with(['/', '\\']) {
                    "/"
                } else {
                    ""
                }
            )
        };
        replace(
            &replace(
                &self.ids_in(&UNDER_HOME.replace_all(text, home), secrets),
                &secrets.names,
            ),
            &secrets.labels,
        )
    }

    /// Ids of a known form are replaced first, and the rest of the text is searched for the known ids.
    fn ids_in(&self, text: &str, secrets: &Secrets) -> String {
        let mut done = 0;
        let mut result = String::new();
        for id in ID_FORM.find_iter(text) {
            result += &(replace(&text[done..id.start()], &secrets.ids) + &self.id(id.as_str()));
            done = id.end();
        }
        result + &replace(&text[done..], &secrets.ids)
    }

    pub fn name(&self, kind: &str, name: &str) -> String {
        format!(
            "{kind}-{:08x}",
            self.salt.hash_one(name.to_lowercase()) as u32
        )
    }

    /// Each digit is moved by a hash of those before it, so the start of an id gives the start of its pseudonym.
    fn id(&self, id: &str) -> String {
        let digits = id
            .trim_start_matches("MIG-")
            .trim_start_matches("GPU-")
            .trim_start_matches("CPU-")
            .trim_start_matches("0x");
        // A placeholder identifies nothing, and must stay one, or it would join devices.
        if digits.chars().all(|character| "0X-".contains(character)) {
            return id.into();
        }
        let mut before = String::new();
        let moved = digits.chars().map(|character| {
            let Some(digit) = character.to_digit(36) else {
                return character;
            };
            let shift = self.salt.hash_one(&before) as u32 % 16;
            before.push(character.to_ascii_lowercase());
            char::from_digit((digit + shift) % 16, 16).unwrap_or('0')
        });
        id[..id.len() - digits.len()].chars().chain(moved).collect()
    }
}

/// The report's own field names, and the fields whose values give it its structure.
const FIELDS: &[&str] = &[
    "schema_version",
    "tool",
    "name",
    "version",
    "collected_at",
    "redacted",
    "host",
    "labels",
    "properties",
    "sources",
    "status",
    "driver",
    "imported_from",
    "truncated",
    "elapsed_ms",
    "devices",
    "id",
    "parent",
    "identity",
    "readings",
    "unavailable",
    "reason",
    "precision",
    "links",
    "from",
    "to",
    "source",
];

/// Calls `see` with each text and the key that it is under.
fn visit(json: &Json, key: &str, see: &mut impl FnMut(&str, &str)) {
    match json {
        Json::Array(items) => items.iter().for_each(|item| visit(item, key, see)),
        Json::Object(members) => members
            .iter()
            .for_each(|(name, member)| visit(member, name, see)),
        Json::String(text) => see(key, text),
        Json::Number(number) if ID_KEY.is_match(key) => see(key, &number.to_string()),
        _ => {}
    }
}

/// Replaces secrets whatever their case. A short one counts only as a whole word.
fn replace(text: &str, secrets: &[(String, String)]) -> String {
    let (lower, mut result, mut at) = (text.to_ascii_lowercase(), String::new(), 0);
    while let Some(character) = text[at..].chars().next() {
        let is_word = |neighbour: Option<char>| neighbour.is_some_and(char::is_alphanumeric);
        let stands_alone = |secret: &str| {
            secret.len() >= DISTINCTIVE_LENGTH
                || !(is_word(text[..at].chars().next_back())
                    || is_word(text[at + secret.len()..].chars().next()))
        };
        let found = secrets
            .iter()
            .find(|(secret, _)| lower[at..].starts_with(secret) && stands_alone(secret));
        let length = found.map_or(character.len_utf8(), |(secret, _)| secret.len());
        result += found.map_or(&text[at..at + length], |(_, pseudonym)| pseudonym);
        at += length;
    }
    result
}
