//! The hyperparameters that a case's rows ran with, and the figures that its main table leaves out.

use super::columns::{CACHED, Filled, assemble, loss, rounded};
use super::metric::{Best, Metric};
use crate::bench::rows::SummaryRow;
use crate::report::comparison::Comparison;
use crate::report::number::{self, Unit};
use crate::report::table::{Column, Table};

/// The chosen hyperparameters and the time that choosing took, if any row has some.
pub fn settings(comparison: &Comparison, highlight: Option<&str>) -> Option<Table> {
    let mut rows = comparison.ranking.clone();
    rows.retain(|row| !row.hyperparameters.is_empty());
    rows.first()?;
    let is_cached = |row: &SummaryRow| row.tuning_cached && row.tuning_s.is_some();
    let unit = Unit::of_time(rows.iter().filter_map(|row| row.tuning_s));
    let mut table = assemble(vec![
        Filled::names(&rows, highlight),
        Filled::plain(Column::left("hyperparameters"), &rows, |row| {
            shortened(&row.hyperparameters)
        }),
        Filled::plain(Column::right("tuning").unit(unit.symbol), &rows, |row| {
            let time = row.tuning_s.map(|seconds| unit.format(seconds)).unwrap_or_default();
            time + if is_cached(row) { CACHED } else { "" }
        }),
    ]);
    if rows.iter().any(|row| is_cached(row)) {
        table.note(format!("{CACHED} Cached: the cost when it was done."));
    }
    Some(table)
}

/// Rounds the values that have more digits than a reader needs. `summary.csv` keeps them all.
fn shortened(settings: &str) -> String {
    const DIGITS: usize = 4;
    let shorten = |word: &str| {
        let (name, value) = word.split_once('=').filter(|(_, value)| value.contains('.'))?;
        let short = number::significant(value.parse().ok()?, DIGITS);
        (short.len() < value.len()).then(|| format!("{name}={short}"))
    };
    Vec::from_iter(settings.split(' ').map(|word| shorten(word).unwrap_or(word.into()))).join(" ")
}

/// The work done, the gradient's norm, the test loss and the task's other metrics.
pub fn details(comparison: &Comparison, highlight: Option<&str>) -> Table {
    let rows = comparison.ranking.as_slice();
    let plain = |column, value: fn(&SummaryRow) -> Option<f64>, format: fn(f64) -> String| {
        Filled::new(column, rows, Best::Neither, value, format)
    };
    let mut columns = vec![
        Filled::names(rows, highlight),
        plain(Column::right("steps"), |row| row.steps, |steps| format!("{steps:.0}")),
        plain(Column::right("epochs"), |row| row.epochs, rounded),
        plain(Column::right("step").unit("µs"), |row| row.step_us, rounded),
        plain(
            Column::right("gradient").unit("norm"),
            |row| row.gradient_norm,
            |norm| format!("{norm:.1e}"),
        ),
        plain(Column::right("loss").unit("test"), |row| row.test_loss, loss),
    ];
    columns
        .extend(Metric::among(rows).into_iter().skip(1).map(|other| Filled::metric(rows, other)));
    columns.push(Filled::plain(Column::left("stopped by"), rows, |row| row.stop.clone()));
    assemble(columns)
}
