//! The [`Task`] trait, with a file for each objective.

mod adjacency;
mod amari;
mod barycenter;
mod brascamp_lieb;
mod cca;
mod centroids;
mod check;
mod clustering;
mod completion;
mod covariances;
mod diagonalization;
mod eigenvector;
mod embedding;
mod features;
mod few_shot;
mod gmml;
mod ica;
mod inputs;
mod itml;
mod kind;
mod lanczos;
mod leading;
mod linear;
mod lmnn;
mod low_rank;
mod max_cut;
mod metric;
mod mixture;
mod mmc;
mod moments;
mod neighbours;
mod network;
mod on_test;
mod options;
mod pairs;
mod parallel;
mod pca;
mod phase_retrieval;
mod precision;
mod procrustes;
mod reid;
mod similarity;
pub(crate) mod single;
mod softmax;
mod solution;
mod sparse;
mod standardized;
mod strategy;
mod synchronization;
pub mod synthetic;
mod textbook;
mod tiles;
mod tyler;
pub(crate) mod variant;

pub use check::{check_gradient, check_hessian};
pub use features::Features;
pub use kind::{Problem, TaskKind, TestSplit};
pub use options::{OptionValue, Options, TaskOption};
pub use parallel::mean_gradient;
pub use solution::Solution;
pub use strategy::{FixedPoint, Strategy};
pub use textbook::Textbook;

use crate::linalg::{Blocks, Precision, Rng};
use crate::manifold::{Geometry, Manifold, Point, Tangent, join, joined_shape};

/// The built-in tasks, the paper's four first.
pub fn built_in() -> Vec<TaskKind> {
    vec![
        pca::kind(),
        clustering::kind(),
        softmax::faces(),
        similarity::kind(),
        few_shot::kind(),
        softmax::texture(),
        reid::kind(),
        eigenvector::kind(),
        completion::kind(),
        low_rank::kind(),
        cca::kind(),
        max_cut::kind(),
        synchronization::kind(),
        phase_retrieval::kind(),
        embedding::kind(),
        gmml::kind(),
        brascamp_lieb::kind(),
        barycenter::kind(),
        procrustes::kind(),
        ica::kind(),
        tyler::kind(),
        diagonalization::kind(),
        mixture::kind(),
        network::kind(),
        mmc::kind(),
        lmnn::kind(),
        itml::kind(),
    ]
}

/// What a task's loss is a mean over, which decides what a batch costs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sampling {
    /// This many samples.
    Samples(usize),
    /// All pairs of this many samples. A batch is all pairs of its samples.
    Pairs(usize),
    /// The loss does not split: every gradient is the full one, and batches are empty.
    Whole,
}

impl Sampling {
    /// The number of samples that batches are drawn from.
    pub fn count(self) -> usize {
        match self {
            Self::Samples(count) | Self::Pairs(count) => count,
            Self::Whole => 0,
        }
    }

    /// The terms of the loss in a batch of this size.
    pub fn work(self, batch_size: usize) -> u64 {
        let size = batch_size as u64;
        match self {
            Self::Samples(_) => size,
            Self::Pairs(_) => size * size.saturating_sub(1),
            Self::Whole => 1,
        }
    }

    /// The fewest samples that make a batch.
    pub fn min_batch_size(self) -> usize {
        if matches!(self, Self::Pairs(_)) { 2 } else { 1 }
    }

    /// The terms of the full loss.
    pub fn epoch(self) -> u64 {
        self.work(self.count())
    }

    /// The share of those terms that evaluation goes through. Of very many pairs it takes some.
    pub(crate) fn evaluated_share(self) -> f64 {
        let Self::Pairs(count) = self else { return 1.0 };
        (pairs::evaluated_groups(count).len() as f64).recip()
    }

    /// The batch of all samples.
    pub fn all(self) -> Vec<usize> {
        (0..self.count()).collect()
    }
}

/// What a task knows of its optimum.
pub enum Optimum {
    /// It is at this point.
    At(Point),
    /// Every stationary point is a global minimum.
    Convex,
    /// Nothing, so the best of several searches stands in.
    Unknown,
    /// This other task has the same infimum and is easier to solve.
    SameAs(Box<dyn Task>),
}

/// How good a point is, apart from its training loss.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scores {
    /// The loss on the test split.
    pub test_loss: Option<f64>,
    /// The fraction of the test split that is classified correctly.
    pub accuracy: Option<f64>,
    /// Other figures, each with the name of its column.
    pub metrics: Vec<(&'static str, f64)>,
}

