//! An optimizer's only way to the task. It charges every evaluation to the budget.

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use super::{Batches, Budget, Workload};
use crate::linalg::{Blocks, Precision, Rng, rng};
use crate::manifold::{Manifold, Point, Tangent};
use crate::task::{HessianProduct, Task};

/// Why there is no further step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The budget does not cover it.
    Budget,
    /// No step can improve the point, for rounding error.
    Converged,
    /// The full gradient's norm is within the workload's tolerance.
    Tolerance,
    /// A line search found no lower loss, although the gradient promises one.
    LineSearchFailed,
    /// The point is no longer finite.
    Diverged,
    /// Whoever watched the run ended it.
    Interrupted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Budget => "budget",
            Self::Converged => "converged",
            Self::Tolerance => "tolerance",
            Self::LineSearchFailed => "line-search-failed",
            Self::Diverged => "diverged",
            Self::Interrupted => "interrupted",
        })
    }
}

/// Samples that an optimizer holds, to evaluate them more than once. Each evaluation is charged.
#[derive(Debug, Clone)]
pub struct Batch(Arc<[usize]>);

impl Batch {
    /// The indices of its samples.
    pub fn samples(&self) -> &[usize] {
        &self.0
    }
}

/// A batch's Hessian at one point, for [`Oracle::hessian_product`].
pub struct Hessian<'a> {
    product: HessianProduct<'a>,
    batch_size: usize,
}

/// Gives losses, gradients and Hessian-vector products, and keeps count of them.
pub struct Oracle<'a> {
    task: &'a dyn Task,
    workload: Workload,
    batches: Batches,
    all: OnceCell<Batch>,
    rng: Rng,
    allowance: u64,
    pub(crate) work: u64,
    pub(crate) steps: u64,
    pub(crate) full_gradients: u64,
    pub(crate) seconds: f64,
    /// The part of `seconds` that evaluations took, if the optimizer times them.
    pub(crate) own_seconds: Option<f64>,
    /// The loss of the latest batch that was differentiated.
    pub(crate) last_loss: f64,
    /// The point at which a full gradient met the tolerance.
    pub(crate) solved: Option<Point>,
    /// Whether to keep `last_step`.
    pub(crate) watching: bool,
    /// The step size and the direction of the latest step.
    pub(crate) last_step: Option<(f64, Tangent)>,
}

impl<'a> Oracle<'a> {
    /// An oracle whose batch order is decided by `seed`.
    pub fn new(task: &'a dyn Task, workload: Workload, seed: u64) -> Self {
        let sampling = task.sampling();
        Self {
            task,
            workload,
            batches: Batches::new(sampling, workload.batch_size, seed).drawn_by(workload.draw),
            all: OnceCell::new(),
            rng: rng(seed, "optimizer"),
            allowance: workload.allowance(sampling),
            work: 0,
            steps: 0,
            full_gradients: 0,
            seconds: 0.0,
            own_seconds: None,
            last_loss: f64::NEG_INFINITY,
            solved: None,
            watching: false,
            last_step: None,
        }
    }

