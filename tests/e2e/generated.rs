//! The files in `docs/` that are made from the code. `make docs` rewrites them.

use std::fmt::Write;

use itertools::Itertools;
use schema::Key;
use schema::catalogue::{Better, Kind, Property, Unit};

use crate::support::{assert_current, run};

#[test]
fn the_published_schema_is_current() {
    assert_current("docs/report.schema.json", &run(["schema"]).exits(0).stdout);
}

#[test]
fn the_property_reference_is_current() {
    let mut page = String::from(
        "# Properties\n\nGenerated from `schema/catalogue/` by `make docs`. [The report format](report.md) explains keys and classes.\n\
         An arrow after the type shows which direction is better, and a `*` in a key stands for the name of an instance, such as a memory pool.\n",
    );
    for (source, properties) in &Key::all()
        .iter()
        .filter_map(|key| key.property())
        .chunk_by(|property| property.source)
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
            let Property {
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
    for id in analysis::findings::FindingId::ALL {
        let (severity, title, advice) = (id.severity(), id.title(), id.advice());
        writeln!(
            page,
            "| `{id}` | {severity} | {title} | {} |",
            advice.replace('|', "\\|")
        )
        .unwrap();
    }
    assert_current("docs/findings.md", &page);
}
