//! Canonical correlation analysis (Hotelling, 1936): the directions in which two views agree most.

use std::sync::OnceLock;

use super::features::Features;
use super::kind::{rank, require};
use super::leading::Leading;
use super::moments::scatter;
use super::precision::rounding;
use super::standardized::pick;
use super::{
    HessianProduct, Optimum, Options, Problem, Sampling, Scores, Solution, Task, TaskKind,
    TaskOption,
};
use crate::data::{Content, Dataset};
use crate::linalg::{
    Blocks, Eigen, Precision, Real, Shape, add_product, polar, product, symmetric_product,
};
use crate::manifold::{GeneralizedStiefel, Manifold, Point, Product, Tangent, riemannian_hessian};
use crate::{Error, Result};

const RANK: usize = 5;
const LAMBDA: f64 = 1e-3;
/// The covariance of this many features takes 0.5 GB, and whitening them about a minute.
const MAX_FEATURES: usize = 8192;
/// Samples at a time, few enough to be read from the CPU's cache the second time.
const CHUNK: usize = 32;

pub fn kind() -> TaskKind {
    let summary = "Generalized Stiefel: the most correlated directions of two sets of features";
    let mut kind = TaskKind::new("cca", summary, &["mnist-10k"], build);
    (kind.default_epochs, kind.training_steps, kind.has_two_views) = (2.0, 10_000, true);
    let first = "How many of the features make the first view [default: half]";
    let ridge = "The ridge on each covariance, as a share of its mean variance [default: 1e-3]";
    kind.options = vec![
        TaskOption::rank(),
        TaskOption::count("first-view", first, 1..=MAX_FEATURES),
        TaskOption::number("lambda", ridge, 0.0..),
    ];
    kind
}

/// −mean (Uᵀa)·(Vᵀb). Samples are whitened, since the manifolds store U and V in those terms.
struct Cca {
    manifold: Product,
    rank: usize,
    views: [Blocks; 2],
    /// The same in single precision, once a run needs them. Fetching a batch is most of a step.
    single_views: OnceLock<[Blocks<f32>; 2]>,
    /// mean abᵀ of the training and of the test samples, for evaluation.
    cross: Blocks,
    test_cross: Option<Blocks>,
    mean: Option<Vec<f64>>,
    best: OnceLock<Point>,
}

fn part(matrix: &Blocks, rows: &std::ops::Range<usize>, cols: &std::ops::Range<usize>) -> Blocks {
    Blocks::from_fn(Shape::matrix(rows.len(), cols.len()), |_, i, j| {
        matrix.row(rows.start + i)[cols.start + j]
    })
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let (content, first) = match (&dataset.content, options.count("first-view")) {
        (Content::Views(..), Some(_)) => {
            return Err(Error::input("--first-view is for one array, and --y names a second"));
        }
        (Content::Views(samples, first), None) => (Content::Samples(samples.clone()), Some(*first)),
        (content, first) => (content.clone(), first),
    };
    let features = Features::of(&Dataset { content, ..dataset.clone() })?.centred();
    let (width, count) = (features.dimension(), features.count());
    require!(width <= MAX_FEATURES, "it takes at most {MAX_FEATURES} features, not {width}");
    let first = first.unwrap_or(width / 2);
    require!((1..width).contains(&first), "each view needs at least one of the {width} features");
    let ranges = [0..first, first..width];
    let rank = rank(options, RANK.min(count - 1), first.min(width - first))?;
    require!(rank < count, "{count} samples have at most {} components, not {rank}", count - 1);

    let moment = |split: &Features| scatter(split, &split.all()) * (split.count() as f64).recip();
    let (covariance, lambda) = (moment(&features), options.number("lambda").unwrap_or(LAMBDA));
    let factor = |range: &std::ops::Range<usize>| {
        let own = part(&covariance, range, range);
        let variance = own.trace() / range.len() as f64;
        let view = format!("features {} to {} (from 0)", range.start, range.end - 1);
        require!(variance > 0.0, "{view} are the same in all samples");
        GeneralizedStiefel::new(&own.plus_diagonal(lambda * variance), rank)
            .map_err(|_| Error::input(format!("{view} are linearly dependent; raise --lambda")))
    };
    let (u, v) = rayon::join(|| factor(&ranges[0]), || factor(&ranges[1]));
    let factors = [u?, v?];
    let cross = |moment: &Blocks| {
        let raw = part(moment, &ranges[0], &ranges[1]);
        product(factors[0].whitener(), &product(&raw, factors[1].whitener()))
    };
    let (cross, test_cross) =
        (cross(&covariance), features.test().map(|test| cross(&moment(&test))));
    let views = whitened(&features, &factors);
    let [u, v] = factors;
    let mut problem = Problem::new(Cca {
        manifold: Product::default().with("u", u).with("v", v),
        mean: features.subtracted_mean(),
        best: OnceLock::new(),
        rank,
        views,
        single_views: OnceLock::new(),
        cross,
        test_cross,
    });
    problem.direct = Some("svd");
    Ok(problem)
}

