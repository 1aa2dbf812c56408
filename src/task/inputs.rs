//! Centred samples as the factor X of the products XW and XᵀD, which skip the zeros of sparse data.

use super::features::{CHUNK, Features};
use crate::linalg::{Blocks, Shape, add_product, product, vectorized};

/// The columns of W whose sums stay in registers. The sparse products take only multiples of it.
const WIDTH: usize = 64;
/// With a larger share of entries that are not zero, dense products are as fast.
const MAX_DENSITY: f64 = 0.3;
/// A feature that is zero less often is centred at once. Its mean may dwarf its spread, and
/// subtracting that after the product would lose digits.
const MIN_ZEROS: f64 = 0.01;

/// One split. A sample is its row of a [`Part`] less `shift`.
pub struct Inputs {
    pub features: Features,
    pub shift: Blocks,
    /// For each sample, the features that are not zero and their values.
    sparse: Option<Vec<Vec<(usize, f64)>>>,
}

/// Some samples of a batch.
pub enum Part<'a> {
    Dense(Blocks),
    Sparse(&'a [Vec<(usize, f64)>], &'a [usize]),
}

impl Inputs {
    /// For products with a W of so many `columns`.
    pub fn new(features: Features, columns: usize) -> Self {
        let (all, shape) = (features.all(), Shape::matrix(1, features.dimension()));
        let (mean, mut zeros) =
            (features.subtracted_mean().unwrap_or_default(), vec![0.0; shape.cols]);
        let mut shift =
            Blocks::from_fn(shape, |_, _, j| mean.get(j).unwrap_or(&0.0) * features.factor());
        for rows in all.chunks(CHUNK).map(|chunk| features.gather(chunk)) {
            for row in rows.rows() {
                for ((count, x), shift) in zeros.iter_mut().zip(row).zip(shift.iter()) {
                    *count += f64::from(x + shift == 0.0);
                }
            }
        }
        let count = all.len() as f64;
        let density = 1.0 - zeros.iter().sum::<f64>() / (count * shape.cols as f64);
        if density > MAX_DENSITY || !columns.is_multiple_of(WIDTH) {
            return Self { features, shift: Blocks::zeros(shape), sparse: None };
        }
        shift.update(&Blocks::from_slice(shape, &zeros), |shift, zeros| {
            if zeros < MIN_ZEROS * count { 0.0 } else { shift }
        });
        let entries = |&sample: &usize| {
            let row = features.gather(&[sample]) + &shift;
            row.iter().copied().enumerate().filter(|(_, x)| *x != 0.0).collect()
        };
        Self { sparse: Some(all.iter().map(entries).collect()), features, shift }
    }

    pub fn part<'a>(&'a self, samples: &'a [usize]) -> Part<'a> {
        match &self.sparse {
            Some(rows) => Part::Sparse(rows, samples),
            None => Part::Dense(self.features.gather(samples)),
        }
    }
}

impl Part<'_> {
    /// XW.
    pub fn times(&self, weights: &Blocks) -> Blocks {
        let (rows, samples) = match self {
            Self::Dense(x) => return product(x, weights),
            Self::Sparse(rows, samples) => (rows, samples),
        };
        let mut out = Blocks::scratch(Shape::matrix(samples.len(), weights.shape().cols));
        let (groups, weights) = (weights.shape().cols / WIDTH, weights.as_chunks::<WIDTH>().0);
        vectorized! {
            for (out, &sample) in out.rows_mut().zip(*samples) {
                for (group, out) in out.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
                    let mut sums = [0.0; WIDTH];
                    for &(feature, x) in &rows[sample] {
                        add_scaled(&mut sums, x, &weights[feature * groups + group]);
                    }
                    *out = sums;
                }
            }
        }
        out
    }

    /// Adds XᵀD to `sum`.
    pub fn add_transposed_times(&self, sum: &mut Blocks, cotangents: &Blocks) {
        let (rows, samples) = match self {
            Self::Dense(x) => return add_product(sum, 1.0, x.t(), cotangents),
            Self::Sparse(rows, samples) => (rows, samples),
        };
        let (groups, sums) = (sum.shape().cols / WIDTH, sum.as_chunks_mut::<WIDTH>().0);
        vectorized! {
            for (cotangent, &sample) in cotangents.rows().zip(*samples) {
                for (group, &cotangent) in cotangent.as_chunks::<WIDTH>().0.iter().enumerate() {
                    for &(feature, x) in &rows[sample] {
                        add_scaled(&mut sums[feature * groups + group], x, &cotangent);
                    }
                }
            }
        }
    }
}

/// Its arguments cannot overlap, so the compiler works on whole registers.
#[inline(always)]
fn add_scaled(sums: &mut [f64; WIDTH], factor: f64, terms: &[f64; WIDTH]) {
    for lane in 0..WIDTH {
        sums[lane] = factor.mul_add(terms[lane], sums[lane]);
    }
}
