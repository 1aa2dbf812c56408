//! The main table of a case.

use super::columns::{Filled, assemble, loss, rounded};
use super::metric::{Best, Metric};
use super::notes;
use crate::bench::rows::{Status, SummaryRow};
use crate::report::comparison::{Comparison, Objective, best_gap, effort, peak_bytes, worst_gap};
use crate::report::number::{self, Unit};
use crate::report::table::{Column, Table};
use crate::report::verdict::verdict;

/// How many columns there is room for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Screen,
    /// Medians only. The spread over the seeds has a table of its own.
    Paper,
}

/// The ranked table, with the verdict as its first note.
pub fn ranking(comparison: &Comparison, width: Width, highlight: Option<&str>) -> Table {
    let rows = comparison.ranking.as_slice();
    let with_range = width == Width::Screen && rows.iter().any(|row| row.seeds > 1);
    let mut columns = vec![Filled::names(rows, highlight).marking_python(rows)];
    columns.extend(results(comparison, with_range));
    columns.extend(Metric::among(rows).first().map(|&headline| Filled::metric(rows, headline)));
    columns.extend(costs(comparison, with_range));

    let mut table = assemble(columns);
    table.caption(comparison.title()).caption(reference(comparison));
    table.note(verdict(comparison).text);
    for note in notes::all(comparison) {
        table.note(note);
    }
    table
}

/// The training loss, and the gap with its range over the seeds. Without gaps the range is of the loss.
fn results(comparison: &Comparison, with_range: bool) -> Vec<Filled> {
    type Value = fn(&SummaryRow) -> Option<f64>;
    let rows = comparison.ranking.as_slice();
    let [median, best, worst]: [Value; 3] = match comparison.has_reference {
        true => [|row| row.gap, best_gap, worst_gap],
        false => [
            |row| row.train_loss,
            |row| row.train_loss_min,
            |row| row.train_loss_max.filter(|_| row.status == Status::Ok),
        ],
    };
    let format = |value| match comparison.has_reference {
        true => number::gap(value, comparison.floor),
        false => loss(value),
    };
    let column = |unit, bold, value: Value| {
        Filled::new(Column::right(comparison.level_name()).unit(unit), rows, bold, value, format)
    };
    let or_status = |row: &SummaryRow, text: &mut String| {
        if text.is_empty() {
            text.push_str(notes::status(row.status));
        }
    };
    let mut columns = Vec::new();
    if comparison.has_reference {
        let train = Column::right("loss").unit("train");
        columns.push(Filled::new(train, rows, Best::Neither, |row| row.train_loss, loss));
    }
    let bold = if comparison.objective == Objective::Gap { Best::Lowest } else { Best::Neither };
    columns.push(column("median", bold, median).edited(rows, or_status));
    if with_range {
        columns.push(column("best", Best::Neither, best));
        columns.push(column("worst", Best::Neither, worst).edited(rows, |row, text| {
            if best(row).is_some() {
                or_status(row, text);
            }
        }));
    }
    columns
}

/// Time, the way to the target, memory and effort.
fn costs(comparison: &Comparison, with_range: bool) -> Vec<Filled> {
    let rows = comparison.ranking.as_slice();
    let lowest_if = |fair: bool| if fair { Best::Lowest } else { Best::Neither };
    let (timed, for_target) =
        (comparison.same_hardware(), comparison.objective == Objective::Target);
    let measured = |heading, unit: Unit, best, value: fn(&SummaryRow) -> Option<f64>| {
        let column = Column::right(heading).unit(unit.symbol);
        Filled::new(column, rows, best, value, |value| unit.format(value))
    };
    let to_target = |unit, fair, value: fn(&SummaryRow) -> Option<f64>| {
        let any_reached = rows.iter().any(|row| value(row).is_some());
        measured("target", unit, lowest_if(fair), value).edited(rows, |row, text| {
            if text.is_empty() && row.wall_s.is_some() && any_reached {
                text.push_str("missed");
            }
        })
    };
    let (time, percent) = (comparison.time_unit(), |share: f64| format!("{:.0}", 100.0 * share));

    let mut columns = vec![measured("time", time, lowest_if(timed), |row| row.wall_s)];
    if with_range {
        let column = Column::right("time").unit("±%");
        columns.push(Filled::new(column, rows, Best::Neither, time_spread, percent));
    }
    columns.extend([
        to_target(time, timed && for_target, |row| row.time_to_target_s),
        to_target(Unit::EPOCHS, for_target, |row| row.epochs_to_target),
        measured("memory", comparison.memory_unit(), Best::Lowest, peak_bytes),
    ]);
    if rows.iter().any(|row| effort(row) > Some(0.0)) {
        columns.push(Filled::plain(Column::right("effort").unit("epochs"), rows, effort_text));
    }
    columns
}

fn effort_text(row: &SummaryRow) -> String {
    match effort(row) {
        _ if row.status == Status::Skipped => String::new(),
        Some(epochs) if epochs < 10.0 => rounded(epochs),
        Some(epochs) => format!("{epochs:.0}"),
        None => "?".into(),
    }
}

/// Half the range of the seeds' wall times, over their median.
fn time_spread(row: &SummaryRow) -> Option<f64> {
    let median = row.wall_s.filter(|&median| row.seeds > 1 && median > 0.0)?;
    Some((row.wall_s_max? - row.wall_s_min?) / (2.0 * median))
}

/// The line on what gaps are measured from, and on the target.
fn reference(comparison: &Comparison) -> String {
    let rows = &comparison.ranking;
    let Some((row, value)) = rows.iter().find_map(|row| Some((row, row.reference_loss?))) else {
        return "There is no reference loss, so there are no gaps.".into();
    };
    let mut line =
        format!("Reference loss {} ({})", number::significant(value, 10), row.reference_kind);
    if let Some(target) = comparison.target() {
        line += &match comparison.objective {
            _ if rows.iter().all(|row| row.time_to_target_s.is_none()) => {
                format!("; no median seed reached the target gap of {target:.1e}")
            }
            Objective::Gap => format!("; the target is a gap of {target:.1e}"),
            Objective::Target => {
                format!("; tuned and ranked for the target, a gap of {target:.1e}")
            }
        };
    }
    line + "."
}
