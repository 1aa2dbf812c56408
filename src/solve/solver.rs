//! Chooses the way to a task's answer, and judges whether it got there.

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::anderson::{self, Iterate};
use super::descent::Descent;
use super::file::{self, Start};
use crate::manifold::Point;
use crate::optimizer::{self, Method, Settings, StepSize, Stop};
use crate::task::{Optimum, Problem, Scores, Solution, Strategy, Task};
use crate::{Error, Result, run};

/// The rounding error of a gradient, as a share of its task's [unit](Task::unit).
const GRADIENT_ROUNDING: f64 = 1e-13;

/// The largest bound that certifies an optimum, as a share of the loss.
pub const CERTIFIED: f64 = 1e-7;

/// What to ask of [`solve`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// The norm of the full Riemannian gradient that counts as converged. It is multiplied by the
    /// task's [unit](Task::unit) if that is below 1.
    pub tolerance: f64,
    /// The most full gradients to spend.
    pub epochs: f64,
    /// An optimizer in place of the task's own choice, with any settings that differ from its defaults.
    pub optimizer: Option<(Method, Settings)>,
    /// An earlier solution to start from.
    pub start: Option<Start>,
    /// The seed of the start, where that is random.
    pub seed: u64,
    /// Asked after each step, from any thread. Once it holds, solving ends without converging.
    pub is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            tolerance: 1e-8,
            epochs: 10_000.0,
            optimizer: None,
            start: None,
            seed: 0,
            is_cancelled: Arc::new(|| false),
        }
    }
}

/// What [`solve`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Solved {
    /// The solution of each instance. Most tasks have one.
    pub solutions: Vec<Solution>,
    /// The mean training loss.
    pub loss: f64,
    /// The largest norm of a full Riemannian gradient.
    pub gradient_norm: f64,
    /// Whether every instance met the tolerance.
    pub converged: bool,
    /// A bound on how far `loss` is above the optimum, if the task has certificates.
    pub suboptimality: Option<f64>,
    /// The time of solving alone.
    pub seconds: f64,
    /// The time of setting the task up, if the caller has measured it.
    pub setup_seconds: Option<f64>,
    /// The most full gradients that an instance took.
    pub epochs: f64,
    /// The optimizer's name, `closed-form` or `fixed-point`.
    pub method: String,
    /// Why an optimizer stopped short of the tolerance, if one did.
    pub stop: Option<Stop>,
    points: Vec<Point>,
    /// The mean [rounding error](Task::rounding_error) of the losses.
    rounding_error: f64,
}

impl Solved {
    /// Whether a certificate shows this to be the global optimum, to within a negligible
    /// share of the loss or within rounding error.
    pub fn is_certified(&self) -> bool {
        let negligible = self.rounding_error.max(CERTIFIED * self.loss.abs());
        self.suboptimality.is_some_and(|bound| bound <= negligible)
    }

    /// The task's other figures, such as its test loss and accuracy, as means over the instances.
    pub fn scores(&self, problem: &Problem) -> Vec<(&'static str, f64)> {
        let named = |Scores { test_loss, accuracy, metrics }| {
            let usual = [("test_loss", test_loss), ("accuracy", accuracy)].into_iter();
            Vec::from_iter(usual.filter_map(|(name, value)| Some((name, value?))).chain(metrics))
        };
        let pairs = problem.instances.par_iter().zip(&self.points);
        let each: Vec<_> = pairs.map(|(task, point)| named(task.scores(point))).collect();
        let mean = |name| {
            let values = each.iter().flatten().filter(|(other, _)| *other == name);
            (name, values.map(|(_, value)| value).sum::<f64>() / each.len() as f64)
        };
        each[0].iter().map(|(name, _)| mean(*name)).collect()
    }

    /// Replaces the file at `path`, whole or not at all.
    pub fn write(&self, path: &std::path::Path) -> Result<()> {
        let Self { loss, gradient_norm, seconds, epochs, .. } = *self;
        let numbers = [
            ("loss", loss),
            ("gradient_norm", gradient_norm),
            ("seconds", seconds),
            ("epochs", epochs),
        ];
        let optional =
            [("setup_seconds", self.setup_seconds), ("suboptimality", self.suboptimality)];
        let given = optional.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let numbers = numbers.into_iter().chain(given);
        file::write(path, &self.solutions, &self.method, self.converged, numbers)
    }
}

/// Minimises each instance of a problem on the threads of rayon's current pool.
///
/// Failing to converge is no error: see [`Solved::converged`].
pub fn solve(problem: &Problem, request: &Request) -> Result<Solved> {
    request.validate(problem.task())?;
    let count = problem.instances.len();
    let start_of = |(index, task): (usize, &Arc<dyn Task>)| {
        request.start.as_ref().map(|start| start.point(&**task, index, count)).transpose()
    };
    let starts: Vec<_> =
        problem.instances.iter().enumerate().map(start_of).collect::<Result<_>>()?;
    let clock = Instant::now();
    let each = problem.instances.par_iter().zip(starts);
    let outcomes: Vec<Outcome> =
        each.map(|(task, start)| request.minimise(&**task, start)).collect::<Result<_>>()?;
    let seconds = clock.elapsed().as_secs_f64();

    let pairs = || problem.instances.iter().zip(&outcomes);
    let failed = pairs().find(|(task, outcome)| !request.accepts(&***task, &outcome.end));
    let largest = |figure: fn(&Outcome) -> f64| {
        outcomes.iter().map(|outcome| figure(outcome).abs()).max_by(f64::total_cmp).unwrap_or(0.0)
    };
    Ok(Solved {
        solutions: pairs().map(|(task, outcome)| task.solution(&outcome.end.point)).collect(),
        loss: outcomes.iter().map(|outcome| outcome.end.loss).sum::<f64>() / count as f64,
        gradient_norm: largest(|outcome| outcome.end.gradient.norm()),
        suboptimality: pairs()
            .map(|(task, outcome)| Some(suboptimality(&**task, &outcome.end)? / count as f64))
            .sum(),
        rounding_error: pairs()
            .map(|(task, outcome)| task.rounding_error(&outcome.end.point) / count as f64)
            .sum(),
        converged: failed.is_none(),
        seconds,
        setup_seconds: None,
        epochs: largest(|outcome| outcome.epochs),
        method: outcomes[0].method.clone(),
        stop: failed.and_then(|(_, outcome)| outcome.stop),
        points: outcomes.iter().map(|outcome| outcome.end.point.clone()).collect(),
    })
}

