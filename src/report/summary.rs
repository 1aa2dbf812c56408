//! The table of one case.

use super::comparison::{Comparison, best_gap, peak_bytes, worst_gap};
use super::metric::{Best, Metric};
use super::number::{self, Unit};
use super::verdict::verdict;
use super::{Cell, Column, Table};
use crate::bench::rows::{Status, SummaryRow};

/// Follows a cost that was paid by an earlier command.
const CACHED: &str = "†";

/// The ranked table, with the verdict as its first note.
pub fn table(comparison: &Comparison) -> Table {
    let rows = comparison.ranking.as_slice();
    let mut columns = vec![optimizers(rows)];
    columns.extend(losses(comparison));
    columns.extend(Metric::among(rows).first().map(|&headline| metric(rows, headline)));
    columns.extend(costs(comparison));

    let mut table = assemble(columns);
    table.caption(comparison.title());
    if let Some(reference) = reference(comparison) {
        table.caption(reference);
    }
    table.note(verdict(comparison));
    for note in troubles(rows).into_iter().chain(remarks(comparison)) {
        table.note(note);
    }
    table
}

/// What the ranked table has no room for: the work done, the other metrics and the settings.
pub fn details(comparison: &Comparison) -> Table {
    let rows = comparison.ranking.as_slice();
    let plain = |column, value: fn(&SummaryRow) -> Option<f64>, format: fn(f64) -> String| {
        Filled::new(column, rows, Best::Neither, value, format)
    };
    let rounded = |value| number::significant(value, 3);
    let mut columns = vec![
        optimizers(rows),
        plain(Column::right("steps"), |row| row.steps, |steps| format!("{steps:.0}")),
        plain(Column::right("epochs"), |row| row.epochs, rounded),
        plain(Column::right("step").unit("µs"), |row| row.step_us, rounded),
        plain(Column::right("loss").unit("test"), |row| row.test_loss, loss),
    ];
    columns.extend(Metric::among(rows).into_iter().skip(1).map(|other| metric(rows, other)));
    columns.push(Filled::words("settings", rows, |row| &row.hyperparameters));
    assemble(columns)
}

/// A column with a cell for each row of the ranking.
struct Filled {
    column: Column,
    texts: Vec<String>,
    bold: Vec<bool>,
}

impl Filled {
    /// Shows `value`, in bold where a row that finished has the best one as shown.
    fn new(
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

    /// Lets `edit` change each row's text.
    fn edited(mut self, rows: &[&SummaryRow], edit: impl Fn(&SummaryRow, &mut String)) -> Self {
        rows.iter().zip(&mut self.texts).for_each(|(row, text)| edit(row, text));
        self
    }

    fn words(heading: &str, rows: &[&SummaryRow], text: fn(&SummaryRow) -> &String) -> Self {
        let texts = rows.iter().map(|row| text(row).clone()).collect();
        Self { column: Column::left(heading), texts, bold: vec![false; rows.len()] }
    }
}

fn assemble(columns: Vec<Filled>) -> Table {
    let mut table = Table::new(columns.iter().map(|filled| filled.column.clone()));
    for row in 0..columns[0].texts.len() {
        table.row(columns.iter().map(|each| Cell::from(&each.texts[row]).bold(each.bold[row])));
    }
    table.drop_empty_columns();
    table
}

fn optimizers(rows: &[&SummaryRow]) -> Filled {
    Filled::words("optimizer", rows, |row| &row.optimizer)
}

fn loss(value: f64) -> String {
    number::significant(value, 6)
}

/// The training loss, and the gap with its range over the seeds.
fn losses(comparison: &Comparison) -> Vec<Filled> {
    let rows = comparison.ranking.as_slice();
    let gap = |value| number::gap(value, comparison.floor);
    let heading = |unit| Column::right("gap").unit(unit);
    let or_status = |row: &SummaryRow, text: &mut String| {
        if text.is_empty() {
            text.push_str(status(row.status));
        }
    };
    let train = Column::right("loss").unit("train");
    let median = Filled::new(heading("median"), rows, Best::Lowest, |row| row.gap, gap);
    let mut columns = vec![
        Filled::new(train, rows, Best::Neither, |row| row.train_loss, loss),
        median.edited(rows, or_status),
    ];
    if rows.iter().any(|row| row.seeds > 1) {
        let worst = Filled::new(heading("worst"), rows, Best::Neither, worst_gap, gap);
        columns.push(Filled::new(heading("best"), rows, Best::Neither, best_gap, gap));
        columns.push(worst.edited(rows, |row, text| {
            if best_gap(row).is_some() {
                or_status(row, text);
            }
        }));
    }
    columns
}

fn metric(rows: &[&SummaryRow], metric: Metric) -> Filled {
    let format = |value| metric.format(value);
    Filled::new(metric.column(), rows, metric.best, |row| metric.value(row), format)
        .edited(rows, |row, text| text.push_str(&metric.suffix(row)))
}

/// Time, memory and tuning.
fn costs(comparison: &Comparison) -> [Filled; 5] {
    let rows = comparison.ranking.as_slice();
    let fastest = if comparison.same_hardware() { Best::Lowest } else { Best::Neither };
    let measured = |heading, unit: Unit, best, value: fn(&SummaryRow) -> Option<f64>| {
        let column = Column::right(heading).unit(unit.symbol);
        Filled::new(column, rows, best, value, |value| unit.format(value))
    };
    let time = comparison.time_unit();
    let tuning = Unit::of_time(rows.iter().filter_map(|row| row.tuning_s));
    let percent = |share: f64| format!("{:.0}", 100.0 * share);

    [
        measured("time", time, fastest, |row| row.wall_s),
        Filled::new(Column::right("time").unit("±%"), rows, Best::Neither, time_spread, percent),
        measured("target", time, fastest, |row| row.time_to_target_s).edited(rows, |row, text| {
            if text.is_empty() && row.wall_s.is_some() && any_reached_target(rows) {
                text.push_str("missed");
            }
        }),
        measured("memory", comparison.memory_unit(), Best::Lowest, peak_bytes),
        measured("tuning", tuning, Best::Neither, |row| row.tuning_s).edited(rows, |row, text| {
            if cached_tuning(row) {
                text.push_str(CACHED);
            }
        }),
    ]
}

/// Half the range of the seeds' wall times, over their median.
fn time_spread(row: &SummaryRow) -> Option<f64> {
    let median = row.wall_s.filter(|&median| row.seeds > 1 && median > 0.0)?;
    Some((row.wall_s_max? - row.wall_s_min?) / (2.0 * median))
}

fn any_reached_target(rows: &[&SummaryRow]) -> bool {
    rows.iter().any(|row| row.time_to_target_s.is_some())
}

fn cached_tuning(row: &SummaryRow) -> bool {
    row.tuning_cached && row.tuning_s.is_some()
}

fn status(status: Status) -> &'static str {
    match status {
        Status::Ok => "",
        Status::Diverged => "diverged",
        Status::Failed => "failed",
        Status::Skipped => "skipped",
    }
}

