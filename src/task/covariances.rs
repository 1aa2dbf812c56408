//! SPD samples as a task sees them: by their Cholesky factors.

use std::sync::Arc;

use super::kind::require;
use super::{Options, TaskOption};
use crate::data::{Content, Dataset, SampleShape, Samples, Split};
use crate::linalg::{Blocks, Shape, Solver, Spectra, cholesky, product, symmetric_product};
use crate::manifold::Point;
use crate::{Error, Result};

/// The matrices that the SIMD lanes take at once.
const LANE_GROUP: usize = 32;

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

/// For each class, Σ weight·CCᵀ over its samples' factors C.
pub fn class_sums(
    factors: &Blocks,
    labels: Option<&[usize]>,
    weight: impl Fn(usize) -> f64,
) -> Blocks {
    let classes = labels.and_then(|labels| labels.iter().max()).map_or(1, |last| last + 1);
    let mut sums = Blocks::zeros(Shape { count: classes, ..factors.shape() });
    for (sample, matrix) in symmetric_product(factors, factors.t()).blocks().enumerate() {
        let (sum, weight) = (sums.block_mut(labels.map_or(0, |of| of[sample])), weight(sample));
        sum.iter_mut().zip(matrix).for_each(|(sum, entry)| *sum += weight * entry);
    }
    sums
}

/// Other factors R of the same matrices, turned so that RᵀMR is diagonal, where M is the block of
/// `centres` for each sample's class. Near such a centre the Jacobi sweeps then have less to do.
pub fn aligned(factors: Blocks, centres: &Blocks, labels: Option<&[usize]>) -> Blocks {
    let Shape { count, rows: side, .. } = factors.shape();
    if Solver::fastest(side, count) != Solver::Lanes {
        return factors;
    }
    let centres = cholesky(centres);
    let pair = |k: usize| (factors.block(k), centres.block(labels.map_or(0, |labels| labels[k])));
    let turned = product(&factors, Spectra::new(side, count, pair).eigenvectors().t());
    if turned.is_finite() { turned } else { factors }
}

/// Whether matrices of this side go through the SIMD lanes, given enough to fill them.
pub fn fits_lanes(side: usize) -> bool {
    Solver::fastest(side, LANE_GROUP) == Solver::Lanes
}

/// Samples in one part of a parallel sum: whole groups of lanes, and enough to be worth a thread.
pub fn part_size(side: usize) -> usize {
    /// The samples times their side cubed that take about a tenth of a millisecond.
    const MIN_WORK: usize = 1 << 17;
    if fits_lanes(side) { (MIN_WORK / side.pow(3)).next_multiple_of(LANE_GROUP) } else { 1 }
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
    // Dividing by one of them keeps the logarithms small, and so their rounding errors.
    let logarithms = diagonals.map(|entry| (entry / factors[0]).ln());
    let root = match options.choice("init") {
        Some("identity") => 1.0,
        _ => factors[0] * (logarithms.sum::<f64>() / (samples * side) as f64).exp(),
    };
    Blocks::identity(Shape::new(count, side, side)) * root
}
