//! Independent components, by the contrast log cosh of whitened samples (Hyvärinen, 1999).

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use rand::RngExt;

use super::amari::amari_distance;
use super::features::CHUNK;
use super::kind::require;
use super::parallel::mean_gradient;
use super::standardized::{
    NEGLIGIBLE_VARIANCE, PART, Standardized, all, column_sums, pick, scale_columns, scale_rows,
};
use super::synthetic::{Generator, Key, Keys, Rotation, deviations, vector_samples};
use super::{
    HessianProduct, Options, Problem, Sampling, Scores, Solution, Task, TaskKind, TaskOption,
};
use crate::Result;
use crate::data::{Content, Dataset};
use crate::linalg::{
    Blocks, Eigen, Precision, Real, Shape, add_product, in_precision, ln, polar, product, sum,
    symmetric_product, vectorized,
};
use crate::manifold::{Euclidean, Manifold, Point, Stiefel, Tangent, riemannian_hessian};

pub fn kind() -> TaskKind {
    let summary = "Stiefel: the rotation of whitened samples that separates their sources";
    let mut kind = TaskKind::new("ica", summary, &["synthetic"], build);
    (kind.default_epochs, kind.generator) = (20.0, Some(MIXED));
    kind.options = vec![TaskOption::rank()];
    kind
}

/// mean Σⱼ log cosh(mⱼᵀz).
struct Ica {
    manifold: Stiefel,
    /// The whitened samples z = Wᵀ(x − mean).
    train: Blocks,
    test: Option<Blocks>,
    whitener: Blocks,
    /// ΣW for the covariance Σ, whose transpose is a left inverse of W.
    colouring: Blocks,
    mean: Vec<f64>,
    /// The planted A of x = Aᵀs.
    mixing: Option<Blocks>,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let data = Standardized::of(dataset)?;
    let whitener = whitener(&data, options.count("rank"))?;
    let Shape { rows: dimension, cols: rank, .. } = whitener.shape();
    let mut problem = Problem::new(Ica {
        manifold: Stiefel(Shape::matrix(rank, rank)),
        colouring: scale_rows(product(&data.correlations(), &whitener), &data.units.deviations),
        train: product(&data.train, &whitener),
        test: data.test.map(|test| product(&test, &whitener)),
        whitener: scale_rows(whitener, &data.units.inverse_deviations()),
        mean: data.units.mean,
        mixing: MIXED.keys_of(dataset).filter(|_| rank == dimension).map(|keys| mixing(&keys)),
    });
    problem.direct = Some("fastica");
    if rank < dimension && options.count("rank").is_none() {
        problem.notices.push(format!(
            "the {dimension} columns vary in only {rank} directions, so there are {rank} sources"
        ));
    }
    Ok(problem)
}

/// The map from standardized samples to their leading principal components, with variances of 1.
fn whitener(data: &Standardized, rank: Option<usize>) -> Result<Blocks> {
    let eigen = Eigen::of(&data.correlations());
    let variances = Vec::from_iter(eigen.values.iter().rev().copied());
    let spanned = variances.partition_point(|&each| each > NEGLIGIBLE_VARIANCE * variances[0]);
    let (rank, Shape { rows: count, cols, .. }) = (rank.unwrap_or(spanned), data.train.shape());
    require!(
        rank.max(2) <= spanned,
        "{} sources need samples that vary in as many directions, and these {count} samples of \
         length {cols} vary in {spanned}",
        rank.max(2)
    );
    require!(rank >= 2, "one source leaves nothing to separate; --rank must be at least 2");
    let scaled = |power| {
        let factors = Vec::from_iter(variances.iter().map(|variance| variance.powf(power)));
        scale_columns(eigen.leading(spanned), &factors)
    };
    if rank == spanned {
        return Ok(scaled(-0.5));
    }
    // The components to keep are those of the most variance in the user's units.
    let colouring = scale_rows(scaled(0.5), &data.units.deviations);
    Ok(product(
        &scaled(-0.5),
        &Eigen::of(&symmetric_product(colouring.t(), &colouring)).leading(rank),
    ))
}

/// The sum of log cosh y, and tanh y.
fn log_cosh(sources: &Blocks) -> (f64, Blocks) {
    let decays = sources.map(
        #[inline(always)]
        |y| (-2.0 * y.abs()).fast_exp(),
    );
    let terms = sources.zip(
        &decays,
        #[inline(always)]
        |y, decay| y.abs() + ln(1.0 + decay) - LN_2,
    );
    let tanh = sources.zip(&decays, |y, decay| ((1.0 - decay) / (1.0 + decay)).copysign(y));
    (vectorized!(sum(&terms)), tanh)
}

