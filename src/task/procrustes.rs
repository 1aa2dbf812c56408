//! The orthogonal Procrustes problem (Schönemann, 1966): the orthonormal map from samples to targets.

use std::sync::OnceLock;

use super::features::{CHUNK, Features};
use super::kind::require;
use super::parallel::mean_gradient;
use super::precision::rounding;
use super::standardized::{PART, all, pick, scale_columns};
use super::synthetic::{Generator, Key, Keys, Rotation, deviations, vector_samples};
use super::{
    HessianProduct, Optimum, Options, Problem, Sampling, Scores, Solution, Task, TaskKind,
    TaskOption,
};
use crate::Result;
use crate::data::{Content, Dataset};
use crate::linalg::{
    Blocks, Precision, Real, Rng, Shape, add_product, in_precision, polar, product,
    symmetric_product,
};
use crate::manifold::{Manifold, Point, Stiefel, Tangent, riemannian_hessian};

pub fn kind() -> TaskKind {
    let summary = "Stiefel: the rotation that takes samples nearest to their targets";
    let mut kind = TaskKind::new("procrustes", summary, &["synthetic"], build);
    (kind.default_epochs, kind.generator) = (30.0, Some(ROTATED));
    kind.has_two_views = true;
    kind.options = vec![TaskOption::rank(), TaskOption::no_center()];
    kind
}

/// mean ‖Mᵀx − t‖².
struct Procrustes {
    manifold: Stiefel,
    train: Pairs,
    test: Option<Pairs>,
    mean: Option<Vec<f64>>,
    planted: Option<Blocks>,
    best: OnceLock<Option<Point>>,
}

/// The two parts of each stored row: x, and then t.
struct Pairs {
    samples: Blocks,
    targets: Blocks,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let (content, length) = match &dataset.content {
        Content::Views(samples, length) => (Content::Samples(samples.clone()), Some(*length)),
        content => (content.clone(), None),
    };
    let stored = Features::of(&Dataset { content, ..dataset.clone() })?;
    let (width, given) = (stored.dimension(), options.count("rank"));
    require!(given.and(length).is_none(), "--rank is for one array, and --y names the targets");
    let rank = given.or(length.map(|length| width - length)).unwrap_or((width / 2).max(1));
    require!(
        2 * rank <= width,
        "a row must hold a sample and then its target, which is no longer than the sample. \
         Targets of length {rank} need {} columns, and there are {width}",
        2 * rank
    );
    let features = if options.switch("no-center") { stored } else { stored.centred() };
    let shape = Shape::matrix(width - rank, rank);
    let (train, is_square) = (Pairs::of(&features, shape), shape.rows == rank);
    let mut problem = Problem::new(Procrustes {
        manifold: Stiefel(shape),
        test: features.test().map(|test| Pairs::of(&test, shape)),
        mean: features.subtracted_mean(),
        planted: ROTATED.keys_of(dataset).filter(|_| is_square).map(|keys| planted(&keys)),
        best: OnceLock::new(),
        train,
    });
    problem.direct = is_square.then_some("svd");
    if given.or(length).is_none() && !crate::data::is_synthetic(&dataset.origin) {
        problem.notices.push(format!(
            "the last {rank} of the {width} columns are the targets; --rank changes their number"
        ));
    }
    Ok(problem)
}

impl Pairs {
    fn of(features: &Features, Shape { rows: length, cols: rank, .. }: Shape) -> Self {
        let rows = features.gather(&features.all());
        let columns = |first: usize, count| {
            Blocks::from_fn(Shape::matrix(features.count(), count), |_, i, j| {
                rows.row(i)[first + j]
            })
        };
        Self { samples: columns(0, length), targets: columns(length, rank) }
    }

    /// The loss, and its gradient 2 mean x(Mᵀx − t)ᵀ.
    fn evaluate<T: Real>(&self, point: &Blocks<T>, batch: &[usize]) -> (f64, Blocks) {
        let share = (batch.len() as f64).recip();
        let (mut loss, mut gradient) = (0.0, Blocks::<T>::zeros(point.shape()));
        for chunk in batch.chunks(CHUNK) {
            let x = pick(&self.samples, chunk).converted();
            let residuals = product(&x, point).converted() - &pick(&self.targets, chunk);
            loss += residuals.dot(&residuals);
            add_product(&mut gradient, 2.0 * share, x.t(), &residuals.converted());
        }
        (share * loss, gradient.converted())
    }

