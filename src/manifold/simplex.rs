//! Probability vectors.

use super::spheres::{angle, orthogonal_part, orthogonal_part_adjoint};
use super::{Differentiable, Geometry, Manifold, Point, Tangent};
use crate::linalg::{Blocks, Rng, Shape};

/// No probability falls below this, so that its logarithm and its reciprocal stay finite.
const MIN_PROBABILITY: f64 = 1e-100;

/// A product of open simplices with the Fisher metric Σ uᵢvᵢ/pᵢ. Each block is a column p.
///
/// A tangent u is stored as u/√p, which is orthogonal to the unit vector √p.
#[derive(Debug, Clone, Copy)]
pub struct Simplex(Shape);

impl Simplex {
    /// `count` distributions, over `outcomes` each.
    pub fn new(count: usize, outcomes: usize) -> Self {
        Self(Shape::new(count, outcomes, 1))
    }
}

fn times(a: &Blocks, b: &Blocks) -> Blocks {
    a.zip(b, |a, b| a * b)
}

fn root(point: &Point) -> Blocks {
    point.map(f64::sqrt)
}

/// Each block of `values` less its mean under that block of `point`.
fn centred(point: &Point, values: &Blocks) -> Blocks {
    let means = point.block_dots(values);
    Blocks::from_fn(point.shape(), |k, i, _| values.block(k)[i] - means[k])
}

impl Manifold for Simplex {
    fn geometry(&self) -> Geometry {
        Geometry::Simplex
    }

    fn shape(&self) -> Shape {
        self.0
    }

    /// The nearest in relative entropy, which only rescales.
    fn nearest(&self, ambient: Blocks) -> Point {
        let mut point = ambient.map(|p| p.clamp(MIN_PROBABILITY, f64::INFINITY));
        for block in point.blocks_mut() {
            let total: f64 = block.iter().sum();
            block.iter_mut().for_each(|p| *p /= total);
        }
        point
    }

    fn random(&self, rng: &mut Rng) -> Point {
        self.nearest(Blocks::gaussian(self.0, rng).map(|normal: f64| (0.5 * normal).exp()))
    }

    fn project(&self, point: &Point, ambient: Blocks) -> Tangent {
        orthogonal_part(&root(point), ambient)
    }

    /// √p (G − p·G).
    fn gradient(&self, point: &Point, euclidean: Blocks) -> Tangent {
        times(&root(point), &centred(point, &euclidean))
    }

    /// p exp(u/p), rescaled: the step of exponentiated gradient descent.
    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        let mut logits = point.zip(tangent, move |p, v| p.ln() + scale * v / p.sqrt());
        for block in logits.blocks_mut() {
            let max = block.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            block.iter_mut().for_each(|logit| *logit = (*logit - max).exp());
        }
        self.nearest(logits)
    }

    fn velocity(&self, point: &Point, tangent: &Tangent) -> Blocks {
        self.export_tangent(point, tangent)
    }

    fn hessian(
        &self,
        point: &Point,
        euclidean: &Blocks,
        along: &Tangent,
        change: Blocks,
    ) -> Tangent {
        let turn = times(along, &centred(point, euclidean));
        self.project(point, times(&root(point), &change).plus(0.5, &turn))
    }

    fn distance(&self, a: &Point, b: &Point) -> f64 {
        2.0 * angle(&root(a), &root(b))
    }

    fn export_tangent(&self, point: &Point, tangent: &Tangent) -> Blocks {
        times(&root(point), tangent)
    }

    fn import_tangent(&self, point: &Point, exported: Blocks) -> Tangent {
        exported.zip(point, |u, p| u / p.sqrt())
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Simplex {
    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        let point = self.nearest(ambient.clone());
        let inverse_total =
            point.zip(ambient, |p, a| if a > MIN_PROBABILITY { p / a } else { 0.0 });
        times(&inverse_total, &centred(&point, cotangent))
    }

    fn project_adjoint(&self, point: &Point, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        self.import_tangent(point, orthogonal_part_adjoint(&root(point), ambient, cotangent)) * 0.5
    }

    fn gradient_adjoint(
        &self,
        point: &Point,
        euclidean: &Blocks,
        cotangent: &Blocks,
    ) -> [Blocks; 2] {
        let root = root(point);
        let along = root.block_dots(cotangent);
        let of_root = times(cotangent, &centred(point, euclidean));
        let of_mean = euclidean.clone().scale_blocks(|k| -along[k]);
        [
            of_mean.plus(0.5, &self.import_tangent(point, of_root)),
            times(&root, &orthogonal_part(&root, cotangent.clone())),
        ]
    }

    fn retract_adjoint(&self, point: &Point, step: &Tangent, cotangent: &Blocks) -> [Blocks; 2] {
        let end = self.retract(point, 1.0, step);
        let of_logits = times(&end, &centred(&end, cotangent));
        let logit_slopes = point.zip(step, |p, v| (1.0 - 0.5 * v / p.sqrt()) / p);
        [times(&of_logits, &logit_slopes), self.import_tangent(point, of_logits)]
    }
}
