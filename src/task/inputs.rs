//! Some samples of a batch as the factor X of the products XW and XᵀD.

use super::sparse::SparseRows;
use crate::linalg::{Blocks, Real, Shape, add_product, product};

/// The matrix X, with a sample in each row.
pub enum Inputs<'a, T: Real> {
    Dense(Blocks<T>),
    /// X is `rows` less any row `mean`, which would fill in their zeros.
    Sparse {
        rows: SparseRows<'a, T>,
        mean: Option<Blocks<T>>,
    },
}

impl<T: Real> Inputs<'_, T> {
    /// XW.
    pub fn times(&self, weights: &Blocks<T>) -> Blocks<T> {
        match self {
            Self::Dense(x) => product(x, weights),
            Self::Sparse { rows, mean } => {
                let mut out = rows.times(weights);
                if let Some(mean) = mean {
                    let ones = Blocks::filled(Shape::matrix(out.shape().rows, 1), 1.0);
                    add_product(&mut out, -1.0, &ones, &product(mean, weights));
                }
                out
            }
        }
    }

    /// XᵀD, added to any `sum`.
    pub fn transposed_times(&self, cotangents: &Blocks<T>, sum: Option<Blocks<T>>) -> Blocks<T> {
        match self {
            Self::Dense(x) => plus_transposed_product(sum, x, cotangents),
            Self::Sparse { rows, mean } => {
                let Shape { rows: count, cols, .. } = cotangents.shape();
                let mut sum = match mean {
                    Some(mean) => {
                        let minus_ones = Blocks::filled(Shape::matrix(1, count), -1.0);
                        plus_transposed_product(sum, mean, &product(&minus_ones, cotangents))
                    }
                    None => {
                        sum.unwrap_or_else(|| Blocks::zeros(Shape::matrix(rows.length(), cols)))
                    }
                };
                rows.add_transposed_times(&mut sum, cotangents);
                sum
            }
        }
    }
}

/// AᵀB, added to any `sum`. So a sum of such products need not start from a matrix of zeros.
pub fn plus_transposed_product<T: Real>(
    sum: Option<Blocks<T>>,
    a: &Blocks<T>,
    b: &Blocks<T>,
) -> Blocks<T> {
    let Some(mut sum) = sum else { return product(a.t(), b) };
    add_product(&mut sum, 1.0, a.t(), b);
    sum
}
