//! Reads many reports on every core, keeping only what the caller makes of each.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use analysis::check::Requirement;
use analysis::fleet::{Digester, Intake};
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use schema::Item;

use crate::{Outcome, input, output};

/// Each thread holds a report and its own copy of the distinct blocks, so more would cost memory and gain little.
const MAX_THREADS: usize = 8;

/// The files that the arguments name, with those in folders.
pub fn files(arguments: &[String]) -> Result<Vec<PathBuf>> {
    let of_argument = |argument: &String| {
        if Path::new(argument).is_dir() {
            input::files_in(argument.as_ref())
        } else {
            Ok(vec![argument.into()])
        }
    };
    arguments.iter().map(of_argument).flatten_ok().collect()
}

/// Gives each thread a run of the files and a state of its own, and returns the states in the order of the files.
pub fn each<S: Send>(
    files: &[PathBuf],
    state: impl Fn() -> S + Sync,
    take: impl Fn(&mut S, &str, Item) + Sync,
) -> Vec<S> {
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_THREADS);
    // It shows on a terminal only.
    let progress = ProgressBar::no_length().with_style(
        ProgressStyle::with_template("{spinner} {human_pos} reports read")
            .expect("a valid template"),
    );
    let work = |files: &[PathBuf]| {
        let mut state = state();
        for file in files {
            let name = if file == Path::new("-") {
                "standard input".into()
            } else {
                file.display().to_string()
            };
            let mut take = |item| {
                progress.inc(1);
                take(&mut state, &name, item);
            };
            match open(file) {
                Ok(reader) => schema::read_each(BufReader::new(reader), &mut take),
                Err(error) => take(Err(error.into()).into()),
            }
        }
        state
    };
    let states = std::thread::scope(|scope| {
        let workers = files
            .chunks(files.len().div_ceil(threads).max(1))
            .map(|run| scope.spawn(|| work(run)))
            .collect_vec();
        workers
            .into_iter()
            .map(|worker| {
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    progress.finish_and_clear();
    states
}

/// A file, or standard input for `-`.
pub fn open(file: &Path) -> std::io::Result<Box<dyn Read>> {
    Ok(if file == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(file)?)
    })
}

pub fn digest(arguments: &[String], requirements: &[Requirement]) -> Result<Intake> {
    let (live, saved): (Vec<_>, Vec<_>) = arguments
        .iter()
        .cloned()
        .partition(|argument| argument == "local");
    let state = || (Digester::requiring(requirements), Intake::default());
    let parts = each(&files(&saved)?, state, |(digester, intake), name, item| {
        drop(intake.add(name, item, digester))
    });
    let mut all = Intake::default();
    all.nodes.extend(
        input::load(&live)?
            .iter()
            .map(|input| state().0.digest(&input.node)),
    );
    for (
        _,
        Intake {
            nodes,
            unreadable,
            messages,
        },
    ) in parts
    {
        all.nodes.extend(nodes);
        all.unreadable.extend(unreadable);
        all.messages.extend(messages);
    }
    ensure!(
        !all.nodes.is_empty() || !all.messages.is_empty(),
        "{}",
        all.unreadable.join("\n")
    );
    Ok(all)
}

/// Names the files that could not be read, which are trouble whatever the rest showed.
pub fn outcome(unreadable: &[String], is_flagged: bool) -> Outcome {
    unreadable.iter().for_each(output::message);
    if unreadable.is_empty() {
        Outcome::flagged_if(is_flagged)
    } else {
        Outcome::Trouble
    }
}
