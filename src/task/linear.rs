//! Tasks whose loss depends on the point only through the projections Z = XM of the samples.
//!
//! With D the cotangent of Z, which is the loss's gradient with respect to it, the Euclidean gradient is XᵀD, and MᵀG is the far
//! smaller product ZᵀD.

use rayon::prelude::*;

use super::features::{CHUNK, Features};
use super::inputs::{Inputs, plus_transposed_product};
use super::pairs::evaluated_groups;
use super::parallel::{in_parts, mean_gradient};
use super::{HessianProduct, Optimum, Sampling, Scores, Solution, Strategy, Task};
use crate::linalg::{
    Blocks, Precision, Real, Rng, Shape, add_product, in_precision, symmetric_product,
};
use crate::manifold::{Euclidean, Geometry, Manifold, Point, Stiefel, Tangent, tangent_part};

/// Some samples of a batch, and their projections.
pub struct Projected<'a, T: Real = f64> {
    pub samples: &'a [usize],
    pub x: Inputs<'a, T>,
    pub z: Blocks<T>,
    /// The size of the whole batch.
    pub batch_size: usize,
    /// Whether this is evaluation, which may use all cores.
    pub is_off_clock: bool,
}

impl<'a, T: Real> Projected<'a, T> {
    pub fn new(
        features: &'a Features,
        point: &Blocks<T>,
        samples: &'a [usize],
        batch_size: usize,
    ) -> Self {
        let x = features.inputs(samples);
        Self { samples, z: x.times(point), x, batch_size, is_off_clock: false }
    }
}

pub type Derivative<H> = fn(&H, &Blocks, Blocks, usize) -> Blocks;

/// What such a task does with the projections. Methods that take the task are those of [`Task`].
pub trait Head: Send + Sync + Sized {
    /// Whether the loss is over pairs, so that a batch cannot be taken in parts.
    const PAIRS: bool = false;

    /// The derivative of D along a change of Z, given Z, that change and the batch's size.
    const DERIVATIVE: Option<Derivative<Self>> = None;

    /// These samples' share of the batch's loss, and D if `with_gradient`.
    fn loss<T: Real>(
        &self,
        features: &Features,
        part: &Projected<T>,
        with_gradient: bool,
    ) -> (f64, Option<Blocks<T>>);

    fn scores(task: &Linear<Self>, point: &Point) -> Scores;

    fn train_loss(task: &Linear<Self>, point: &Point) -> f64 {
        task.full_loss(&task.features, &task.head, point)
    }

    fn train_gradient(task: &Linear<Self>, point: &Point) -> (f64, Tangent) {
        if Self::PAIRS {
            let groups = evaluated_groups(task.features.count());
            return mean_gradient(&groups, 1, |groups| {
                let each = groups.iter().map(|group| task.gradient_on(point, (group, true)));
                let sum =
                    each.reduce(|a, b| (a.0 + b.0, a.1 + &b.1)).expect("a part is never empty");
                (sum.0 / groups.len() as f64, sum.1 * (groups.len() as f64).recip())
            });
        }
        mean_gradient(&task.features.all(), 2 * CHUNK, |part| task.gradient(point, part))
    }

    fn train_hessian<'a>(_task: &'a Linear<Self>, _point: &'a Point) -> Option<HessianProduct<'a>> {
        None
    }

    /// Where pairs are sampled, this is their standard error, which no gap can be told from.
    fn rounding_error(task: &Linear<Self>, point: &Point) -> f64 {
        if !Self::PAIRS || evaluated_groups(task.features.count()).len() == 1 {
            return 0.0;
        }
        let losses = task.group_losses(&task.features, &task.head, point);
        let (count, total) = (losses.len() as f64, losses.iter().sum::<f64>());
        losses.iter().map(|loss| (loss - total / count).powi(2)).sum::<f64>().sqrt() / count
    }

    fn suboptimality(_task: &Linear<Self>, _point: &Point) -> Option<f64> {
        None
    }

    fn unit(&self) -> f64 {
        1.0
    }

    /// The factor that folds the scaling of the features into an exported point.
    fn fold(features: &Features) -> f64 {
        features.factor()
    }

