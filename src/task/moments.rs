//! The second moment of a split, from which variance losses are evaluated and solved exactly.

use rayon::prelude::*;

use super::features::Features;
use super::kind::require;
use super::leading::Leading;
use crate::Result;
use crate::linalg::{Blocks, Eigen, Shape, polar, product, symmetric_product, upper_product};

/// Σ xxᵀ over some samples.
pub fn scatter(features: &Features, samples: &[usize]) -> Blocks {
    /// The parts are fixed, so that the sum does not depend on the number of threads.
    const PARTS: usize = 4;
    const ROWS: usize = 1024;
    let zero = || Blocks::zeros(Shape::matrix(features.dimension(), features.dimension()));
    let of_part = |part: &[usize]| {
        let chunks = part.chunks(ROWS).map(|chunk| features.gather(chunk));
        chunks.fold(zero(), |sum, x| upper_product(Some(sum), x.t(), (&x).into()))
    };
    // A part's sum never takes more memory than its samples.
    let size = samples.len().div_ceil(PARTS).max(ROWS).max(features.dimension());
    let parts: Vec<Blocks> = samples.par_chunks(size).map(of_part).collect();
    parts.into_iter().reduce(|sum, part| sum + &part).unwrap_or_else(zero).mirrored()
}

/// C = mean xxᵀ.
pub struct Moment {
    form: Form,
    /// The diagonal of C.
    variances: Vec<f64>,
}

enum Form {
    /// C itself.
    Matrix(Blocks),
    /// X/√n, where there are too few samples for C to repay the work of forming it.
    Factor(Blocks),
}

impl Moment {
    pub fn of(features: &Features) -> Self {
        let (all, share) = (features.all(), (features.count() as f64).recip());
        if features.count() >= 2 * features.dimension() {
            let matrix = scatter(features, &all) * share;
            let variances = matrix.iter().step_by(features.dimension() + 1).copied().collect();
            return Self { form: Form::Matrix(matrix), variances };
        }
        let factor = features.gather(&all) * share.sqrt();
        let mut variances = vec![0.0; features.dimension()];
        for row in factor.rows() {
            variances.iter_mut().zip(row).for_each(|(sum, x)| *sum += x * x);
        }
        Self { form: Form::Factor(factor), variances }
    }

    /// tr C.
    pub fn total(&self) -> f64 {
        self.variances.iter().sum()
    }

    /// Refuses samples in which at most `count` features are so large that rounding hides the rest.
    pub fn require_balanced(&self, count: usize) -> Result<()> {
        /// Beyond this ratio of variances, a loss that the rest decide keeps under five digits.
        const MAX_RATIO: f64 = 1e9;
        let mut order = Vec::from_iter(0..self.variances.len());
        order.sort_by(|&a, &b| self.variances[b].total_cmp(&self.variances[a]));
        let rest: f64 = order[count..].iter().map(|&column| self.variances[column]).sum();
        let largest = self.variances[order[0]];
        require!(
            rest == 0.0 || largest <= MAX_RATIO * rest,
            "column {} (from 0) varies by {:.1e}, and the {} smallest columns together by only \
             {:.1e}, which rounding would hide. Leave out a column of times or identifiers, or \
             bring the columns to similar scales",
            order[0],
            largest.sqrt(),
            order.len() - count,
            rest.sqrt()
        );
        Ok(())
    }

    /// CM.
    pub fn times(&self, basis: &Blocks) -> Blocks {
        match &self.form {
            Form::Matrix(moment) => product(moment, basis),
            Form::Factor(x) => product(x.t(), &product(x, basis)),
        }
    }

    /// MᵀCM, for the orthonormal M nearest to `basis`.
    pub fn seen_by(&self, basis: &Blocks) -> Blocks {
        match &self.form {
            Form::Matrix(_) => Self::seen_given(basis, &self.times(basis)),
            Form::Factor(x) => {
                let projections = product(x, basis);
                normalised(basis, product(projections.t(), &projections))
            }
        }
    }

    /// The same, given CM.
    pub fn seen_given(basis: &Blocks, image: &Blocks) -> Blocks {
        normalised(basis, product(basis.t(), image))
    }

    /// The `rank` largest eigenvalues and their eigenvectors.
    pub fn leading(&self, rank: usize) -> Leading {
        let (Form::Matrix(stored) | Form::Factor(stored)) = &self.form;
        let Shape { rows: count, cols: side, .. } = stored.shape();
        let shape = Shape::matrix(side, rank);
        Leading::search(|basis| self.times(basis), shape, count.min(side)).unwrap_or_else(|| {
            let eigen = match &self.form {
                Form::Matrix(moment) => Eigen::of(moment),
                Form::Factor(x) if count >= side => Eigen::of(&symmetric_product(x.t(), x)),
                Form::Factor(x) => Eigen::of(&symmetric_product(x, x.t())),
            };
            let mut vectors = eigen.leading(rank.min(count));
            if count < side {
                // The columns are orthogonal; this normalises them and completes any that are zero.
                let found = product(stored.t(), &vectors);
                let entry = |_, i, j| found.row(i).get(j).copied().unwrap_or(0.0);
                vectors = polar(&Blocks::from_fn(shape, entry));
            }
            let images = self.times(&vectors);
            Leading::new(&eigen.values, vectors, &images)
        })
    }
}

/// Corrects MᵀCM to first order in MᵀM − I. A basis that is too long by a rounding error would
/// otherwise beat the optimum.
fn normalised(basis: &Blocks, seen: Blocks) -> Blocks {
    let excess = product(basis.t(), basis).plus_diagonal(-1.0);
    let correction = product(&seen, &excess).symmetrized();
    seen - &correction
}
