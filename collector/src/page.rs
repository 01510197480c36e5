//! The viewer as one HTML page.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use schema::bundle::{Bundled, Packer};
use schema::{Item, Report};

use crate::redact::Redactor;
use crate::{input, sweep};

/// `index.html` with the viewer and the examples inside, as `build.rs` made it.
const TEMPLATE: &str = include_str!(concat!(env!("OUT_DIR"), "/index.html"));

/// The page with these inputs in it, and the files among them that could not be read.
pub fn with_inputs(
    arguments: &[String],
    redactor: Option<&Redactor>,
) -> Result<(String, Vec<String>)> {
    // The page may be passed on, so it holds file names and not the folders that they were in.
    let bundle = |origin: &str, selector, report: Report| {
        anyhow::Ok(match redactor {
            Some(redactor) => Bundled {
                origin: redactor.name("report", origin),
                selector,
                report: redactor.report(&report)?,
            },
            None => Bundled {
                origin: origin.rsplit(['/', '\\']).next().unwrap_or_default().into(),
                selector,
                report,
            },
        })
    };
    let (mut batches, mut unreadable) = (String::new(), Vec::new());
    // Folders and streams can hold a fleet, so their reports are packed as they are read.
    for (is_bulk, run) in &arguments.iter().cloned().chunk_by(|argument| {
        argument == "-" || (argument != "local" && Path::new(argument).exists())
    }) {
        let run = run.collect_vec();
        let packers = if is_bulk {
            pack_files(&sweep::files(&run)?, |origin, report| {
                bundle(origin, None, report)
            })
        } else {
            let mut packer = Packer::default();
            for input in input::load(&run)? {
                let selection = input.selection()?;
                // Ids are the one kind of selector that gives nothing away.
                let selector = input
                    .selector
                    .as_ref()
                    .map(|_| selection.devices.iter().map(|device| &device.id).join(","));
                packer.add(bundle(
                    &input.node.origin,
                    selector,
                    input.node.report.clone(),
                )?);
            }
            vec![(packer, Vec::new())]
        };
        for (packer, problems) in packers {
            batches += &packer.finish();
            unreadable.extend(problems);
        }
    }
    ensure!(
        !batches.is_empty() || unreadable.is_empty(),
        "{}",
        unreadable.join("\n")
    );
    Ok((TEMPLATE.replacen("{{reports}}", &batches, 1), unreadable))
}

fn pack_files(
    files: &[PathBuf],
    bundle: impl Fn(&str, Report) -> Result<Bundled> + Sync,
) -> Vec<(Packer, Vec<String>)> {
    sweep::each(
        files,
        Default::default,
        |(packer, problems): &mut (Packer, Vec<String>), name, item| match item {
            Item::Report { report, .. } => match bundle(name, *report) {
                Ok(bundled) => packer.add(bundled),
                Err(error) => problems.push(format!("{name}: {error}")),
            },
            Item::Problem { error, .. } => problems.push(format!("{name}: {error}")),
            Item::Message { label, text } => {
                crate::output::message(format_args!("{label}: {text}"))
            }
        },
    )
}
