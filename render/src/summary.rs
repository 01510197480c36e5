//! A machine's summary as a document.

use analysis::check::{ListedDevice, Summary};
use analysis::compare::Filter;
use analysis::node::topology::{LinkKind, Path, Topology};
use analysis::{DeviceView, Node, units};
use itertools::Itertools;
use schema::keys::{device, host};
use schema::{Role, Source, SourceId, Status};

use crate::document::{Document, Text, Tone};
use crate::{comparison, findings};

/// `rows_only` leaves out all but the property tables, as a search should.
pub fn document(summary: &Summary, rows_only: bool) -> Document {
    let is_machine = !summary.node.node_type().is_architecture();
    let mut document = Document::default();
    document.heading(summary.host);
    if is_machine && !rows_only {
        document.paragraph(Tone::Quiet.text(host_line(summary.node)));
        // They come first, since they are why most people look.
        document.append(findings::document(&summary.findings));
        add_devices(&mut document, summary);
        document.grid(
            ["Source", "Status", ""],
            summary.sources.iter().filter_map(source_row),
        );
    }
    document.append(comparison::table(&summary.properties, &Filter::default()));
    if let Some(topology) = summary.topology.filter(|_| !rows_only) {
        add_links(&mut document, summary.node, topology);
    }
    // Without the host's own rows, the machine's table would only repeat the lists above.
    if (is_machine && rows_only) || summary.machine.rows.iter().any(|row| !row.is_common()) {
        document.append(comparison::table(&summary.machine, &Filter::default()));
    }
    if rows_only && summary.properties.rows.is_empty() && summary.machine.rows.is_empty() {
        document.paragraph("No row matches.");
    }
    document
}

/// The host in one line.
pub fn host_line(node: &Node) -> String {
    let container = node
        .get(host::CONTAINER)
        .filter(|kind| kind.as_text() != Some("none"));
    let parts = [
        node.get(host::OS).map(ToString::to_string),
        node.get(host::KERNEL)
            .map(|kernel| format!("kernel {kernel}")),
        node.get(host::CPU_COUNT)
            .map(|count| format!("{count} CPUs")),
        node.get(host::MEMORY)
            .map(|bytes| units::of_key(host::MEMORY, bytes)),
        container.map(|kind| format!("in {kind}")),
        node.report()
            .collected_at
            .as_ref()
            .map(|time| format!("collected {time}")),
    ];
    let labels = node
        .report()
        .host
        .labels
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    parts.into_iter().flatten().chain(labels).join(" · ")
}

/// What went wrong, or else where the values came from.
pub fn source_note(source: &Source) -> Option<String> {
    let imported = source
        .imported_from
        .as_ref()
        .map(|tool| format!("imported from {tool}"));
    source
        .detail
        .clone()
        .or(imported)
        .or(source.library.clone())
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
        Tone::Quiet.lines(source_note(source)),
    ])
}

fn add_devices(document: &mut Document, summary: &Summary) {
    if summary.devices.is_empty() {
        document.paragraph("No source saw a device.");
        return;
    }
    let sources = summary.seeing_sources();
    let header = ["Device", "Name", "PCI address"]
        .into_iter()
        .chain(sources.iter().map(|source| source.name()));
    document.grid(
        header,
        summary
            .devices
            .iter()
            .map(|device| device_row(device, &sources)),
    );
}

fn device_row(device: &ListedDevice, sources: &[SourceId]) -> Vec<Text> {
    let mut row = Vec::from([device.id, device.name, device.address.unwrap_or("")].map(Text::from));
    for source in sources {
        row.push(match device.index_in(*source) {
            Some(Some(index)) => Tone::Plain.text(index),
            Some(None) => Tone::Plain.text("yes"),
            None => Tone::Quiet.text("–"),
        });
    }
    row
}

fn add_links(document: &mut Document, node: &Node, topology: &Topology) {
    let mut rows = Vec::new();
    for (from, (id, paths)) in topology.gpus.iter().zip(&topology.paths).enumerate() {
        let mut row = vec![Text::from(id)];
        row.extend(paths.iter().enumerate().map(|(to, path)| {
            if from == to {
                Tone::Quiet.text("X")
            } else {
                path_text(path)
            }
        }));
        row.extend(
            node.device_with_id(id)
                .into_iter()
                .flat_map(place_in_machine)
                .map(Text::from),
        );
        rows.push(row);
    }
    let ids = topology.gpus.iter().map(String::as_str);
    document.grid(
        ["Links"]
            .into_iter()
            .chain(ids)
            .chain(["CPU affinity", "NUMA", "PCIe"]),
        rows,
    );

    let mut legend = topology
        .legend()
        .into_iter()
        .map(legend_entry)
        .collect_vec();
    if topology.pairs().any(|path| path.peer_access == Some(false)) {
        legend.push("*: no peer access.".into());
    }
    document.paragraph(Tone::Quiet.text(legend.join(" ")));
}

/// "PIX: one PCIe switch."
pub fn legend_entry(kind: LinkKind) -> String {
    match kind {
        LinkKind::NvLink(_) => format!("NV#: {}.", kind.meaning()),
        _ => format!("{kind}: {}.", kind.meaning()),
    }
}

fn path_text(path: &Path) -> Text {
    match (path.link, path.peer_access) {
        (Some(link), Some(false)) => Tone::Notable.text(format!("{link}*")),
        (Some(link), _) => Tone::Plain.text(link),
        (None, _) => Tone::Plain.text("?"),
    }
}

/// The GPU's CPUs, NUMA node and PCIe width. Each is empty if it is not known.
fn place_in_machine(gpu: DeviceView) -> [String; 3] {
    // The kernel gives -1 where there is no NUMA.
    let text = |role| {
        gpu.with_role(role)
            .next()
            .map(|(_, value)| value.to_string())
            .filter(|text| text != "-1")
    };
    let width = gpu.get(device::PCIE_WIDTH).map(|lanes| format!("x{lanes}"));
    [text(Role::CpuAffinity), text(Role::NumaNode), width].map(Option::unwrap_or_default)
}
