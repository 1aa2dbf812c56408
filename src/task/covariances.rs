//! SPD samples as a task sees them: by their Cholesky factors.

use std::sync::Arc;

use super::kind::require;
use super::{Init, Options};
use crate::data::{Content, Dataset, SampleShape, Samples, Split};
use crate::linalg::{Blocks, Shape, cholesky};
use crate::manifold::Point;
use crate::{Error, Result};

/// The samples of a data set of SPD matrices, and their side.
pub fn samples(dataset: &Dataset) -> Result<(&Arc<Samples>, usize)> {
    if let Content::Samples(samples) = &dataset.content
        && let SampleShape::Spd(side) = samples.train.shape
    {
        return Ok((samples, side));
    }
    Err(Error::input("it needs SPD matrices, as an n×d×d array"))
}

/// Some samples as blocks.
pub fn matrices(split: &Split, side: usize, samples: &[usize]) -> Blocks {
    let mut matrices = Blocks::scratch(Shape::new(samples.len(), side, side));
    matrices.blocks_mut().zip(samples).for_each(|(block, &sample)| split.read(sample, block));
    matrices
}

/// The Cholesky factor of every sample.
pub fn factors(split: &Split, side: usize) -> Result<Blocks> {
    let factors = cholesky(&matrices(split, side, &Vec::from_iter(0..split.count())));
    let singular = factors.blocks().position(|factor| factor[0].is_nan());
    require!(singular.is_none(), "sample {} is not positive definite", singular.unwrap_or(0));
    Ok(factors)
}

/// `count` multiples of I to start from, as `options` ask.
pub fn start(factors: &Blocks, count: usize, options: &Options) -> Point {
    let Shape { count: samples, rows: side, .. } = factors.shape();
    let diagonals = factors.blocks().flat_map(|factor| factor.iter().step_by(side + 1));
    // The geometric mean of the factors' diagonals is the root of that of the eigenvalues.
    let root = match options.init {
        Some(Init::Identity) => 1.0,
        _ => (diagonals.map(|entry| entry.ln()).sum::<f64>() / (samples * side) as f64).exp(),
    };
    Blocks::identity(Shape::new(count, side, side)) * root
}
