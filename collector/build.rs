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
        "tools/lzma",
        "index.html",
        "Cargo.toml",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    fs::write(out.join("index.html"), page(&root, &out)?)?;
    Ok(())
}

fn page(root: &Path, out: &Path) -> Result<String> {
    let is_release = var("PROFILE")? == "release";
    let builder = WasmBuilder::new(root, out);
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen
        .input_path(builder.viewer(is_release)?)
        .out_name("viewer")
        .web(true)?
        .omit_default_module_path(true);
    bindgen
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(out)?;
    let level = if is_release { 9 } else { 0 };
    let viewer = lzma::compress(&fs::read(out.join("viewer_bg.wasm"))?, level)?;
    let decompressor = gzip(&builder.decompressor()?)?;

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
        ("{{decompressor}}", BASE64_STANDARD.encode(decompressor)),
        ("{{wasm}}", BASE64_STANDARD.encode(viewer)),
    ];
    let template = fs::read_to_string(root.join("index.html"))?;
    Ok(parts.iter().fold(template, |page, (marker, part)| {
        page.replacen(marker, part, 1)
    }))
}

fn gzip(path: &Path) -> Result<Vec<u8>> {
    let mut packed = Vec::new();
    GzEncoder::new(fs::File::open(path)?, Compression::best()).read_to_end(&mut packed)?;
    Ok(packed)
}

/// Runs Cargo for the browser's target.
struct WasmBuilder<'a> {
    root: &'a Path,
    target_dir: PathBuf,
}

impl<'a> WasmBuilder<'a> {
    fn new(root: &'a Path, out: &Path) -> Self {
        // Cargo has the outer target folder locked. This one sits inside it, and every profile shares it.
        let target_dir = out
            .ancestors()
            .find(|folder| folder.join("CACHEDIR.TAG").exists())
            .unwrap_or(out)
            .join("viewer-build");
        Self { root, target_dir }
    }

    fn viewer(&self, is_release: bool) -> Result<PathBuf> {
        let (profile, module) = if is_release {
            ("--profile=viewer", "viewer/gpucaps-viewer.wasm")
        } else {
            ("--profile=dev", "debug/gpucaps-viewer.wasm")
        };
        self.cargo(&["build", "--package=gpucaps-viewer", profile], module)
    }

    fn decompressor(&self) -> Result<PathBuf> {
        let arguments = [
            "rustc",
            "--package=gpucaps-lzma",
            "--crate-type=cdylib",
            "--profile=viewer",
        ];
        self.cargo(&arguments, "viewer/gpucaps_lzma.wasm")
    }

    /// Returns the full path of the module that the command builds.
    fn cargo(&self, arguments: &[&str], module: &str) -> Result<PathBuf> {
        let mut cargo = Command::new(var("CARGO")?);
        cargo
            .args(arguments)
            .args(["--locked", "--target", WASM_TARGET, "--target-dir"])
            .arg(&self.target_dir)
            .current_dir(self.root);
        // The outer build's flags are for another target, and clippy is run on the viewer apart.
        for variable in [
            "CARGO_ENCODED_RUSTFLAGS",
            "RUSTFLAGS",
            "RUSTC_WORKSPACE_WRAPPER",
            "CLIPPY_ARGS",
        ] {
            cargo.env_remove(variable);
        }
        ensure!(
            cargo.status().context("cannot run cargo")?.success(),
            "the viewer did not build. If the target is missing: rustup target add {WASM_TARGET}"
        );
        Ok(self.target_dir.join(WASM_TARGET).join(module))
    }
}
