//! How a case's results vary over the seeds.

use super::columns::{Filled, assemble, loss};
use crate::bench::rows::{RunRow, Status, SummaryRow};
use crate::report::comparison::Comparison;
use crate::report::number;
use crate::report::table::{Column, Table};

/// The mean, standard deviation and range of the final gap, if there are several seeds.
pub fn spread(comparison: &Comparison, highlight: Option<&str>) -> Option<Table> {
    let mut rows = comparison.ranking.clone();
    rows.retain(|row| row.train_loss_min.is_some());
    rows.iter().find(|row| row.seeds > 1)?;
    let sample = |row: &SummaryRow, value: &dyn Fn(&RunRow) -> Option<f64>| {
        let finished = comparison.runs_of(&row.optimizer).filter(|run| run.status == Status::Ok);
        Vec::from_iter(finished.filter_map(value))
    };
    let format = |value: f64| match comparison.has_reference {
        true => number::gap(value, comparison.floor),
        false => loss(value),
    };
    // A row that lost a seed has a best one, but no mean, deviation or worst.
    let statistic = |unit, needs_all: bool, of: fn(&[f64]) -> Option<f64>| {
        Filled::plain(Column::right(comparison.level_name()).unit(unit), &rows, |row| {
            let levels = sample(row, &|run| comparison.level(run.gap, run.train_loss));
            let value = of(&levels).filter(|_| !needs_all || row.status == Status::Ok);
            value.map(format).unwrap_or_default()
        })
    };
    let accuracy = |row: &SummaryRow| {
        let percents = sample(row, &|run| run.accuracy.map(|share| 100.0 * share));
        let both = mean(&percents).zip(deviation(&percents)).filter(|_| row.status == Status::Ok);
        both.map(|(mean, deviation)| format!("{mean:.2}±{deviation:.2}")).unwrap_or_default()
    };
    let mut table = assemble(vec![
        Filled::names(&rows, highlight),
        Filled::plain(Column::right("runs"), &rows, |row| {
            comparison.distinct_runs(&row.optimizer).to_string()
        }),
        statistic("mean", true, mean),
        statistic("s.d.", true, deviation),
        statistic("best", false, |values| values.iter().copied().reduce(f64::min)),
        statistic("worst", true, |values| values.iter().copied().reduce(f64::max)),
        Filled::plain(Column::right("accuracy").unit("%, mean±s.d."), &rows, accuracy),
    ]);
    if rows.iter().any(|row| comparison.distinct_runs(&row.optimizer) < row.seeds) {
        table.note("Seeds that gave identical runs count as one run.");
    }
    if rows.iter().any(|row| row.status != Status::Ok) {
        table.note("A row in which a seed did not finish has only its best.");
    }
    Some(table)
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// The sample standard deviation.
fn deviation(values: &[f64]) -> Option<f64> {
    let mean = mean(values).filter(|_| values.len() > 1)?;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some((squares / (values.len() - 1) as f64).sqrt())
}
