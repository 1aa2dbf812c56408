//! Matrices with orthonormal columns.

use std::sync::Arc;

use super::{Differentiable, Geometry, Manifold, Point, Tangent, Variant};
use crate::linalg::{Blocks, Shape, add_product, polar, polar_adjoint, product};

/// The Stiefel manifold with the embedded metric and the polar retraction. One column is a sphere.
#[derive(Debug, Clone, Copy)]
pub struct Stiefel(pub Shape);

/// ‖MᵀM − I‖.
pub(super) fn orthogonality_error(point: &Point) -> f64 {
    product(point.t(), point).plus_diagonal(-1.0).norm()
}

impl Manifold for Stiefel {
    fn geometry(&self) -> Geometry {
        Geometry::Stiefel
    }

    fn shape(&self) -> Shape {
        self.0
    }

    fn nearest(&self, ambient: Blocks) -> Point {
        polar(&ambient)
    }

    /// G − M sym(MᵀG).
    fn project(&self, point: &Point, ambient: Blocks) -> Tangent {
        let inner = product(point.t(), &ambient);
        self.gradient_given(point, ambient, inner)
    }

    fn gradient_given(&self, point: &Point, mut euclidean: Blocks, inner: Blocks) -> Tangent {
        add_product(&mut euclidean, -1.0, point, &inner.symmetrized());
        euclidean
    }

    fn velocity(&self, _point: &Point, tangent: &Tangent) -> Blocks {
        tangent.clone()
    }

    /// proj(G′ − P sym(MᵀG)).
    fn hessian(
        &self,
        point: &Point,
        euclidean: &Blocks,
        along: &Tangent,
        mut change: Blocks,
    ) -> Tangent {
        add_product(&mut change, -1.0, along, &product(point.t(), euclidean).symmetrized());
        self.project(point, change)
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

impl Differentiable for Stiefel {
    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        polar_adjoint(ambient, cotangent)
    }

    fn project_adjoint(&self, point: &Point, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        let half = |a: &Blocks, b: &Blocks| product(a, &product(point.t(), b).symmetrized());
        (half(cotangent, ambient) + &half(ambient, cotangent)) * -1.0
    }
}
