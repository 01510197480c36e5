//! Loads the INPUT arguments: files, folders, `-`, `local` and `arch:TARGET`, each with an optional `#SELECTOR`.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use analysis::check::Rules;
use analysis::{Node, Selection};
use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use schema::Item;

use crate::{collect, output};

/// What every command's help says of an INPUT.
pub const HELP: &str = "A report or another tool's output, a folder of them, - for standard input, local for this machine, or arch:sm_90 for an architecture. \
    Add #SELECTOR to pick devices by position, UUID, PCI address, HSA path, part of the name, or default";

/// One report, and the selector that was given with it.
pub struct Input {
    pub node: Rc<Node>,
    pub selector: Option<String>,
}

impl Input {
    pub fn selection(&self) -> Result<Selection<'_>> {
        Selection::new(&self.node, self.selector.as_deref())
            .with_context(|| self.node.origin.clone())
    }
}

/// Loads each place once, however often it is named, so `diff local#0 local#1` collects once.
pub fn load(arguments: &[String]) -> Result<Vec<Input>> {
    let mut loaded: Vec<(&str, Vec<Rc<Node>>)> = Vec::new();
    let mut inputs = Vec::new();
    for argument in arguments {
        let (place, selector) = split(argument);
        let known = loaded
            .iter()
            .position(|(earlier, _)| *earlier == place)
            .unwrap_or(loaded.len());
        if known == loaded.len() {
            loaded.push((place, nodes(place)?.into_iter().map(Rc::new).collect()));
        }
        inputs.extend(loaded[known].1.iter().map(|node| Input {
            node: node.clone(),
            selector: selector.map(Into::into),
        }));
    }
    Ok(inputs)
}

pub fn load_one(argument: String) -> Result<Input> {
    let inputs = load(std::slice::from_ref(&argument))?;
    inputs.into_iter().exactly_one().map_err(|several| {
        anyhow!(
            "{argument}: it holds {} reports, and one is needed",
            several.count()
        )
    })
}

/// Reads a rules file, if there is one.
pub fn rules(path: Option<&Path>) -> Result<Rules> {
    const MAX_BYTES: u64 = 1 << 20;
    let Some(path) = path else {
        return Ok(Rules::default());
    };
    let read = || -> Result<Rules> {
        let mut bytes = Vec::new();
        File::open(path)?
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= MAX_BYTES,
            "it is larger than the limit of 1 MiB"
        );
        let text = schema::pasted_text(&bytes);
        // A gate whose rules were lost must not pass.
        ensure!(!text.trim().is_empty(), "it is empty");
        Ok(toml::from_str(&text)?)
    };
    read().with_context(|| path.display().to_string())
}

/// A `#` in the name of a file that exists is a part of the name.
fn split(argument: &str) -> (&str, Option<&str>) {
    match argument.rsplit_once('#') {
        Some((place, selector)) if !Path::new(argument).exists() => (place, Some(selector)),
        _ => (argument, None),
    }
}

fn nodes(place: &str) -> Result<Vec<Node>> {
    match place {
        "local" => Ok(vec![Node::new(
            place,
            collect::collect(&collect::Options::default()),
        )]),
        _ if let Some(target) = place.strip_prefix("arch:") => {
            let known = || {
                analysis::architecture::all()
                    .iter()
                    .map(|architecture| architecture.target)
                    .join(", ")
            };
            let found = analysis::architecture::find(target)
                .with_context(|| format!("{place}: the known architectures are {}", known()))?;
            Ok(vec![Node::new(place, found.to_report())])
        }
        "-" => read("standard input", std::io::stdin()),
        folder if Path::new(folder).is_dir() => files_in(folder.as_ref())?
            .iter()
            .map(|file| open(file))
            .flatten_ok()
            .collect(),
        file => open(file.as_ref()),
    }
}

/// The reports in a folder. Hidden files are left out, since a collector that is still writing uses one.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = folder
        .read_dir()
        .and_then(Iterator::collect)
        .with_context(|| folder.display().to_string())?;
    let visible = entries
        .iter()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = visible
        .map(|entry| entry.path())
        .filter(|path| is_report_name(path));
    let files = files.sorted().collect_vec();
    if files.is_empty() {
        bail!(
            "{}: the folder holds no .json, .xml, .txt or .gz file",
            folder.display()
        );
    }
    Ok(files)
}

fn is_report_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["json", "jsonl", "gz", "xml", "txt"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

fn open(path: &Path) -> Result<Vec<Node>> {
    let name = path.display().to_string();
    read(&name, File::open(path).with_context(|| name.clone())?)
}

fn read(name: &str, reader: impl Read) -> Result<Vec<Node>> {
    let mut nodes = Vec::new();
    schema::read_each(BufReader::new(reader), |item| match item {
        Item::Report { report, .. } => nodes.push(Ok(Node::new(name, *report))),
        Item::Problem { label, error } => nodes.push(Err(anyhow!(
            "{}: {error}",
            [Some(name), label.as_deref()].iter().flatten().join(": ")
        ))),
        Item::Message { label, text } => output::message(format_args!("{name}: {label}: {text}")),
    });
    let nodes: Vec<Node> = nodes.into_iter().try_collect()?;
    if nodes
        .iter()
        .any(|node| node.report.sources.iter().any(|source| source.truncated))
    {
        output::message(format_args!(
            "{name}: it is truncated, so devices or values may be missing"
        ));
    }
    Ok(nodes)
}
