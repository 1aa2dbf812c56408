//! Vector samples in units of their standard deviations, and the way back to the user's units.

use super::features::Features;
use super::kind::require;
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Real, Shape, product, symmetric_product, vectorized};

/// A direction with less than this share of the largest variance is taken for the rounding error
/// of collinear columns, as files with six or seven digits leave it.
pub const NEGLIGIBLE_VARIANCE: f64 = 1e-10;

/// The samples that one core takes at a time in an evaluation: a tenth of a millisecond's worth.
pub const PART: usize = 2048;

/// How a sample is standardized: less the training mean, over the training deviations.
#[derive(Clone)]
pub struct Units {
    pub mean: Vec<f64>,
    /// A constant feature has 1.
    pub deviations: Vec<f64>,
}

impl Units {
    pub fn inverse_deviations(&self) -> Vec<f64> {
        self.deviations.iter().map(|deviation| deviation.recip()).collect()
    }

    /// The logarithm of the volume of a standardized unit cube, in the user's units.
    pub fn log_volume(&self) -> f64 {
        self.deviations.iter().map(|deviation| deviation.ln()).sum()
    }
}

/// Both splits of a data set, with a standardized sample in each row.
pub struct Standardized {
    pub train: Blocks,
    pub test: Option<Blocks>,
    pub units: Units,
    /// The data as stored, with its labels.
    pub features: Features,
}

impl Standardized {
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let features = Features::of(dataset)?;
        let (mean, centred) = (features.mean(&features.all()), features.clone().centred());
        let (train, share) = (centred.gather(&centred.all()), (features.count() as f64).recip());
        let mut squares = vec![0.0; features.dimension()];
        for row in train.rows() {
            squares.iter_mut().zip(row).for_each(|(sum, x)| *sum += x * x);
        }
        require!(squares.iter().any(|&sum| sum > 0.0), "all training samples are the same");
        let deviation = |&sum: &f64| if sum > 0.0 { (share * sum).sqrt() } else { 1.0 };
        let units = Units { mean, deviations: squares.iter().map(deviation).collect() };
        let standardize = |rows| scale_columns(rows, &units.inverse_deviations());
        let test = centred.test().map(|test| standardize(test.gather(&test.all())));
        Ok(Self { train: standardize(train), test, units, features })
    }

    /// The correlations of the training features.
    pub fn correlations(&self) -> Blocks {
        symmetric_product(self.train.t(), &self.train) * (self.features.count() as f64).recip()
    }
}

/// The index of every row.
pub fn all(rows: &Blocks) -> Vec<usize> {
    (0..rows.shape().rows).collect()
}

/// Some rows, as one matrix.
pub fn pick<T: Real>(rows: &Blocks<T>, chosen: &[usize]) -> Blocks<T> {
    let mut picked = Blocks::scratch(Shape::matrix(chosen.len(), rows.shape().cols));
    picked.rows_mut().zip(chosen).for_each(|(out, &row)| out.copy_from_slice(rows.row(row)));
    picked
}

/// Multiplies each column of each block by its factor.
pub fn scale_columns(mut blocks: Blocks, factors: &[f64]) -> Blocks {
    vectorized! {
        for row in blocks.rows_mut() {
            row.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
        }
    }
    blocks
}

/// Multiplies each row of each block by its factor.
pub fn scale_rows(mut blocks: Blocks, factors: &[f64]) -> Blocks {
    for (row, factor) in blocks.rows_mut().zip(factors.iter().cycle()) {
        row.iter_mut().for_each(|value| *value *= factor);
    }
    blocks
}

/// The sum of each column, as one row.
pub fn column_sums(rows: &Blocks) -> Blocks {
    product(&Blocks::filled(Shape::matrix(1, rows.shape().rows), 1.0), rows)
}
