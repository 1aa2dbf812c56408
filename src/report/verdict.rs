//! Which optimizer won, and whether that would hold under other seeds and more tuning.
//!
//! `just verdict` measures how often it does.

use std::collections::HashMap;

use super::comparison::{Comparison, Objective, effort};
use super::number::{self, significant};
use crate::bench::median;
use crate::bench::rows::{Division, Results, Status, SummaryRow};

/// The factor by which a winner's median must beat every other. More trials commonly gain a rival
/// a factor of 1.2, and other seeds as much again.
const MARGIN: f64 = 1.5;

/// Where methods converge linearly, tuning moves a gap by decades. So the margin is also at least
/// this share of the decades that the rival gained from the start.
const MARGIN_OF_DECADES: f64 = 0.05;

/// Two runs of each of two equal methods fall apart by chance one time in three. They need this margin.
const MARGIN_OF_TWO_RUNS: f64 = 10.0;

/// Losses that differ by no more than this many times their rounding error tie.
const NOISE: f64 = 10.0;

/// Preparation is "far more" than another row's from this factor on.
const FAR_MORE_EFFORT: f64 = 3.0;

/// Work differs from this factor on. A budget in epochs leaves less than this unspent.
const UNEQUAL_WORK: f64 = 1.25;

/// The most optimizers that a sentence names before it counts them instead.
const MAX_NAMED: usize = 4;

/// What a case shows.
pub struct Verdict<'a> {
    /// The optimizer that is called best.
    pub winner: Option<&'a str>,
    /// The finding, and what a reader must know in order to weigh it.
    pub text: String,
}

/// The summary, with `best` set on the rows that the verdict calls best.
pub fn marked(results: &Results) -> Vec<SummaryRow> {
    let comparisons = Comparison::all(results);
    let winners: HashMap<_, _> =
        comparisons.iter().map(|each| (each.case, verdict(each).winner)).collect();
    let mark = |row: &SummaryRow| SummaryRow {
        best: winners[&row.case] == Some(&row.optimizer),
        ..row.clone()
    };
    results.summary.iter().map(mark).collect()
}

pub fn verdict<'a>(comparison: &Comparison<'a>) -> Verdict<'a> {
    let undecided = |text: String| Verdict { winner: None, text };
    let (leader, others) = (comparison.ranking[0], &comparison.ranking[1..]);
    if leader.status != Status::Ok || comparison.final_excess(leader).is_infinite() {
        return undecided("No winner: no optimizer finished every seed.".into());
    }
    let rivals: Vec<_> =
        others.iter().copied().filter(|row| row.train_loss_min.is_some()).collect();
    if rivals.is_empty() {
        let name = &leader.optimizer;
        return undecided(format!("Only {name} finished, so there is nothing to compare it with."));
    }
    if let Some(reason) = why_nothing_can_win(comparison, leader) {
        return undecided(format!("No winner: {reason}."));
    }

    let doubt = doubt(comparison, leader, &rivals);
    let winner = doubt.is_none().then_some(leader.optimizer.as_str());
    let finding = doubt.unwrap_or_else(|| {
        let measure = match comparison.objective {
            Objective::Gap => "",
            Objective::Target => " in the work to reach the target",
        };
        format!(
            "{} is best{measure}: its worst seed beats every other row's best.",
            leader.optimizer
        )
    });
    let caveats =
        [more_effort(leader, &rivals), nothing_tuned(comparison), unequal_work(comparison, leader)];
    let sentences = Vec::from_iter([finding].into_iter().chain(caveats.into_iter().flatten()));
    Verdict { winner, text: sentences.join(" ") }
}

fn why_nothing_can_win(comparison: &Comparison, leader: &SummaryRow) -> Option<&'static str> {
    let noise = NOISE * comparison.floor;
    if let Some(start) = comparison.start() {
        let end = comparison.level(leader.gap, leader.train_loss)?;
        let has_improved = start - end > noise;
        // A search that found nothing lower does not show that there is nothing.
        let knows_optimum = comparison.has_reference && leader.reference_kind != "best-found";
        if !has_improved && knows_optimum && start <= noise {
            return Some("the start is already optimal");
        } else if !has_improved {
            return Some("no optimizer improved on the start");
        }
    }
    comparison.cost(leader).is_infinite().then_some("no optimizer reached the target")
}

