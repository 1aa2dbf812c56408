//! The constant of a Brascamp–Lieb inequality, from its Gaussian extremisers.

use super::kind::require;
use super::precision::{accurate_sum, rounding};
use super::{Optimum, Options, Problem, Sampling, Scores, Task, TaskKind};
use crate::data::{Content, Dataset, Wanted, WeightedMap};
use crate::linalg::{Blocks, Eigen, Shape, add_product, cholesky, inverse, product, rng};
use crate::manifold::{Manifold, Point, Spd, Tangent};
use crate::{Error, Result};

pub fn kind() -> TaskKind {
    let summary = "SPD: the constant of a Brascamp-Lieb inequality";
    let data = &["young", "holder", "loomis-whitney", "random"];
    let mut kind = TaskKind::new("brascamp-lieb", summary, data, build).own_data(datum);
    kind.wants = Wanted::Maps;
    (kind.default_epochs, kind.training_steps) = (30.0, 60_000);
    kind
}

/// The classical data, and a seeded generic one.
fn datum(name: &str) -> Option<Dataset> {
    let map = |rows: &[&[f64]], weight| WeightedMap {
        rows: rows.iter().map(|row| row.to_vec()).collect(),
        weight,
    };
    let [x, y, z]: [&[f64]; 3] = [&[1.0, 0.0, 0.0], &[0.0, 1.0, 0.0], &[0.0, 0.0, 1.0]];
    let maps = match name {
        "young" => [[1.0, 0.0], [0.0, 1.0], [1.0, -1.0]].map(|row| map(&[&row], 2.0 / 3.0)).into(),
        "holder" => [2.0, 3.0, 6.0].map(|power: f64| map(&[x, y, z], power.recip())).into(),
        "loomis-whitney" => [[y, z], [x, z], [x, y]].map(|rows| map(&rows, 0.5)).into(),
        "random" => {
            let rng = &mut rng(0, "brascamp-lieb");
            let draw = |rows| Blocks::gaussian(Shape::matrix(rows, 8), rng);
            [2, 3, 3, 4, 4].map(draw).map(|matrix| map(&Vec::from_iter(matrix.rows()), 0.5)).into()
        }
        _ => return None,
    };
    Some(Dataset { name: name.into(), origin: name.into(), content: Content::Maps(maps) })
}

/// log det(Σ pᵢBᵢᵀXᵢBᵢ) − Σ pᵢ log det Xᵢ.
struct BrascampLieb {
    manifold: Spd,
    /// √pᵢ·Bᵢ, padded with rows of zeros.
    maps: Blocks,
    weights: Vec<f64>,
}

fn build(dataset: &Dataset, _options: &Options) -> Result<Problem> {
    let Content::Maps(maps) = &dataset.content else {
        return Err(Error::input("it needs linear maps and their weights"));
    };
    let dimension = maps.first().map_or(0, |map| map.rows[0].len());
    for (index, WeightedMap { rows, weight }) in maps.iter().enumerate() {
        let (number, columns) = (index + 1, rows[0].len());
        require!(
            columns == dimension,
            "map {number} has {columns} columns, but map 1 has {dimension}"
        );
        require!(*weight > 0.0, "map {number} has the weight {weight}, which is not positive");
        let matrix = Blocks::from_slice(Shape::matrix(rows.len(), columns), &rows.concat());
        require!(
            is_regular(&product(&matrix, matrix.t())),
            "the datum is infeasible: map {number} is not onto, as its rows are linearly dependent"
        );
    }
    let total =
        accurate_sum(&Vec::from_iter(maps.iter().map(|map| map.weight * map.rows.len() as f64)));
    require!(
        dimension > 0 && (total - dimension as f64).abs() <= 1e-13 * total,
        "the datum is infeasible: the weights times the maps' ranks add up to {total}, not to the \
         dimension {dimension}. Write weights such as 2/3 as fractions"
    );
    let manifold = Spd::with_sides(maps.iter().map(|map| map.rows.len()).collect());
    let shape = Shape::new(maps.len(), manifold.shape().rows, dimension);
    let entry = |k: usize, i, j: usize| {
        maps[k].rows.get(i).map_or(0.0, |row: &Vec<f64>| row[j]) * maps[k].weight.sqrt()
    };
    let task = BrascampLieb {
        manifold,
        maps: Blocks::from_fn(shape, entry),
        weights: maps.iter().map(|map| map.weight).collect(),
    };
    require!(
        task.is_feasible(),
        "the datum is infeasible: some subspace is larger than the weighted sum of its images, so \
         the constant is infinite"
    );
    Ok(Problem::new(task))
}

