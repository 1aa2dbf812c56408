//! The conditions that all optimizers of a comparison share.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Reference, Run};
use crate::optimizer::{Method, Settings, Workload};
use crate::task::Task;

/// What an optimizer is prepared for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// The least final gap. Ties at rounding error go to the run that got there first.
    #[default]
    Gap,
    /// The least work to reach the target. Runs that end above it rank by their gaps.
    Target,
}

/// How well a run did.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Assessment {
    /// The objective, on the scale of a logarithm of the gap. It is infinite after divergence.
    pub cost: f64,
    /// The final gap, as [`Reference::score`] gives it.
    pub gap: f64,
    /// The gradient work, added up over the instances.
    pub epochs: f64,
    /// A number made from the final points. If it is equal for two seeds, they gave the same run.
    pub checksum: f64,
}

/// Gives what [`Arena::assess`] would, from elsewhere, or else leaves the work to it.
pub type Delegate = dyn Fn(&Method, &Settings, u64) -> Option<Assessment> + Send + Sync;

/// The instances of a task, with a budget and a reference.
#[derive(Clone)]
pub struct Arena {
    /// Losses are averaged over these.
    pub tasks: Vec<Arc<dyn Task>>,
    /// The budget and the batch size of each run.
    pub workload: Workload,
    /// The mean optimum.
    pub reference: Reference,
    /// What tuning and training minimise.
    pub objective: Objective,
    /// The gap that counts as reaching the target.
    pub target: f64,
    /// Where trials can run other than on this process's threads.
    pub delegate: Option<Arc<Delegate>>,
    /// Whether trials are first run in single precision.
    pub(crate) rehearses: bool,
    optima: Vec<Reference>,
}

impl Arena {
    /// An arena of some instances, given the optimum of each.
    pub fn new(tasks: Vec<Arc<dyn Task>>, workload: Workload, optima: Vec<Reference>) -> Self {
        let reference = Reference::mean(&optima);
        let (objective, target) = (Objective::Gap, reference.target());
        Self {
            tasks,
            workload,
            reference,
            objective,
            target,
            delegate: None,
            rehearses: false,
            optima,
        }
    }

    /// The optimum of each instance.
    pub fn optima(&self) -> &[Reference] {
        &self.optima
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
}
