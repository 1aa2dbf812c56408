//! The second moment of a split, from which variance losses are evaluated and solved exactly.

use rayon::prelude::*;

use super::features::{CHUNK, Features};
use super::inputs::{Inputs, plus_transposed_product};
use super::kind::require;
use super::leading::Leading;
use super::parallel::in_parts;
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

/// The mean over all samples of a term that `add` adds up for some of them. It uses all cores.
fn mean_over(
    features: &Features,
    add: impl Fn(Inputs<f64>, Option<Blocks>) -> Blocks + Sync,
) -> Blocks {
    /// Each part has a sum of its own, so there are few.
    const PARTS: usize = 8;
    let all = features.all();
    let of_part = |part: std::ops::Range<usize>| {
        let chunks = all[part].chunks(CHUNK).map(|chunk| features.inputs(chunk));
        chunks.fold(None, |sum, x| Some(add(x, sum))).expect("a part is never empty")
    };
    let size = all.len().div_ceil(PARTS).next_multiple_of(CHUNK);
    in_parts(0..all.len(), size, &of_part, |a, b| a + &b) * (all.len() as f64).recip()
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
    /// The samples, where there are too few for C to repay the work of forming it.
    Samples(Features),
}

impl Moment {
    pub fn of(features: &Features) -> Self {
        let (all, share) = (features.all(), (features.count() as f64).recip());
        if features.count() >= 2 * features.dimension() {
            let matrix = scatter(features, &all) * share;
            let variances = matrix.iter().step_by(features.dimension() + 1).copied().collect();
            return Self { form: Form::Matrix(matrix), variances };
        }
        let mut variances = vec![0.0; features.dimension()];
        for rows in all.chunks(CHUNK).map(|chunk| features.gather(chunk)) {
            for row in rows.rows() {
                variances.iter_mut().zip(row).for_each(|(sum, x)| *sum += share * x * x);
            }
        }
        Self { form: Form::Samples(features.clone()), variances }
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
            Form::Samples(features) => {
                mean_over(features, |x, sum| x.transposed_times(&x.times(basis), sum))
            }
        }
    }

    /// MᵀCM, for the orthonormal M nearest to `basis`.
    pub fn seen_by(&self, basis: &Blocks) -> Blocks {
        match &self.form {
            Form::Matrix(_) => Self::seen_given(basis, &self.times(basis)),
            Form::Samples(features) => {
                let add_square = |x: Inputs<f64>, sum| {
                    let projections = x.times(basis);
                    plus_transposed_product(sum, &projections, &projections)
                };
                normalised(basis, mean_over(features, add_square))
            }
        }
    }

    /// The same, given CM.
    pub fn seen_given(basis: &Blocks, image: &Blocks) -> Blocks {
        normalised(basis, product(basis.t(), image))
    }

    /// The `rank` largest eigenvalues and their eigenvectors.
    pub fn leading(&self, rank: usize) -> Leading {
        let side = self.variances.len();
        let shape = Shape::matrix(side, rank);
        let max_rank = match &self.form {
            Form::Matrix(_) => side,
            Form::Samples(features) => features.count().min(side),
        };
        Leading::search(|basis| self.times(basis), shape, max_rank).unwrap_or_else(|| {
            let (eigen, vectors) = match &self.form {
                Form::Samples(features) if max_rank < side => through_gram(features, shape),
                Form::Samples(features) => {
                    let share = (features.count() as f64).recip();
                    decomposed(&(scatter(features, &features.all()) * share), rank)
                }
                Form::Matrix(moment) => decomposed(moment, rank),
            };
            let images = self.times(&vectors);
            Leading::new(&eigen.values, vectors, &images)
        })
    }
}

/// The eigendecomposition of C, and its leading eigenvectors.
fn decomposed(moment: &Blocks, rank: usize) -> (Eigen, Blocks) {
    let eigen = Eigen::of(moment);
    let vectors = eigen.leading(rank);
    (eigen, vectors)
}

/// The same from XXᵀ/n, which has C's eigenvalues and is smaller if there are fewer samples than features.
fn through_gram(features: &Features, shape: Shape) -> (Eigen, Blocks) {
    let (count, x) = (features.count(), features.gather(&features.all()));
    let x = x * (count as f64).sqrt().recip();
    let (eigen, left) = decomposed(&symmetric_product(&x, x.t()), shape.cols.min(count));
    // The columns are orthogonal; this normalises them and completes any that are zero.
    let found = product(x.t(), &left);
    (eigen, polar(&Blocks::from_fn(shape, |_, i, j| found.row(i).get(j).copied().unwrap_or(0.0))))
}

/// Corrects MᵀCM to first order in MᵀM − I. A basis that is too long by a rounding error would
/// otherwise beat the optimum.
fn normalised(basis: &Blocks, seen: Blocks) -> Blocks {
    let excess = product(basis.t(), basis).plus_diagonal(-1.0);
    let correction = product(&seen, &excess).symmetrized();
    seen - &correction
}
