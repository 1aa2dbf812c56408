//! One row of a baseline, set against its twin.

use serde::Serialize;

use super::timing::{Ratios, Timing, is_brief, judge};
use crate::bench::median;
use crate::bench::rows::{Case, RunRow, Status, SummaryRow};

/// Losses closer than this many times their rounding error are the same.
const FLOORS: f64 = 1e3;
/// Without a gap, losses closer than this share of themselves are the same.
const SAME_LOSS: f64 = 1e-10;
/// Bookkeeping that may come and go.
const SPARE_BYTES: f64 = 4096.0;

/// The fault that `--advisory-time` excuses.
pub const TIME: &str = "time";

/// How much worse a row may get. Each is a fraction.
#[derive(Debug, Clone, Copy, Serialize)]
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

/// A row's summary and its runs.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub row: &'a SummaryRow,
    pub runs: &'a [&'a RunRow],
}

/// What became of one row.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub case: Case,
    pub optimizer: String,
    /// What got worse.
    pub worse: Vec<&'static str>,
    /// What could not be judged.
    pub unjudged: Vec<&'static str>,
    pub loss_before: Option<f64>,
    pub loss_now: Option<f64>,
    pub gap_before: Option<f64>,
    pub gap_now: Option<f64>,
    /// A difference of fractions.
    pub accuracy_change: Option<f64>,
    /// Of the calibrated time of a step, for the median seed.
    pub time_ratio: Option<f64>,
    pub memory_ratio: Option<f64>,
    /// Whether it ran with other hyperparameters.
    pub retuned: bool,
    #[serde(skip)]
    pub gap_floor: f64,
    /// Whether the baseline has a result to hold it to.
    #[serde(skip)]
    pub has_result: bool,
}

impl Change {
    pub fn new(old: Side, new: Option<Side>, ratios: &[Ratios], tolerances: Tolerances) -> Self {
        let known = Self {
            case: old.row.case.clone(),
            optimizer: old.row.optimizer.clone(),
            loss_before: old.row.train_loss,
            gap_before: old.row.gap,
            gap_floor: old.row.gap_floor.unwrap_or(0.0),
            has_result: old.row.train_loss.is_some(),
            ..Self::default()
        };
        let Some(new) = new else { return Self { worse: vec!["vanished"], ..known } };
        let (before, now) = (old.row, new.row);
        let (mut worse, mut unjudged) = (faults(old, now, tolerances), Vec::new());
        let finished = |side: Side| side.runs.iter().any(|run| run.status == Status::Ok);
        if finished(old) && finished(new) {
            match judge(ratios, is_brief(old.runs), tolerances.time) {
                Timing::Fine => (),
                Timing::Slower => worse.push(TIME),
                Timing::Open => unjudged.push(TIME),
            }
            unjudged.extend(
                (before.peak_bytes.is_some() && now.peak_bytes.is_none()).then_some("memory"),
            );
        }
        // The baseline broke or was never finished, so there is nothing to hold the row to.
        unjudged.extend((before.status == Status::Failed).then_some("results"));
        let bytes = before.peak_bytes.zip(now.peak_bytes);
        Self {
            worse,
            unjudged,
            loss_now: now.train_loss,
            gap_now: now.gap,
            accuracy_change: before.accuracy.zip(now.accuracy).map(|(before, now)| now - before),
            time_ratio: median(ratios.iter().map(Ratios::own)),
            memory_ratio: bytes.map(|(before, now)| now as f64 / before.max(1) as f64),
            retuned: before.hyperparameters != now.hyperparameters,
            ..known
        }
    }
}

/// What got worse in a row, time aside. Rounding differs between CPUs and a chaotic run amplifies
/// it, so a result may always move as far as the baseline's own worst seed.
fn faults(old: Side, now: &SummaryRow, tolerances: Tolerances) -> Vec<&'static str> {
    let (before, is_ok) = (old.row, now.status == Status::Ok);
    let higher_loss = before.train_loss.is_some_and(|loss| {
        let worst = before.train_loss_max.unwrap_or(loss).max(loss);
        let slack = match before.gap {
            Some(gap) => tolerances.loss * gap.abs() + FLOORS * before.gap_floor.unwrap_or(0.0),
            None => worst - loss + SAME_LOSS * loss.abs(),
        };
        now.train_loss.map_or(is_ok, |now| now.is_nan() || now > worst + slack)
    });
    let lower_accuracy = before.accuracy.is_some_and(|accuracy| {
        let worst = old.runs.iter().filter_map(|run| run.accuracy).fold(accuracy, f64::min);
        now.accuracy.map_or(is_ok, |now| now.is_nan() || now < worst - tolerances.accuracy)
    });
    let more_memory = before.peak_bytes.zip(now.peak_bytes).is_some_and(|(before, now)| {
        now as f64 > before as f64 * (1.0 + tolerances.memory) + SPARE_BYTES
    });
    let checks = [
        (now.diverged > before.diverged, "diverged"),
        (now.status == Status::Failed && before.status != Status::Failed, "failed"),
        (now.status == Status::Skipped && before.status != Status::Skipped, "skipped"),
        (is_ok && now.seeds < before.seeds, "unfinished"),
        (higher_loss, "loss"),
        (lower_accuracy, "accuracy"),
        (more_memory, "memory"),
    ];
    checks.into_iter().filter_map(|(holds, fault)| holds.then_some(fault)).collect()
}
