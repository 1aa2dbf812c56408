//! Which optimizer won, and whether the seeds support that.

use super::comparison::{Comparison, best_gap, worst_gap};
use super::number;
use crate::bench::rows::{Results, Status, SummaryRow};

/// The most optimizers that a sentence names before it counts them instead.
const MOST_NAMED: usize = 4;

/// The summary, with `best` set on the rows that the verdict calls best.
pub fn marked(results: &Results) -> Vec<SummaryRow> {
    let mut summary = results.summary.clone();
    for comparison in Comparison::all(results) {
        let leader = &comparison.ranking[0].optimizer;
        let wins = verdict(&comparison).starts_with(&format!("{leader} is best"));
        for row in summary.iter_mut().filter(|row| row.case == *comparison.case) {
            row.best = wins && row.optimizer == *leader;
        }
    }
    summary
}

/// One sentence on the winner. A row is best only if its worst seed beats every other row's best.
pub fn verdict(comparison: &Comparison) -> String {
    let score = |gap| comparison.score(gap);
    let (leader, others) = (comparison.ranking[0], &comparison.ranking[1..]);
    let name = &leader.optimizer;
    if leader.status != Status::Ok || score(leader.gap).is_infinite() {
        return "No winner: no optimizer finished every seed.".into();
    }
    let rivals: Vec<_> = others.iter().copied().filter(|row| best_gap(row).is_some()).collect();
    if rivals.is_empty() {
        return format!("Only {name} finished, so there is nothing to compare it with.");
    }

    let ties = |row: &&SummaryRow| row.status == Status::Ok && score(row.gap) == score(leader.gap);
    let tied: Vec<_> = comparison.ranking.iter().copied().filter(ties).collect();
    if tied.len() > 1 {
        let level = if score(leader.gap) == 0.0 { "at rounding error" } else { "on the gap" };
        return format!("{} tie {level}{}.", names(&tied), soonest(comparison, &tied));
    }
    if leader.seeds < 2 || rivals.iter().any(|row| row.seeds < 2) {
        return format!("{name} has the lowest gap, but one seed cannot support a ranking.");
    }

    let overlaps = |row: &&SummaryRow| score(best_gap(row)) <= score(worst_gap(leader));
    match rivals.into_iter().filter(overlaps).collect::<Vec<_>>().as_slice() {
        [] => format!("{name} is best: its worst seed beats every other row's best."),
        close => format!(
            "{name} has the lowest median gap, but the seeds do not separate it from {}.",
            names(close)
        ),
    }
}

/// The clause on which of the `tied` rows reached the target first, by the same rule of seeds.
fn soonest(comparison: &Comparison, tied: &[&SummaryRow]) -> String {
    let (first, others) = (tied[0], &tied[1..]);
    let Some(time) = first.time_to_target_s.filter(|_| comparison.same_hardware()) else {
        return String::new();
    };
    if others[0].time_to_target_s == Some(time) {
        return String::new();
    }
    let times = |row: &SummaryRow| -> Vec<f64> {
        let runs = comparison.runs_of(&row.optimizer);
        runs.map(|run| run.time_to_target_s.unwrap_or(f64::INFINITY)).collect()
    };
    let slowest = times(first).into_iter().reduce(f64::max).unwrap_or(f64::INFINITY);
    let support = if first.seeds < 2 {
        "on one seed only"
    } else if others.iter().flat_map(|row| times(row)).all(|other| slowest < other) {
        "on every seed"
    } else {
        "but seeds overlap"
    };
    format!("; of them, {} reached the target soonest, {support}", first.optimizer)
}

fn names(rows: &[&SummaryRow]) -> String {
    if rows.len() > MOST_NAMED {
        return format!("{} optimizers", rows.len());
    }
    number::list(rows.iter().map(|row| row.optimizer.as_str()))
}
