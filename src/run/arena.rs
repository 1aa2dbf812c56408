//! The conditions that all optimizers of a comparison share, and the yardstick for their losses.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Run;
use crate::optimizer::{Method, Settings, Workload};
use crate::task::Task;

/// The optimum that gaps are measured from. It is fixed before any run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// The optimal training loss.
    pub loss: f64,
    /// Whether it is a closed form or a convex problem's solution, and not just the best found.
    pub exact: bool,
    /// The gap at a typical start.
    pub initial_gap: f64,
}

impl Reference {
    /// The reference for the mean loss of several instances.
    pub fn mean(optima: &[Self]) -> Self {
        let mean =
            |figure: fn(&Self) -> f64| optima.iter().map(figure).sum::<f64>() / optima.len() as f64;
        let exact = optima.iter().all(|optimum| optimum.exact);
        Self { loss: mean(|r| r.loss), exact, initial_gap: mean(|r| r.initial_gap) }
    }

    /// Gaps of smaller magnitude than this are rounding error.
    pub fn floor(&self) -> f64 {
        (1e-13 * self.loss.abs().max(0.1 * self.initial_gap)).max(f64::MIN_POSITIVE)
    }

    /// The default gap for the time to the target.
    pub fn target(&self) -> f64 {
        0.01 * self.loss.abs().max(1e-3 * self.initial_gap)
    }

    /// Whether a loss is not finite, or so far above the start's that it has blown up.
    pub fn is_diverged(&self, loss: f64) -> bool {
        const BLOWN_UP: f64 = 1e3;
        !loss.is_finite()
            || loss - self.loss > BLOWN_UP * self.initial_gap.max(self.loss.abs()).max(self.floor())
    }

    /// What tuning and training minimise: the gap, with ties at rounding level and divergence last.
    pub fn score(&self, loss: f64) -> f64 {
        match loss - self.loss {
            _ if self.is_diverged(loss) => f64::INFINITY,
            gap if gap.abs() <= self.floor() => self.floor(),
            gap => gap,
        }
    }
}

/// The instances of a task, with a budget and a reference.
#[derive(Clone)]
pub struct Arena {
    /// Losses are averaged over these.
    pub tasks: Vec<Arc<dyn Task>>,
    /// The budget and the batch size of each run.
    pub workload: Workload,
    /// The mean optimum.
    pub reference: Reference,
    optima: Vec<Reference>,
}

impl Arena {
    /// An arena of some instances, given the optimum of each.
    pub fn new(tasks: Vec<Arc<dyn Task>>, workload: Workload, optima: Vec<Reference>) -> Self {
        Self { tasks, workload, reference: Reference::mean(&optima), optima }
    }

    /// The instance that a seed picks, and its own optimum.
    pub(crate) fn instance(&self, seed: u64) -> (&dyn Task, Reference) {
        let index = (seed % self.tasks.len() as u64) as usize;
        (&*self.tasks[index], self.optima[index])
    }

    /// The first instance. All have the same manifold and sampling.
    pub fn task(&self) -> &dyn Task {
        &*self.tasks[0]
    }

    /// The batches that make an epoch.
    pub fn batches_per_epoch(&self) -> f64 {
        self.workload.batches_per_epoch(self.task().sampling())
    }

    /// The run on each instance.
    pub fn runs<'a>(
        &'a self,
        method: &'a Method,
        settings: &'a Settings,
        seed: u64,
    ) -> impl Iterator<Item = Run<'a>> {
        self.tasks.iter().zip(0u64..).map(move |(task, index)| {
            let seed = seed.wrapping_add(index << 40);
            Run { task: &**task, method, settings, workload: self.workload, seed }
        })
    }

    /// The [score](Reference::score) of the mean final training loss, and the epochs that it took.
    pub fn score(&self, method: &Method, settings: &Settings, seed: u64) -> (f64, f64) {
        let (mut loss, mut epochs) = (0.0, 0.0);
        for run in self.runs(method, settings, seed) {
            let end = run.finish();
            (loss, epochs) = (loss + run.task.train_loss(&end.solution()), epochs + end.epochs());
        }
        (self.reference.score(loss / self.tasks.len() as f64), epochs)
    }
}