fn suboptimality(task: &dyn Task, end: &Iterate) -> Option<f64> {
    match task.strategy() {
        Strategy::FixedPoint(iteration) => Some(iteration.certificate(&end.point, &end.gradient)),
        _ => task.suboptimality(&end.point),
    }
}

/// The built-in optimizer that a task names.
pub fn built_in(name: &str) -> Result<Method> {
    let methods = [optimizer::built_in(), vec![optimizer::classical()]].concat();
    let found = methods.iter().find(|method| method.name == name).cloned();
    found.ok_or_else(|| Error::unknown("optimizer", name, methods.iter().map(|m| &*m.name)))
}

/// Where the work on one instance ended.
struct Outcome {
    end: Iterate,
    epochs: f64,
    method: String,
    stop: Option<Stop>,
}

impl Request {
    fn validate(&self, task: &dyn Task) -> Result<()> {
        for (name, value) in [("tolerance", self.tolerance), ("epochs", self.epochs)] {
            if !(value > 0.0 && value.is_finite()) {
                return Err(Error::input(format!(
                    "--{name} must be a positive number, not {value}"
                )));
            }
        }
        let Some((method, settings)) = &self.optimizer else { return Ok(()) };
        let untrained = method.step_size == StepSize::Learned && *settings == Settings::default();
        let cause = method.unsupported(task).or(untrained.then(|| "it needs training".into()));
        cause.map_or(Ok(()), |cause| {
            Err(Error::input(format!("`{}` cannot solve this task: {cause}", method.name)))
        })
    }

    /// The norm of the gradient to aim for. In small units any point would meet a fixed one.
    fn target(&self, task: &dyn Task) -> f64 {
        self.tolerance * task.unit().min(1.0)
    }

    /// In large units rounding hides the target, and the tolerance is then relative.
    fn accepts(&self, task: &dyn Task, end: &Iterate) -> bool {
        let reachable = self.tolerance.min(GRADIENT_ROUNDING) * task.unit();
        end.loss.is_finite() && end.gradient.norm() <= self.target(task).max(reachable)
    }

    fn minimise(&self, task: &dyn Task, start: Option<Point>) -> Result<Outcome> {
        let outcome =
            |end, epochs, method: &str| Outcome { end, epochs, method: method.into(), stop: None };
        let usual_start =
            |start: Option<Point>| start.unwrap_or_else(|| run::start(task, self.seed));
        if let Some((method, settings)) = &self.optimizer {
            return Ok(self.descend(
                [task, task],
                (method, settings.clone()),
                usual_start(start),
                0.0,
            ));
        }
        let descend = |on, name, start, spent| {
            Ok(self.descend([task, on], (&built_in(name)?, Settings::default()), start, spent))
        };
        if let Optimum::At(point) = task.optimum() {
            return Ok(outcome(Iterate::at(task, point), 0.0, "closed-form"));
        }
        match &task.strategy() {
            Strategy::Optimizer(name) => descend(task, name, usual_start(start), 0.0),
            Strategy::Relaxation(name, easier) => descend(&**easier, name, usual_start(start), 0.0),
            Strategy::FixedPoint(iteration) => {
                let is_done = |at: &Iterate, epochs: u64| {
                    at.gradient.norm() <= self.target(task)
                        || (epochs + 1) as f64 > self.epochs
                        || (self.is_cancelled)()
                };
                let start = start.unwrap_or_else(|| iteration.guess());
                let (end, epochs) = anderson::iterate(task, *iteration, start, is_done);
                if self.accepts(task, &end) {
                    return Ok(outcome(end, epochs as f64, "fixed-point"));
                }
                // Widely spread samples can defeat the iteration, but not a line search.
                let start = if end.loss.is_finite() { end.point } else { usual_start(None) };
                descend(task, Strategy::USUAL_OPTIMIZER, start, epochs as f64)
            }
        }
    }

    /// Runs an optimizer `on` the task or its relaxation, with what is left of the budget.
    fn descend(
        &self,
        [task, on]: [&dyn Task; 2],
        (method, settings): (&Method, Settings),
        mut point: Point,
        mut epochs: f64,
    ) -> Outcome {
        let mut tolerance = self.target(task);
        loop {
            let left = (self.epochs - epochs).max(0.0);
            let descent =
                Descent { task: on, method, settings: settings.clone(), epochs: left, tolerance };
            let reached = descent.run(point, |_, _| (self.is_cancelled)());
            epochs += reached.epochs;
            let end = Iterate::at(task, reached.point);
            let excess = end.gradient.norm() / self.target(task);
            if !(reached.stop == Some(Stop::Tolerance) && excess > 1.0) {
                return Outcome { end, epochs, method: method.name.clone(), stop: reached.stop };
            }
            // A relaxation measures its gradient by another norm.
            (point, tolerance) = (end.point, 0.5 * tolerance / excess);
        }
    }
}
