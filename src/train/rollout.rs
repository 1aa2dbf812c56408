//! A run of the learned optimizer that can be copied, put aside, and continued on a tape.

use crate::linalg::Real;
use crate::manifold::{Differentiable, Point};
use crate::optimizer::learned::{Clock, Cotangents, Rule, State, Tape};
use crate::optimizer::{Batches, Workload};
use crate::run::{self, Reference};
use crate::task::{Sampling, Task};

use super::context::{Context, log_gap};

/// The most batches' worth of work that the meta-objective's gradient takes.
pub const MAX_BATCHES: f64 = 160.0;

#[derive(Clone)]
pub struct Rollout<'a, T: Real> {
    pub task: &'a dyn Task,
    pub manifold: &'a dyn Differentiable,
    pub reference: Reference,
    pub state: State<T>,
    pub batches: Batches,
    /// The steps taken.
    pub step: u64,
    /// The steps of the whole run.
    pub horizon: u64,
    workload: Workload,
}

impl<'a, T: Real> Rollout<'a, T> {
    /// A run from the seed's start.
    pub fn new(context: &'a Context, rule: &Rule<T>, seed: u64) -> Self {
        let ((task, reference), workload) = (context.arena.instance(seed), context.arena.workload);
        Self {
            task,
            manifold: task.manifold().differentiable().expect("the context checked for adjoints"),
            reference,
            state: rule.start(&run::start(task, seed)),
            batches: Batches::new(task.sampling(), workload.batch_size, seed)
                .drawn_by(workload.draw),
            step: 0,
            horizon: context.horizon,
            workload,
        }
    }

    /// Takes up to `steps` steps, stopping at the end of the budget.
    pub fn advance<'t>(mut self, tape: &Tape<'t>, rule: &'t Rule<T>, steps: u64) -> Self
    where
        'a: 't,
    {
        let sampling = self.task.sampling();
        for _ in 0..steps.min(self.horizon - self.step) {
            let clock = Clock {
                progress: self.step as f64 / self.horizon as f64,
                horizon: self.horizon as f64,
                epochs: (self.step * sampling.work(self.workload.batch_size)) as f64
                    / sampling.epoch() as f64,
            };
            let gradient =
                tape.gradient(self.manifold, self.task, &self.state.point, self.batches.draw());
            self.state = rule.step(tape, self.manifold, self.state, gradient, clock, |_, _| ());
            self.step += 1;
        }
        self
    }

    /// The same run, with its state as the inputs of a tape.
    pub fn on(self, tape: &Tape) -> Self {
        Self { state: self.state.on(tape), ..self }
    }

    /// The log gap of the scored point.
    pub fn log_gap(&self) -> f64 {
        log_gap(&self.reference, self.task.train_loss(&self.state.solution(self.manifold)))
    }

    /// The log gap at `point` and its Euclidean gradient, from a large sample if the data is larger.
    pub fn log_gap_gradient(&self, point: &Point) -> (f64, Point) {
        let (sampling, batch_size) = (self.task.sampling(), self.workload.batch_size as f64);
        let growth =
            if matches!(sampling, Sampling::Pairs(_)) { MAX_BATCHES.sqrt() } else { MAX_BATCHES };
        let size = sampling.count().min((growth * batch_size) as usize);
        let (_, gradient) =
            self.task.euclidean_gradient(point, Batches::new(sampling, size, self.step).draw());
        let loss = self.task.train_loss(point);
        let gap = (loss - self.reference.loss).abs().max(self.reference.floor());
        (log_gap(&self.reference, loss), gradient * gap.recip())
    }

    /// The log gap of the scored point, and its derivative by the state.
    pub fn objective(&self) -> (f64, Cotangents) {
        let (log_gap, gradient) = self.log_gap_gradient(&self.state.solution(self.manifold));
        let (scored, mut cotangents) = (self.state.scored(), Cotangents::default());
        cotangents.add(scored.id, || self.manifold.nearest_adjoint(scored, &gradient));
        (log_gap, cotangents)
    }
}
