//! The one loop that runs an optimizer: its budget, its clock, its memory and its evaluation.

mod arena;
mod deadline;
mod diagnostics;
mod marks;
mod measure;
pub(crate) mod memory;
mod objective;
mod reference;
mod rehearsal;

pub use arena::{Arena, Assessment, Delegate, Objective};
pub use diagnostics::Diagnostic;
pub use marks::Stamp;
pub(crate) use measure::evaluation_epochs;
pub use measure::{Evaluation, Measured};
pub use reference::{Basis, Reference};

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::linalg::{Precision, rng};
use crate::manifold::Point;
use crate::optimizer::{Budget, Method, Optimizer, Oracle, Settings, Stop, Workload};
use crate::task::Task;
use deadline::Deadline;

/// While this is set, every run of the process ends before its next step. Whoever sets it must also
/// discard what those runs give.
pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);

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
    /// Why it has ended, once it has.
    pub stop: Option<Stop>,
    /// The point to score, if the run has ended somewhere else than the optimizer's state.
    settled: Option<Point>,
}

impl Running<'_> {
    /// The point to score.
    pub fn solution(&self) -> Point {
        let manifold = self.oracle.manifold();
        let own = || self.optimizer.solution(manifold, &self.point);
        let solution = self.settled.clone().unwrap_or_else(own);
        // Off the manifold by a rounding error of `f32`, a point could score below the optimum.
        match self.oracle.precision() == Precision::F32 && manifold.has_nearest() {
            true => manifold.nearest(solution),
            false => solution,
        }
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
    pub fn watch(&self, observe: impl FnMut(&mut Running<'a>) -> ControlFlow<()>) -> Running<'a> {
        self.watch_from(start(self.task, self.seed), observe)
    }

    /// The same from another start than the seed's.
    pub fn watch_from(
        &self,
        point: Point,
        mut observe: impl FnMut(&mut Running<'a>) -> ControlFlow<()>,
    ) -> Running<'a> {
        let mut oracle = Oracle::new(self.task, self.workload, self.seed);
        let clock = Instant::now();
        let optimizer = self.method.start(self.settings, self.task.manifold(), &point);
        oracle.seconds = clock.elapsed().as_secs_f64();
        let mut run = Running { oracle, optimizer, point, stop: None, settled: None };
        let mut deadline = match self.workload.budget {
            Budget::Seconds(limit) => Some(Deadline::new(limit)),
            _ => None,
        };
        while run.stop.is_none() {
            run.stop = match observe(&mut run) {
                ControlFlow::Continue(()) => self.advance(&mut run, deadline.as_mut()).err(),
                ControlFlow::Break(()) => Some(Stop::Interrupted),
            };
        }
        run
    }

    /// Takes one step on the clock.
    fn advance(&self, run: &mut Running, mut deadline: Option<&mut Deadline>) -> Result<(), Stop> {
        if INTERRUPTED.load(Ordering::Relaxed) {
            return Err(Stop::Interrupted);
        }
        // NaN soon reaches every entry, so one is enough to end a diverged run early.
        if !run.point[0].is_finite() {
            return Err(Stop::Diverged);
        }
        if self.workload.budget == Budget::Steps(run.steps()) {
            return Err(Stop::Budget);
        }
        deadline.iter_mut().for_each(|deadline| deadline.before_step(run));
        let clock = Instant::now();
        let outcome = self.step(run);
        let seconds = clock.elapsed().as_secs_f64();
        run.oracle.seconds += seconds;
        match deadline.is_some_and(|deadline| deadline.undoes_step(run, seconds)) {
            true => Err(Stop::Budget),
            false => outcome,
        }
    }

    fn step(&self, run: &mut Running) -> Result<(), Stop> {
        let Running { oracle, optimizer, point, .. } = run;
        let (work, full_gradients) = (oracle.work, oracle.full_gradients);
        let rate = self.settings.rate(oracle.steps, oracle.progress());
        let outcome = self.task.precision().apply(|| optimizer.step(oracle, point, rate));
        if let Some(solved) = oracle.solved.take() {
            oracle.steps += u64::from(solved != *point);
            (run.point, run.settled) = (solved.clone(), Some(solved));
            return Err(Stop::Tolerance);
        }
        outcome?;
        oracle.steps += 1;
        let Some(tolerance) = self.workload.tolerance else { return Ok(()) };
        // A method that takes no full gradient is checked after each epoch, on the clock.
        let epoch = self.task.sampling().epoch();
        let is_due = oracle.work / epoch > work / epoch && oracle.full_gradients == full_gradients;
        let is_solved = || self.task.train_gradient(&run.solution()).1.norm() <= tolerance;
        if is_due && is_solved() { Err(Stop::Tolerance) } else { Ok(()) }
    }
}
