//! The Bures–Wasserstein barycenter of covariances.

use super::parallel::mean_gradient;
use super::precision::{accurate_sum, rounding};
use super::synthetic::{WASSERSTEIN, planted_means};
use super::{
    FixedPoint, Optimum, Options, Problem, Sampling, Scores, Strategy, Task, TaskKind, covariances,
};
use crate::Result;
use crate::data::{Dataset, Wanted};
use crate::linalg::{
    Blocks, Eigen, Function, Rng, Shape, Spectra, cholesky, inverse, inverse_transposed, product,
    root, symmetric_product,
};
use crate::manifold::{Manifold, Point, Spd, Tangent};

pub fn kind() -> TaskKind {
    let summary = "SPD: the Bures-Wasserstein mean of covariances";
    let mut kind = TaskKind::new("barycenter", summary, &["emg-covariances"], build);
    (kind.wants, kind.training_steps) = (Wanted::Spd, 150_000);
    kind.generator = Some(WASSERSTEIN);
    kind.options = vec![covariances::init_option()];
    kind
}

/// mean tr M + tr X − 2 tr (LᵀXL)^½.
struct Barycenter {
    manifold: Spd,
    start: Point,
    train: Factors,
    test: Option<Factors>,
    /// The true barycenter of generated data.
    planted: Option<Point>,
}

/// Samples X, each as a C with CCᵀ = X.
struct Factors {
    factors: Blocks,
    traces: Blocks,
    /// C⁻ᵀ, for matrices too large for the SIMD lanes.
    inverses: Option<Blocks>,
    /// The arithmetic mean of the samples.
    mean: Blocks,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let (samples, side) = covariances::samples(dataset)?;
    let train = covariances::factors(&samples.train, side)?;
    let test = samples.test.as_ref().map(|test| covariances::factors(test, side)).transpose()?;
    Ok(Problem::new(Barycenter {
        manifold: Spd::new(1, side),
        start: covariances::start(&train, 1, options),
        train: Factors::new(train),
        test: test.map(Factors::new),
        planted: WASSERSTEIN.keys_of(dataset).map(|keys| planted_means(&keys, 1)),
    }))
}

impl Factors {
    fn new(factors: Blocks) -> Self {
        let share = (factors.shape().count as f64).recip();
        let mean = covariances::class_sums(&factors, None, |_| share);
        let traces = factors.block_dots(&factors);
        let is_large = !covariances::fits_lanes(factors.shape().rows);
        let inverses = is_large.then(|| inverse_transposed(&factors));
        Self { factors: covariances::aligned(factors, &mean, None), traces, inverses, mean }
    }

    /// The trace of each (LᵀXL)^½. Their mean is subtracted from `gradient`.
    fn roots(&self, point: &Point, batch: &[usize], mut gradient: Option<&mut Blocks>) -> Blocks {
        let (shape, share) = (point.shape(), (batch.len() as f64).recip());
        let by_spectra = |batch: &[usize], gradient: Option<&mut Blocks>| {
            let factors = |k: usize| (&point[..], self.factors.block(batch[k]));
            let spectra = Spectra::new(shape.rows, batch.len(), factors);
            match gradient {
                Some(sum) => spectra.accumulate(Function::Root, -share, sum, |_| 0),
                None => spectra.traces(Function::Root),
            }
        };
        let Some(inverses) = &self.inverses else { return by_spectra(batch, gradient) };
        let (transposed, whitener) = (point.transposed(), inverse(point));
        Blocks::from_fn(Shape::matrix(1, batch.len()), |_, _, k| {
            let times =
                |left, all: &Blocks| product(left, &Blocks::from_slice(shape, all.block(batch[k])));
            let Some(root) = root(&times(&transposed, &self.factors), &times(&whitener, inverses))
            else {
                return by_spectra(&batch[k..=k], gradient.as_deref_mut())[0];
            };
            gradient
                .iter_mut()
                .for_each(|sum| sum.update(&root, move |sum, root| sum - share * root));
            root.trace()
        })
    }