/// The loss and its gradient. `visit` gets each part of the batch, and tanh of its sources.
fn evaluate<T: Real>(
    (rows, batch): (&Blocks, &[usize]),
    point: &Blocks<T>,
    mut visit: impl FnMut(Blocks<T>, Blocks),
) -> (f64, Blocks) {
    let share = (batch.len() as f64).recip();
    let (mut total, mut gradient) = (0.0, Blocks::zeros(point.shape()));
    for z in batch.chunks(CHUNK).map(|chunk| pick(rows, chunk).converted()) {
        let (loss, tanh) = log_cosh(&product(&z, point).converted());
        total += loss;
        add_product(&mut gradient, share, z.t(), &*tanh.view());
        visit(z, tanh);
    }
    (share * total, gradient.converted())
}

impl Task for Ica {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.train.shape().rows)
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        in_precision!(Precision::working(), T => evaluate::<T>((&self.train, batch), &point.view(), |_, _| ()))
    }

    fn hessian<'a>(&'a self, point: &'a Point, batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        let mut parts = Vec::new();
        let keep = |z, tanh: Blocks| parts.push((z, tanh.map(|t| 1.0 - t * t)));
        let (_, gradient) = evaluate((&self.train, batch), point, keep);
        let derivative = move |tangent: &Blocks| {
            let mut sum = Blocks::zeros(point.shape());
            for (z, curvatures) in &parts {
                let changes = product(z, tangent).zip(curvatures, |a, b| a * b);
                add_product(&mut sum, (batch.len() as f64).recip(), z.t(), &changes);
            }
            sum
        };
        Some(riemannian_hessian(&self.manifold, point, gradient, derivative))
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        mean_gradient(&self.sampling().all(), PART, |part| self.gradient(point, part))
    }

    fn scores(&self, point: &Point) -> Scores {
        let loss = |test: &Blocks| evaluate((test, &all(test)), point, |_, _| ()).0;
        let distance = |mixing| amari_distance(&product(mixing, &product(&self.whitener, point)));
        let metrics =
            self.mixing.iter().map(|mixing| ("amari_distance", distance(mixing))).collect();
        Scores { test_loss: self.test.as_ref().map(loss), accuracy: None, metrics }
    }

    fn solution(&self, point: &Point) -> Solution {
        let unmixing = product(&self.whitener, point);
        Solution {
            mean: Some(self.mean.clone()),
            ..Solution::of(&Euclidean::new(unmixing.shape()), &unmixing)
        }
    }

    fn import(&self, parts: Vec<Blocks>) -> Point {
        product(self.colouring.t(), &parts[0])
    }

    /// Symmetric FastICA: each column becomes mean z·tanh(y) − mean tanh′(y)·m, and all are then
    /// made orthonormal.
    fn classical_step(&self, point: &Point) -> Option<Point> {
        let mut curvatures = Blocks::zeros(Shape::matrix(1, point.shape().cols));
        let add = |_, tanh: Blocks| {
            curvatures.update(&column_sums(&tanh.map(|t| 1.0 - t * t)), |a, b| a + b)
        };
        let (_, gradient) = evaluate((&self.train, &all(&self.train)), point, add);
        let share = (self.train.shape().rows as f64).recip();
        Some(polar(&scale_columns(point.clone(), &(curvatures * share)).plus(-1.0, &gradient)))
    }
}

/// Independent Laplace sources of variance 1, mixed by a planted matrix whose squared singular
/// values fall from 1 to 1/`condition`. `noise` is Gaussian, and is added to the sources.
const MIXED: Generator = Generator {
    keys: &[
        Key::samples(5000),
        Key::dimension(10),
        Key::number("condition", 100.0, 1.0, 0.01 / NEGLIGIBLE_VARIANCE),
        Key::noise(0.0, 1e6),
        Key::SEED,
    ],
    draw,
};

fn mix(keys: &Keys, sources: Blocks) -> Blocks {
    let (side, rng) = (keys.count("d"), &mut keys.rng("planted"));
    let [first, second] = [(); 2].map(|()| Rotation::random(side, rng));
    second.apply(scale_columns(first.apply(sources), &deviations(side, keys["condition"])))
}

fn mixing(keys: &Keys) -> Blocks {
    mix(keys, Blocks::identity(Shape::matrix(keys.count("d"), keys.count("d"))))
}

fn draw(keys: &Keys) -> Result<Content> {
    let shape =
        keys.checked(Shape::matrix(keys.count("n") + keys.test_count(), keys.count("d")))?;
    let mut rng = keys.rng("samples");
    let mut exponential = || rng.sample::<f64, _>(rand_distr::Exp1);
    let sources = Blocks::from_fn(shape, |_, _, _| FRAC_1_SQRT_2 * (exponential() - exponential()));
    let noise = Blocks::gaussian(shape, &mut keys.rng("noise"));
    Ok(vector_samples(&mix(keys, sources.plus(keys["noise"], &noise)), None, keys.test_count()))
}
