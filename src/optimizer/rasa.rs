//! Riemannian adaptive stochastic gradient.

use super::{Family, Method, Optimizer, Oracle, Parameter, Stop};
use crate::linalg::{Blocks, Shape, dot, sum, vectorized};
use crate::manifold::{Part, Point, Tangent, map_parts};

/// For g of n×p: l ← βl + (1 − β)·diag(ggᵀ)/p and r ← βr + (1 − β)·diag(gᵀg)/n, with running maxima
/// l̂ and r̂; M ← R(−α·proj(l̂^(−1/4) g r̂^(−1/4))), with β = 0.99 by default. Kasai, Jawanpuria and
/// Mishra, "Riemannian adaptive stochastic gradient algorithms on matrix manifolds" (2019).
///
/// It is defined for Stiefel and Grassmann. Elsewhere it acts on the stored tangent, so on SPD on
/// the whitened gradient, and the projection symmetrises.
struct Rasa {
    beta: f64,
    parts: Vec<Part>,
    /// The weights of the rows and of the columns of each part, if they adapt.
    weights: Vec<[Option<Weights>; 2]>,
}

fn variant(name: &str, summary: &str, by_rows: bool, by_columns: bool) -> Method {
    Method::on_manifold(name, summary, move |settings, manifold, _| {
        let parts = manifold.tangent_parts();
        let weights = parts.iter().map(|&Part { shape: Shape { count, rows, cols }, .. }| {
            [
                by_rows.then(|| Weights::new(count, rows)),
                by_columns.then(|| Weights::new(count, cols)),
            ]
        });
        Box::new(Rasa { beta: settings["beta"], weights: weights.collect(), parts })
    })
    .family(Family::Adaptive)
    .parameter(Parameter::decay("beta", 0.99, 0.5..=0.999))
}

pub fn both_sides() -> Method {
    variant("rasa", "adaptive in rows and columns (RASA-LR)", true, true)
}

pub fn rows() -> Method {
    variant("rasa-l", "adaptive in rows", true, false)
}

pub fn columns() -> Method {
    variant("rasa-r", "adaptive in columns", false, true)
}

/// The average and its running maximum along one side of each block.
struct Weights {
    average: Blocks,
    maximum: Blocks,
}

impl Weights {
    fn new(count: usize, length: usize) -> Self {
        let zeros = Blocks::zeros(Shape::matrix(count, length));
        Self { average: zeros.clone(), maximum: zeros }
    }

    /// Takes in new mean squares, and gives the maxima to the power −1/4.
    fn update(&mut self, beta: f64, mean_squares: &Blocks) -> Blocks {
        /// A row of g can be zero. This is relative to the mean, so that units do not matter.
        const EPSILON: f64 = 1e-12;
        self.average
            .update(mean_squares, move |average, square| beta * average + (1.0 - beta) * square);
        self.maximum.update(&self.average, f64::max);
        let mean = vectorized!(sum(&self.maximum)) / self.maximum.len() as f64;
        let floor = EPSILON * mean + f64::MIN_POSITIVE;
        self.maximum.map(move |maximum| (maximum + floor).sqrt().sqrt().recip())
    }
}

/// diag(ggᵀ)/p and diag(gᵀg)/n, a row for each block.
fn mean_squares(gradient: &Tangent) -> (Blocks, Blocks) {
    let Shape { count, rows, cols } = gradient.shape();
    if cols == 1 {
        let of_rows = gradient.map(|entry| entry * entry).reshaped(Shape::matrix(count, rows));
        let of_columns = gradient.block_dots(gradient).reshaped(Shape::matrix(count, 1));
        return (of_rows, of_columns * (rows as f64).recip());
    }
    let mut of_rows = Blocks::scratch(Shape::matrix(count, rows));
    let mut of_columns = Blocks::<f64>::zeros(Shape::matrix(count, cols));
    vectorized! {
        for ((block, of_rows), of_columns) in gradient.blocks().zip(of_rows.rows_mut()).zip(of_columns.rows_mut()) {
            for (row, of_row) in block.chunks_exact(cols).zip(of_rows) {
                *of_row = dot(row, row);
                of_columns.iter_mut().zip(row).for_each(|(sum, entry)| *sum = entry.mul_add(*entry, *sum));
            }
        }
    }
    (of_rows * (cols as f64).recip(), of_columns * (rows as f64).recip())
}

/// `gradient` with each row and each column multiplied by its weight.
fn scaled(mut gradient: Tangent, left: &Blocks, right: &Blocks) -> Tangent {
    vectorized! {
        for ((block, left), right) in gradient.blocks_mut().zip(left.rows()).zip(right.rows()) {
            if let [right] = right {
                block.iter_mut().zip(left).for_each(|(entry, left)| *entry *= left * right);
                continue;
            }
            for (row, left) in block.chunks_exact_mut(right.len()).zip(left) {
                row.iter_mut().zip(right).for_each(|(entry, right)| *entry *= left * right);
            }
        }
    }
    gradient
}

impl Optimizer for Rasa {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let weights = |side: &mut Option<Weights>, squares: Blocks| match side {
            Some(side) => side.update(self.beta, &squares),
            None => Blocks::filled(squares.shape(), 1.0),
        };
        let adapted = map_parts(&self.parts, oracle.gradient(point)?, |k, gradient| {
            let ([rows, columns], (of_rows, of_columns)) =
                (&mut self.weights[k], mean_squares(&gradient));
            scaled(gradient, &weights(rows, of_rows), &weights(columns, of_columns))
        });
        let direction = oracle.manifold().project(point, adapted);
        oracle.descend(point, rate, &direction);
        Ok(())
    }
}
