//! Subspaces, each stored as an orthonormal basis.

use std::sync::Arc;

use super::stiefel::{orthogonality_error, polar_step, project_orthonormal};
use super::{Differentiable, Geometry, Manifold, Point, Tangent, Variant};
use crate::linalg::{Blocks, Shape, add_product, polar, polar_adjoint, product};

/// The Grassmann manifold with the polar retraction.
#[derive(Debug, Clone, Copy)]
pub struct Grassmann(pub Shape);

impl Manifold for Grassmann {
    fn geometry(&self) -> Geometry {
        Geometry::Grassmann
    }

    fn shape(&self) -> Shape {
        self.0
    }

    fn nearest(&self, ambient: Blocks) -> Point {
        polar(&ambient)
    }

    /// G − M MᵀG.
    fn project(&self, point: &Point, ambient: Blocks) -> Tangent {
        project_orthonormal(self.geometry(), point, ambient)
    }

    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        polar_step(point, scale, tangent)
    }

    fn velocity(&self, _point: &Point, tangent: &Tangent) -> Blocks {
        tangent.clone()
    }

    /// proj(G′ − P MᵀG).
    fn hessian(
        &self,
        point: &Point,
        euclidean: &Blocks,
        along: &Tangent,
        mut change: Blocks,
    ) -> Tangent {
        add_product(&mut change, -1.0, along, &product(point.t(), euclidean));
        self.project(point, change)
    }

    /// The norm of the sines of the principal angles.
    fn distance(&self, a: &Point, b: &Point) -> f64 {
        self.project(a, b.clone()).norm()
    }

    fn infeasibility(&self, point: &Point) -> f64 {
        orthogonality_error(point)
    }

    fn variant(&self, variant: Variant) -> Option<Arc<dyn Manifold>> {
        variant.of_orthonormal(*self)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Grassmann {
    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        polar_adjoint(ambient, cotangent)
    }

    fn project_adjoint(&self, point: &Point, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        let half = |a: &Blocks, b: &Blocks| product(a, &product(b.t(), point));
        (half(cotangent, ambient) + &half(ambient, cotangent)) * -1.0
    }
}