/// Why the leader cannot be called best, if it cannot.
fn doubt(comparison: &Comparison, leader: &SummaryRow, rivals: &[&SummaryRow]) -> Option<String> {
    let those = |test: &dyn Fn(&SummaryRow) -> bool| {
        Some(Vec::from_iter(rivals.iter().copied().filter(|row| test(row))))
            .filter(|v| !v.is_empty())
    };
    let (lead, for_gap) = (comparison.cost(leader), comparison.objective == Objective::Gap);
    let noise = if for_gap { NOISE * comparison.floor } else { 0.0 };
    let ties = |row: &SummaryRow| row.status == Status::Ok && comparison.cost(row) - lead <= noise;
    if let Some(tied) = those(&ties) {
        let level = match comparison.level(leader.gap, None) {
            _ if !for_gap => "on the work to reach the target".into(),
            Some(gap) if gap.abs() <= noise => "at rounding error".into(),
            _ => format!("on the {}", comparison.level_name()),
        };
        return Some(format!("{} tie {level}.", names(&[vec![leader], tied].concat())));
    }

    let leads = match comparison.objective {
        Objective::Gap => {
            format!("{} has the lowest median {}", leader.optimizer, comparison.level_name())
        }
        Objective::Target => format!("{} reached the target with the least work", leader.optimizer),
    };
    if leader.seeds < 2 || rivals.iter().any(|row| row.seeds < 2) {
        return Some(format!("{leads}, but one seed cannot support a ranking."));
    }
    let own_runs = comparison.distinct_runs(&leader.optimizer);
    let runs = |row: &SummaryRow| own_runs.max(comparison.distinct_runs(&row.optimizer));
    if let Some(constant) = those(&|row| runs(row) < 2) {
        let others = names(&constant);
        return Some(format!(
            "{leads}, but its seeds all gave the same run, as did those of {others}, \
             and one run cannot support a ranking."
        ));
    }
    let costs = |row: &SummaryRow| {
        Vec::from_iter(comparison.runs_of(&row.optimizer).map(|run| comparison.run_cost(run)))
    };
    let worst = costs(leader).into_iter().fold(lead, f64::max);
    if let Some(close) = those(&|row| costs(row).iter().any(|&cost| cost <= worst)) {
        return Some(format!("{leads}, but the seeds do not separate it from {}.", names(&close)));
    }
    let margin = |row: &SummaryRow| {
        let start = comparison.start().filter(|_| for_gap).map(|at| comparison.excess(Some(at)));
        let of_decades =
            start.map_or(1.0, |at| (at / comparison.cost(row)).powf(MARGIN_OF_DECADES));
        of_decades.max(if runs(row) == 2 { MARGIN_OF_TWO_RUNS } else { MARGIN })
    };
    let close = those(&|row| comparison.cost(row) < margin(row) * lead)?;
    Some(format!(
        "{leads}, but its lead over {} is small enough for other seeds or more tuning to overturn.",
        names(&close)
    ))
}

/// Sets the leader's preparation against the runner-up's, or else against that of the median row.
fn more_effort(leader: &SummaryRow, rivals: &[&SummaryRow]) -> Option<String> {
    let own = effort(leader)?;
    let optimizers = || rivals.iter().filter(|row| row.division.is_some());
    let runner_up =
        optimizers().next().and_then(|row| Some((effort(row)?, row.optimizer.as_str())));
    let prepared = optimizers().filter_map(|row| effort(row)).filter(|&epochs| epochs > 0.0);
    let typical = median(prepared).map(|epochs| (epochs, "the median tuned rival"));
    let far_less = |&(epochs, _): &(f64, &str)| own > 0.0 && own >= FAR_MORE_EFFORT * epochs;
    let (epochs, other) = runner_up.into_iter().chain(typical).find(far_less)?;
    Some(format!(
        "{} had far more effort: {own:.0} epochs of tuning or training, against {epochs:.0} for {other}.",
        leader.optimizer
    ))
}

fn nothing_tuned(comparison: &Comparison) -> Option<String> {
    let untouched = |row: &&SummaryRow| row.division <= Some(Division::Untuned);
    let sentence = "Nothing was tuned on this case, so this compares settings and not methods.";
    comparison.ranking.iter().all(untouched).then(|| sentence.into())
}

/// A budget of steps lets a step cost anything.
fn unequal_work(comparison: &Comparison, leader: &SummaryRow) -> Option<String> {
    comparison.case.budget.trim_end_matches('s').ends_with("step").then_some(())?;
    let stepped =
        comparison.ranking.iter().filter(|row| row.status == Status::Ok && row.steps > Some(0.0));
    let work = stepped.filter_map(|row| row.epochs);
    let (least, most) = (work.clone().reduce(f64::min)?, work.reduce(f64::max)?);
    (most > UNEQUAL_WORK * least).then_some(format!(
        "The work differed under this budget of steps, from {} to {} epochs; {} used {}.",
        significant(least, 3),
        significant(most, 3),
        leader.optimizer,
        significant(leader.epochs?, 3),
    ))
}

fn names(rows: &[&SummaryRow]) -> String {
    if rows.len() > MAX_NAMED {
        return format!("{} optimizers", rows.len());
    }
    number::list(rows.iter().map(|row| row.optimizer.as_str()))
}
