//! Turns the importers' tables in `imports/` into maps from a field name to an `Action`.

#[path = "src/import/field_name.rs"]
mod field_name;

use std::fmt::Write;

use anyhow::{Context, Result, bail};
use codegen::{Row, key_path, option, read_table, slice, variant, write_code};

/// Each becomes a static of its name: `NVIDIA_SMI` for `imports/nvidia-smi.tsv`.
const TABLES: &[&str] = &[
    "clinfo",
    "clinfo-amd",
    "clinfo-raw",
    "cupy",
    "cupy-rocm",
    "device-query",
    "device-query-system",
    "hip-info",
    "nvidia-smi",
    "nvidia-smi-system",
    "rocminfo",
    "rocminfo-system",
];

fn main() -> Result<()> {
    let mut code = String::new();
    for table in TABLES {
        let path = format!("imports/{table}.tsv");
        let map = field_name_map(&path, "field_names", action)?;
        let name = table.to_uppercase().replace('-', "_");
        writeln!(code, "pub static {name}: Rows = {map};")?;
    }
    write_code("import_tables.rs", &code)?;

    let quoted_name = |row: &Row| Ok(format!("{:?}", row.get("name")?));
    let words = field_name_map("imports/words.tsv", "phrases", quoted_name)?;
    write_code("import_words.rs", &words)
}

/// A map from each of the field names in a column, where `|` joins them, to the expression for their row.
fn field_name_map(
    path: &str,
    column: &str,
    expression: fn(&Row) -> Result<String>,
) -> Result<String> {
    let mut map = phf_codegen::Map::new();
    for row in read_table(path)? {
        let cell = row.get(column)?;
        let expression = expression(&row).with_context(|| format!("{path}: {cell}"))?;
        // Two spellings of a row may be one field name. A field name in two rows fails in `build`.
        let mut field_names = Vec::from_iter(cell.split('|').map(field_name::normalize));
        field_names.sort();
        field_names.dedup();
        for field_name in field_names {
            map.entry(field_name, expression.clone());
        }
    }
    Ok(map.build().to_string())
}

fn action(row: &Row) -> Result<String> {
    let action = row.get("action")?;
    let keys = Vec::from_iter(row.words("keys"));
    let fields = match (action, &keys[..]) {
        ("ignore", []) => String::new(),
        ("store" | "append" | "axis" | "axis_of_two", [key]) => format!("({})", target(key)),
        (
            "first_word" | "last_number" | "hex" | "partial_sum" | "sum" | "total" | "start_set",
            [key],
        ) => {
            format!("({})", key_path(key))
        }
        ("spread", [_, _, ..]) => format!("({})", slice(keys.into_iter().map(key_path))),
        ("member", [] | [_]) => format!(
            " {{ set: {}, name: {:?} }}",
            option(row.optional("keys").map(key_path)),
            row.optional("member").context("it names no member")?
        ),
        _ => bail!("there is no action \"{action}\" for {} keys", keys.len()),
    };
    Ok(format!("Action::{}{fields}", variant(action)))
}

fn target(key: &str) -> String {
    if key.contains('*') {
        format!("Target::Template({})", key_path(key))
    } else {
        format!("Target::Key({})", key_path(key))
    }
}