/// The line on what gaps are measured from, and on the target.
fn reference(comparison: &Comparison) -> Option<String> {
    let rows = &comparison.ranking;
    let (row, value) = rows.iter().find_map(|row| Some((row, row.reference_loss?)))?;
    let mut line =
        format!("Reference loss {} ({})", number::significant(value, 10), row.reference_kind);
    if let Some(target) = comparison.target() {
        line += &if any_reached_target(rows) {
            format!("; target is the time to a gap of {target:.1e}")
        } else {
            format!("; no median seed reached the target gap of {target:.1e}")
        };
    }
    Some(line + ".")
}

/// Why rows diverged, failed or were skipped. Rows with the same story share a note.
fn troubles(rows: &[&SummaryRow]) -> Vec<String> {
    let mut stories: Vec<(String, Vec<&str>)> = Vec::new();
    for row in rows.iter().filter(|row| row.status != Status::Ok) {
        let mut story = status(row.status).to_owned();
        if row.status == Status::Diverged {
            story += &format!(" on {} of {}", row.diverged, number::count(row.seeds, "seed"));
        }
        if !row.reason.is_empty() {
            story += &format!(": {}", row.reason.trim_end_matches('.'));
        }
        match stories.iter_mut().find(|(known, _)| *known == story) {
            Some((_, names)) => names.push(&row.optimizer),
            None => stories.push((story, vec![&row.optimizer])),
        }
    }
    stories.into_iter().map(|(story, names)| format!("{} {story}.", number::list(names))).collect()
}

/// What training cost, and what else a reader needs in order not to be misled.
fn remarks(comparison: &Comparison) -> Vec<String> {
    let rows = comparison.ranking.as_slice();
    let mut remarks: Vec<_> = rows.iter().filter_map(|row| training(row)).collect();
    if !comparison.same_hardware() {
        let cpus = number::list(comparison.cpus.iter().copied());
        remarks.push(format!("Timings are not ranked: they come from different CPUs ({cpus})."));
    }
    let scores = || {
        let gaps = rows.iter().flat_map(|row| [row.gap, best_gap(row)]);
        gaps.map(|gap| comparison.score(gap))
    };
    if scores().any(|score| score < 0.0) {
        remarks.push("A negative gap is a loss below the reference.".into());
    }
    let mut key = Vec::new();
    if scores().any(|score| score == 0.0) {
        key.push(format!("≈0 is rounding error: a gap within {:.1e}.", comparison.floor));
    }
    if rows.iter().any(|row| cached_tuning(row)) {
        key.push(format!("{CACHED} Cached: the cost when it was done."));
    }
    remarks.extend((!key.is_empty()).then(|| key.join(" ")));
    remarks
}

fn training(row: &SummaryRow) -> Option<String> {
    let time = number::duration(row.training_s?);
    let work = row.training_epochs.map(|epochs| format!(" and {epochs:.0} epochs of gradients"));
    let memory = row.training_peak_bytes.map(|bytes| format!(", in {:.1} MB", bytes as f64 / 1e6));
    let cached = if row.training_cached { " (cached)" } else { "" };
    let [work, memory] = [work, memory].map(Option::unwrap_or_default);
    Some(format!("Training {} took {time}{work}{memory}{cached}.", row.optimizer))
}
