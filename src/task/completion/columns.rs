//! The known entries of a matrix, column by column, and the ridge fit of one column.

use crate::data::Entry;
use crate::linalg::{Blocks, Shape, product, solve, symmetric_product};

/// Some entries of a matrix. Memory is in proportion to their number.
#[derive(Clone)]
pub struct Columns {
    /// The number of rows of the matrix.
    pub height: usize,
    /// Column j has the entries from `starts[j]` to `starts[j + 1]`.
    starts: Vec<usize>,
    rows: Vec<u32>,
    values: Vec<f64>,
}

/// The coefficients w that minimise ‖Mw − x‖² + λ‖w‖² on the entries of one column.
pub struct Fit {
    pub weights: Blocks,
    /// Mw − x.
    pub residuals: Blocks,
    /// The minimum.
    pub loss: f64,
}

impl Columns {
    pub fn new([height, width]: [usize; 2], entries: impl Iterator<Item = Entry> + Clone) -> Self {
        let mut starts = vec![0; width + 1];
        entries.clone().for_each(|entry| starts[entry.column as usize + 1] += 1);
        (0..width).for_each(|column| starts[column + 1] += starts[column]);
        let (mut rows, mut values) = (vec![0; starts[width]], vec![0.0; starts[width]]);
        let mut next = starts.clone();
        for entry in entries {
            let at = &mut next[entry.column as usize];
            (rows[*at], values[*at]) = (entry.row, entry.value);
            *at += 1;
        }
        Self { height, starts, rows, values }
    }

    pub fn width(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of entries.
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// The rows at which a column has entries.
    pub fn rows(&self, column: usize) -> &[u32] {
        &self.rows[self.starts[column]..self.starts[column + 1]]
    }

    pub fn values(&self, column: usize) -> &[f64] {
        &self.values[self.starts[column]..self.starts[column + 1]]
    }

    /// The entries, column by column.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        (0..self.width()).flat_map(|column| {
            let entry = move |(&row, &value)| Entry { row, column: column as u32, value };
            self.rows(column).iter().zip(self.values(column)).map(entry)
        })
    }

    pub fn transposed(&self) -> Self {
        let swapped = self.entries().map(|e| Entry { row: e.column, column: e.row, ..e });
        Self::new([self.width(), self.height], swapped)
    }

    /// The mean of each row's entries, or of all entries for a row that has none.
    pub fn row_means(&self) -> Vec<f64> {
        let mut totals = vec![(0.0, 0.0); self.height];
        for (&row, value) in self.rows.iter().zip(&self.values) {
            let (sum, count) = &mut totals[row as usize];
            (*sum, *count) = (*sum + value, *count + 1.0);
        }
        let overall = self.values.iter().sum::<f64>() / self.count() as f64;
        totals.iter().map(|&(sum, count)| if count > 0.0 { sum / count } else { overall }).collect()
    }

    /// The entries less one number for each row.
    pub fn minus(mut self, offsets: &[f64]) -> Self {
        self.values
            .iter_mut()
            .zip(&self.rows)
            .for_each(|(value, &row)| *value -= offsets[row as usize]);
        self
    }

    /// The sum of the squares of the entries.
    pub fn squares(&self) -> f64 {
        self.values.iter().map(|value| value * value).sum()
    }

    /// The rows of `basis` at which a column has entries, and those entries.
    fn gather(&self, basis: &Blocks, column: usize) -> (Blocks, Blocks) {
        let rows = self.rows(column);
        let mut gathered = Blocks::scratch(Shape::matrix(rows.len(), basis.shape().cols));
        for (out, &row) in gathered.rows_mut().zip(rows) {
            out.copy_from_slice(basis.row(row as usize));
        }
        (gathered, Blocks::from_slice(Shape::matrix(rows.len(), 1), self.values(column)))
    }

    /// Fits a column that has entries.
    pub fn fit(&self, basis: &Blocks, column: usize, lambda: f64) -> Fit {
        let (basis, values) = self.gather(basis, column);
        let gram = symmetric_product(basis.t(), &basis).plus_diagonal(lambda);
        let weights = solve(&gram, product(basis.t(), &values));
        let residuals = product(&basis, &weights) - &values;
        let loss = residuals.dot(&residuals) + lambda * weights.dot(&weights);
        Fit { weights, residuals, loss }
    }

    /// The squared errors of predicting a column's entries with these coefficients.
    pub fn squared_errors(
        &self,
        basis: &Blocks,
        column: usize,
        weights: &[f64],
    ) -> impl Iterator<Item = f64> {
        let error = move |(&row, value): (&u32, &f64)| {
            basis.row(row as usize).iter().zip(weights).map(|(m, w)| m * w).sum::<f64>() - value
        };
        self.rows(column).iter().zip(self.values(column)).map(move |entry| error(entry).powi(2))
    }
}
