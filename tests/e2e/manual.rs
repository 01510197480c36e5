//! What the manual promises: its examples run as shown, and saved reports stay readable.

use std::process::Command;

use itertools::Itertools;

use crate::support::{Run, Scratch, assert_has, root};

/// A `console` block holds commands after `$ `, each followed by some of the lines that it prints.
#[test]
fn the_examples_in_the_manual_run_as_shown() {
    let scratch = Scratch::new();
    for shared in ["examples", "tests", "bench"] {
        std::os::unix::fs::symlink(root().join(shared), scratch.path(shared)).unwrap();
    }
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_gpucaps"));
    let path = format!(
        "{}:{}",
        binary.parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let pages = root()
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let mut ran = 0;
    for page in pages.chain([root().join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let blocks = |language: &str| {
            text.split(&format!("```{language}"))
                .skip(1)
                .filter_map(|rest| rest.split("```").next())
                .collect_vec()
        };
        for rules in blocks("toml") {
            scratch.write("rules.toml", rules);
        }
        for (command, shown) in blocks("console")
            .iter()
            .flat_map(|block| block.split("\n$ ").skip(1))
            .map(|step| step.split_once('\n').unwrap_or((step, "")))
        {
            let run = Run::of(
                Command::new("bash")
                    .args(["-c", command])
                    .env("PATH", &path)
                    .current_dir(scratch.path("")),
            );
            assert!(
                run.code < 2,
                "{}: {command}\n{}",
                page.display(),
                run.stderr
            );
            let lines = shown
                .lines()
                .map(|line| line.split_whitespace().join(" "))
                .filter(|line| line != "…")
                .collect_vec();
            assert_has(&run.stdout, &lines.iter().map(String::as_str).collect_vec());
            ran += 1;
        }
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|link| !link.starts_with("http"))
        {
            assert!(
                page.with_file_name("").join(link).exists(),
                "{}: {link}",
                page.display()
            );
        }
    }
    assert!(ran >= 10);
}

/// The files in `tests/fixtures/formats` are never changed or removed.
#[test]
fn reports_of_every_format_version_open_whole() {
    let files = root()
        .join("tests/fixtures/formats")
        .read_dir()
        .unwrap()
        .flat_map(|version| version.unwrap().path().read_dir().unwrap())
        .collect_vec();
    assert!(files.len() >= 3);
    for file in files.into_iter().map(|file| file.unwrap().path()) {
        let bytes = std::fs::read(&file).unwrap();
        let saved: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
        let report = read::reports(&bytes).unwrap().remove(0);
        assert!(
            serde_json::to_value(report).unwrap() == saved,
            "{}",
            file.display()
        );
        crate::support::run(["show".as_ref(), file.as_os_str(), "--all".as_ref()]).exits(0);
    }
}
