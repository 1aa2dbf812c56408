//! One generation of an evolution strategy, for RMO's scalars and for the pretrained weights alike.

use rayon::prelude::*;

use crate::linalg::{Blocks, Rng, Shape, product};

/// Standard normal samples in mirrored pairs, each with its score. The two of a pair are meant to be
/// scored on the same run, so that their difference is due to them alone.
pub struct Generation {
    /// A sample in each row, and its negative in the next.
    pub samples: Blocks,
    /// The score of each row.
    pub scores: Vec<f64>,
}

impl Generation {
    /// Draws the samples and scores them side by side. `score` gets the pair's number and the sample.
    pub fn run(
        (pairs, dimension): (usize, usize),
        rng: &mut Rng,
        score: impl Fn(usize, &[f64]) -> f64 + Sync,
    ) -> Self {
        let half = Blocks::<f64>::gaussian(Shape::matrix(pairs, dimension), rng);
        let mirrored =
            |_, k: usize, j| half.row(k / 2)[j] * if k.is_multiple_of(2) { 1.0 } else { -1.0 };
        let samples = Blocks::from_fn(Shape::matrix(2 * pairs, dimension), mirrored);
        let each = (0..2 * pairs).into_par_iter().with_max_len(2);
        let scores = each.map(|k| score(k / 2, samples.row(k))).collect();
        Self { samples, scores }
    }

    /// The sum of the samples, each times its weight, as a row.
    pub fn weighted_sum(&self, weights: &[f64]) -> Blocks {
        product(&Blocks::from_slice(Shape::matrix(1, weights.len()), weights), &self.samples)
    }
}
