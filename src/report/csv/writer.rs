//! Rows to columns.

use std::collections::BTreeSet;
use std::io;

// Unlike JSON's, this value tree keeps the order of fields and numbers that are not finite.
use ciborium::Value;
use serde::Serialize;

use super::{METRIC_MARK, TEXT_MARK};

/// The columns that every file starts with.
const LEADING: [&str; 3] = ["task", "dataset", "optimizer"];

/// The field whose entries are the trailing columns.
const METRICS: &str = "metrics";

/// A row as pairs of a name and a cell.
#[derive(Default)]
struct Flat {
    fields: Vec<(String, String)>,
    metrics: Vec<(String, String)>,
}

impl Flat {
    fn of(row: &impl Serialize) -> Self {
        let mut flat = Self::default();
        for (name, value) in entries(Value::serialized(row).expect("a row is plain data")) {
            match value {
                Value::Map(_) if name == METRICS => flat.metrics.extend(entries(value).map(cell)),
                Value::Map(_) => flat.fields.extend(entries(value).map(cell)),
                _ => flat.fields.push(cell((name, value))),
            }
        }
        let place = |name: &str| LEADING.iter().position(|&leading| leading == name);
        flat.fields.sort_by_key(|(name, _)| place(name).unwrap_or(LEADING.len()));
        flat
    }

    fn metric(&self, name: &str) -> &str {
        self.metrics.iter().find(|(key, _)| key == name).map_or("", |(_, text)| text)
    }
}

fn entries(value: Value) -> impl Iterator<Item = (String, Value)> {
    let entries = value.into_map().expect("a row is a struct");
    entries.into_iter().map(|(name, value)| (name.into_text().expect("a name is text"), value))
}

fn cell((name, value): (String, Value)) -> (String, String) {
    let text = match value {
        Value::Null => String::new(),
        Value::Bool(flag) => flag.to_string(),
        Value::Integer(count) => i128::from(count).to_string(),
        // The shortest digits that read back to the same bits.
        Value::Float(number) => format!("{number:?}"),
        Value::Text(text) => as_text(text),
        _ => unreachable!("`{name}` does not fit in a cell"),
    };
    (name, text)
}

/// Keeps a spreadsheet from running `text` as a formula.
fn as_text(mut text: String) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r', '\n', TEXT_MARK]) {
        text.insert(0, TEXT_MARK);
    }
    text
}

/// The columns of a row type, metrics aside.
pub fn columns<Row: Serialize + Default>() -> Vec<String> {
    Flat::of(&Row::default()).fields.into_iter().map(|(name, _)| name).collect()
}

/// A header and `rows`.
pub fn encode<Row: Serialize + Default>(rows: &[Row]) -> io::Result<String> {
    let columns = columns::<Row>();
    // The metrics take a pass of their own, which the long files have no need of.
    let has_metrics = entries(Value::serialized(&Row::default()).map_err(io::Error::other)?)
        .any(|(name, _)| name == METRICS);
    let with_metrics = if has_metrics { rows } else { &[] };
    let metrics: BTreeSet<String> =
        with_metrics.iter().flat_map(|row| Flat::of(row).metrics).map(|(name, _)| name).collect();
    let metric_columns = metrics.iter().map(|name| {
        let clashes = columns.contains(name) || name.starts_with(METRIC_MARK);
        if clashes { format!("{METRIC_MARK}{name}") } else { as_text(name.clone()) }
    });

    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().cloned().chain(metric_columns))?;
    for row in rows.iter().map(Flat::of) {
        let fields = row.fields.iter().map(|(_, text)| text.as_str());
        writer.write_record(fields.chain(metrics.iter().map(|name| row.metric(name))))?;
    }
    let bytes = writer.into_inner().map_err(|error| error.into_error())?;
    String::from_utf8(bytes).map_err(io::Error::other)
}
