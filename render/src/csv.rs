//! CSV that is safe to open in a spreadsheet. Values are raw, in the unit of their row.

use std::borrow::Cow;

use itertools::Itertools;

use super::printable;
use crate::compare::{Filter, Table};

/// Writes records of equal length.
pub fn write<R: IntoIterator<Item: AsRef<str>>>(records: impl IntoIterator<Item = R>) -> String {
    let mut writer = csv::WriterBuilder::new()
        .flexible(true)
        .from_writer(Vec::new());
    for record in records {
        let fields = record
            .into_iter()
            .map(|field| inert(field.as_ref()).into_owned());
        writer
            .write_record(fields)
            .expect("writing to memory cannot fail");
    }
    String::from_utf8(writer.into_inner().expect("writing to memory cannot fail"))
        .expect("the fields are text")
}

/// Keeps a spreadsheet from taking text for a formula.
fn inert(field: &str) -> Cow<'_, str> {
    let field = printable(field);
    let is_formula = field.trim_start().starts_with(['=', '+', '-', '@'])
        && !field.parse::<f64>().is_ok_and(f64::is_finite);
    if is_formula {
        format!("'{field}").into()
    } else {
        field
    }
}

/// A record for each row. Tables share the columns, which the first field tells apart.
pub fn of_tables<'a>(tables: impl IntoIterator<Item = &'a Table>, filter: &Filter) -> String {
    let tables = tables.into_iter().collect_vec();
    // A machine can have several columns in one table.
    let names = |table: &Table| {
        let machines = table.columns.iter().counts_by(|column| column.node.clone());
        let name = |(index, column): (usize, &crate::compare::Column)| match table.columns[..index]
            .contains(column)
        {
            true => format!("{} ({})", column.node, index + 1),
            false if machines[&column.node] > 1 && !column.devices.is_empty() => column.place(),
            false => column.node.clone(),
        };
        table.columns.iter().enumerate().map(name).collect_vec()
    };
    let columns = tables
        .iter()
        .flat_map(|table| names(table))
        .unique()
        .collect_vec();
    let has_floor = tables
        .iter()
        .flat_map(|table| &table.rows)
        .any(|row| row.floor.is_some());
    let header = ["subject", "group", "key", "label", "unit", "verdict"]
        .map(String::from)
        .into_iter()
        .chain(columns.clone())
        .chain(has_floor.then(|| "floor".into()));
    let mut records = vec![header.collect_vec()];
    for table in tables {
        let subject = table
            .columns
            .iter()
            .filter(|column| !column.devices.is_empty())
            .map(|column| &column.title)
            .join(" / ");
        let subject = if subject.is_empty() {
            "machine".into()
        } else {
            subject
        };
        let own = names(table);
        let positions = columns
            .iter()
            .map(|name| own.iter().position(|own| own == name))
            .collect_vec();
        for row in table.visible(filter) {
            let about = [
                &subject,
                &row.group.to_string(),
                &row.key,
                &row.label,
                &row.unit.to_string(),
                &row.verdict.to_string(),
            ];
            let value = |position: &Option<usize>| {
                let cell = &row.cells[(*position)?];
                let each = cell
                    .each
                    .iter()
                    .filter_map(|(id, value)| Some(format!("{id}={}", value.as_ref()?)));
                Some(
                    cell.value
                        .as_ref()
                        .map_or_else(|| each.collect_vec().join("; "), ToString::to_string),
                )
            };
            records.push(
                about
                    .into_iter()
                    .cloned()
                    .chain(positions.iter().map(|at| value(at).unwrap_or_default()))
                    .chain(
                        has_floor.then(|| row.floor.iter().flat_map(|floor| &floor.value).join("")),
                    )
                    .collect(),
            );
        }
    }
    write(records)
}

#[cfg(test)]
mod tests {
    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        assert_eq!(
            super::write([["=1+1", " @x", "-1", "-inf", "a,\n"]]),
            "'=1+1,' @x,-1,'-inf,\"a,\\n\"\n"
        );
    }
}
