//! How a machine's GPUs are joined: as a matrix, and in words.

mod oddity;

use analysis::hosts::HostSet;
use analysis::node::topology::{LinkKind, Path, Topology};
use analysis::units;
use analysis::wiring::{Branch, BranchKind, Gpu, Island, Shape, Wiring};
use itertools::Itertools;

pub use self::oddity::oddity;
use crate::document::{Document, Text, Tone};

/// A sentence names this many pairs or islands, and counts the rest.
const MAX_NAMED: usize = 4;

/// The matrix of `nvidia-smi topo -m`, and what is odd in it that the findings do not tell.
pub fn document(wiring: &Wiring, topology: &Topology) -> Document {
    let mut document = Document::default();
    add_matrix(&mut document, wiring, topology);
    let mut legend = topology
        .legend()
        .into_iter()
        .map(legend_entry)
        .collect_vec();
    if topology.pairs().any(|path| path.peer_access == Some(false)) {
        legend.push("*: no peer access.".into());
    }
    if !legend.is_empty() {
        document.paragraph(Tone::Quiet.text(legend.join(" ")));
    }
    let oddities = wiring
        .oddities
        .iter()
        .filter(|oddity| oddity.finding.is_none());
    for line in uncollected(wiring)
        .into_iter()
        .chain(oddities.map(|odd| oddity(wiring, odd)))
    {
        document.paragraph(Tone::Notable.text(line));
    }
    document
}

/// What is unknown for every GPU is left out, and is not a table of question marks.
fn add_matrix(document: &mut Document, wiring: &Wiring, topology: &Topology) {
    let is_known = |path: &Path| path.link.is_some() || path.peer_access == Some(false);
    let columns = if topology.pairs().any(is_known) {
        &topology.gpus[..]
    } else {
        &[]
    };
    let has_place = |gpu: &Gpu| place_in_machine(gpu).iter().any(|text| !text.is_empty());
    if columns.is_empty() && !wiring.gpus.iter().any(has_place) {
        return;
    }
    let mut rows = Vec::new();
    for (from, id) in topology.gpus.iter().enumerate() {
        let mut row = vec![Text::from(id)];
        row.extend((0..columns.len()).map(|to| {
            if from == to {
                Tone::Quiet.text("X")
            } else {
                path_text(&topology.paths[from][to])
            }
        }));
        let gpu = wiring.gpus.iter().find(|gpu| gpu.id == *id);
        row.extend(
            gpu.map(place_in_machine)
                .unwrap_or_default()
                .map(Text::from),
        );
        rows.push(row);
    }
    let ids = columns.iter().map(String::as_str);
    document.grid(
        ["Links"]
            .into_iter()
            .chain(ids)
            .chain(["CPU affinity", "NUMA", "PCIe"]),
        rows,
    );
}

/// "PIX: one PCIe switch."
fn legend_entry(kind: LinkKind) -> String {
    match kind {
        LinkKind::NvLink(_) => format!("NV#: {}.", kind.meaning()),
        _ => format!("{kind}: {}.", kind.meaning()),
    }
}

fn path_text(path: &Path) -> Text {
    let link = match path.link {
        // Links to the switches alone do not show that the two are joined.
        Some(LinkKind::NvLink(_)) if !path.is_reported => "?".into(),
        link => link.map_or("?".into(), |link| link.to_string()),
    };
    match path.peer_access {
        Some(false) => Tone::Notable.text(format!("{link}*")),
        _ => Tone::Plain.text(link),
    }
}

/// The GPU's CPUs, NUMA node and PCIe width. Each is empty if it is not known.
fn place_in_machine(gpu: &Gpu) -> [String; 3] {
    let numa_node = gpu.numa_node.map(|number| number.to_string());
    let width = gpu.pcie_width.map(|lanes| format!("x{lanes}"));
    [gpu.cpus.clone(), numa_node, width].map(Option::unwrap_or_default)
}

/// The caption of a picture: the fabric and peer access in a few sentences.
pub fn caption(wiring: &Wiring) -> String {
    let fabric = &wiring.fabric;
    let mut sentences = Vec::new();
    let is_like = |a: &Island, b: &Island| (a.shape, a.technology) == (b.shape, b.technology);
    for like in fabric.islands.chunk_by(is_like) {
        sentences.push(islands(wiring, like));
    }
    if fabric.islands.is_empty() && fabric.uncollected.is_empty() {
        sentences.push("No NVLink or XGMI joins the GPUs.".into());
    }
    let has_bar = |island: &Island| island.shape != Shape::Irregular;
    if fabric.islands.iter().any(has_bar) || !fabric.cut_off.is_empty() {
        sentences.push("The number on a GPU's line is how many of its links are up.".into());
    }
    sentences.extend(peer_access(wiring));
    sentences.join(" ")
}