/// Whether a semidefinite matrix is far enough from singular to compute with.
fn is_regular(gram: &Blocks) -> bool {
    let values = Eigen::of(gram).values;
    values[0] > 1e-13 * values[values.len() - 1]
}

/// log det CCᵀ of each Cholesky factor.
fn log_determinants(factors: &Blocks) -> impl Iterator<Item = f64> {
    let stride = factors.shape().cols + 1;
    factors.blocks().map(move |factor| factor.iter().step_by(stride).map(|d| 2.0 * d.ln()).sum())
}

/// Σ CᵢᵀCᵢ.
fn frame_operator(maps: &Blocks) -> Blocks {
    let mut sum = Blocks::zeros(Shape::matrix(maps.shape().cols, maps.shape().cols));
    add_product(&mut sum, 1.0, maps.t(), maps);
    sum
}

impl BrascampLieb {
    /// Operator scaling (Garg, Gurvits, Oliveira and Wigderson, 2017) normalises the maps and their
    /// sum in turn. The change of basis that it builds degenerates quickly only if the constant is
    /// infinite.
    fn is_feasible(&self) -> bool {
        const ROUNDS: usize = 1000;
        let identity = Blocks::identity(self.manifold.shape());
        let padding = identity.clone() - &self.manifold.project(&identity, identity.clone());
        let side = self.maps.shape().cols;
        let (mut maps, mut basis) =
            (self.maps.clone(), Blocks::identity(Shape::matrix(side, side)));
        for round in 0..ROUNDS {
            let own = inverse(&cholesky(&(product(&maps, maps.t()) + &padding)));
            maps = product(&own, &maps).scale_blocks(|k| self.weights[k].sqrt());
            let frame = frame_operator(&maps);
            if !is_regular(&frame) || !is_regular(&product(basis.t(), &basis)) {
                return false;
            }
            let change = inverse(&cholesky(&frame));
            if frame.plus_diagonal(-1.0).norm() < 1e-6 {
                break;
            }
            maps = product(&maps, change.t());
            // The first round only undoes the user's choice of coordinates.
            if round > 0 {
                basis = product(&basis, change.t());
            }
        }
        true
    }
}

impl Task for BrascampLieb {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Whole
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (loss, gradient) = self.gradient(point, batch);
        (loss, Spd::euclidean(point, &gradient))
    }

    fn gradient(&self, point: &Point, _batch: &[usize]) -> (f64, Tangent) {
        let maps = product(point.t(), &self.maps);
        let (frame, own) = (cholesky(&frame_operator(&maps)), cholesky(&product(point, point.t())));
        let separate: f64 = log_determinants(&own).zip(&self.weights).map(|(log, p)| p * log).sum();
        let whitened = product(&maps, inverse(&frame).t());
        let weights = Blocks::identity(point.shape()).scale_blocks(|k| self.weights[k]);
        let gradient = self.manifold.project(point, product(&whitened, whitened.t()) - &weights);
        (log_determinants(&frame).sum::<f64>() - separate, gradient)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        self.gradient(point, &[])
    }

    /// The loss is a difference of logarithms, each of which is off by a few roundings.
    fn rounding_error(&self, point: &Point) -> f64 {
        let frame = frame_operator(&product(point.t(), &self.maps));
        let (side, inverse) = (frame.shape().rows, inverse(&frame));
        let diagonals = frame.iter().zip(inverse.iter()).step_by(side + 1);
        rounding(diagonals.map(|(own, inverse)| own * inverse + own.ln().abs()).sum(), side)
    }

    fn scores(&self, point: &Point) -> Scores {
        Scores {
            metrics: vec![("constant", (-0.5 * self.train_loss(point)).exp())],
            ..Scores::default()
        }
    }

    fn optimum(&self) -> Optimum {
        Optimum::Convex
    }
}