    /// The task's manifold.
    pub fn manifold(&self) -> &'a dyn Manifold {
        self.task.manifold()
    }

    /// The budget, the batch size and the tolerance.
    pub fn workload(&self) -> Workload {
        self.workload
    }

    /// The precision of the products in losses, gradients and retractions.
    pub fn precision(&self) -> Precision {
        self.task.precision()
    }

    /// The batches that make an epoch.
    pub fn batches_per_epoch(&self) -> f64 {
        self.workload.batches_per_epoch(self.task.sampling())
    }

    /// Random numbers for the optimizer's own use, from the run's seed.
    pub fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    /// Charges for some evaluations of a batch of this size.
    fn charge(&mut self, evaluations: u64, batch_size: usize) -> Result<(), Stop> {
        let work = evaluations * self.task.sampling().work(batch_size);
        if work > self.allowance - self.work {
            return Err(Stop::Budget);
        }
        self.work += work;
        Ok(())
    }

    /// The next batch, charged for `evaluations` on it.
    fn draw(&mut self, evaluations: u64) -> Result<&[usize], Stop> {
        self.charge(evaluations, self.workload.batch_size)?;
        Ok(self.batches.draw())
    }

    /// The Riemannian gradient of the next batch.
    pub fn gradient(&mut self, point: &Point) -> Result<Tangent, Stop> {
        Ok(self.loss_and_gradient(point)?.1)
    }

    /// The loss and the Riemannian gradient of the next batch, for the price of the gradient.
    pub fn loss_and_gradient(&mut self, point: &Point) -> Result<(f64, Tangent), Stop> {
        let task = self.task;
        let (loss, gradient) = task.gradient(point, self.draw(1)?);
        self.last_loss = loss;
        Ok((loss, gradient))
    }

    /// The Riemannian gradients of the next batch at two points.
    pub fn gradients(&mut self, points: [&Point; 2]) -> Result<[Tangent; 2], Stop> {
        let (task, batch) = (self.task, self.draw(2)?);
        let [(loss, first), (_, second)] = points.map(|point| task.gradient(point, batch));
        self.last_loss = loss;
        Ok([first, second])
    }

    /// The Euclidean gradient of the next batch.
    pub fn euclidean_gradient(&mut self, point: &Point) -> Result<Blocks, Stop> {
        let task = self.task;
        let (loss, gradient) = task.euclidean_gradient(point, self.draw(1)?);
        self.last_loss = loss;
        Ok(gradient)
    }

    /// The loss and the Riemannian gradient over all samples. It ends the run at `point` if the
    /// gradient is within the tolerance.
    pub fn full_gradient(&mut self, point: &Point) -> Result<(f64, Tangent), Stop> {
        let (loss, gradient) = self.gradient_on(&self.all_samples(), point)?;
        self.full_gradients += 1;
        if self.workload.tolerance.is_some_and(|tolerance| gradient.norm() <= tolerance) {
            self.solved = Some(point.clone());
            return Err(Stop::Tolerance);
        }
        Ok((loss, gradient))
    }

    /// The loss over all samples. It is charged like a full gradient.
    pub fn full_loss(&mut self, point: &Point) -> Result<f64, Stop> {
        self.loss_on(&self.all_samples(), point)
    }

    /// The next batch, to hold.
    pub fn batch(&mut self) -> Batch {
        self.batch_of(self.workload.batch_size)
    }

    /// The next batch of another size, which is cut to that of the data.
    pub fn batch_of(&mut self, size: usize) -> Batch {
        let sampling = self.task.sampling();
        let size = size.max(sampling.min_batch_size()).min(sampling.count());
        Batch(self.batches.draw_exactly(size).into())
    }

    /// All samples as one batch.
    pub fn all_samples(&self) -> Batch {
        self.all.get_or_init(|| Batch(self.task.sampling().all().into())).clone()
    }

    /// The loss of a held batch. It is charged like a gradient.
    pub fn loss_on(&mut self, batch: &Batch, point: &Point) -> Result<f64, Stop> {
        self.charge(1, batch.0.len())?;
        Ok(self.task.loss(point, &batch.0))
    }

    /// The loss and the Riemannian gradient of a held batch.
    pub fn gradient_on(&mut self, batch: &Batch, point: &Point) -> Result<(f64, Tangent), Stop> {
        self.charge(1, batch.0.len())?;
        Ok(self.task.gradient(point, &batch.0))
    }

    /// The loss and the Euclidean gradient of a held batch.
    pub fn euclidean_gradient_on(
        &mut self,
        batch: &Batch,
        point: &Point,
    ) -> Result<(f64, Blocks), Stop> {
        self.charge(1, batch.0.len())?;
        Ok(self.task.euclidean_gradient(point, &batch.0))
    }

    /// The Hessian of a held batch at a point where its gradient is `gradient`. It is the task's
    /// own if there is one, and otherwise a finite difference of gradients.
    pub fn hessian<'b>(
        &self,
        batch: &'b Batch,
        point: &'b Point,
        gradient: &'b Tangent,
    ) -> Hessian<'b>
    where
        'a: 'b,
    {
        // At this length of the probe, truncation and rounding both leave about six digits, or three.
        let probe = if self.precision() == Precision::F64 { 1e-6 } else { 1e-3 };
        let (task, manifold) = (self.task, self.manifold());
        let difference = move |tangent: &Tangent| {
            let scale = probe / tangent.norm().max(f64::MIN_POSITIVE);
            let beside = manifold.retract(point, scale, tangent);
            let (_, there) = task.gradient(&beside, &batch.0);
            (manifold.transport(&beside, point, there) - gradient) * scale.recip()
        };
        let product = task.hessian(point, &batch.0).unwrap_or_else(|| Box::new(difference));
        Hessian { product, batch_size: batch.0.len() }
    }

    /// The product of a Hessian with a tangent. It is charged like a gradient.
    pub fn hessian_product(
        &mut self,
        hessian: &Hessian,
        tangent: &Tangent,
    ) -> Result<Tangent, Stop> {
        self.charge(1, hessian.batch_size)?;
        Ok((hessian.product)(tangent))
    }

    /// The next point of the task's classical iteration. It is charged like a full gradient.
    pub(super) fn classical_step(&mut self, point: &Point) -> Result<Point, Stop> {
        self.charge(1, self.task.sampling().count())?;
        self.task.classical_step(point).ok_or(Stop::Converged)
    }

    /// Whether the budget covers so many more epochs. In seconds, that is at the pace so far.
    pub fn affords(&self, epochs: f64) -> bool {
        let work = epochs * self.task.sampling().epoch() as f64;
        match self.workload.budget {
            Budget::Seconds(limit) if self.work > 0 => {
                self.seconds * (1.0 + work / self.work as f64) <= limit
            }
            _ => work.round() as u64 <= self.allowance - self.work,
        }
    }

    /// Whether the budget covers another full gradient.
    pub fn affords_full_gradient(&self) -> bool {
        self.affords(1.0)
    }

    /// The updates so far.
    pub fn steps(&self) -> u64 {
        self.steps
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

    /// Counts some seconds of the current step as the oracle's. The report sets them apart.
    pub fn attribute(&mut self, seconds: f64) {
        *self.own_seconds.get_or_insert(0.0) += seconds;
    }

    /// Whether [`Self::record`] is heeded in this step.
    pub fn is_watched(&self) -> bool {
        self.watching
    }

    /// Tells the tuner and the diagnostics of a step that is not taken through [`Self::descend`].
    pub fn record(&mut self, rate: f64, direction: &Tangent) {
        if self.watching {
            self.last_step = Some((rate, direction.clone()));
        }
    }
}
