//! Builds the viewer into one HTML page.
//!
//! The viewer is built here so that `cargo install` needs only the wasm32 target: no trunk, wasm-pack or Node.

use std::env::var;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use flate2::Compression;
use flate2::read::GzEncoder;
use sha2::{Digest, Sha256};

const WASM_TARGET: &str = "wasm32-unknown-unknown";

/// A later one overrides an earlier one.
const STYLE_SHEETS: [&str; 9] = [
    "base", "layout", "widgets", "table", "reports", "compare", "machine", "links", "fleet",
];

fn main() -> Result<()> {
    let root = PathBuf::from(var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(var("OUT_DIR")?);
    for input in [
        "viewer",
        "render",
        "read",
        "analysis",
        "schema",
        "examples",
        "index.html",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    fs::write(out.join("index.html"), page(&root, &out)?)?;
    Ok(())
}

fn page(root: &Path, out: &Path) -> Result<String> {
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen
        .input_path(build_viewer(root, out)?)
        .out_name("viewer")
        .web(true)?
        .omit_default_module_path(true);
    bindgen
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(out)?;

    let script = fs::read_to_string(out.join("viewer.js"))?
        + &fs::read_to_string(root.join("viewer/start.js"))?;
    let mut style = String::new();
    for name in STYLE_SHEETS {
        style += &fs::read_to_string(root.join(format!("viewer/style/{name}.css")))?;
    }
    let hash = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
    let parts = [
        ("{{script-hash}}", hash(&script)),
        ("{{style-hash}}", hash(&style)),
        ("/* {{style}} */", style),
        ("/* {{script}} */", script),
        (
            "{{wasm}}",
            BASE64_STANDARD.encode(gzip(&out.join("viewer_bg.wasm"))?),
        ),
        ("{{examples}}", examples(&root.join("examples"))?),
    ];
    let template = fs::read_to_string(root.join("index.html"))?;
    Ok(parts.iter().fold(template, |page, (marker, part)| {
        page.replacen(marker, part, 1)
    }))
}

fn gzip(path: &Path) -> Result<Vec<u8>> {
    let level = if var("PROFILE")? == "release" {
        Compression::best()
    } else {
        Compression::fast()
    };
    let mut packed = Vec::new();
    GzEncoder::new(fs::File::open(path)?, level).read_to_end(&mut packed)?;
    Ok(packed)
}

fn build_viewer(root: &Path, out: &Path) -> Result<PathBuf> {
    // Cargo has the outer target folder locked. This one sits inside it, and every profile shares it.
    let target = out
        .ancestors()
        .find(|folder| folder.join("CACHEDIR.TAG").exists())
        .unwrap_or(out)
        .join("viewer-build");
    let (profile, folder) = if var("PROFILE")? == "release" {
        ("viewer", "viewer")
    } else {
        ("dev", "debug")
    };
    let mut cargo = Command::new(var("CARGO")?);
    cargo.args([
        "build",
        "--locked",
        "--package",
        "gpucaps-viewer",
        "--target",
        WASM_TARGET,
        "--profile",
        profile,
        "--target-dir",
    ]);
    // The outer build's flags are for another target, and clippy is run on the viewer apart.
    for variable in [
        "CARGO_ENCODED_RUSTFLAGS",
        "RUSTFLAGS",
        "RUSTC_WORKSPACE_WRAPPER",
        "CLIPPY_ARGS",
    ] {
        cargo.env_remove(variable);
    }
    let built = cargo
        .arg(&target)
        .current_dir(root)
        .status()
        .context("cannot run cargo")?
        .success();
    ensure!(
        built,
        "the viewer did not build. If the target is missing: rustup target add {WASM_TARGET}"
    );
    Ok(target
        .join(WASM_TARGET)
        .join(folder)
        .join("gpucaps-viewer.wasm"))
}

/// The example reports, one after another.
fn examples(folder: &Path) -> Result<String> {
    let mut files: Vec<_> = folder
        .read_dir()?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    files.sort();
    let compact = |file| {
        Ok(fs::read_to_string(file)?
            .lines()
            .map(str::trim_start)
            .collect::<String>()
            .replace('<', "\\u003c"))
    };
    files.iter().map(compact).collect()
}
