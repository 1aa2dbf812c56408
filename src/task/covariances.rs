//! SPD samples as a task sees them: by their Cholesky factors.

use std::sync::Arc;

use rayon::prelude::*;

use super::kind::require;
use super::{Options, TaskOption};
use crate::data::{Content, Dataset, SampleShape, Samples, Split};
use crate::linalg::{Blocks, Eigen, Shape, Solver, add_product, cholesky, product};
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

/// Other factors R of the same matrices, turned so that RᵀMR is diagonal for the mean M of each
/// sample's class. Near such a mean the Jacobi sweeps then have less to do.
pub fn aligned(mut turned: Blocks, factors: &Blocks, labels: Option<&[usize]>) -> Blocks {
    let Shape { count, rows: side, .. } = factors.shape();
    if Solver::fastest(side, count) != Solver::Lanes {
        return turned;
    }
    let (class, one) = (|k: usize| labels.map_or(0, |labels| labels[k]), Shape::matrix(side, side));
    let mut sums = vec![Blocks::zeros(one); (0..count).map(class).max().unwrap_or(0) + 1];
    for (k, factor) in factors.blocks().enumerate() {
        let factor = Blocks::from_slice(one, factor);
        add_product(&mut sums[class(k)], 1.0, &factor, factor.t());
    }
    turned.par_chunks_mut(one.area()).enumerate().for_each(|(k, block)| {
        let own = Blocks::from_slice(one, block);
        let axes = Eigen::of(&product(own.t(), &product(&sums[class(k)], &own))).vectors;
        block.copy_from_slice(&product(&own, axes.t()));
    });
    turned
}

/// `--init`. `scaled` is I times the geometric mean of the data's eigenvalues, so that units do not
/// matter, and `identity` is I, as in the paper.
pub fn init_option() -> TaskOption {
    TaskOption::choice("init", "Where centroids start [default: scaled]", &["scaled", "identity"])
}

/// `count` multiples of I to start from, as `options` ask.
pub fn start(factors: &Blocks, count: usize, options: &Options) -> Point {
    let Shape { count: samples, rows: side, .. } = factors.shape();
    let diagonals = factors.blocks().flat_map(|factor| factor.iter().step_by(side + 1));
    // The geometric mean of the factors' diagonals is the root of that of the eigenvalues.
    let root = match options.choice("init") {
        Some("identity") => 1.0,
        _ => (diagonals.map(|entry| entry.ln()).sum::<f64>() / (samples * side) as f64).exp(),
    };
    Blocks::identity(Shape::new(count, side, side)) * root
}
