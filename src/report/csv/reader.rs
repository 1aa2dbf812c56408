//! Columns to rows.

use std::collections::HashMap;
use std::path::Path;
use std::str::FromStr;

use csv::{ErrorKind, StringRecord};
use serde::de::value::{Error as CellError, MapDeserializer};
use serde::de::{DeserializeOwned, Error as _, IntoDeserializer, Visitor};
use serde::{Deserializer, Serialize};

use super::{LATER_COLUMNS, METRIC_MARK, TEXT_MARK, writer};
use crate::{Error, Result};

/// Reads every row of the file at `path`.
pub fn read<Row: Serialize + DeserializeOwned + Default>(path: &Path) -> Result<Vec<Row>> {
    let damaged = |error: csv::Error| Error::in_file(path, describe(&error));
    let bytes = std::fs::read(path).map_err(|cause| Error::in_file(path, cause))?;
    if !bytes.ends_with(b"\n") {
        return Err(Error::in_file(path, "it does not end with a line break, so it was cut short"));
    }
    let mut reader = csv::Reader::from_reader(bytes.as_slice());
    let header = reader.headers().map_err(damaged)?.clone();
    let layout = Layout::new(&header, &writer::columns::<Row>())
        .map_err(|cause| Error::in_file(path, format!("line 1: {cause}")))?;

    let mut rows = Vec::new();
    let mut record = StringRecord::new();
    while reader.read_record(&mut record).map_err(damaged)? {
        let row = Row::deserialize(Field { layout: &layout, record: &record, column: "" });
        let line = record.position().map_or(0, csv::Position::line);
        rows.push(row.map_err(|cause| Error::in_file(path, format!("line {line}: {cause}")))?);
    }
    Ok(rows)
}

/// As [`read`], but a missing file has no rows.
pub fn read_optional<Row: Serialize + DeserializeOwned + Default>(path: &Path) -> Result<Vec<Row>> {
    if path.exists() { read(path) } else { Ok(Vec::new()) }
}

fn describe(error: &csv::Error) -> String {
    let line = error.position().map_or(1, csv::Position::line);
    match error.kind() {
        ErrorKind::UnequalLengths { expected_len, len, .. } => {
            format!("line {line}: the header has {expected_len} cells, but this row has {len}")
        }
        ErrorKind::Utf8 { .. } => format!("line {line}: not UTF-8 text"),
        _ => error.to_string(),
    }
}

/// Where a file keeps each column.
struct Layout<'a> {
    positions: HashMap<&'a str, usize>,
    /// The columns that are not fields of the row type.
    metrics: Vec<&'a str>,
}

impl<'a> Layout<'a> {
    fn new(header: &'a StringRecord, fields: &[String]) -> Result<Self, String> {
        let mut positions = HashMap::new();
        for (position, column) in header.iter().enumerate() {
            if positions.insert(column, position).is_some() {
                return Err(format!("two columns are named `{column}`"));
            }
        }
        let mut required = fields.iter().filter(|field| !LATER_COLUMNS.contains(&field.as_str()));
        if let Some(missing) = required.find(|field| !positions.contains_key(field.as_str())) {
            return Err(format!("no column `{missing}`"));
        }
        let is_metric = |column: &&str| fields.iter().all(|field| field != column);
        Ok(Self { positions, metrics: header.iter().filter(is_metric).collect() })
    }
}

/// One field of a row. A struct or a map spreads over the other columns of the same record.
#[derive(Clone, Copy)]
struct Field<'a> {
    layout: &'a Layout<'a>,
    record: &'a StringRecord,
    column: &'a str,
}

impl<'a> Field<'a> {
    fn cell(self) -> &'a str {
        &self.record[self.layout.positions[self.column]]
    }

    fn parse<T: FromStr>(self, expected: &str) -> Result<T, CellError> {
        let cell = self.cell();
        cell.parse().map_err(|_| self.error(format!("expected {expected}, found {cell:?}")))
    }

    fn error(self, cause: String) -> CellError {
        CellError::custom(format!("column `{}`: {cause}", self.column))
    }
}

/// Undoes the marking of text that looks like a formula.
fn unmarked(text: &str) -> &str {
    text.strip_prefix(TEXT_MARK).unwrap_or(text)
}

impl<'de> Deserializer<'de> for Field<'_> {
    type Error = CellError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        visitor.visit_str(unmarked(self.cell()))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        // Spreadsheets and pandas save these words in capitals.
        match self.cell().to_ascii_lowercase().parse() {
            Ok(flag) => visitor.visit_bool(flag),
            Err(_) => Err(self.error(format!("expected true or false, found {:?}", self.cell()))),
        }
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        visitor.visit_u64(self.parse("a whole number")?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        visitor.visit_f64(self.parse("a number")?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        if self.cell().is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, CellError> {
        let variant = visitor.visit_enum(self.cell().into_deserializer());
        variant.map_err(|cause: CellError| self.error(cause.to_string()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, CellError> {
        let present = |column: &&&str| {
            self.layout.positions.contains_key(**column) || !LATER_COLUMNS.contains(column)
        };
        let fields =
            fields.iter().filter(present).map(|&column| (column, Field { column, ..self }));
        visitor.visit_map(MapDeserializer::new(fields))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        let metrics = self.layout.metrics.iter().filter_map(|&column| {
            let field = Field { column, ..self };
            let name = column.strip_prefix(METRIC_MARK).unwrap_or(unmarked(column));
            (!field.cell().is_empty()).then_some((name, field))
        });
        visitor.visit_map(MapDeserializer::new(metrics))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, CellError> for Field<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
