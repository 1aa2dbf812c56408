//! POGO, which stays near the Stiefel manifold with matrix products alone.

use super::landing::{relative_gradient, unsupported};
use super::{Family, Method, Optimizer, Oracle, Parameter, Stop};
use crate::linalg::{Blocks, Shape, product, symmetric_product};
use crate::manifold::{Manifold, Point};

/// The decay of VectorAdam's second moment, which its authors leave at Adam's.
const BETA2: f64 = 0.999;

/// M ← M − α·skew(GMᵀ)M; M ← M + ½(M − MMᵀM), after the package `pogo-torch`. G is the Euclidean
/// gradient after a `base` optimizer: G ← ∇f + μG, or VectorAdam's with one second moment for each
/// block.
struct Pogo {
    base: Base,
    first: Blocks,
}

enum Base {
    Sgd { momentum: f64 },
    VectorAdam { beta1: f64, second: Blocks },
}

pub fn method() -> Method {
    let summary = "no retraction: one step back towards the manifold after each";
    Method::new("pogo", summary, |settings, start| {
        let second = Blocks::zeros(Shape::new(start.shape().count, 1, 1));
        let base = match settings.is("base", "vector-adam") {
            true => Base::VectorAdam { beta1: settings["beta1"], second },
            false => Base::Sgd { momentum: settings["momentum"] },
        };
        Box::new(Pogo { base, first: Blocks::zeros(start.shape()) })
    })
    .family(Family::Orthogonal)
    .parameter(Parameter::choice("base", &["sgd", "vector-adam"]))
    .parameter(Parameter::momentum("momentum", 0.0, 0.0..=0.99).only_if("base", &["sgd"]))
    .parameter(Parameter::decay("beta1", 0.9, 0.5..=0.99).only_if("base", &["vector-adam"]))
    .unless(unsupported)
}

impl Pogo {
    /// G, after `steps` earlier steps.
    fn smoothed(&mut self, gradient: &Blocks, steps: u64) -> Blocks {
        match self.base {
            Base::Sgd { momentum } => {
                // As in the package, the first gradient also stands for the one before it.
                let before = if steps == 0 { gradient } else { &self.first };
                self.first = before.zip(gradient, move |before, g| momentum * before + g);
                self.first.clone()
            }
            Base::VectorAdam { beta1, ref mut second } => {
                self.first.update(gradient, move |first, g| beta1 * first + (1.0 - beta1) * g);
                second.update(&gradient.block_dots(gradient), |v, square| {
                    BETA2 * v + (1.0 - BETA2) * square
                });
                let [bias1, bias2] = [beta1, BETA2].map(|beta| 1.0 - beta.powf(steps as f64 + 1.0));
                let scale =
                    |k: usize| (bias1 * (second[k] / bias2).max(f64::MIN_POSITIVE).sqrt()).recip();
                self.first.clone().scale_blocks(scale)
            }
        }
    }
}

impl Optimizer for Pogo {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let euclidean = self.smoothed(&oracle.euclidean_gradient(point)?, oracle.steps());
        let direction =
            relative_gradient(point, &euclidean, &symmetric_product(point.t(), &*point), None);
        oracle.record(rate, &direction);
        let moved = point.clone().plus(-rate, &direction);
        *point = product(&moved, &(symmetric_product(moved.t(), &moved) * -0.5).plus_diagonal(1.5));
        Ok(())
    }

    fn solution(&self, manifold: &dyn Manifold, point: &Point) -> Point {
        manifold.nearest(point.clone())
    }
}
