//! The second moment of a split, from which variance losses are evaluated and solved exactly.

use rayon::prelude::*;

use super::features::Features;
use crate::linalg::{Blocks, Eigen, Shape, polar, product, symmetric_product};

/// Σ xxᵀ over some samples.
pub fn scatter(features: &Features, samples: &[usize]) -> Blocks {
    /// The parts are fixed, so that the sum does not depend on the number of threads.
    const PARTS: usize = 4;
    const ROWS: usize = 1024;
    let zero = || Blocks::zeros(Shape::matrix(features.dimension(), features.dimension()));
    let of_part = |part: &[usize]| {
        let chunks = part.chunks(ROWS).map(|chunk| features.gather(chunk));
        chunks.fold(zero(), |sum, x| sum + &symmetric_product(x.t(), &x))
    };
    let parts: Vec<Blocks> =
        samples.par_chunks(samples.len().div_ceil(PARTS).max(ROWS)).map(of_part).collect();
    parts.iter().fold(zero(), |sum, part| sum + part)
}

/// C = mean xxᵀ, in whichever form is smaller.
pub enum Moment {
    /// C itself.
    Matrix(Blocks),
    /// X/√n, for fewer samples than dimensions.
    Factor(Blocks),
}

impl Moment {
    pub fn of(features: &Features) -> Self {
        let (all, share) = (features.all(), (features.count() as f64).recip());
        if features.count() >= features.dimension() {
            Self::Matrix(scatter(features, &all) * share)
        } else {
            Self::Factor(features.gather(&all) * share.sqrt())
        }
    }

    /// tr C.
    pub fn total(&self) -> f64 {
        match self {
            Self::Matrix(moment) => moment.trace(),
            Self::Factor(x) => x.dot(x),
        }
    }

    /// MᵀCM.
    pub fn seen_by(&self, basis: &Blocks) -> Blocks {
        match self {
            Self::Matrix(moment) => product(basis.t(), &product(moment, basis)),
            Self::Factor(x) => {
                let projections = product(x, basis);
                product(projections.t(), &projections)
            }
        }
    }

    /// The eigenvectors of the `rank` largest eigenvalues, as columns.
    pub fn leading(&self, rank: usize) -> Blocks {
        match self {
            Self::Matrix(moment) => Eigen::of(moment).leading(rank),
            Self::Factor(x) => {
                let gram = Eigen::of(&symmetric_product(x, x.t()));
                let found = product(x.t(), &gram.leading(rank.min(x.shape().rows)));
                // The columns are orthogonal; this normalises them and completes any that are zero.
                polar(&Blocks::from_fn(Shape::matrix(x.shape().cols, rank), |_, i, j| {
                    found.row(i).get(j).copied().unwrap_or(0.0)
                }))
            }
        }
    }
}
