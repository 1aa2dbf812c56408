//! The one loop that runs an optimizer: its budget, its clock, its memory and its evaluation.

mod arena;
mod diagnostics;
mod measure;
pub(crate) mod memory;

pub use arena::{Arena, Reference};
pub use diagnostics::Diagnostic;
pub use measure::{Evaluation, Measured, Stamp};

use std::ops::ControlFlow;
use std::time::Instant;

use crate::linalg::rng;
use crate::manifold::Point;
use crate::optimizer::{Budget, Method, Optimizer, Oracle, Settings, Stop, Workload};
use crate::task::Task;

/// One optimizer on one task. The seed decides the start and the batch order, and nothing else does.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// What to minimise.
    pub task: &'a dyn Task,
    /// The optimizer.
    pub method: &'a Method,
    /// Its hyperparameters, all of them.
    pub settings: &'a Settings,
    /// The budget and the batch size.
    pub workload: Workload,
    /// The seed.
    pub seed: u64,
}

/// A run between two steps, or at its end.
pub struct Running<'a> {
    pub(crate) oracle: Oracle<'a>,
    optimizer: Box<dyn Optimizer>,
    /// The iterate.
    pub point: Point,
    /// Whether the optimizer found that no step can improve it.
    pub converged: bool,
}

impl Running<'_> {
    /// The point to score.
    pub fn solution(&self) -> Point {
        self.optimizer.solution(self.oracle.manifold(), &self.point)
    }

    /// The updates so far.
    pub fn steps(&self) -> u64 {
        self.oracle.steps
    }

    /// The gradient work so far.
    pub fn epochs(&self) -> f64 {
        self.oracle.epochs()
    }

    /// The seconds on the clock.
    pub fn seconds(&self) -> f64 {
        self.oracle.seconds
    }
}

/// The start of every run with this seed.
pub fn start(task: &dyn Task, seed: u64) -> Point {
    task.start(&mut rng(seed, "start"))
}

impl<'a> Run<'a> {
    /// Runs to the end.
    pub fn finish(&self) -> Running<'a> {
        self.watch(|_| ControlFlow::Continue(()))
    }

    /// Runs to the end, or until `observe` breaks. It is called at the start and after each step,
    /// while the clock stands still.
    pub fn watch(
        &self,
        mut observe: impl FnMut(&mut Running<'a>) -> ControlFlow<()>,
    ) -> Running<'a> {
        let (point, oracle) =
            (start(self.task, self.seed), Oracle::new(self.task, self.workload, self.seed));
        let clock = Instant::now();
        let mut run = Running {
            optimizer: self.method.start(self.settings, &point),
            oracle,
            point,
            converged: false,
        };
        run.oracle.seconds = clock.elapsed().as_secs_f64();
        let mut longest_step = 0.0;
        while observe(&mut run).is_continue() {
            let Running { oracle, optimizer, point, converged } = &mut run;
            let spent = match self.workload.budget {
                Budget::Epochs(_) => false,
                Budget::Steps(steps) => oracle.steps >= steps,
                Budget::Seconds(seconds) => oracle.seconds + longest_step > seconds,
            };
            // NaN soon reaches every entry, so one is enough to end a diverged run early.
            if spent || !point[0].is_finite() {
                break;
            }
            let timed = matches!(self.workload.budget, Budget::Seconds(_));
            let before = timed.then(|| (point.clone(), oracle.seconds));
            let clock = Instant::now();
            let outcome =
                optimizer.step(oracle, point, self.settings.rate(oracle.steps, oracle.progress()));
            let seconds = clock.elapsed().as_secs_f64();
            oracle.seconds += seconds;
            longest_step = seconds.max(longest_step);
            // A step that ends after the time is up does not count.
            if let (Some(before), Budget::Seconds(limit)) = (before, self.workload.budget)
                && oracle.seconds > limit
            {
                (*point, oracle.seconds) = before;
                break;
            }
            if let Err(stop) = outcome {
                *converged = stop == Stop::Converged;
                break;
            }
            oracle.steps += 1;
        }
        run
    }
}
