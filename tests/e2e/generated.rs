//! The files in `docs/` that are made from the code. `make docs` rewrites them.

use std::fmt::Write;

use itertools::Itertools;
use schema::catalogue::{self, Better, Kind, Unit};

use crate::support::{root, run};

fn assert_current(path: &str, expected: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(root().join(path), expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(root().join(path)).unwrap() == expected,
        "{path} is stale: run `make docs`"
    );
}

#[test]
fn the_published_schema_is_current() {
    assert_current("docs/report.schema.json", &run(["schema"]).exits(0).stdout);
}

#[test]
fn the_property_reference_is_current() {
    let mut page = String::from(
        "# Properties\n\nGenerated from `schema/catalogue/` by `make docs`. [The report format](report.md) explains keys and classes.\n\
         An arrow after the type shows which direction is better, and a `*` in a key stands for a role.\n",
    );
    for (source, properties) in &catalogue::all()
        .iter()
        .chunk_by(|property| property.source())
    {
        write!(
            page,
            "\n## {source}\n\n| Key | Type | Class | Group | Meaning |\n|---|---|---|---|---|\n"
        )
        .unwrap();
        for property in properties {
            let kind = match (property.kind, property.unit) {
                (Kind::Enum(names), _) => {
                    format!(
                        "one of {}",
                        names.entries().map(|entry| entry.1).unique().join(", ")
                    )
                }
                (Kind::Enums(names) | Kind::Flags(names), _) => {
                    format!(
                        "set of {}",
                        names.entries().map(|entry| entry.1).unique().join(", ")
                    )
                }
                (kind, Unit::None) => kind.to_string(),
                (Kind::Numbers, unit) => format!("list, {unit}"),
                (_, unit) => unit.to_string(),
            };
            let arrow = match property.better {
                Better::Higher => " ↑",
                Better::Lower => " ↓",
                Better::Neither => "",
            };
            let catalogue::Property {
                key,
                class,
                group,
                label,
                meaning,
                ..
            } = property;
            writeln!(
                page,
                "| `{key}` | {kind}{arrow} | {class} | {group} | **{label}.** {meaning} |"
            )
            .unwrap();
        }
    }
    assert_current("docs/properties.md", &page);
}

#[test]
fn the_finding_reference_is_current() {
    let mut page = String::from(
        "# Findings\n\nGenerated from `analysis/data/findings.tsv` by `make docs`. The ids are stable. A finding is given a lower severity\n\
         where a healthy machine can show the same.\n\n| Id | Severity | Meaning | What to do |\n|---|---|---|---|\n",
    );
    for analysis::check::Finding {
        id,
        severity,
        title,
        advice,
        ..
    } in analysis::check::Finding::kinds()
    {
        writeln!(
            page,
            "| `{id}` | {severity} | {title} | {} |",
            advice.replace('|', "\\|")
        )
        .unwrap();
    }
    assert_current("docs/findings.md", &page);
}