    /// A factor of the barycenter M up to the third power of the samples' spread.
    ///
    /// With X = (I + Z)M(I + Z), the arithmetic mean A is M + K, where K = mean ZMZ. To first order
    /// Z solves ZA + AZ = X − A, and A(A + K)⁻¹A is A − K in a form that stays positive definite.
    fn approximate_barycenter(&self) -> Point {
        let (Eigen { values, vectors }, shape) = (Eigen::of(&self.mean), self.mean.shape());
        let diagonal = Blocks::from_fn(shape, |_, i, j| f64::from(i == j) * values[i]);
        let weights = Blocks::from_fn(shape, |_, i, j| values[j].sqrt() / (values[i] + values[j]));
        let term = |factor: &[f64]| {
            let turned = product(&vectors, &Blocks::from_slice(shape, factor));
            let mut z = symmetric_product(&turned, turned.t()) - &diagonal;
            z.update(&weights, |apart, weight| apart * weight);
            symmetric_product(&z, z.t())
        };
        let share = (self.traces.len() as f64).recip();
        let sum = self
            .factors
            .blocks()
            .fold(diagonal.clone(), |sum, factor| sum.plus(share, &term(factor)));
        product(&product(vectors.t(), &diagonal), &inverse_transposed(&cholesky(&sum)))
    }

    /// The loss. The mean of (LᵀXL)^½ is subtracted from `gradient`.
    fn loss(&self, point: &Point, batch: &[usize], gradient: Option<&mut Blocks>) -> f64 {
        let share = (batch.len() as f64).recip();
        let mut terms = self.roots(point, batch, gradient);
        let own = point.dot(point);
        for (term, &sample) in terms.iter_mut().zip(batch) {
            *term = own + self.traces[sample] - 2.0 * *term;
        }
        share * accurate_sum(&terms)
    }
}

impl Task for Barycenter {
    fn manifold(&self) -> &dyn Manifold {
        &self.manifold
    }

    fn sampling(&self) -> Sampling {
        Sampling::Samples(self.train.traces.len())
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let (loss, gradient) = self.gradient(point, batch);
        (loss, Spd::euclidean(point, &gradient))
    }

    fn gradient(&self, point: &Point, batch: &[usize]) -> (f64, Tangent) {
        let mut gradient = symmetric_product(point.t(), point);
        (self.train.loss(point, batch, Some(&mut gradient)), gradient)
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        self.train.loss(point, batch, None)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        let size = covariances::part_size(point.shape().rows);
        mean_gradient(&self.sampling().all(), size, |part| self.gradient(point, part))
    }

    /// The loss is what is left of the traces, so it has their error.
    fn rounding_error(&self, point: &Point) -> f64 {
        rounding(point.dot(point) + self.unit(), point.len())
    }

    fn suboptimality(&self, point: &Point) -> Option<f64> {
        Some(self.certificate(point, &self.train_gradient(point).1))
    }

    fn unit(&self) -> f64 {
        self.train.mean.trace()
    }

    /// Unlike a square root, this factor keeps the digits of channels in small units.
    fn import(&self, parts: Vec<Blocks>) -> Point {
        cholesky(&parts[0])
    }

    fn start(&self, _rng: &mut Rng) -> Point {
        self.start.clone()
    }

    fn scores(&self, point: &Point) -> Scores {
        let loss = |test: &Factors| test.loss(point, &Vec::from_iter(0..test.traces.len()), None);
        let distance = |planted| ("planted_distance", self.manifold.distance(planted, point));
        let metrics = self.planted.iter().map(distance).collect();
        Scores { test_loss: self.test.as_ref().map(loss), accuracy: None, metrics }
    }

    /// The loss is convex in M, though not along this manifold's geodesics.
    fn optimum(&self) -> Optimum {
        Optimum::Convex
    }

    fn strategy(&self) -> Strategy<'_> {
        Strategy::FixedPoint(self)
    }
}

/// M ← TMT, where T is the mean of the transport maps from M to the samples (Álvarez-Esteban, del
/// Barrio, Cuesta-Albertos and Matrán, 2016). On the factor that is L ← TL = L − L⁻ᵀg.
impl FixedPoint for Barycenter {
    /// For small matrices a better guess would cost as much as the step that it saves.
    fn guess(&self) -> Point {
        let refined = self.train.inverses.is_some().then(|| self.train.approximate_barycenter());
        refined.filter(Blocks::is_finite).unwrap_or_else(|| cholesky(&self.train.mean))
    }

    fn step(&self, point: &Point, gradient: &Tangent) -> Blocks {
        Spd::euclidean(point, gradient) * -0.5
    }

    fn advance(&self, point: &Point, step: &Blocks) -> Point {
        point.clone() + step
    }

    /// By convexity the gap is at most ⟨g, I − L⁻¹M*L⁻ᵀ⟩, and the barycenter M* is below the
    /// arithmetic mean (Bhatia, Jain and Lim, 2019).
    fn certificate(&self, point: &Point, gradient: &Tangent) -> f64 {
        let whitener = inverse(point);
        let mean = product(&product(&whitener, &self.train.mean), whitener.t());
        gradient.norm() * ((point.shape().rows as f64).sqrt() + mean.norm())
    }
}