/// A sentence on islands of one shape and technology.
fn islands(wiring: &Wiring, like: &[Island]) -> String {
    let technology = like[0].technology;
    let gpus = match like.len() {
        1..=MAX_NAMED => like
            .iter()
            .map(|island| names(wiring, &island.gpus()))
            .join(", "),
        many => format!("{many} sets of GPUs"),
    };
    match like[0].shape {
        Shape::Switched if like.len() == 1 => format!("NVSwitches join {gpus}."),
        Shape::Switched => format!("NVSwitches join GPUs in separate groups: {gpus}."),
        Shape::Pair => format!("{technology} joins GPUs in pairs: {gpus}."),
        Shape::Mesh if like.len() == 1 => format!("An {technology} mesh joins {gpus}."),
        Shape::Mesh => format!("Separate {technology} meshes join {gpus}."),
        Shape::Irregular if like.iter().all(|island| island.weaker_links().is_empty()) => {
            format!("{technology} joins {gpus} pair by pair.")
        }
        Shape::Irregular => {
            format!("{technology} joins {gpus} pair by pair, and a thicker line carries more.")
        }
    }
}

fn peer_access(wiring: &Wiring) -> Option<String> {
    let with = wiring.fabric.pairs_with_access;
    let known = with + wiring.fabric.pairs_without_access;
    if known == 0 {
        return None;
    }
    let all = wiring.gpus.len() * (wiring.gpus.len() - 1) / 2;
    let share = format!(
        "Peer access works both ways in {} of {}",
        units::grouped(with),
        units::count(all, "pair")
    );
    let silent = &wiring.fabric.access_unknown;
    Some(match all - known {
        0 if with == all => "Every pair has peer access.".into(),
        0 => format!("{share}."),
        unknown if silent.is_empty() => {
            format!(
                "{share}, and is not known for {}.",
                units::count(unknown, "pair")
            )
        }
        unknown => format!(
            "{share}, and is not known for {}, including every pair with {}.",
            units::grouped(unknown),
            names(wiring, silent)
        ),
    })
}

/// What the report does not tell, if anything.
pub fn uncollected(wiring: &Wiring) -> Option<String> {
    let gpus = &wiring.fabric.uncollected;
    let between = match gpus.len() {
        0 => return None,
        all if all == wiring.gpus.len() => "the GPUs".into(),
        _ => format!("{} and the other GPUs", names(wiring, gpus)),
    };
    Some(format!(
        "The links between {between} were not collected, so it is not known whether NVLink or XGMI joins them."
    ))
}

/// "NUMA node 0 (0-55)"
pub fn branch(branch: &Branch) -> String {
    let kind = match branch.kind {
        BranchKind::NumaNode(number) => format!("NUMA node {number}"),
        BranchKind::Cpu => "CPU".into(),
        BranchKind::Unknown => "PCIe paths not collected".into(),
        BranchKind::HostBridge => "Host bridge".into(),
        BranchKind::Switches(1) => "PCIe switch".into(),
        BranchKind::Switches(count) => format!("{count} PCIe switches"),
    };
    match &branch.name {
        Some(name) => format!("{kind} ({name})"),
        None => kind,
    }
}

/// All that a picture shows and its caption does not tell, for those who cannot see it.
pub fn outline(wiring: &Wiring) -> String {
    let mut sentences = Vec::new();
    for fork in &wiring.tree.branches {
        let leaves = wiring.tree.leaves[fork.leaves.clone()].iter();
        let gpus = leaves.map(|leaf| leaf.gpu);
        sentences.push(format!(
            "{}: {}.",
            branch(fork),
            names(wiring, &gpus.collect_vec())
        ));
    }
    for island in &wiring.fabric.islands {
        for like in island.members.chunk_by(|a, b| a.link_count == b.link_count) {
            let gpus = names(wiring, &like.iter().map(|member| member.gpu).collect_vec());
            sentences.push(format!(
                "{} links up on {gpus}: {}.",
                island.technology, like[0].link_count
            ));
        }
        if island.shape == Shape::Irregular {
            let mut links = island
                .links
                .iter()
                .map(|link| link.ends.map(|gpu| &*wiring.gpus[gpu].id).join(" and "));
            sentences.push(format!("Joined directly: {}.", links.join(", ")));
        }
    }
    sentences.join(" ")
}

/// "gpu[0-3,6]"
pub fn names(wiring: &Wiring, gpus: &[usize]) -> String {
    HostSet::from_iter(gpus.iter().map(|gpu| wiring.gpus[*gpu].id.clone())).to_string()
}