    /// UVᵀ, where Σ xtᵀ = UΣVᵀ.
    fn minimiser(&self) -> Point {
        let cross = product(self.samples.t(), &self.targets);
        let size = cross.norm();
        if size > 0.0 { polar(&(cross * size.recip())) } else { Blocks::identity(cross.shape()) }
    }
}

impl Procrustes {
    /// The minimiser, if M is square.
    fn best(&self) -> Option<&Point> {
        self.best.get_or_init(|| self.solve_directly()).as_ref()
    }
}

impl Task for Procrustes {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.train.samples.shape().rows)
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        in_precision!(Precision::working(), T => self.train.evaluate::<T>(&point.view(), batch))
    }

    fn hessian<'a>(&'a self, point: &'a Point, batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        let x = pick(&self.train.samples, batch);
        let curvature = symmetric_product(x.t(), &x) * (2.0 / batch.len() as f64);
        let gradient = self.train.evaluate(point, batch).1;
        Some(riemannian_hessian(&self.manifold, point, gradient, move |v| product(&curvature, v)))
    }

    /// No path joins a rotation to a reflection, so a start is of the same kind as the minimiser.
    fn start(&self, rng: &mut Rng) -> Point {
        let mut point = self.manifold.random(rng);
        if self.best().is_some_and(|best| product(point.t(), best).mat(0).determinant() < 0.0) {
            point.rows_mut().for_each(|row| row[0] = -row[0]);
        }
        point
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        mean_gradient(&self.sampling().all(), PART, |part| self.gradient(point, part))
    }

    fn scores(&self, point: &Point) -> Scores {
        let test_loss = self.test.as_ref().map(|test| test.evaluate(point, &all(&test.samples)).0);
        let distance = |planted| ("planted_distance", self.manifold.distance(planted, point));
        let metrics = self.planted.iter().map(distance).collect();
        Scores { test_loss, accuracy: None, metrics }
    }

    fn solution(&self, point: &Point) -> Solution {
        Solution { mean: self.mean.clone(), ..Solution::of(&self.manifold, point) }
    }

    fn unit(&self) -> f64 {
        let Pairs { samples, targets } = &self.train;
        samples.norm() * (samples.norm() + targets.norm()) / samples.shape().rows as f64
    }

    /// A point is orthonormal only to rounding, and the loss has a slope across the manifold.
    fn rounding_error(&self, point: &Point) -> f64 {
        let (loss, gradient) = self.train.evaluate(point, &all(&self.train.samples));
        rounding(loss + gradient.norm() + (loss * self.unit()).sqrt(), point.len())
    }

    fn optimum(&self) -> Optimum {
        self.best().cloned().map_or(Optimum::Unknown, Optimum::At)
    }

    fn solve_directly(&self) -> Option<Point> {
        let Shape { rows, cols, .. } = self.manifold.shape();
        (rows == cols).then(|| self.train.minimiser())
    }
}

/// Gaussian samples with variances from 1 to 1/`condition`, each followed by its image under a
/// planted rotation, plus `noise`.
const ROTATED: Generator = Generator {
    keys: &[
        Key::samples(2000),
        Key::dimension(20),
        Key::condition(100.0),
        Key::noise(0.1, 1e6),
        Key::SEED,
    ],
    draw,
};

fn rotation(keys: &Keys, purpose: &str) -> Rotation {
    Rotation::random(keys.count("d"), &mut keys.rng(purpose))
}

fn planted(keys: &Keys) -> Blocks {
    rotation(keys, "planted").columns(keys.count("d")).transposed()
}

fn draw(keys: &Keys) -> Result<Content> {
    let (count, side) = (keys.count("n") + keys.test_count(), keys.count("d"));
    let (both, shape) = (keys.checked(Shape::matrix(count, 2 * side))?, Shape::matrix(count, side));
    let standard = Blocks::gaussian(shape, &mut keys.rng("samples"));
    let x =
        rotation(keys, "axes").apply(scale_columns(standard, &deviations(side, keys["condition"])));
    let noise = Blocks::gaussian(shape, &mut keys.rng("noise"));
    let t = rotation(keys, "planted").apply(x.clone()).plus(keys["noise"], &noise);
    let rows = Blocks::from_fn(both, |_, i, j| [&x, &t][j / side].row(i)[j % side]);
    Ok(vector_samples(&rows, None, keys.test_count()))
}
