//! An optimizer on full gradients, which are found as fast as the task can: on all cores, or from
//! statistics that a timed run may not use.

use std::ops::ControlFlow;

use crate::linalg::{Blocks, rng};
use crate::manifold::{Manifold, Point, Tangent};
use crate::optimizer::{Budget, Method, Settings, StepSize, Stop, Workload};
use crate::run::{Run, Running};
use crate::task::{HessianProduct, Sampling, Task};

/// A task whose every batch is all of its samples.
struct Full<'a> {
    task: &'a dyn Task,
    /// The latest point, with its loss and gradient.
    latest: std::sync::Mutex<Option<(Point, (f64, Tangent))>>,
}

impl Task for Full<'_> {
    fn manifold(&self) -> &dyn Manifold {
        self.task.manifold()
    }

    fn sampling(&self) -> Sampling {
        self.task.sampling()
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        self.task.euclidean_gradient(point, batch)
    }

    fn gradient(&self, point: &Point, _batch: &[usize]) -> (f64, Tangent) {
        self.train_gradient(point)
    }

    fn hessian<'a>(&'a self, point: &'a Point, batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        self.task.train_hessian(point).or_else(|| self.task.hessian(point, batch))
    }

    fn classical_step(&self, point: &Point) -> Option<Point> {
        self.task.classical_step(point)
    }

    fn train_loss(&self, point: &Point) -> f64 {
        self.train_gradient(point).0
    }

    /// Observers and the test for convergence ask again for what the optimizer has just had.
    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        let latest = || self.latest.lock().expect("nothing panics while it is locked");
        let known = latest().take().filter(|(at, _)| at == point);
        let known = known.unwrap_or_else(|| (point.clone(), self.task.train_gradient(point)));
        latest().insert(known).1.clone()
    }
}

/// One run without tuning.
pub struct Descent<'a> {
    pub task: &'a dyn Task,
    pub method: &'a Method,
    /// Hyperparameters, of which any may be missing.
    pub settings: Settings,
    pub epochs: f64,
    /// The norm of the gradient at which to stop.
    pub tolerance: f64,
}

/// Where a descent ended.
pub struct End {
    pub point: Point,
    pub epochs: f64,
    pub stop: Option<Stop>,
}

impl Descent<'_> {
    /// Runs from `start`. After each step, `is_done` may end it, given the steps so far and the loss.
    pub fn run(self, start: Point, mut is_done: impl FnMut(u64, &dyn Fn() -> f64) -> bool) -> End {
        let task = &Full { task: self.task, latest: None.into() };
        let mut settings = self.settings;
        if self.method.has_lr() && settings.get(Settings::LR).is_none() {
            let lr = match self.method.step_size {
                StepSize::Initial => task.train_gradient(&start).1.norm().recip(),
                _ => curvature(task, &start).recip(),
            };
            settings = settings.with(Settings::LR, if lr.is_finite() { lr } else { 1.0 });
        }
        let settings = &self.method.complete(settings, 1.0);
        let mut workload = Workload::of(Budget::Epochs(self.epochs), task.sampling().count());
        workload.tolerance = Some(self.tolerance);
        let observe =
            |run: &mut Running| match is_done(run.steps(), &|| task.train_loss(&run.solution())) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            };
        let run = Run { task, method: self.method, settings, workload, seed: 0 };
        let end = run.watch_from(start, observe);
        End { point: end.solution(), epochs: end.epochs(), stop: end.stop }
    }
}

/// The Hessian's largest eigenvalue in magnitude, by the power method on differences of gradients.
/// Its inverse is the classical safe step size.
fn curvature(task: &dyn Task, point: &Point) -> f64 {
    /// Enough for the factor of two that a step size can be wrong by.
    const ITERATIONS: usize = 10;
    /// Short beside any manifold's radius of curvature, and long beside rounding error.
    const STEP: f64 = 1e-5;
    let (manifold, gradient) = (task.manifold(), task.train_gradient(point).1);
    let random = Blocks::gaussian(manifold.tangent_shape(), &mut rng(0, "curvature"));
    let mut direction = manifold.project(point, random);
    for _ in 0..ITERATIONS {
        let near = manifold.retract(point, STEP / direction.norm(), &direction);
        let there = manifold.transport_along(&near, point, task.train_gradient(&near).1);
        direction = (there - &gradient) * STEP.recip();
    }
    direction.norm()
}