    /// The names of the classes that the columns stand for.
    fn classes(_task: &Linear<Self>) -> Vec<String> {
        Vec::new()
    }

    fn import(manifold: &dyn Manifold, exported: Blocks) -> Point {
        manifold.import(exported)
    }

    fn strategy(_task: &Linear<Self>) -> Strategy<'_> {
        Strategy::default()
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

type PullBack<'a, T> = &'a mut dyn FnMut(&Projected<T>, &Blocks<T>);

/// A batch, and whether it is evaluated off the clock.
type Batch<'a> = (&'a [usize], bool);

fn total<T: Real>(sum: Option<Blocks<T>>) -> Blocks<T> {
    sum.expect("a batch is never empty")
}

impl<H: Head> Linear<H> {
    pub fn new(manifold: Box<dyn Manifold>, features: Features, head: H) -> Self {
        Self { features: features.skipping_zeros(manifold.shape().cols), manifold, head }
    }

    /// The loss on a batch, passing each part and its D to `pull_back`.
    fn through<T: Real>(
        &self,
        point: &Blocks<T>,
        (batch, is_off_clock): Batch,
        mut pull_back: Option<PullBack<T>>,
    ) -> f64 {
        // With few columns the products are brief, and long samples then do better in smaller parts.
        let is_thin = point.shape().cols <= 16 && point.shape().rows >= 256;
        let parts =
            batch.chunks(if H::PAIRS { batch.len() } else { CHUNK >> usize::from(is_thin) });
        parts.fold(0.0, |total, samples| {
            let part = Projected {
                is_off_clock,
                ..Projected::new(&self.features, point, samples, batch.len())
            };
            let (loss, cotangent) = self.head.loss(&self.features, &part, pull_back.is_some());
            if let (Some(pull_back), Some(cotangent)) = (&mut pull_back, cotangent) {
                pull_back(&part, &cotangent);
            }
            total + loss
        })
    }

    fn euclidean_on<T: Real>(&self, point: &Blocks<T>, batch: Batch) -> (f64, Blocks) {
        let mut sum = None;
        let mut add = |part: &Projected<T>, cotangent: &Blocks<T>| {
            sum = Some(part.x.transposed_times(cotangent, sum.take()));
        };
        (self.through(point, batch, Some(&mut add)), total(sum).converted())
    }

    fn gradient_on<T: Real>(&self, point: &Blocks<T>, batch: Batch) -> (f64, Tangent) {
        let (mut euclidean, mut inner) = (None, None);
        match self.manifold.geometry() {
            geometry @ (Geometry::Grassmann | Geometry::Stiefel) => {
                let mut add = |part: &Projected<T>, cotangent: &Blocks<T>| {
                    euclidean = Some(part.x.transposed_times(cotangent, euclidean.take()));
                    inner = Some(plus_transposed_product(inner.take(), &part.z, cotangent));
                };
                let loss = self.through(point, batch, Some(&mut add));
                (loss, tangent_part(geometry, point, total(euclidean), total(inner)).converted())
            }
            // The whitened gradient is ZᵀD/2, which a loss that depends only on LLᵀ makes symmetric.
            Geometry::Spd if H::PAIRS => {
                let mut whiten = |part: &Projected<T>, cotangent: &Blocks<T>| {
                    inner = Some(symmetric_product(part.z.t(), cotangent));
                };
                let loss = self.through(point, batch, Some(&mut whiten));
                (loss, total(inner).map(|entry| 0.5 * entry.into()))
            }
            _ => {
                let (loss, euclidean) = self.euclidean_on(point, batch);
                (loss, self.manifold.gradient(&point.view(), euclidean))
            }
        }
    }

