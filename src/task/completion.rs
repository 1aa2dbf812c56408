//! Low-rank matrix completion as a search for the column space.

use rand::RngExt;

use super::features::Features;
use super::kind::{rank, require};
use super::{Options, Problem, Sampling, Scores, Task, TaskKind, TaskOption};
use crate::Result;
use crate::data::{Content, Dataset, Entries, Entry, Wanted};
use crate::linalg::{Blocks, Shape, product, rng, solve, vectorized};
use crate::manifold::{Grassmann, Manifold, Point};

pub fn kind() -> TaskKind {
    let summary = "Grassmann: a low-rank matrix from some of its entries";
    let mut kind = TaskKind::new("completion", summary, &["orl-faces"], build);
    (kind.wants, kind.default_epochs, kind.training_steps) = (Wanted::Entries, 30.0, 100_000);
    kind.options = vec![
        TaskOption::rank(),
        TaskOption::fraction("observed", "The share of a dense matrix that is seen [default: 0.3]"),
        TaskOption::positive("lambda", "The ridge penalty on the coefficients [default: 1e-6]"),
    ];
    kind
}

/// The mean over columns of min over w of ‖Mw − x‖² on the observed entries + λ‖w‖².
struct Completion {
    manifold: Grassmann,
    lambda: f64,
    observed: Vec<Column>,
    held_out: Vec<Column>,
}

#[derive(Clone, Default)]
struct Column {
    rows: Vec<u32>,
    values: Vec<f64>,
}

fn by_column(entries: &[Entry], count: usize) -> Vec<Column> {
    let mut columns = vec![Column::default(); count];
    for entry in entries {
        columns[entry.column as usize].push(entry.row, entry.value);
    }
    columns
}

/// The training samples as columns, a seeded share of their entries observed and the rest held out.
fn mask(features: &Features, share: f64) -> Result<[Vec<Column>; 2]> {
    require!(share > 0.0 && share <= 1.0, "--observed must be above 0 and at most 1");
    let mut parts = [(); 2].map(|()| vec![Column::default(); features.count()]);
    let mut rng = rng(0, "observed entries");
    for sample in features.all() {
        for (row, &value) in (0..).zip(features.gather(&[sample]).iter()) {
            parts[usize::from(!rng.random_bool(share))][sample].push(row, value);
        }
    }
    Ok(parts)
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let (dimension, [observed, held_out], names) = match &dataset.content {
        Content::Entries(Entries { rows, columns, train, test }) => {
            require!(
                options.number("observed").is_none(),
                "--observed is for a dense matrix, and this one is sparse"
            );
            (rows.len(), [train, test].map(|part| by_column(part, columns.len())), &columns[..])
        }
        _ => {
            let features = Features::of(dataset)?;
            (
                features.dimension(),
                mask(&features, options.number("observed").unwrap_or(0.3))?,
                &[][..],
            )
        }
    };
    let lambda = options.number("lambda").unwrap_or(1e-6);
    for (index, column) in observed.iter().enumerate() {
        require!(
            !column.rows.is_empty(),
            "column `{}` has no observed entry",
            names.get(index).cloned().unwrap_or_else(|| index.to_string())
        );
    }
    let rank = rank(options, (dimension / 2).min(10), dimension)?;
    let manifold = Grassmann(Shape::matrix(dimension, rank));
    Ok(Problem::new(Completion { manifold, lambda, observed, held_out }))
}

impl Column {
    fn push(&mut self, row: u32, value: f64) {
        self.rows.push(row);
        self.values.push(value);
    }

    /// The rows of `point` at which this column has entries, and those entries.
    fn gather(&self, point: &Point) -> (Blocks, Blocks) {
        let mut basis = Blocks::scratch(Shape::matrix(self.rows.len(), point.shape().cols));
        for (out, &row) in basis.rows_mut().zip(&self.rows) {
            out.copy_from_slice(point.row(row as usize));
        }
        (basis, Blocks::from_slice(Shape::matrix(self.rows.len(), 1), &self.values))
    }
}

impl Completion {
    /// The best coefficients w of a column, the residuals Mw − x, and the loss.
    fn fit(&self, point: &Point, column: usize) -> (Blocks, Blocks, f64) {
        let (basis, values) = self.observed[column].gather(point);
        let gram = product(basis.t(), &basis).plus_diagonal(self.lambda);
        let weights = solve(&gram, product(basis.t(), &values));
        let residuals = product(&basis, &weights) - &values;
        let loss = residuals.dot(&residuals) + self.lambda * weights.dot(&weights);
        (weights, residuals, loss)
    }
}

impl Task for Completion {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.observed.len())
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (share, rank) = ((batch.len() as f64).recip(), point.shape().cols);
        let (mut total, mut gradient) = (0.0, Blocks::zeros(point.shape()));
        for &column in batch {
            // The coefficients are optimal, so their own change adds nothing to first order.
            let (weights, residuals, loss) = self.fit(point, column);
            let (weights, gradient) = (&(weights * (2.0 * share))[..], &mut gradient[..]);
            vectorized! {
                for (&row, residual) in self.observed[column].rows.iter().zip(residuals.iter()) {
                    for (sum, weight) in gradient[row as usize * rank..].iter_mut().zip(weights) {
                        *sum = residual.mul_add(*weight, *sum);
                    }
                }
            }
            total += loss;
        }
        (share * total, gradient)
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        batch.iter().map(|&column| self.fit(point, column).2).sum::<f64>() / batch.len() as f64
    }

    fn scores(&self, point: &Point) -> Scores {
        let (mut squares, mut count) = (0.0, 0);
        for (index, column) in self.held_out.iter().enumerate().filter(|(_, c)| !c.rows.is_empty())
        {
            let (basis, values) = column.gather(point);
            let errors = product(&basis, &self.fit(point, index).0) - &values;
            (squares, count) = (squares + errors.dot(&errors), count + errors.len());
        }
        let metrics =
            Vec::from_iter((count > 0).then(|| ("rmse", (squares / count as f64).sqrt())));
        Scores { metrics, ..Scores::default() }
    }
}
