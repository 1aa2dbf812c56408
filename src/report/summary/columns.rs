//! Tables built a column at a time.

use super::metric::{Best, Metric};
use crate::bench::rows::{Status, SummaryRow};
use crate::report::comparison::is_python;
use crate::report::number;
use crate::report::table::{Cell, Column, Table};

/// Follows a cost that was paid by an earlier command.
pub const CACHED: &str = "†";

/// Follows the name of an optimizer that is written in Python.
pub const PYTHON: &str = "‡";

/// A column with a cell for each row of the ranking.
pub struct Filled {
    column: Column,
    texts: Vec<String>,
    bold: Vec<bool>,
}

impl Filled {
    /// Shows `value`, in bold where a row that finished has the best one as shown.
    pub fn new(
        column: Column,
        rows: &[&SummaryRow],
        best: Best,
        value: impl Fn(&SummaryRow) -> Option<f64>,
        format: impl Fn(f64) -> String,
    ) -> Self {
        let texts: Vec<_> =
            rows.iter().map(|row| value(row).map_or(String::new(), &format)).collect();
        let finished = rows.iter().filter(|row| row.status == Status::Ok);
        let values = finished.filter_map(|row| value(row));
        let winning = match best {
            Best::Lowest => values.reduce(f64::min).map(&format),
            Best::Highest => values.reduce(f64::max).map(&format),
            Best::Neither => None,
        };
        let wins = |(row, text): (&&SummaryRow, &String)| {
            rows.len() > 1 && row.status == Status::Ok && Some(text) == winning.as_ref()
        };
        Self { column, bold: rows.iter().zip(&texts).map(wins).collect(), texts }
    }

    /// Shows `text`, none of it in bold.
    pub fn plain(
        column: Column,
        rows: &[&SummaryRow],
        text: impl Fn(&SummaryRow) -> String,
    ) -> Self {
        let texts = rows.iter().map(|row| text(row)).collect();
        Self { column, texts, bold: vec![false; rows.len()] }
    }

    /// The optimizers' names, with `highlight` in bold.
    pub fn names(rows: &[&SummaryRow], highlight: Option<&str>) -> Self {
        let bold = rows.iter().map(|row| highlight == Some(&row.optimizer)).collect();
        Self { bold, ..Self::plain(Column::left("optimizer"), rows, |row| row.optimizer.clone()) }
    }

    pub fn metric(rows: &[&SummaryRow], metric: Metric) -> Self {
        let format = |value| metric.format(value);
        Self::new(metric.column(), rows, metric.best, |row| metric.value(row), format)
            .edited(rows, |row, text| text.push_str(&metric.suffix(row)))
    }

    /// Marks the rows that are written in Python.
    pub fn marking_python(self, rows: &[&SummaryRow]) -> Self {
        self.edited(rows, |row, text| text.push_str(if is_python(row) { PYTHON } else { "" }))
    }

    /// Lets `edit` change each row's text.
    pub fn edited(mut self, rows: &[&SummaryRow], edit: impl Fn(&SummaryRow, &mut String)) -> Self {
        rows.iter().zip(&mut self.texts).for_each(|(row, text)| edit(row, text));
        self
    }
}

/// A table of the columns that are not empty.
pub fn assemble(columns: Vec<Filled>) -> Table {
    let mut table = Table::new(columns.iter().map(|filled| filled.column.clone()));
    for row in 0..columns[0].texts.len() {
        table.row(columns.iter().map(|each| Cell::from(&each.texts[row]).bold(each.bold[row])));
    }
    table.drop_empty_columns();
    table
}

pub fn loss(value: f64) -> String {
    number::significant(value, 6)
}

pub fn rounded(value: f64) -> String {
    number::significant(value, 3)
}
