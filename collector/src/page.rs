//! The viewer as one HTML page.

use itertools::Itertools;
use read::page::Packer;
use read::{LoadedReport, page_html};
use schema::Problem;

/// `index.html` with the viewer inside, as `build.rs` made it.
const TEMPLATE: &str = include_str!(concat!(env!("OUT_DIR"), "/index.html"));

/// Several of the packer's batches, and enough to be worth a thread.
const REPORTS_PER_TASK: usize = 512;

pub fn with_reports(reports: Vec<LoadedReport>, problems: &[Problem]) -> String {
    let tasks = reports
        .into_iter()
        .chunks(REPORTS_PER_TASK)
        .into_iter()
        .map(Vec::from_iter)
        .collect_vec();
    // A limit on processes can forbid threads.
    let mut lines: String = if tasks.len() > 1
        && let Ok(pool) = rayon::ThreadPoolBuilder::new().build()
    {
        use rayon::prelude::*;
        pool.install(|| tasks.into_par_iter().map(pack).collect())
    } else {
        tasks.into_iter().map(pack).collect()
    };
    let mut packer = Packer::default();
    packer.add_problems(problems);
    lines += &packer.finish();
    page_html::assemble(TEMPLATE, &lines, "")
}

fn pack(reports: Vec<LoadedReport>) -> String {
    let mut packer = Packer::default();
    for report in reports {
        packer.add(report);
    }
    packer.finish()
}
