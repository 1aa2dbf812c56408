//! Geometric mean metric learning (Zadeh, Hosseini and Sra, 2016).

use super::features::Features;
use super::moments::scatter;
use super::neighbours::nearest_neighbour_accuracy;
use super::pairs::{Contrastive, Embedding};
use super::precision::rounding;
use super::{
    HessianProduct, Optimum, Options, Problem, Sampling, Scores, Solution, Task, TaskKind,
};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Eigen, Rng, Shape, inverse, product, symmetric_product};
use crate::manifold::{Manifold, Point, Spd, Tangent};

/// Added to the diagonals, so that constant and collinear features do no harm.
const RIDGE: f64 = 0.01;

pub fn kind() -> TaskKind {
    let summary = "SPD: metric learning with a closed form to compare with";
    let mut kind = TaskKind::new("gmml", summary, &["segment"], build);
    (kind.default_epochs, kind.training_steps) = (50.0, 100_000);
    kind
}

/// tr(AS) + tr(A⁻¹D).
struct Gmml {
    manifold: Spd,
    features: Features,
    /// Divides each feature by its standard deviation.
    standardize: Blocks,
    train: Differences,
    test: Option<Differences>,
}

/// The mean outer products of the differences within classes and between them.
struct Differences {
    same: Blocks,
    other: Blocks,
}

fn build(dataset: &Dataset, _options: &Options) -> Result<Problem> {
    let features = Features::of(dataset)?.centred();
    let (side, spread) = (features.dimension(), scatter(&features, &features.all()));
    let standardize = Blocks::from_fn(Shape::matrix(side, side), |_, i, j| {
        let deviation = (spread.row(i)[i] / features.count() as f64).sqrt();
        f64::from(i == j) / if deviation > 0.0 { deviation } else { 1.0 }
    });
    let train = Differences::of(&features, &standardize)?;
    let test = features.labelled_test().and_then(|test| Differences::of(&test, &standardize).ok());
    let mut problem =
        Problem::new(Gmml { manifold: Spd::new(1, side), features, standardize, train, test });
    problem.direct = Some("closed-form");
    Ok(problem)
}

/// AᵀXA.
fn congruence(a: &Blocks, symmetric: &Blocks) -> Blocks {
    symmetric_product(a.t(), &product(symmetric, a))
}

impl Differences {
    fn of(features: &Features, standardize: &Blocks) -> Result<Self> {
        // The loss needs both kinds of pair, as the contrastive one does.
        Contrastive::new(features)?;
        // Over the n(n − 1) pairs of a group, the outer products add up to 2n times its scatter.
        let over_pairs = |group: &[usize]| {
            let size = group.len() as f64;
            (
                scatter(&features.clone().centred_on(group), group) * (2.0 * size),
                size * (size - 1.0),
            )
        };
        let (all, all_pairs) = over_pairs(&features.all());
        let (mut same, mut same_pairs) = (Blocks::zeros(all.shape()), 0.0);
        for members in features.members().iter().filter(|members| members.len() > 1) {
            let (sum, pairs) = over_pairs(members);
            (same, same_pairs) = (same + &sum, same_pairs + pairs);
        }
        let mean = |sum: &Blocks, pairs: f64| {
            (congruence(standardize, sum) * pairs.recip()).plus_diagonal(RIDGE)
        };
        Ok(Self {
            other: mean(&(all - &same), all_pairs - same_pairs),
            same: mean(&same, same_pairs),
        })
    }

    /// The whitened S and D, whose traces are the loss's two terms.
    fn whitened(&self, point: &Point) -> [Blocks; 2] {
        [congruence(point, &self.same), congruence(&inverse(point).transposed(), &self.other)]
    }

    fn loss_and_gradient(&self, point: &Point) -> (f64, Tangent) {
        let [pull, push] = self.whitened(point);
        (pull.trace() + push.trace(), (pull - &push).symmetrized())
    }

    /// The geometric mean S⁻¹ #½ D.
    fn minimiser(&self) -> Point {
        let same = Eigen::of(&self.same);
        let middle = Eigen::of(&congruence(&same.map(f64::sqrt), &self.other));
        product(&same.map(|value| value.sqrt().recip()), &middle.map(|value| value.sqrt().sqrt()))
    }
}

impl Task for Gmml {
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
        self.train.loss_and_gradient(point)
    }

    fn hessian<'a>(&'a self, point: &'a Point, _batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        let [pull, push] = self.train.whitened(point);
        let both = pull + &push;
        Some(Box::new(move |tangent| product(&both, tangent).symmetrized()))
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        self.train.loss_and_gradient(point)
    }

    fn rounding_error(&self, point: &Point) -> f64 {
        let (Differences { same, other }, inverse) = (&self.train, inverse(point));
        let magnitude = product(point, point.t()).norm() * same.norm()
            + product(inverse.t(), &inverse).norm() * other.norm();
        rounding(magnitude, point.shape().rows)
    }

    /// Along a geodesic the loss is a sum of terms aeˣ + be⁻ˣ, whose curvature is at least 2√(ab).
    fn suboptimality(&self, point: &Point) -> Option<f64> {
        let [a, b] = self.train.whitened(point).map(|matrix| Eigen::of(&matrix).values[0]);
        Some(self.train_gradient(point).1.norm().powi(2) / (4.0 * (a * b).sqrt()))
    }

    fn solution(&self, point: &Point) -> Solution {
        let solution = Solution::of(&self.manifold, &product(&self.standardize, point));
        Solution { mean: self.features.subtracted_mean(), ..solution }
    }

    fn import(&self, parts: Vec<Blocks>) -> Point {
        self.manifold.import(congruence(&inverse(&self.standardize), &parts[0]))
    }

    fn start(&self, _rng: &mut Rng) -> Point {
        Blocks::identity(self.manifold.shape())
    }

    fn scores(&self, point: &Point) -> Scores {
        let map = product(&self.standardize, point);
        let embed = |features: &Features| product(&features.gather(&features.all()), &map);
        let accuracy = self.features.labelled_test().map(|test| {
            let gallery = embed(&self.features);
            nearest_neighbour_accuracy(
                (&embed(&test), test.labels()),
                (Embedding::of(&gallery), self.features.labels()),
                test.is_tested_on_itself(),
            )
        });
        let test_loss = self.test.as_ref().map(|test| test.loss_and_gradient(point).0);
        Scores { test_loss, accuracy, metrics: Vec::new() }
    }

    fn optimum(&self) -> Optimum {
        Optimum::At(self.train.minimiser())
    }

    fn solve_directly(&self) -> Option<Point> {
        Some(self.train.minimiser())
    }
}
