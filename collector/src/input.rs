//! Loads the INPUT arguments: files, folders, `-`, `local` and `arch:TARGET`, each with an optional `#SELECTOR`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use analysis::{Node, Selection};
use anyhow::{Context, Result, bail};
use itertools::Itertools;

use crate::collect;

/// What every command's help says of an INPUT.
pub const HELP: &str = "A report, a folder of them, - for standard input, local for this machine, or arch:sm_90 for an architecture. \
    Add #SELECTOR to pick devices by position, UUID, PCI address, HSA path, part of the name, or default";

/// One report, and the selector that was given with it.
pub struct Input {
    pub node: Rc<Node>,
    pub selector: Option<String>,
}

impl Input {
    pub fn selection(&self) -> Result<Selection<'_>> {
        Selection::new(&self.node, self.selector.as_deref()).with_context(|| self.node.origin.clone())
    }
}

/// Loads each place once, however often it is named, so `diff local#0 local#1` collects once.
pub fn load(arguments: &[String]) -> Result<Vec<Input>> {
    let mut loaded: Vec<(&str, Vec<Rc<Node>>)> = Vec::new();
    let mut inputs = Vec::new();
    for argument in arguments {
        let (place, selector) = split(argument);
        let known = loaded.iter().position(|(earlier, _)| *earlier == place).unwrap_or(loaded.len());
        if known == loaded.len() {
            loaded.push((place, nodes(place)?.into_iter().map(Rc::new).collect()));
        }
        inputs.extend(
            loaded[known]
                .1
                .iter()
                .map(|node| Input { node: node.clone(), selector: selector.map(Into::into) }),
        );
    }
    Ok(inputs)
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
        "local" => Ok(vec![Node::new(place, collect::collect(&collect::Options::default()))]),
        _ if let Some(target) = place.strip_prefix("arch:") => {
            let known =
                || analysis::architecture::all().iter().map(|architecture| architecture.target).join(", ");
            let found = analysis::architecture::find(target)
                .with_context(|| format!("{place}: the known architectures are {}", known()))?;
            Ok(vec![Node::new(place, found.to_report())])
        }
        "-" => read("standard input", std::io::stdin()),
        folder if Path::new(folder).is_dir() => {
            files_in(folder.as_ref())?.iter().map(|file| open(file)).flatten_ok().collect()
        }
        file => open(file.as_ref()),
    }
}

/// The reports in a folder. Hidden files are left out, since a collector that is still writing uses one.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> =
        folder.read_dir().and_then(Iterator::collect).with_context(|| folder.display().to_string())?;
    let visible = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = visible
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    let files = files.sorted().collect_vec();
    if files.is_empty() {
        bail!("{}: the folder holds no .json file", folder.display());
    }
    Ok(files)
}

fn open(path: &Path) -> Result<Vec<Node>> {
    let name = path.display().to_string();
    read(&name, File::open(path).with_context(|| name.clone())?)
}

fn read(name: &str, reader: impl Read) -> Result<Vec<Node>> {
    let mut bytes = Vec::new();
    reader.take(schema::MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).with_context(|| name.to_string())?;
    let reports = schema::read(&bytes).with_context(|| name.to_string())?;
    Ok(reports.into_iter().map(|report| Node::new(name, report)).collect())
}
