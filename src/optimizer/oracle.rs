//! An optimizer's only way to the task. It charges every evaluation to the budget.

use std::cell::OnceCell;

use super::{Batches, Budget, Workload};
use crate::linalg::Blocks;
use crate::manifold::{Manifold, Point, Tangent};
use crate::task::Task;

/// Why there is no further step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The budget does not cover it.
    Budget,
    /// No step can improve the point.
    Converged,
}

/// Gives gradients and keeps count of them.
pub struct Oracle<'a> {
    task: &'a dyn Task,
    workload: Workload,
    batches: Batches,
    all: OnceCell<Vec<usize>>,
    allowance: u64,
    work: u64,
    pub(crate) steps: u64,
    pub(crate) seconds: f64,
    /// Whether to keep `last_step`.
    pub(crate) watching: bool,
    /// The step size and the direction of the latest step.
    pub(crate) last_step: Option<(f64, Tangent)>,
}

impl<'a> Oracle<'a> {
    /// An oracle whose batch order is decided by `seed`.
    pub fn new(task: &'a dyn Task, workload: Workload, seed: u64) -> Self {
        Self {
            task,
            workload,
            batches: Batches::new(task.sampling(), workload.batch_size, seed),
            all: OnceCell::new(),
            allowance: workload.allowance(task.sampling()),
            work: 0,
            steps: 0,
            seconds: 0.0,
            watching: false,
            last_step: None,
        }
    }

    /// The task's manifold.
    pub fn manifold(&self) -> &'a dyn Manifold {
        self.task.manifold()
    }

    fn charge(&mut self, work: u64) -> Result<(), Stop> {
        if work > self.allowance - self.work {
            return Err(Stop::Budget);
        }
        self.work += work;
        Ok(())
    }

    /// The next batch, charged for `evaluations` on it.
    fn draw(&mut self, evaluations: u64) -> Result<&[usize], Stop> {
        self.charge(evaluations * self.task.sampling().work(self.workload.batch_size))?;
        Ok(self.batches.draw())
    }

    /// All samples, charged as one epoch.
    fn everything(&mut self) -> Result<&[usize], Stop> {
        self.charge(self.task.sampling().epoch())?;
        Ok(self.all.get_or_init(|| self.task.sampling().all()))
    }

    /// The Riemannian gradient of the next batch.
    pub fn gradient(&mut self, point: &Point) -> Result<Tangent, Stop> {
        let task = self.task;
        Ok(task.gradient(point, self.draw(1)?).1)
    }

    /// The Riemannian gradients of the next batch at two points.
    pub fn gradients(&mut self, points: [&Point; 2]) -> Result<[Tangent; 2], Stop> {
        let (task, batch) = (self.task, self.draw(2)?);
        Ok(points.map(|point| task.gradient(point, batch).1))
    }

    /// The Euclidean gradient of the next batch.
    pub fn euclidean_gradient(&mut self, point: &Point) -> Result<Blocks, Stop> {
        let task = self.task;
        Ok(task.euclidean_gradient(point, self.draw(1)?).1)
    }

    /// The loss and the Riemannian gradient over all samples.
    pub fn full_gradient(&mut self, point: &Point) -> Result<(f64, Tangent), Stop> {
        let task = self.task;
        Ok(task.gradient(point, self.everything()?))
    }

    /// The loss over all samples. It is charged like a full gradient.
    pub fn full_loss(&mut self, point: &Point) -> Result<f64, Stop> {
        let task = self.task;
        Ok(task.loss(point, self.everything()?))
    }

    /// Whether the budget covers another full gradient.
    pub fn affords_full_gradient(&self) -> bool {
        self.task.sampling().epoch() <= self.allowance - self.work
    }

    /// The work done so far.
    pub fn epochs(&self) -> f64 {
        self.work as f64 / self.task.sampling().epoch() as f64
    }

    /// The fraction of the budget that is spent.
    pub fn progress(&self) -> f64 {
        match self.workload.budget {
            Budget::Epochs(_) => self.work as f64 / self.allowance.max(1) as f64,
            Budget::Steps(steps) => self.steps as f64 / steps as f64,
            Budget::Seconds(seconds) => (self.seconds / seconds).min(1.0),
        }
    }

    /// The steps that the budget holds at one batch for each; an estimate if it is in seconds.
    pub fn horizon(&self) -> f64 {
        let estimate = || (self.steps + 1) as f64 / self.progress().max(1e-9);
        self.workload.steps(self.task.sampling()).map_or_else(estimate, |steps| steps.max(1) as f64)
    }

    /// Moves `point` to R(−`rate`·`direction`), and returns where it was.
    pub fn descend(&mut self, point: &mut Point, rate: f64, direction: &Tangent) -> Point {
        self.record(rate, direction);
        let next = self.manifold().retract(point, -rate, direction);
        std::mem::replace(point, next)
    }

    /// Tells the tuner and the diagnostics of a step that is not taken through [`Self::descend`].
    pub fn record(&mut self, rate: f64, direction: &Tangent) {
        if self.watching {
            self.last_step = Some((rate, direction.clone()));
        }
    }
}