    /// The projection of XᵀD′ − V·MᵀG, with the symmetric part of MᵀG on Stiefel (Absil, Mahony and
    /// Trumpf, "An extrinsic look at the Riemannian Hessian", 2013).
    fn hessian_in<'a, T: Real>(
        &'a self,
        derivative: Derivative<H>,
        point: &'a Point,
        batch: &'a [usize],
    ) -> HessianProduct<'a> {
        let (mut projections, mut inner) = (Vec::<Blocks>::new(), None);
        let mut keep = |part: &Projected<T>, cotangent: &Blocks<T>| {
            inner = Some(plus_transposed_product(inner.take(), &part.z, cotangent));
            projections.push(part.z.cast());
        };
        self.through(&point.view(), (batch, false), Some(&mut keep));
        let is_flat = self.manifold.geometry() == Geometry::Euclidean;
        let inner = total(inner).symmetrized();
        Box::new(move |tangent| {
            let (tangent, mut sum) = (&*tangent.view::<T>(), None);
            for (z, samples) in projections.iter().zip(batch.chunks(projections[0].shape().rows)) {
                let x = self.features.inputs(samples);
                let change = derivative(&self.head, z, x.times(tangent).converted(), batch.len());
                sum = Some(x.transposed_times(&change.converted(), sum));
            }
            let mut image = total(sum);
            if !is_flat {
                add_product(&mut image, -1.0, tangent, &inner);
            }
            self.manifold.project(point, image.converted())
        })
    }

    /// The loss of `head` on all of a split, for evaluation.
    pub fn full_loss(&self, features: &Features, head: &H, point: &Point) -> f64 {
        if H::PAIRS {
            let losses = self.group_losses(features, head, point);
            return losses.iter().sum::<f64>() / losses.len() as f64;
        }
        let of_part = |samples| {
            let samples = &Vec::from_iter(samples);
            head.loss(features, &Projected::new(features, point, samples, features.count()), false)
                .0
        };
        in_parts(0..features.count(), CHUNK, &of_part, |a, b| a + b)
    }

    /// The loss on the pairs within each of the [`evaluated_groups`].
    fn group_losses(&self, features: &Features, head: &H, point: &Point) -> Vec<f64> {
        let of_group = |group: &Vec<usize>| {
            let part = Projected::new(features, point, group, group.len());
            head.loss(features, &Projected { is_off_clock: true, ..part }, false).0
        };
        evaluated_groups(features.count()).par_iter().map(of_group).collect()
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
        in_precision!(Precision::working(), T => self.euclidean_on::<T>(&point.view(), (batch, false)))
    }

    fn gradient(&self, point: &Point, batch: &[usize]) -> (f64, Tangent) {
        in_precision!(Precision::working(), T => self.gradient_on::<T>(&point.view(), (batch, false)))
    }

    fn loss(&self, point: &Point, batch: &[usize]) -> f64 {
        in_precision!(Precision::working(), T => self.through::<T>(&point.view(), (batch, false), None))
    }

    fn hessian<'a>(&'a self, point: &'a Point, batch: &'a [usize]) -> Option<HessianProduct<'a>> {
        let derivative = H::DERIVATIVE?;
        Some(
            in_precision!(Precision::working(), T => self.hessian_in::<T>(derivative, point, batch)),
        )
    }

    fn train_loss(&self, point: &Point) -> f64 {
        H::train_loss(self, point)
    }

    fn train_gradient(&self, point: &Point) -> (f64, Tangent) {
        H::train_gradient(self, point)
    }

    fn train_hessian<'a>(&'a self, point: &'a Point) -> Option<HessianProduct<'a>> {
        H::train_hessian(self, point)
    }

    fn rounding_error(&self, point: &Point) -> f64 {
        H::rounding_error(self, point)
    }

    fn suboptimality(&self, point: &Point) -> Option<f64> {
        H::suboptimality(self, point)
    }

    fn unit(&self) -> f64 {
        self.head.unit()
    }

    fn solution(&self, point: &Point) -> Solution {
        let (exported, fold) = (Solution::of(&*self.manifold, point), H::fold(&self.features));
        let parts =
            exported.parts.into_iter().map(|(part, values)| (part, values * fold)).collect();
        Solution { parts, classes: H::classes(self), mean: self.features.subtracted_mean() }
    }

    fn import(&self, mut parts: Vec<Blocks>) -> Point {
        H::import(&*self.manifold, parts.swap_remove(0) * H::fold(&self.features).recip())
    }

    fn strategy(&self) -> Strategy<'_> {
        H::strategy(self)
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
