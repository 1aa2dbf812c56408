//! Matrices without a constraint.

use super::{Differentiable, Geometry, Manifold, Point, Tangent};
use crate::linalg::{Blocks, Shape};

/// Flat space.
#[derive(Debug, Clone, Copy)]
pub struct Euclidean {
    shape: Shape,
    symmetric: bool,
}

impl Euclidean {
    /// All blocks of this shape.
    pub fn new(shape: Shape) -> Self {
        Self { shape, symmetric: false }
    }

    /// The symmetric matrices of this side, definite or not.
    pub fn symmetric(side: usize) -> Self {
        Self { shape: Shape::matrix(side, side), symmetric: true }
    }
}

impl Manifold for Euclidean {
    fn geometry(&self) -> Geometry {
        Geometry::Euclidean
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn nearest(&self, ambient: Blocks) -> Point {
        if self.symmetric { ambient.symmetrized() } else { ambient }
    }

    fn project(&self, _point: &Point, ambient: Blocks) -> Tangent {
        self.nearest(ambient)
    }

    fn velocity(&self, _point: &Point, tangent: &Tangent) -> Blocks {
        tangent.clone()
    }

    fn hessian(&self, _: &Point, _: &Blocks, _: &Tangent, change: Blocks) -> Tangent {
        self.nearest(change)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Euclidean {
    fn nearest_adjoint(&self, _ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        self.nearest(cotangent.clone())
    }
}
