//! Tasks whose loss depends on the point only through the projections Z = XM of the samples.
//!
//! With D the loss's gradient with respect to Z, the Euclidean gradient is XᵀD, and MᵀG is the far
//! smaller product ZᵀD.

use super::features::{CHUNK, Features};
use super::{Optimum, Sampling, Scores, Task};
use crate::linalg::{Blocks, Rng, Shape, add_product, product, symmetric_product};
use crate::manifold::{Euclidean, Geometry, Manifold, Point, Stiefel, Tangent};

/// Some samples of a batch, and their projections.
pub struct Projected<'a> {
    pub samples: &'a [usize],
    pub x: Blocks,
    pub z: Blocks,
    /// The size of the whole batch.
    pub batch_size: usize,
}

impl<'a> Projected<'a> {
    pub fn new(
        features: &Features,
        point: &Point,
        samples: &'a [usize],
        batch_size: usize,
    ) -> Self {
        let x = features.gather(samples);
        Self { samples, z: product(&x, point), x, batch_size }
    }
}

/// What such a task does with the projections.
pub trait Head: Send + Sync + Sized {
    /// Whether the loss is over pairs, so that a batch cannot be taken in parts.
    const PAIRS: bool = false;

    /// These samples' share of the batch's loss, and D if `with_slope`.
    fn loss(
        &self,
        features: &Features,
        part: &Projected,
        with_slope: bool,
    ) -> (f64, Option<Blocks>);

    fn scores(task: &Linear<Self>, point: &Point) -> Scores;

    fn train_loss(task: &Linear<Self>, point: &Point) -> f64 {
        task.loss(point, &task.features.all())
    }

    /// A random matrix with orthonormal columns, with or without the constraint.
    fn start(shape: Shape, rng: &mut Rng) -> Point {
        Stiefel(shape).random(rng)
    }

    fn optimum(_task: &Linear<Self>) -> Optimum {
        Optimum::Unknown
    }
}

pub struct Linear<H> {
    pub manifold: Box<dyn Manifold>,
    pub features: Features,
    pub head: H,
}

/// The Stiefel manifold, or the space around it.
pub fn stiefel_unless(unconstrained: bool, shape: Shape) -> Box<dyn Manifold> {
    if unconstrained { Box::new(Euclidean::new(shape)) } else { Box::new(Stiefel(shape)) }
}

type PullBack<'a> = &'a mut dyn FnMut(&Projected, &Blocks);

impl<H: Head> Linear<H> {
    /// The loss on a batch, passing each part and its D to `pull_back`.
    fn through(&self, point: &Point, batch: &[usize], mut pull_back: Option<PullBack>) -> f64 {
        // With few columns the products are brief, and long samples then do better in smaller parts.
        let is_thin = point.shape().cols <= 16 && point.shape().rows >= 256;
        let parts =
            batch.chunks(if H::PAIRS { batch.len() } else { CHUNK >> usize::from(is_thin) });
        parts.fold(0.0, |total, samples| {
            let part = Projected::new(&self.features, point, samples, batch.len());
            let (loss, slope) = self.head.loss(&self.features, &part, pull_back.is_some());
            if let (Some(pull_back), Some(slope)) = (&mut pull_back, slope) {
                pull_back(&part, &slope);
            }
            total + loss
        })
    }
}

/// A sum of products AᵀB that does not start from a matrix of zeros.
#[derive(Default)]
struct Sum(Option<Blocks>);

impl Sum {
    fn add(&mut self, a: &Blocks, b: &Blocks) {
        match &mut self.0 {
            Some(sum) => add_product(sum, 1.0, a.t(), b),
            None => self.0 = Some(product(a.t(), b)),
        }
    }

    fn total(self) -> Blocks {
        self.0.expect("a batch is never empty")
    }
}

impl<H: Head> Task for Linear<H> {
    fn manifold(&self) -> &dyn Manifold {
        &*self.manifold
    }

    fn sampling(&self) -> Sampling {
        let count = self.features.count();
        if H::PAIRS { Sampling::Pairs(count) } else { Sampling::Samples(count) }
    }

    fn euclidean_gradient(&self, point: &Point, batch: &[usize]) -> (f64, Blocks) {
        let mut euclidean = Sum::default();
        let loss =
            self.through(point, batch, Some(&mut |part, slope| euclidean.add(&part.x, slope)));
        (loss, euclidean.total())
    }

    fn gradient(&self, point: &Point, batch: &[usize]) -> (f64, Tangent) {
        let (mut euclidean, mut inner) = (Sum::default(), Sum::default());
        match self.manifold.geometry() {
            Geometry::Euclidean => {
                let (loss, euclidean) = self.euclidean_gradient(point, batch);
                (loss, self.manifold.gradient(point, euclidean))
            }
            // The whitened gradient is ZᵀD/2, which a loss that depends only on LLᵀ makes symmetric.
            Geometry::Spd if H::PAIRS => {
                let mut whiten = |part: &Projected, slope: &Blocks| {
                    inner = Sum(Some(symmetric_product(part.z.t(), slope)));
                };
                let loss = self.through(point, batch, Some(&mut whiten));
                (loss, inner.total() * 0.5)
            }
            _ => {
                let mut both = |part: &Projected, slope: &Blocks| {
                    euclidean.add(&part.x, slope);
                    inner.add(&part.z, slope);
                };
                let loss = self.through(point, batch, Some(&mut both));
                (loss, self.manifold.gradient_given(point, euclidean.total(), inner.total()))
            }
        }
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        self.through(point, batch, None)
    }

    fn train_loss(&self, point: &Point) -> f64 {
        H::train_loss(self, point)
    }

    fn start(&self, rng: &mut Rng) -> Point {
        H::start(self.manifold.shape(), rng)
    }

    fn scores(&self, point: &Point) -> Scores {
        H::scores(self, point)
    }

    fn optimum(&self) -> Optimum {
        H::optimum(self)
    }
}
