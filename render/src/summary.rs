//! A machine's summary as a document.

use itertools::Itertools;
use schema::{Source, Status};

use super::{Document, Text, Tone};
use crate::compare::Filter;
use crate::topology::{LEGEND, Topology};
use crate::{Node, Summary};

impl Summary<'_> {
    /// `rows_only` leaves out all but the property tables, as a search should.
    pub fn to_document(&self, node: &Node, rows_only: bool) -> Document {
        let mut document = Document::default();
        document.heading(self.host);
        if !rows_only && !node.is_architecture() {
            document.paragraph(Tone::Quiet.text(node.description()));
            // They come first, since they are why most people look.
            document.findings(&self.findings);
            self.list_devices(&mut document);
            document.grid(
                ["Source", "Status", ""],
                self.sources.iter().filter_map(source_row),
            );
        }
        document.table(&self.properties, &Filter::default());
        if let Some(topology) = self.topology.filter(|_| !rows_only) {
            matrix(&mut document, node, topology);
        }
        // Without the host's own rows, the machine's table would only repeat the lists above.
        if (rows_only && !node.is_architecture())
            || self.machine.rows.iter().any(|row| !row.is_common())
        {
            document.table(&self.machine, &Filter::default());
        }
        if rows_only && self.properties.rows.is_empty() && self.machine.rows.is_empty() {
            document.paragraph("No row matches.");
        }
        document
    }

    fn list_devices(&self, document: &mut Document) {
        if self.devices.is_empty() {
            return document.paragraph("No source saw a device.");
        }
        let sees = |name: &&str| {
            self.devices
                .iter()
                .any(|device| device.seen_by.iter().any(|(source, _)| source == name))
        };
        let sources = self
            .sources
            .iter()
            .map(|source| source.name.as_str())
            .dedup()
            .filter(sees)
            .collect_vec();
        let rows = self.devices.iter().map(|device| {
            let index = |name: &&str| match device.seen_by.iter().find(|(source, _)| source == name)
            {
                Some((_, Some(index))) => Tone::Plain.text(index),
                Some((_, None)) => Tone::Plain.text("yes"),
                None => Tone::Quiet.text("–"),
            };
            let names = [device.id, device.name, device.address.unwrap_or("")].map(Text::from);
            names.into_iter().chain(sources.iter().map(index)).collect()
        });
        document.grid(
            ["Device", "Name", "PCI address"]
                .into_iter()
                .chain(sources.iter().copied()),
            rows,
        );
    }
}

fn matrix(document: &mut Document, node: &Node, topology: &Topology) {
    let gpus = topology
        .gpus
        .iter()
        .filter_map(|id| node.devices().find(|device| device.id == *id));
    let rows = gpus
        .zip(&topology.paths)
        .enumerate()
        .map(|(position, (gpu, paths))| {
            let cells = paths.iter().enumerate().map(|(other, path)| {
                match (&path.link, path.peer_access) {
                    _ if other == position => Tone::Quiet.text("X"),
                    (Some(link), Some(false)) => Tone::Notable.text(format!("{link}*")),
                    (link, _) => link.as_deref().unwrap_or("?").into(),
                }
            });
            let first = |keys: &[&str]| {
                keys.iter()
                    .find_map(|key| gpu.get(key))
                    .map(ToString::to_string)
                    .filter(|text| text != "-1")
            };
            let width = first(&["device.pcie_width"]).map(|lanes| format!("x{lanes}"));
            let place = [
                first(&["pci.local_cpulist", "nvml.cpu_affinity"]),
                first(&["pci.numa_node", "cuda.host_numa_id"]),
                width,
            ];
            std::iter::once(gpu.id.as_str().into())
                .chain(cells)
                .chain(place.map(|text| text.unwrap_or_default().into()))
                .collect()
        });
    let header = ["Links"]
        .into_iter()
        .chain(topology.gpus.iter().map(String::as_str))
        .chain(["CPU affinity", "NUMA", "PCIe"]);
    document.grid(header, rows);

    let paths = || topology.paths.iter().flatten();
    let is_used = |word: &str| {
        paths().any(|path| {
            path.link
                .as_ref()
                .is_some_and(|link| link.starts_with(word))
        })
    };
    let words = LEGEND
        .iter()
        .filter(|(word, _)| is_used(word))
        .map(|(word, meaning)| format!("{}: {meaning}.", word.replace("NV", "NV#")));
    let refused = paths()
        .any(|path| path.peer_access == Some(false))
        .then(|| "*: no peer access.".to_string());
    document.paragraph(Tone::Quiet.text(words.chain(refused).join(" ")));
}

fn source_row(source: &Source) -> Option<Vec<Text>> {
    let tone = match source.status {
        Status::Skipped => return None,
        Status::Ok => Tone::Good,
        fault if fault.is_fault() => Tone::Bad,
        _ => Tone::Quiet,
    };

    Some(vec![
        source.title().into(),
        tone.text(source.status),
        Tone::Quiet.lines(source.note()),
    ])
}

impl Node {
    /// The host in one line.
    pub fn description(&self) -> String {
        let text = |key| self.get(key).map(ToString::to_string);
        let amount = |key, unit| self.get(key).map(|value| crate::units::human(value, unit));
        let parts = [
            text("host.os"),
            text("host.kernel").map(|kernel| format!("kernel {kernel}")),
            text("host.cpu_count").map(|count| format!("{count} CPUs")),
            amount("host.memory", schema::catalogue::Unit::Bytes),
            text("host.container")
                .filter(|kind| kind != "none")
                .map(|kind| format!("in {kind}")),
            self.report
                .collected_at
                .as_ref()
                .map(|time| format!("collected {time}")),
        ];
        let labels = self
            .report
            .host
            .labels
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        parts.into_iter().flatten().chain(labels).join(" · ")
    }
}
