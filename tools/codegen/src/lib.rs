//! What the build scripts share to turn the project's tab-separated tables into Rust.
//!
//! A cell that names a key, a source or a variant becomes a path, so a misspelt one fails to compile.

use std::path::Path;

use anyhow::{Context, Result};
use heck::ToUpperCamelCase;

/// One row of a table, with the titles of its columns.
pub struct Row {
    cells: Vec<(String, String)>,
}

impl Row {
    /// Each column's title and cell, in order.
    pub fn cells(&self) -> impl Iterator<Item = (&str, &str)> {
        self.cells.iter().map(|(title, cell)| (&**title, &**cell))
    }

    /// The cell in a column that the table must have.
    pub fn get(&self, column: &str) -> Result<&str> {
        let found = self.cells().find(|(title, _)| *title == column);
        let (_, cell) = found.with_context(|| format!("there is no column \"{column}\""))?;
        Ok(cell)
    }

    /// The cell in a column, unless the table lacks the column or the cell is empty or `-`.
    pub fn optional(&self, column: &str) -> Option<&str> {
        self.get(column)
            .ok()
            .filter(|cell| !["", "-"].contains(cell))
    }

    /// The space-separated words of an optional cell.
    pub fn words(&self, column: &str) -> impl Iterator<Item = &str> {
        self.optional(column).unwrap_or("").split_whitespace()
    }
}

/// Reads a table, and has Cargo run the build script again when it changes.
pub fn read_table(path: impl AsRef<Path>) -> Result<Vec<Row>> {
    let path = path.as_ref();
    println!("cargo::rerun-if-changed={}", path.display());
    read_rows(path).with_context(|| path.display().to_string())
}

fn read_rows(path: &Path) -> Result<Vec<Row>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(b'\t')
        .quoting(false)
        .from_path(path)?;
    let titles = reader.headers()?.clone();
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record?;
        let cells = titles.iter().zip(&record);
        rows.push(Row {
            cells: cells
                .map(|(title, cell)| (title.into(), cell.into()))
                .collect(),
        });
    }
    Ok(rows)
}

/// Writes a file into `OUT_DIR`, for `include!`.
pub fn write_code(file_name: &str, code: &str) -> Result<()> {
    let path = Path::new(&std::env::var("OUT_DIR")?).join(file_name);
    Ok(std::fs::write(path, code)?)
}

/// `LevelZero` for `level_zero`, and `EccUncorrected` for `ecc.uncorrected`.
pub fn variant(name: &str) -> String {
    name.to_upper_camel_case()
}

/// The modules that a key's constant is in, and its name. A `*` is left out: `hsa.pool.*.size` is `hsa::pool::SIZE`.
pub fn key_constant(key: &str) -> (Vec<&str>, String) {
    let mut modules = Vec::from_iter(key.split('.').filter(|part| *part != "*"));
    let name = modules.pop().unwrap_or(key).to_uppercase();
    (modules, name)
}

/// `keys::cuda::WARP_SIZE` for `cuda.warp_size`. The including file brings `schema::keys` into scope.
pub fn key_path(key: &str) -> String {
    let (modules, name) = key_constant(key);
    format!("keys::{}::{name}", modules.join("::"))
}

/// A slice expression of these elements.
pub fn slice(elements: impl IntoIterator<Item = String>) -> String {
    format!("&[{}]", Vec::from_iter(elements).join(", "))
}

/// An `Option` expression.
pub fn option(element: Option<String>) -> String {
    element.map_or("None".into(), |element| format!("Some({element})"))
}

/// Reads decimal, or hex after `0x`.
pub fn number(text: &str) -> Result<u64> {
    let parsed = match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => text.parse(),
    };
    parsed.with_context(|| format!("\"{text}\" is not a number"))
}
