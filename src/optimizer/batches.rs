//! The order in which a run sees the samples.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::linalg::{Rng, rng};
use crate::task::Sampling;

/// How batches are drawn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Draw {
    /// Every sample once in each epoch, in a new order.
    #[default]
    Reshuffle,
    /// Each sample independently of the others, as most proofs assume.
    Replacement,
}

/// An endless stream of batches.
///
/// When reshuffling, a batch may span two epochs, so that every sample is seen once in each. Pairs
/// cannot repeat a sample within a batch, so there the few that are left over wait for the next
/// shuffle, and with replacement it is whole batches that are independent.
#[derive(Clone)]
pub struct Batches {
    order: Vec<usize>,
    position: usize,
    batch: Vec<usize>,
    size: usize,
    is_pairs: bool,
    draw: Draw,
    rng: Rng,
}

impl Batches {
    pub fn new(sampling: Sampling, size: usize, seed: u64) -> Self {
        Self {
            order: sampling.all(),
            position: 0,
            batch: vec![0; size],
            size,
            is_pairs: matches!(sampling, Sampling::Pairs(_)),
            draw: Draw::Reshuffle,
            rng: rng(seed, "batches"),
        }
    }

    pub fn drawn_by(self, draw: Draw) -> Self {
        Self { draw, ..self }
    }

    pub fn draw(&mut self) -> &[usize] {
        self.draw_exactly(self.size)
    }

    /// The next batch, of any size up to that of the data.
    pub fn draw_exactly(&mut self, size: usize) -> &[usize] {
        let (count, replaces) = (self.order.len(), self.draw == Draw::Replacement);
        self.batch.resize(size, 0);
        if replaces && !self.is_pairs {
            self.batch.fill_with(|| self.rng.random_range(0..count));
            return &self.batch;
        }
        if self.is_pairs && (replaces || self.position + size > count) {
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
