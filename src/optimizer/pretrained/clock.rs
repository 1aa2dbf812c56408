//! The budget, counted in batches.

use crate::optimizer::{Budget, Oracle};

/// Where a run stands. A budget in steps counts as that many batches, so that a full gradient is
/// never free.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub spent: f64,
    pub total: f64,
    pub per_epoch: f64,
}

impl Clock {
    pub fn of(oracle: &Oracle) -> Self {
        /// Before a budget in seconds has shown its pace, it is taken to be long.
        const MIN_PROGRESS: f64 = 1e-4;
        let per_epoch = oracle.batches_per_epoch();
        let spent = oracle.epochs() * per_epoch;
        let total = match oracle.workload().budget {
            Budget::Epochs(epochs) => epochs * per_epoch,
            Budget::Steps(steps) => steps as f64,
            Budget::Seconds(_) => spent.max(1.0) / oracle.progress().max(MIN_PROGRESS) + 1.0,
        };
        Self { spent, total, per_epoch }
    }

    pub fn progress(self) -> f64 {
        self.spent / self.total
    }

    pub fn epochs(self) -> f64 {
        self.spent / self.per_epoch
    }

    pub fn epochs_left(self) -> f64 {
        (self.total - self.spent) / self.per_epoch
    }

    /// Whether so many batches are left, but for rounding.
    pub fn affords(self, batches: f64) -> bool {
        self.spent + batches <= self.total * (1.0 + 1e-12)
    }

    /// Whether a batch is so much of the data that a snapshot would save nothing.
    pub fn has_large_batches(self) -> bool {
        const FEW_BATCHES: f64 = 3.0;
        self.per_epoch <= FEW_BATCHES
    }
}