fn whitened(features: &Features, factors: &[GeneralizedStiefel; 2]) -> [Blocks; 2] {
    /// Samples at a time, enough for a fast product.
    const ROWS: usize = 512;
    let widths = factors.each_ref().map(|factor| factor.shape().rows);
    let mut views = widths.map(|width| Blocks::scratch(Shape::matrix(features.count(), width)));
    for chunk in features.all().chunks(ROWS) {
        let rows = features.gather(chunk);
        for (k, first) in [0, widths[0]].into_iter().enumerate() {
            let own = part(&rows, &(0..chunk.len()), &(first..first + widths[k]));
            let own = product(&own, factors[k].whitener());
            views[k][chunk[0] * widths[k]..][..own.len()].copy_from_slice(&own);
        }
    }
    views
}

impl Cca {
    /// The Euclidean gradient, which is linear in the point, given mean abᵀ.
    fn gradient_from(&self, cross: &Blocks, point: &Point) -> Blocks {
        let [u, v] = self.manifold.split(point);
        self.manifold.join([product(cross, &v), product(cross.t(), &u)]) * -1.0
    }

    /// The loss and the Euclidean gradient of a batch, in the precision of `views`.
    fn gradient_on<T: Real>(
        &self,
        views: &[Blocks<T>; 2],
        point: &Point,
        batch: &[usize],
    ) -> (f64, Blocks) {
        // As rows, the directions make products that are long in the contiguous direction.
        let directions = self.manifold.split::<2>(point).map(|part| part.transposed().converted());
        let mut sums = directions.each_ref().map(|part: &Blocks<T>| Blocks::zeros(part.shape()));
        for chunk in batch.chunks(CHUNK) {
            let samples = views.each_ref().map(|view| pick(view, chunk));
            for (own, other) in [(0, 1), (1, 0)] {
                let seen = product(&samples[other], directions[other].t());
                add_product(&mut sums[own], -(batch.len() as f64).recip(), seen.t(), &samples[own]);
            }
        }
        let gradient = self.manifold.join(sums.map(|sum| sum.transposed().converted()));
        (0.5 * point.dot(&gradient), gradient)
    }

    /// The leading pairs of singular vectors of mean abᵀ.
    fn leading(&self, cross: &Blocks) -> Point {
        let Shape { rows, cols, .. } = cross.shape();
        let times = |basis: &Blocks| product(cross, &product(cross.t(), basis));
        let decompose = || Eigen::of(&symmetric_product(cross, cross.t())).leading(self.rank);
        let u = Leading::search(times, Shape::matrix(rows, self.rank), rows.min(cols))
            .map_or_else(decompose, |leading| leading.vectors);
        let v = polar(&product(cross.t(), &u));
        self.manifold.join([u, v])
    }
}

impl Task for Cca {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.views[0].shape().rows)
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let narrowed = || self.views.each_ref().map(Blocks::cast);
        match Precision::working() {
            Precision::F64 => self.gradient_on(&self.views, point, batch),
            Precision::F32 => {
                self.gradient_on(self.single_views.get_or_init(narrowed), point, batch)
            }
        }
    }

    fn hessian<'a>(&'a self, point: &'a Point, batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        let linear = |at: &Blocks| self.euclidean_gradient(at, batch).1;
        Some(riemannian_hessian(&self.manifold, point, linear(point), linear))
    }

    fn train_loss(&self, point: &Point) -> f64 {
        0.5 * point.dot(&self.gradient_from(&self.cross, point))
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        let euclidean = self.gradient_from(&self.cross, point);
        (0.5 * point.dot(&euclidean), self.manifold.gradient(point, euclidean))
    }

    fn rounding_error(&self, point: &Point) -> f64 {
        rounding(self.rank as f64, point.len())
    }

    fn scores(&self, point: &Point) -> Scores {
        let loss = |cross: &Blocks| 0.5 * point.dot(&self.gradient_from(cross, point));
        Scores { test_loss: self.test_cross.as_ref().map(loss), ..Scores::default() }
    }

    fn solution(&self, point: &Point) -> Solution {
        Solution { mean: self.mean.clone(), ..Solution::of(&self.manifold, point) }
    }

    fn optimum(&self) -> Optimum {
        Optimum::At(self.best.get_or_init(|| self.leading(&self.cross)).clone())
    }

    fn solve_directly(&self) -> Option<Point> {
        let [a, b] = &self.views;
        Some(self.leading(&product(a.t(), b)))
    }
}
