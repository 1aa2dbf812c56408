//! What tuning and training minimise. Both judge a run by [`Arena::assess`].

use std::ops::ControlFlow;

use super::marks::{MARKS, Passed};
use super::{Arena, Assessment, Objective, Reference, Run, Running};
use crate::manifold::Point;
use crate::optimizer::{Budget, Method, Settings};

/// The progress at which a run that is still worse than its start is given up.
const HOPELESS_AFTER: f64 = 0.5;

impl Arena {
    /// Runs every instance off the clock, and judges the mean loss by the arena's objective.
    /// A hopeless run ends early.
    pub fn assess(&self, method: &Method, settings: &Settings, seed: u64) -> Assessment {
        if let Some(assessment) = self.delegate.as_ref().and_then(|run| run(method, settings, seed))
        {
            return assessment;
        }
        let runs = self.runs(method, settings, seed).zip(self.optima());
        let runs: Vec<(Run, Passed)> =
            runs.map(|(run, optimum)| (run, attempt(run, optimum))).collect();
        self.judge(&runs, &self.reference)
    }

    /// The same for the one instance that a seed picks.
    pub fn assess_one(&self, method: &Method, settings: &Settings, seed: u64) -> Assessment {
        let (task, optimum) = self.instance(seed);
        let run = Run { task, method, settings, workload: self.workload, seed };
        self.judge(&[(run, attempt(run, &optimum))], &optimum)
    }

    /// The same for one run on an arena of one instance, with the point at which it ended.
    pub(super) fn assess_run(&self, run: Run) -> (Assessment, Point) {
        let runs = [(run, attempt(run, &self.reference))];
        (self.judge(&runs, &self.reference), runs[0].1.end().1.clone())
    }

    fn judge(&self, runs: &[(Run, Passed)], reference: &Reference) -> Assessment {
        let mean = |figure: &dyn Fn(&Run, &Passed) -> f64| {
            runs.iter().map(|(run, passed)| figure(run, passed)).sum::<f64>() / runs.len() as f64
        };
        let at_mark = |mark: usize| {
            let loss = mean(&|run, passed| match &passed.at(mark).1 {
                point if point.is_finite() => run.task.train_loss(point),
                _ => f64::NAN,
            });
            let work = mean(&|_, passed| passed.at(mark).0.epochs);
            (reference.score(loss), work)
        };
        let (gap, epochs) = at_mark(MARKS.len());
        let floor = reference.floor();
        let goal = match self.objective {
            Objective::Target if reference.is_known() => self.target.max(floor),
            _ => floor,
        };
        // Each line is below all values of the one before it.
        let cost = match gap {
            gap if gap > goal => gap.ln(),
            gap if gap > 0.0 || goal > floor => {
                let work = work_to_reach(goal, (gap, epochs), at_mark);
                goal.ln() + (work / self.max_epochs().max(epochs)).max(MIN_WORK_SHARE).ln()
            }
            gap => floor.ln() + MIN_WORK_SHARE.ln() - (-gap / floor).ln(),
        };
        let checksum = mean(&|_, passed| passed.at(MARKS.len()).1.iter().sum());
        Assessment { cost, gap, epochs: epochs * runs.len() as f64, checksum }
    }

    /// The work against which that of reaching the goal is measured. It is the same for all runs.
    fn max_epochs(&self) -> f64 {
        /// More than a budget in seconds holds.
        const UNKNOWN: f64 = 1e6;
        /// A step may take a full gradient, or the several of a line search.
        const PER_STEP: f64 = 10.0;
        match self.workload.budget {
            Budget::Epochs(epochs) => epochs,
            Budget::Steps(steps) => PER_STEP * steps as f64,
            Budget::Seconds(_) => UNKNOWN,
        }
    }
}

/// Less work than this share of the budget is no better.
const MIN_WORK_SHARE: f64 = 1e-9;

/// Runs to the end, unless a batch's loss blows up or half the budget brings no progress.
fn attempt(run: Run, reference: &Reference) -> Passed {
    let start_loss =
        reference.loss + if reference.is_known() { reference.initial_gap } else { 0.0 };
    // Starts differ from seed to seed, so only a loss well above the typical one counts.
    let too_high = start_loss + reference.initial_gap.max(reference.floor());
    let mut is_checked = false;
    let mut is_hopeless = |running: &Running| {
        let is_due = !is_checked && running.oracle.progress() >= HOPELESS_AFTER;
        is_checked |= is_due;
        let batch_loss = running.oracle.last_loss;
        let blown_up = batch_loss > too_high && reference.is_diverged(batch_loss);
        (blown_up || (is_due && batch_loss > too_high))
            && run.task.train_loss(&running.solution()) > too_high
    };
    let mut passed = Passed::new(run.task.manifold().shape());
    let end = run.watch(|running| {
        passed.observe(running);
        if is_hopeless(running) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    passed.finish(&end);
    passed
}

/// The epochs after which the gap is within `goal`, given that it is at the `end`. It bisects the
/// marks, and between two of them takes the gap to fall geometrically.
fn work_to_reach(goal: f64, end: (f64, f64), at_mark: impl Fn(usize) -> (f64, f64)) -> f64 {
    let (mut before, mut after) = ((0, at_mark(0)), (MARKS.len(), end));
    if before.1.0 <= goal {
        return 0.0;
    }
    while after.0 - before.0 > 1 {
        let middle = usize::midpoint(before.0, after.0);
        match at_mark(middle) {
            point @ (gap, _) if gap <= goal => after = (middle, point),
            point => before = (middle, point),
        }
    }
    let ((_, (high, early)), (_, (low, late))) = (before, after);
    let share = (high / goal).ln() / (high / low).ln();
    early + (late - early) * if share.is_finite() { share } else { 1.0 }
}
