//! The regression gate: what changed from one output folder to another, and whether that is worse.

use std::collections::{BTreeMap, BTreeSet};

use super::number::{count, significant};
use super::timing::{Ratios, Timing, judge};
use super::{Cell, Column, Table};
use crate::bench::median;
use crate::bench::rows::{Case, Results, RunRow, Status, SummaryRow};

/// How much worse a row may get. Each is a fraction.
#[derive(Debug, Clone, Copy)]
pub struct Tolerances {
    /// Of the calibrated time.
    pub time: f64,
    /// Of the peak memory.
    pub memory: f64,
    /// Of the baseline's gap.
    pub loss: f64,
    /// Of all test samples.
    pub accuracy: f64,
}

/// The gate's answer.
pub struct Changes {
    /// A row for each row of the baseline.
    pub table: Table,
    /// The rows that vanished, broke, or regressed in loss, accuracy or memory.
    pub worse: usize,
    /// The rows that are slower.
    pub slower: usize,
}

/// What got worse in a row, time aside. Rounding differs between CPUs and a chaotic run amplifies
/// it, so a result may always move as far as the baseline's own worst seed.
fn faults(
    old: &SummaryRow,
    new: &SummaryRow,
    old_runs: &[&RunRow],
    tolerances: Tolerances,
) -> Vec<&'static str> {
    /// Losses closer than this many rounding floors are the same.
    const FLOORS: f64 = 1e3;
    /// Bookkeeping that may come and go.
    const SPARE_BYTES: f64 = 4096.0;
    let higher_loss = old.train_loss.zip(new.train_loss).is_some_and(|(before, after)| {
        let slack =
            tolerances.loss * old.gap.unwrap_or(0.0).abs() + FLOORS * old.gap_floor.unwrap_or(0.0);
        after > old.train_loss_max.unwrap_or(before).max(before) + slack
    });
    let lower_accuracy = old.accuracy.is_some_and(|before| {
        let worst = old_runs.iter().filter_map(|run| run.accuracy).fold(before, f64::min);
        new.accuracy.is_some_and(|after| after < worst - tolerances.accuracy)
    });
    let more_memory = old.peak_bytes.zip(new.peak_bytes).is_some_and(|(before, after)| {
        after as f64 > before as f64 * (1.0 + tolerances.memory) + SPARE_BYTES
    });
    let checks = [
        (new.diverged > old.diverged, "diverged"),
        (new.status == Status::Failed && old.status != Status::Failed, "failed"),
        (new.status == Status::Skipped && old.status != Status::Skipped, "skipped"),
        (higher_loss, "loss"),
        (lower_accuracy, "accuracy"),
        (more_memory, "memory"),
    ];
    checks.into_iter().filter_map(|(holds, fault)| holds.then_some(fault)).collect()
}

fn runs_by_row(results: &Results) -> BTreeMap<(&Case, &str), Vec<&RunRow>> {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    results
        .runs
        .iter()
        .for_each(|run| rows.entry((&run.case, run.optimizer.as_str())).or_default().push(run));
    rows
}

/// Sets each row of `baseline` against its twin in `current`.
pub fn compare(baseline: &Results, current: &Results, tolerances: Tolerances) -> Changes {
    let figures = ["gap before", "gap now", "accuracy", "time", "memory"].map(Column::right);
    let mut table = Table::new(
        [Column::left("case"), Column::left("optimizer")]
            .into_iter()
            .chain(figures)
            .chain([Column::left("verdict")]),
    );
    let (old_runs, times) = (runs_by_row(baseline), Ratios::by_row(&baseline.runs, &current.runs));
    let twins: BTreeMap<_, _> =
        current.summary.iter().map(|row| ((&row.case, row.optimizer.as_str()), row)).collect();
    let cases: BTreeSet<&Case> = baseline.summary.iter().map(|row| &row.case).collect();
    let (mut worse, mut slower, mut open, mut retuned) = (0, 0, 0, 0);
    let gap = |row: &SummaryRow| {
        row.gap.map(|gap| super::number::gap(gap, row.gap_floor.unwrap_or(0.0))).unwrap_or_default()
    };
    let percent = |ratio: Option<f64>| {
        ratio.map(|ratio| format!("{:+.1}%", 100.0 * (ratio - 1.0))).unwrap_or_default()
    };
    for old in &baseline.summary {
        let key = (&old.case, old.optimizer.as_str());
        let label = [vec![old.case.task.clone()], old.case.distinctions(cases.iter().copied())]
            .concat()
            .join(" ");
        let mut cells = vec![label, old.optimizer.clone(), gap(old)];
        let Some(new) = twins.get(&key) else {
            worse += 1;
            cells.resize(7, String::new());
            table.row(
                cells.into_iter().map(Cell::from).chain([Cell::from("WORSE: vanished").bold(true)]),
            );
            continue;
        };
        let before = old_runs.get(&key).map_or(&[][..], Vec::as_slice);
        let ratios = times.get(&key).map_or(&[][..], Vec::as_slice);
        let mut faults = faults(old, new, before, tolerances);
        let timing = old
            .wall_s
            .filter(|_| old.status == Status::Ok)
            .map_or(Timing::Fine, |seconds| judge(ratios, seconds, tolerances.time));
        worse += usize::from(!faults.is_empty());
        slower += usize::from(timing == Timing::Slower);
        open += usize::from(timing == Timing::Open && faults.is_empty());
        retuned += usize::from(old.hyperparameters != new.hyperparameters);
        faults.extend((timing == Timing::Slower).then_some("time"));
        let verdict = match timing {
            _ if !faults.is_empty() => format!("WORSE: {}", faults.join(", ")),
            Timing::Open => "time unclear".into(),
            _ => "ok".into(),
        };
        cells.extend([
            gap(new),
            percent(old.accuracy.zip(new.accuracy).map(|(before, after)| 1.0 + (after - before))),
            percent(median(ratios.iter().map(Ratios::own))),
            percent(
                old.peak_bytes
                    .zip(new.peak_bytes)
                    .map(|(before, after)| after as f64 / before.max(1) as f64),
            ),
        ]);
        table.row(
            cells.into_iter().map(Cell::from).chain([Cell::from(verdict).bold(!faults.is_empty())]),
        );
    }
    let threshold = significant(100.0 * tolerances.time, 2);
    table.caption(format!(
        "Changes from the baseline. Time is calibrated, and its threshold is {threshold}%."
    ));
    if open > 0 {
        table.note(format!(
            "Noise leaves the time of {} open. More --repeats or --seeds would settle it.",
            count(open, "row")
        ));
    }
    if retuned > 0 {
        table.note(format!(
            "{} ran with other hyperparameters; `rmo bench --baseline` keeps the baseline's.",
            count(retuned, "row")
        ));
    }
    table.note(match (worse, slower) {
        (0, 0) => "No regression.".into(),
        _ => format!(
            "Regression: {} worse in results or memory, and {} slower.",
            count(worse, "row"),
            count(slower, "row")
        ),
    });
    table.drop_empty_columns();
    Changes { table, worse, slower }
}
