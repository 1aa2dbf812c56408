//! Matrices with orthonormal columns.

use std::sync::Arc;

use super::{Differentiable, Geometry, Manifold, Point, Tangent, Variant, moved};
use crate::linalg::{
    Blocks, Precision, Real, Shape, add_product, in_precision, polar, polar_adjoint, product,
};

/// The Stiefel manifold with the embedded metric and the polar retraction. One column is a sphere.
#[derive(Debug, Clone, Copy)]
pub struct Stiefel(pub Shape);

/// ‖MᵀM − I‖.
pub(super) fn orthogonality_error(point: &Point) -> f64 {
    product(point.t(), point).plus_diagonal(-1.0).norm()
}

/// The tangent part of G on Stiefel or Grassmann, for a caller that has the `inner` product MᵀG.
pub(crate) fn tangent_part<T: Real>(
    geometry: Geometry,
    point: &Blocks<T>,
    mut ambient: Blocks<T>,
    inner: Blocks<T>,
) -> Blocks<T> {
    let normal = if geometry == Geometry::Grassmann { inner } else { inner.symmetrized() };
    add_product(&mut ambient, -1.0, point, &normal);
    ambient
}

/// The same from G alone, in the working precision.
pub(super) fn project_orthonormal(geometry: Geometry, point: &Point, ambient: Blocks) -> Tangent {
    in_precision!(Precision::working_for(point.shape()), T => {
        let (point, ambient) = (&*point.view::<T>(), ambient.converted::<T>());
        let inner = product(point.t(), &ambient);
        tangent_part(geometry, point, ambient, inner).converted()
    })
}

/// The polar factor of M + `scale`·P, in the working precision.
pub(super) fn polar_step(point: &Point, scale: f64, tangent: &Tangent) -> Point {
    in_precision!(Precision::working_for(point.shape()), T => {
        polar(&moved::<T>(point, scale, tangent)).converted()
    })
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
        project_orthonormal(self.geometry(), point, ambient)
    }

    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        polar_step(point, scale, tangent)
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
