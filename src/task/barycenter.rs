//! The Bures–Wasserstein barycenter of covariances.

use super::precision::accurate_sum;
use super::{Optimum, Options, Problem, Sampling, Scores, Task, TaskKind, covariances, synthetic};
use crate::Result;
use crate::data::{Dataset, Wanted};
use crate::linalg::{Blocks, Function, Rng, Spectra, symmetric_product};
use crate::manifold::{Manifold, Point, Spd, Tangent};

pub fn kind() -> TaskKind {
    let summary = "SPD: the Bures-Wasserstein mean of covariances";
    let mut kind = TaskKind::new("barycenter", summary, &["emg-covariances"], build);
    (kind.wants, kind.training_steps) = (Wanted::Spd, 150_000);
    kind.generator = Some(synthetic::WASSERSTEIN);
    kind.options = vec![covariances::init_option()];
    kind
}

/// mean tr M + tr X − 2 tr (LᵀXL)^½.
struct Barycenter {
    manifold: Spd,
    start: Point,
    train: Factors,
    test: Option<Factors>,
}

struct Factors {
    factors: Blocks,
    traces: Blocks,
}

fn build(dataset: &Dataset, options: &Options) -> Result<Problem> {
    let (samples, side) = covariances::samples(dataset)?;
    let prepare = |factors: Blocks| Factors {
        traces: factors.block_dots(&factors),
        factors: covariances::aligned(factors.clone(), &factors, None),
    };
    let train = covariances::factors(&samples.train, side)?;
    let test = samples.test.as_ref().map(|test| covariances::factors(test, side)).transpose()?;
    Ok(Problem::new(Barycenter {
        manifold: Spd::new(1, side),
        start: covariances::start(&train, 1, options),
        train: prepare(train),
        test: test.map(prepare),
    }))
}

impl Factors {
    /// The loss. The mean of (LᵀXL)^½ is subtracted from `gradient`.
    fn loss(&self, point: &Point, batch: &[usize], gradient: Option<&mut Blocks>) -> f64 {
        let share = (batch.len() as f64).recip();
        let factors = |k: usize| (&point[..], self.factors.block(batch[k]));
        let spectra = Spectra::new(point.shape().rows, batch.len(), factors);
        let mut terms = match gradient {
            Some(sum) => spectra.accumulate(Function::Root, -share, sum, |_| 0),
            None => spectra.traces(Function::Root),
        };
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

    fn start(&self, _rng: &mut Rng) -> Point {
        self.start.clone()
    }

    fn scores(&self, point: &Point) -> Scores {
        let loss = |test: &Factors| test.loss(point, &Vec::from_iter(0..test.traces.len()), None);
        Scores { test_loss: self.test.as_ref().map(loss), ..Scores::default() }
    }

    /// The loss is convex in M, though not along this manifold's geodesics.
    fn optimum(&self) -> Optimum {
        Optimum::Convex
    }
}