/// The product of a Riemannian Hessian with any tangent.
pub type HessianProduct<'a> = Box<dyn Fn(&Tangent) -> Tangent + 'a>;

/// A loss on a manifold. A `batch` lists training samples, and the loss is the mean over them.
///
/// Only the first three methods are required. [`check_gradient`] tests an implementation, and
/// [`Textbook`] makes one from a loss on the point as textbooks write it.
pub trait Task: Send + Sync {
    /// Where the points live.
    fn manifold(&self) -> &dyn Manifold;

    /// What the loss is a mean over.
    fn sampling(&self) -> Sampling;

    /// The loss and its gradient with respect to the stored point, which may be slightly off the
    /// manifold.
    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks);

    /// The loss and its Riemannian gradient.
    fn gradient(&self, point: &Point, batch: &[usize]) -> (f64, Tangent) {
        let (loss, euclidean) = self.euclidean_gradient(point, batch);
        (loss, self.manifold().gradient(point, euclidean))
    }

    /// The loss alone.
    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        self.gradient(point, batch).0
    }

    /// The Riemannian Hessian at a point. Without it, differences of gradients stand in.
    fn hessian<'a>(&'a self, _point: &'a Point, _batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        None
    }

    /// The [working precision](Precision::working) of a run's steps. Evaluation is always in `f64`.
    fn precision(&self) -> Precision {
        Precision::F64
    }

    /// The loss on all training samples, for evaluation. It may use what no optimizer has access to.
    fn train_loss(&self, point: &Point) -> f64 {
        self.loss(point, &self.sampling().all())
    }

    /// [`Self::train_loss`] and its Riemannian gradient, for evaluation.
    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        (self.train_loss(point), self.gradient(point, &self.sampling().all()).1)
    }

    /// The Hessian of [`Self::train_loss`] for solving, if there is a faster way than the samples.
    fn train_hessian<'a>(&'a self, _point: &'a Point) -> Option<HessianProduct<'a>> {
        None
    }

    /// A bound on the rounding error of [`Self::train_loss`], if that is more than its last digits.
    fn rounding_error(&self, _point: &Point) -> f64 {
        0.0
    }

    /// A certificate: a bound on how far the loss at this point is above the optimum.
    fn suboptimality(&self, _point: &Point) -> Option<f64> {
        None
    }

    /// The point as it applies to the user's data.
    fn solution(&self, point: &Point) -> Solution {
        Solution::of(self.manifold(), point)
    }

    /// The point whose [solution](Self::solution) has these parts.
    fn import(&self, parts: Vec<Blocks>) -> Point {
        let manifold = self.manifold();
        manifold.import(join(joined_shape(&manifold.parts()), parts))
    }

    /// Roughly the multiplications in the gradient of one term of the loss. It limits the search for
    /// the optimum and default training, where those would dwarf the comparison.
    fn term_operations(&self) -> f64 {
        /// The products of d×d matrices that a matrix function takes.
        const MATRIX_FUNCTION: usize = 10;
        let shape = self.manifold().shape();
        let operations = match (self.sampling(), self.manifold().geometry()) {
            (Sampling::Pairs(_), _) => shape.cols,
            (_, Geometry::Spd) => shape.area() * shape.cols * MATRIX_FUNCTION,
            _ => shape.size(),
        };
        operations as f64
    }

    /// The size of a typical gradient, where that follows the units of the data.
    fn unit(&self) -> f64 {
        1.0
    }

    /// How [`solve`](crate::solve) goes about it, if there is no closed form.
    fn strategy(&self) -> Strategy<'_> {
        Strategy::default()
    }

    /// Where a run starts.
    fn start(&self, rng: &mut Rng) -> Point {
        self.manifold().random(rng)
    }

    /// The figures to report. Tuning and training never see them.
    fn scores(&self, _point: &Point) -> Scores {
        Scores::default()
    }

    /// What is known of the optimum.
    fn optimum(&self) -> Optimum {
        Optimum::Unknown
    }

    /// An answer without iteration, timed as the row that [`Problem::direct`] names.
    fn solve_directly(&self) -> Option<Point> {
        None
    }

    /// One step of a classical iteration over all samples, such as EM. If there is no direct answer,
    /// that row takes these steps from the optimizers' start, and each costs an epoch of their budget.
    fn classical_step(&self, _point: &Point) -> Option<Point> {
        None
    }
}
