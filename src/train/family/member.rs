//! One problem of a family, and the runs on it.

use std::sync::Arc;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::linalg::Rng;
use crate::optimizer::{Budget, Method, Settings, Workload};
use crate::run::{Reference, Run};
use crate::task::Task;

/// Gaps below this share of the initial one all score the same.
const FLOOR: f64 = 1e-11;
/// The score of a run that ends at twenty times its initial gap, or worse.
const WORST_SCORE: f64 = 3.0;
/// So many of the budgets above one epoch are whole epochs, as users' mostly are.
const WHOLE_EPOCHS: f64 = 0.8;

/// The two ends of a range whose logarithm is drawn evenly.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Span(pub f64, pub f64);

impl Span {
    /// Whether both ends are positive, and in order.
    pub fn is_valid(self) -> bool {
        0.0 < self.0 && self.0 <= self.1 && self.1.is_finite()
    }

    /// A value between the ends.
    pub fn draw(self, rng: &mut Rng) -> f64 {
        self.0 * (self.1 / self.0).powf(rng.random())
    }
}

/// A problem to train or to report on.
#[derive(Clone)]
pub struct Member {
    /// The name that its results are reported under.
    pub group: String,
    /// The loss.
    pub task: Arc<dyn Task>,
    /// Its optimum.
    pub reference: Reference,
    /// The budgets of its runs, in batches.
    pub steps: Span,
    /// Their batch sizes.
    pub batch_sizes: Span,
}

/// A member with a budget and a seed.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    member: &'a Member,
    workload: Workload,
    seed: u64,
}

impl Member {
    pub(super) fn attempt(&self, rng: &mut Rng) -> Attempt<'_> {
        let sampling = self.task.sampling();
        let size = (self.batch_sizes.draw(rng).round() as usize).max(sampling.min_batch_size());
        let mut workload = Workload::of(Budget::Steps(1), size.min(sampling.count()));
        let epochs = self.steps.draw(rng).round() / workload.batches_per_epoch(sampling);
        let is_whole = rng.random_bool(WHOLE_EPOCHS) && epochs > 1.0;
        workload.budget = Budget::Epochs(if is_whole { epochs.round() } else { epochs });
        Attempt { member: self, workload, seed: rng.random::<u64>() | 1 << 63 }
    }
}

impl Attempt<'_> {
    /// The logarithm of the final gap over the initial one.
    pub fn score(&self, method: &Method, settings: &Settings) -> f64 {
        let (Member { task, reference, .. }, Self { workload, seed, .. }) = (self.member, *self);
        let solution = Run { task: &**task, method, settings, workload, seed }.finish().solution();
        let loss = if solution.is_finite() { task.train_loss(&solution) } else { f64::NAN };
        let gap = (loss - reference.loss).max(reference.floor());
        if loss.is_finite() {
            (gap / reference.initial_gap + FLOOR).ln().min(WORST_SCORE)
        } else {
            WORST_SCORE
        }
    }
}
