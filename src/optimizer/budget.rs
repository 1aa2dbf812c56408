//! How much a run may do.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Draw, rounded};
use crate::manifold::square_product_operations;
use crate::task::{Sampling, Task};
use crate::{Error, Result};

/// When a run ends.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Budget {
    /// After the work of this many full gradients.
    Epochs(f64),
    /// After this many updates, whatever they cost.
    Steps(u64),
    /// After this long on the clock.
    Seconds(f64),
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (amount, unit) = self.parts();
        write!(f, "{amount} {unit}{}", if amount == 1.0 { "" } else { "s" })
    }
}

impl Budget {
    fn parts(self) -> (f64, &'static str) {
        match self {
            Self::Epochs(epochs) => (epochs, "epoch"),
            Self::Steps(steps) => (steps as f64, "step"),
            Self::Seconds(seconds) => (seconds, "second"),
        }
    }
}

/// The least that a method needs to be the method that it names.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MinBudget {
    /// If the budget is in epochs.
    pub epochs: f64,
    /// If it is in steps.
    pub steps: u64,
}

impl MinBudget {
    /// One step that takes so many epochs.
    pub fn step(epochs: f64) -> Self {
        Self { epochs, steps: 1 }
    }

    /// The budget that is needed, in words, if `budget` is smaller.
    pub(super) fn shortfall(self, budget: Budget) -> Option<String> {
        /// A budget this much short of a sum of fractions is short only by rounding.
        const ROUNDING: f64 = 1.0 - 1e-12;
        let needed = match budget {
            Budget::Epochs(epochs) if epochs < ROUNDING * self.epochs => {
                let unit = 10f64.powf(self.epochs.log10().floor() - 2.0);
                Budget::Epochs(rounded((ROUNDING * self.epochs / unit).ceil() * unit, 3))
            }
            Budget::Steps(steps) if steps < self.steps => Budget::Steps(self.steps),
            _ => return None,
        };
        Some(format!("the budget is too small: it needs at least {needed}"))
    }
}

impl std::ops::Add for MinBudget {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { epochs: self.epochs + other.epochs, steps: self.steps + other.steps }
    }
}

/// A budget, and the size of the batches that it is spent in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    /// When a run ends.
    pub budget: Budget,
    /// Samples in a batch; 0 for a task without samples.
    pub batch_size: usize,
    /// How batches are drawn.
    #[serde(default)]
    pub draw: Draw,
    /// The norm of the full gradient at which a run ends before its budget does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
}

impl Workload {
    /// A budget in reshuffled batches of exactly this size.
    pub fn of(budget: Budget, batch_size: usize) -> Self {
        Self { budget, batch_size, draw: Draw::Reshuffle, tolerance: None }
    }

    /// Checks a budget and a batch size. The default batch is 128, or n/8 if that is smaller, and no
    /// batch is larger than the data.
    pub fn new(budget: Budget, batch_size: Option<usize>, sampling: Sampling) -> Result<Self> {
        let (amount, unit) = budget.parts();
        if !(amount > 0.0 && amount.is_finite()) {
            return Err(Error::input(format!(
                "the budget in {unit}s must be positive, not {amount}"
            )));
        }
        let least = sampling.min_batch_size();
        let batch_size = batch_size.unwrap_or((sampling.count() / 8).clamp(least, 128));
        if batch_size < least {
            return Err(Error::input(format!(
                "the batch size must be at least {least} for this task"
            )));
        }
        Ok(Self::of(budget, batch_size.min(sampling.count())))
    }

    /// The terms of the loss that a run may differentiate.
    pub(super) fn allowance(self, sampling: Sampling) -> u64 {
        match self.budget {
            // The nudge keeps 0.29 epochs of 100 samples from becoming 28.
            Budget::Epochs(epochs) => {
                (epochs * sampling.epoch() as f64 * (1.0 + f64::EPSILON)) as u64
            }
            _ => u64::MAX,
        }
    }

    /// The batches that make an epoch.
    pub fn batches_per_epoch(self, sampling: Sampling) -> f64 {
        sampling.epoch() as f64 / sampling.work(self.batch_size) as f64
    }

    /// Roughly the multiplications of a step: in its batch's gradient, and in its geometry.
    pub(crate) fn step_operations(self, task: &dyn Task) -> (f64, f64) {
        /// The products in a projection and a retraction.
        const GEOMETRY_PRODUCTS: f64 = 4.0;
        let batch = task.sampling().work(self.batch_size) as f64 * task.term_operations();
        (batch, GEOMETRY_PRODUCTS * square_product_operations(task.manifold()))
    }

    /// The steps of an optimizer that takes one batch for each, if the budget decides them.
    pub fn steps(self, sampling: Sampling) -> Option<u64> {
        match self.budget {
            Budget::Epochs(_) => Some(self.allowance(sampling) / sampling.work(self.batch_size)),
            Budget::Steps(steps) => Some(steps),
            Budget::Seconds(_) => None,
        }
    }
}
