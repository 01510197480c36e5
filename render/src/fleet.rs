//! A fleet, and the changes between two sweeps of one, as documents and CSV.

use itertools::Itertools;

use super::{Document, Text, Tone, csv};
use crate::compare::id_range;
use crate::fleet::{Changes, Departure, Fleet, Group, Roll, Rollup};
use crate::units::count;

/// So much of a group's departures, of one's differences and of a host list is shown, so that it all fits a screen.
const MAX_DEPARTURES: usize = 12;
const MAX_DIFFERENCES: usize = 3;
const MAX_LIST_LENGTH: usize = 60;

/// A host list, cut short if it is long.
fn brief(hosts: &str, total: usize) -> String {
    match hosts.char_indices().nth(MAX_LIST_LENGTH) {
        Some((end, _)) => format!(
            "{}… ({})",
            &hosts[..hosts[..end].rfind(',').map_or(end, |comma| comma + 1)],
            count(total, "node")
        ),
        None => hosts.into(),
    }
}

impl Departure {
    /// "node[017-022]", or "node230 gpu3".
    pub fn place(&self) -> String {
        let hosts = brief(&self.hosts, self.nodes.len());
        match self.devices.values().all_equal_value() {
            _ if self.devices.is_empty() => hosts,
            Ok(ids) if self.devices.len() == self.nodes.len() => {
                format!("{hosts} {}", id_range(ids))
            }
            _ if self.devices.len() == self.nodes.len() && self.nodes.len() <= 3 => self
                .devices
                .iter()
                .map(|(host, ids)| format!("{host} {}", id_range(ids)))
                .join(", "),
            _ => format!("{hosts}, some GPUs"),
        }
    }

    /// A line for each of the main differences.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self
            .distinct()
            .take(MAX_DIFFERENCES)
            .map(|difference| format!("{}: {:.100}", difference.label, difference.text))
            .collect_vec();
        let more = self.distinct().count() - lines.len();
        lines.extend((more > 0).then(|| format!("and {} with these", count(more, "more value"))));
        lines
    }

    fn row(&self, lead: Text) -> Vec<Text> {
        let keys = self
            .distinct()
            .take(MAX_DIFFERENCES)
            .map(|difference| difference.key.clone());
        vec![
            lead,
            self.place().into(),
            Tone::Plain.lines(self.lines()),
            Tone::Key.lines(keys),
        ]
    }
}

impl Group {
    pub fn title(&self) -> String {
        [
            self.label.clone(),
            Some(format!(
                "{} with {}",
                count(self.nodes.len(), "node"),
                self.hardware
            )),
        ]
        .into_iter()
        .flatten()
        .join(": ")
    }

    /// "491 nodes match."
    pub fn verdict(&self) -> String {
        let matching = format!(
            "{} {}",
            count(self.matching, "node"),
            if self.matching == 1 {
                "matches"
            } else {
                "match"
            }
        );
        match self.nodes.len() {
            _ if self.has_baseline => format!("{matching} the baseline."),
            1 => "There is no like node to compare it with.".into(),
            _ if !self.splits.is_empty() => {
                format!("{matching}, apart from the values on which the group is split.")
            }
            _ => format!("{matching}."),
        }
    }
}

impl Rollup {
    pub fn place(&self) -> String {
        brief(&self.hosts, self.nodes.len())
    }

    /// The evidence, which is of the first host only.
    pub fn example(&self) -> String {
        if self.nodes.len() > 1 {
            format!("on the first: {}", self.finding.located_evidence())
        } else {
            self.finding.located_evidence()
        }
    }
}

impl Roll {
    pub fn lines(&self) -> Vec<String> {
        let lists = [
            ("Never reported", &self.silent),
            ("Stale, being hours older than the rest", &self.stale),
            (
                "Reported more than once, and the newest counts",
                &self.repeated,
            ),
        ];
        let lists = lists
            .into_iter()
            .filter(|(_, hosts)| !hosts.is_empty())
            .map(|(what, hosts)| format!("{what}: {hosts}"));
        let messages = self
            .messages
            .iter()
            .take(MAX_DEPARTURES)
            .map(|(text, hosts)| format!("{hosts}: {text}"));
        lists.chain(messages).collect()
    }
}

impl Document {
    fn departures(&mut self, rows: impl Iterator<Item = Vec<Text>>, total: usize) {
        self.grid::<Text>([], rows.take(MAX_DEPARTURES));
        self.paragraph(Tone::Quiet.lines((total > MAX_DEPARTURES).then(|| {
            format!(
                "And {} more, which --format json lists.",
                total - MAX_DEPARTURES
            )
        })));
    }
}

