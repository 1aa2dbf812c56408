//! The order in which a run sees the samples.

use rand::RngExt;

use crate::linalg::{Rng, rng};
use crate::task::Sampling;

/// An endless stream of equal batches, reshuffled each epoch.
///
/// A batch may span two epochs, so that every sample is seen once in each. Pairs cannot repeat a
/// sample within a batch, so there the few that are left over wait for the next shuffle.
#[derive(Clone)]
pub struct Batches {
    order: Vec<usize>,
    position: usize,
    batch: Vec<usize>,
    spans_epochs: bool,
    rng: Rng,
}

impl Batches {
    pub fn new(sampling: Sampling, batch_size: usize, seed: u64) -> Self {
        Self {
            order: sampling.all(),
            position: 0,
            batch: vec![0; batch_size],
            spans_epochs: !matches!(sampling, Sampling::Pairs(_)),
            rng: rng(seed, "batches"),
        }
    }

    pub fn draw(&mut self) -> &[usize] {
        let count = self.order.len();
        if !self.spans_epochs && self.position + self.batch.len() > count {
            self.position = 0;
        }
        // One step of Fisher and Yates's shuffle for each sample spreads its cost evenly.
        for sample in &mut self.batch {
            self.order.swap(self.position, self.rng.random_range(self.position..count));
            *sample = self.order[self.position];
            self.position = if self.position + 1 < count { self.position + 1 } else { 0 };
        }
        &self.batch
    }
}
