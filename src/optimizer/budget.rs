//! How much a run may do.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::task::Sampling;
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

/// A budget, and the size of the batches that it is spent in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    /// When a run ends.
    pub budget: Budget,
    /// Samples in a batch; 0 for a task without samples.
    pub batch_size: usize,
}

impl Workload {
    /// Checks a budget and a batch size. The default batch is 128, or n/8 if that is smaller, and no
    /// batch is larger than the data.
    pub fn new(budget: Budget, batch_size: Option<usize>, sampling: Sampling) -> Result<Self> {
        let (amount, unit) = budget.parts();
        if !(amount > 0.0 && amount.is_finite()) {
            return Err(Error::input(format!(
                "the budget in {unit}s must be positive, not {amount}"
            )));
        }
        let least = if matches!(sampling, Sampling::Pairs(_)) { 2 } else { 1 };
        let batch_size = batch_size.unwrap_or((sampling.count() / 8).clamp(least, 128));
        if batch_size < least {
            return Err(Error::input(format!(
                "the batch size must be at least {least} for this task"
            )));
        }
        Ok(Self { budget, batch_size: batch_size.min(sampling.count()) })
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

    /// The steps of an optimizer that takes one batch for each, if the budget decides them.
    pub fn steps(self, sampling: Sampling) -> Option<u64> {
        match self.budget {
            Budget::Epochs(_) => Some(self.allowance(sampling) / sampling.work(self.batch_size)),
            Budget::Steps(steps) => Some(steps),
            Budget::Seconds(_) => None,
        }
    }
}