impl Fleet {
    pub fn to_document(&self) -> Document {
        let mut document = Document::default();
        let totals = [
            count(self.node_count, "node"),
            count(self.gpu_count, "GPU"),
            count(self.groups.len(), "group"),
            count(self.outlying.len(), "outlier"),
        ];
        document.paragraph(totals.join(", "));
        for group in &self.groups {
            document.heading(format!(
                "{} ({})",
                group.title(),
                brief(&group.hosts, group.nodes.len())
            ));
            document.paragraph(
                if group.matching > 0 {
                    Tone::Good
                } else {
                    Tone::Plain
                }
                .text(group.verdict()),
            );
            let departures = group
                .departures
                .iter()
                .map(|departure| departure.row(departure.severity.tone().text(departure.severity)));
            let splits = group
                .splits
                .iter()
                .map(|side| side.row(Tone::Notable.text("split")));
            document.departures(
                departures.chain(splits),
                group.departures.len() + group.splits.len(),
            );
        }
        if !self.findings.is_empty() {
            document.heading("Findings");
            let row = |rollup: &Rollup| {
                let finding = &rollup.finding;
                let lead = if finding.waived.is_some() {
                    Tone::Quiet.text("waived")
                } else {
                    finding.severity.tone().text(finding.severity)
                };
                vec![
                    lead,
                    rollup.place().into(),
                    Tone::Plain.lines([finding.title.into(), format!("{:.100}", rollup.example())]),
                    Tone::Key.text(finding.id),
                ]
            };
            document.departures(self.findings.iter().map(row), self.findings.len());
        }
        document.paragraph(Tone::Notable.lines(self.roll.lines()));
        document
    }

    /// A record for each GPU, and one for each node that has none.
    pub fn to_inventory(&self) -> String {
        const KEYS: [&str; 4] = [
            "device.memory",
            "device.driver_version",
            "device.vbios_version",
            "nvml.board_part_number",
        ];
        let header = [
            "host",
            "group",
            "status",
            "collected_at",
            "device",
            "name",
            "pci_address",
            "serial",
            "uuid",
        ]
        .into_iter()
        .chain(KEYS)
        .map(String::from)
        .collect_vec();
        let members = self
            .groups
            .iter()
            .flat_map(|group| group.nodes.iter().map(move |node| (group, *node)));
        let records = members.flat_map(|(group, position)| {
            let node = &self.nodes[position];
            let status = if self.outlying.contains(&position) {
                "outlier"
            } else {
                "ok"
            };
            node.gpus()
                .map(Some)
                .pad_using(1, |_| None)
                .map(move |gpu| {
                    let of_node = [
                        Some(node.title()),
                        Some(&group.hardware),
                        Some(status),
                        node.collected_at.as_deref(),
                    ];
                    let of_gpu = gpu.map(|gpu| {
                        [
                            Some(&*gpu.id),
                            Some(gpu.name()),
                            gpu.address.as_deref(),
                            gpu.serial.as_deref(),
                            gpu.uuid.as_deref(),
                        ]
                    });
                    let texts = of_node
                        .into_iter()
                        .chain(of_gpu.unwrap_or_default())
                        .map(|text| text.unwrap_or_default().to_string());
                    texts
                        .chain(KEYS.map(|key| {
                            gpu.and_then(|gpu| gpu.get(key))
                                .map(ToString::to_string)
                                .unwrap_or_default()
                        }))
                        .collect_vec()
                })
        });
        let silent = self.roll.silent_hosts.iter().map(|host| {
            [host, "", "silent"]
                .into_iter()
                .pad_using(header.len(), |_| "")
                .map(String::from)
                .collect_vec()
        });
        csv::write([header.clone()].into_iter().chain(records).chain(silent))
    }
}

impl Changes {
    pub fn to_document(&self) -> Document {
        let mut document = Document::default();
        let row = |change: &Departure| {
            change.row(change.severity.tone().text(
                if change.severity == crate::check::Severity::Error {
                    "worse"
                } else {
                    "changed"
                },
            ))
        };
        document.departures(self.changed.iter().map(row), self.changed.len());
        let lists = [
            ("Only before", &self.only_before),
            ("Only after", &self.only_after),
            ("Unchanged", &self.unchanged),
        ];
        document.paragraph(
            Tone::Plain.lines(
                lists
                    .into_iter()
                    .filter(|(_, hosts)| !hosts.is_empty())
                    .map(|(what, hosts)| format!("{what}: {hosts}")),
            ),
        );
        document.paragraph(Tone::Good.lines((!self.differs).then(|| "No differences.".into())));
        document
    }

    pub fn to_csv(&self) -> String {
        let raw = |value: &Option<schema::Value>| value.iter().join("");
        let records = self.changed.iter().flat_map(|change| {
            change.differences.iter().map(|each| {
                [
                    change.hosts.clone(),
                    each.key.clone(),
                    raw(&each.expected),
                    raw(&each.found),
                ]
            })
        });
        let presence = [
            (&self.only_before, "true", "false"),
            (&self.only_after, "false", "true"),
        ]
        .into_iter()
        .filter(|(hosts, ..)| !hosts.is_empty());
        let presence = presence
            .map(|(hosts, before, after)| [hosts, "reported", before, after].map(String::from));
        csv::write(
            [["hosts", "key", "before", "after"].map(String::from)]
                .into_iter()
                .chain(records)
                .chain(presence),
        )
    }
}
