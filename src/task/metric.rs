//! What MMC, LMNN and ITML share: a loss that is convex in the M of the squared distance
//! δ² = (x − x′)ᵀM(x − x′), on standardized features, scored by nearest neighbours.

use std::sync::Arc;

use rand::seq::index;

use super::kind::require;
use super::neighbours::nearest_neighbour_accuracy;
use super::pairs::{Contrastive, Embedding};
use super::parallel::mean_gradient;
use super::precision::rounding;
use super::standardized::{PART, Standardized, scale_columns, scale_rows};
use super::{Optimum, Options, Problem, Sampling, Scores, Solution, Strategy, Task, TaskOption};
use crate::Result;
use crate::data::Dataset;
use crate::linalg::{Blocks, Eigen, Rng, Shape, product, rng};
use crate::manifold::{Euclidean, Geometry, Manifold, Point, Spd, Tangent};

/// The weight of tr M in a loss that has no other hold on it. As in GMML, it keeps M from
/// magnifying the rounding errors of collinear features.
pub const RIDGE: f64 = 0.01;

/// A convex loss of M, which is given by a factor L of M = LLᵀ.
pub trait MetricLoss: Send + Sync + 'static {
    /// Whether the infimum may be at a singular M.
    const MAY_BE_SINGULAR: bool = true;
    /// The terms that one core takes at a time in an evaluation.
    const PART: usize = PART;

    fn sampling(&self) -> Sampling;

    /// The loss, and its gradient G with respect to M.
    fn evaluate(&self, factor: &Blocks, batch: &[usize]) -> (f64, Blocks);

    /// The multiple of I that L starts at.
    fn start(&self) -> f64 {
        1.0
    }

    /// A bound on the gap, from the full loss and gradient. By convexity the gap is at most
    /// ⟨G, M − M*⟩, and by default the loss is at least [`RIDGE`]·tr M*.
    fn suboptimality(&self, factor: &Blocks, loss: f64, gradient: &Blocks) -> f64 {
        let least = Eigen::of(gradient).values[0];
        product(gradient, factor).dot(factor).abs() + (least.abs() - least) / 2.0 * loss / RIDGE
    }
}

/// Data with two samples of one class, and two of different classes.
pub fn labelled(dataset: &Dataset) -> Result<Standardized> {
    let data = Standardized::of(dataset)?;
    Contrastive::new(&data.features)?;
    Ok(data)
}

/// `--partners`. With the default, even a small data set has thousands of pairs, and the work stays
/// in proportion to a large one.
pub fn partners_option() -> TaskOption {
    let help = "Seeded pairs of each kind for each sample [default: 3]";
    TaskOption::count("partners", help, 1..=1_000_000)
}

/// The differences between each sample and some seeded others, of its own class or not.
pub fn differences(data: &Standardized, options: &Options, same_class: bool) -> Result<Blocks> {
    /// They take 2 GB.
    const MAX_VALUES: usize = 1 << 28;
    let (partners, length) = (options.count("partners").unwrap_or(3), data.train.shape().cols);
    let size = data.train.len() * partners.min(data.features.count());
    require!(
        partners == 1 || size <= MAX_VALUES,
        "the pairs make {size} numbers, and the limit is {MAX_VALUES}; lower --partners"
    );
    let (members, rng) = (data.features.members(), &mut rng(same_class.into(), "partners"));
    let (by_class, mut pairs, mut first) = (members.concat(), Vec::new(), 0);
    for class in &members {
        for (place, &sample) in class.iter().enumerate() {
            let (pool, excluded) = match same_class {
                true => (class, place..place + 1),
                false => (&by_class, first..first + class.len()),
            };
            let choices = pool.len() - excluded.len();
            for drawn in index::sample(rng, choices, partners.min(choices)) {
                let skipped = if drawn < excluded.start { 0 } else { excluded.len() };
                pairs.push([sample, pool[drawn + skipped]]);
            }
        }
        first += class.len();
    }
    Ok(Blocks::from_fn(Shape::matrix(pairs.len(), length), |_, k, j| {
        data.train.row(pairs[k][0])[j] - data.train.row(pairs[k][1])[j]
    }))
}

/// The task of minimising `loss` over SPD.
pub fn problem(data: Standardized, loss: impl MetricLoss) -> Problem {
    let manifold = Box::new(Spd::new(1, data.train.shape().cols));
    Problem::new(Metric { manifold, data: Arc::new(data), loss: Arc::new(loss) })
}

struct Metric<L> {
    manifold: Box<dyn Manifold>,
    data: Arc<Standardized>,
    loss: Arc<L>,
}

impl<L: MetricLoss> Metric<L> {
    /// The same loss of a free factor, which can reach a singular M.
    fn relaxed(&self) -> Option<Box<dyn Task>> {
        let manifold = Box::new(Euclidean::new(self.manifold.shape()));
        let free = Self { manifold, data: self.data.clone(), loss: self.loss.clone() };
        (L::MAY_BE_SINGULAR && self.manifold.geometry() != Geometry::Euclidean)
            .then(|| Box::new(free) as _)
    }
}

impl<L: MetricLoss> Task for Metric<L> {
    fn manifold(&self) -> &dyn Manifold {
        &*self.manifold
    }

    fn sampling(&self) -> Sampling {
        self.loss.sampling()
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (loss, gradient) = self.loss.evaluate(point, batch);
        (loss, product(&gradient, point) * 2.0)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        match self.sampling() {
            Sampling::Whole => self.gradient(point, &[]),
            sampling => mean_gradient(&sampling.all(), L::PART, |part| self.gradient(point, part)),
        }
    }

    fn suboptimality(&self, point: &Point) -> Option<f64> {
        let (loss, gradient) = self.loss.evaluate(point, &self.sampling().all());
        Some(self.loss.suboptimality(point, loss, &gradient)).filter(|bound| bound.is_finite())
    }

    fn start(&self, _rng: &mut Rng) -> Point {
        Blocks::identity(self.manifold.shape()) * self.loss.start()
    }

    fn scores(&self, point: &Point) -> Scores {
        let Standardized { train, test, features, .. } = &*self.data;
        let accuracy = test.as_ref().zip(features.labelled_test()).map(|(queries, test)| {
            nearest_neighbour_accuracy(
                (&product(queries, point), test.labels()),
                (Embedding::of(&product(train, point)), features.labels()),
                test.is_tested_on_itself(),
            )
        });
        Scores { accuracy, ..Scores::default() }
    }

    fn solution(&self, point: &Point) -> Solution {
        let factor = scale_rows(point.clone(), &self.data.units.inverse_deviations());
        Solution::of(&Spd::new(1, factor.shape().rows), &factor)
    }

    /// A solution may be singular, and rounding then leaves some eigenvalues just below zero.
    fn import(&self, parts: Vec<Blocks>) -> Point {
        let deviations = &self.data.units.deviations;
        let metric = scale_columns(scale_rows(parts[0].clone(), deviations), deviations);
        let noise = rounding(metric.norm(), metric.len());
        Eigen::of(&metric).map(|value| if value < -noise { f64::NAN } else { value.abs().sqrt() })
    }

    fn strategy(&self) -> Strategy<'_> {
        let relax = |free| Strategy::Relaxation(Strategy::USUAL_OPTIMIZER, free);
        self.relaxed().map(relax).unwrap_or_default()
    }

    fn optimum(&self) -> Optimum {
        self.relaxed().map_or(Optimum::Convex, Optimum::SameAs)
    }
}
