//! Positive definite matrices as covariances, with the metric of optimal transport.

use std::sync::Arc;

use super::retraction::forward;
use super::{Geometry, Manifold, Point, Tangent, Variant};
use crate::linalg::{Blocks, Eigen, Rng, Shape, polar, product};

/// SPD with the Bures–Wasserstein metric and its exponential map.
///
/// Points are stored as the affine-invariant manifold within stores them, as factors L. A tangent
/// P = AM + MA is stored as AL, in which the metric is the Frobenius one and geodesics are lines.
pub(super) struct BuresWasserstein {
    pub affine: Arc<dyn Manifold>,
}

impl Manifold for BuresWasserstein {
    fn project(&self, point: &Point, ambient: Blocks) -> Tangent {
        self.import_tangent(point, product(&ambient, point.t()) * 2.0)
    }

    /// (I + A)L, which is a factor of (I + A)M(I + A).
    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        point.clone().plus(scale, tangent)
    }

    /// The projection, once the factors are turned to face each other.
    fn transport(&self, from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        self.project(to, product(&tangent, &polar(&product(from.t(), to))))
    }

    fn transport_along(&self, _from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        self.project(to, tangent)
    }

    fn velocity(&self, _point: &Point, tangent: &Tangent) -> Blocks {
        tangent.clone()
    }

    fn hessian(&self, point: &Point, _: &Blocks, _: &Tangent, change: Blocks) -> Tangent {
        self.project(point, change)
    }

    fn distance(&self, a: &Point, b: &Point) -> f64 {
        (product(a, &polar(&product(a.t(), b))) - b).norm()
    }

    fn export_tangent(&self, point: &Point, tangent: &Tangent) -> Blocks {
        product(tangent, point.t()).symmetrized() * 2.0
    }

    /// Solves the Lyapunov equation AM + MA = P.
    fn import_tangent(&self, point: &Point, exported: Blocks) -> Tangent {
        let (eigen, symmetric) =
            (Eigen::of(&self.export(point)), self.affine.project(point, exported));
        product(&eigen.derivative(&symmetric, |a, b| (a + b).recip()), point)
    }

    fn variant(&self, variant: Variant) -> Option<Arc<dyn Manifold>> {
        (variant == Variant::Exp).then(|| Arc::new(Self { affine: self.affine.clone() }) as _)
    }

    forward! { affine;
        fn geometry() -> Geometry;
        fn shape() -> Shape;
        fn nearest(ambient: Blocks) -> Point;
        fn random(rng: &mut Rng) -> Point;
        fn infeasibility(point: &Point) -> f64;
        fn export(point: &Point) -> Blocks;
        fn import(exported: Blocks) -> Point;
        fn pull_back(point: &Point, euclidean: Blocks) -> Blocks;
        fn export_gradient(point: &Point, euclidean: Blocks) -> Blocks;
    }
}
