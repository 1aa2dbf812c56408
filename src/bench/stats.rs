//! From the seeds of one optimizer to its row in the summary.

use std::collections::BTreeSet;

use super::rows::{RunRow, Status, SummaryRow};
use crate::optimizer::Stop;

/// The median, if there are values and it is finite.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let (lower, upper) = (*values.get(values.len().checked_sub(1)? / 2)?, values[values.len() / 2]);
    Some(if lower == upper { lower } else { 0.5 * (lower + upper) })
        .filter(|median| median.is_finite())
}

/// `others` with the figures of a summary that come from the runs. A diverged seed has the worst value of each
/// result, so it pulls the median its way and is never dropped.
pub fn summarize(runs: &[RunRow], others: SummaryRow) -> SummaryRow {
    let ran = || runs.iter().filter(|run| matches!(run.status, Status::Ok | Status::Diverged));
    let result = |figure: &dyn Fn(&RunRow) -> Option<f64>, worst: f64| {
        median(ran().map(|run| figure(run).unwrap_or(worst)))
    };
    let cost = |figure: fn(&RunRow) -> Option<f64>| median(ran().filter_map(figure));
    let extreme = |figure: fn(&RunRow) -> Option<f64>, pick: fn(f64, f64) -> f64| {
        ran().filter_map(figure).reduce(pick)
    };
    let troubles = [Status::Failed, Status::Diverged, Status::Skipped];
    let trouble = troubles.iter().find_map(|status| runs.iter().find(|run| run.status == *status));
    let names: BTreeSet<&String> = runs.iter().flat_map(|run| run.metrics.keys()).collect();
    // Which way a task's own metric is better is not known here, so these are of the finished seeds.
    let metric = |name: &String| {
        Some((name.clone(), median(ran().filter_map(|run| run.metrics.get(name).copied()))?))
    };
    let worst_last =
        [Stop::Budget, Stop::LineSearchFailed, Stop::Diverged].map(|stop| stop.to_string());
    let severity = |stop: &&String| worst_last.iter().position(|known| known == *stop);
    let (steps, wall_s) = (cost(|run| run.steps.map(|steps| steps as f64)), cost(|run| run.wall_s));
    SummaryRow {
        status: trouble.map_or(Status::Ok, |run| run.status),
        reason: trouble.map(|run| run.reason.clone()).unwrap_or_default(),
        seeds: ran().count(),
        diverged: ran().filter(|run| run.status == Status::Diverged).count(),
        steps,
        epochs: cost(|run| run.epochs),
        train_loss: result(&|run| run.train_loss, f64::INFINITY),
        train_loss_min: extreme(|run| run.train_loss, f64::min),
        train_loss_max: extreme(|run| run.train_loss, f64::max),
        test_loss: result(&|run| run.test_loss, f64::INFINITY),
        gap: result(&|run| run.gap, f64::INFINITY),
        accuracy: result(&|run| run.accuracy, f64::NEG_INFINITY),
        wall_s,
        wall_s_min: extreme(|run| run.wall_s, f64::min),
        wall_s_max: extreme(|run| run.wall_s, f64::max),
        step_us: wall_s
            .zip(steps.filter(|steps| *steps > 0.0))
            .map(|(seconds, steps)| 1e6 * seconds / steps),
        time_to_target_s: result(&|run| run.time_to_target_s, f64::INFINITY),
        peak_bytes: cost(|run| run.peak_bytes.map(|bytes| bytes as f64)).map(|bytes| bytes as u64),
        metrics: names.into_iter().filter_map(metric).collect(),
        epochs_to_target: result(&|run| run.epochs_to_target, f64::INFINITY),
        gradient_norm: result(&|run| run.gradient_norm, f64::INFINITY),
        oracle_s: cost(|run| run.oracle_s),
        stop: ran().map(|run| &run.stop).max_by_key(severity).cloned().unwrap_or_default(),
        ..others
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summarize(runs: &[RunRow]) -> SummaryRow {
        super::summarize(runs, SummaryRow::default())
    }

    fn seeds(gaps: &[Option<f64>]) -> Vec<RunRow> {
        let status = |gap: Option<f64>| if gap.is_some() { Status::Ok } else { Status::Diverged };
        gaps.iter().map(|&gap| RunRow { gap, status: status(gap), ..RunRow::default() }).collect()
    }

    #[test]
    fn diverged_seeds_rank_last_in_the_median() {
        let summary = summarize(&seeds(&[Some(3.0), None, Some(1.0), None, Some(2.0)]));
        assert_eq!(
            (summary.gap, summary.diverged, summary.status),
            (Some(3.0), 2, Status::Diverged)
        );
        assert_eq!(summarize(&seeds(&[Some(1.0), None, None])).gap, None);
        assert_eq!(summarize(&seeds(&[Some(1.0), Some(2.0)])).gap, Some(1.5));
    }
}
