//! Positive definite matrices, made flat by the matrix logarithm.

use std::sync::Arc;

use super::retraction::forward;
use super::{Geometry, Manifold, Point, Tangent, Variant};
use crate::linalg::{Blocks, Eigen, Rng, Shape, exp, polar, product};

/// SPD with the log-Euclidean metric and its exponential map.
///
/// Points are stored as the affine-invariant manifold within stores them, as factors L = M^½Q, and
/// no step changes the rotation Q. A tangent is stored as the change that it makes to log M.
pub(super) struct LogEuclidean {
    pub affine: Arc<dyn Manifold>,
}

/// (eᵃ − eᵇ)/(a − b), also where a = b.
fn exp_slope(a: f64, b: f64) -> f64 {
    let apart = (a - b).abs();
    a.max(b).exp() * if apart > 0.0 { -(-apart).exp_m1() / apart } else { 1.0 }
}

/// The eigendecomposition of log M, and Q. It works on M^½, whose condition number is the root of M's.
fn logarithm(point: &Point) -> (Eigen, Blocks) {
    let rotation = polar(point);
    let Eigen { values, vectors } = Eigen::of(&product(point, rotation.t()).symmetrized());
    (Eigen { values: values.map(|value| 2.0 * value.ln()), vectors }, rotation)
}

impl Manifold for LogEuclidean {
    fn gradient(&self, point: &Point, euclidean: Blocks) -> Tangent {
        let (eigen, rotation) = logarithm(point);
        let of_root = product(&euclidean, rotation.t());
        self.project(point, eigen.derivative(&of_root, |a, b| 0.5 * exp_slope(0.5 * a, 0.5 * b)))
    }

    /// A factor of exp(log M + S).
    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        let (eigen, rotation) = logarithm(point);
        product(&exp(0.5, &eigen.map(|value| value).plus(scale, tangent).symmetrized()), &rotation)
    }

    fn transport(&self, _from: &Point, _to: &Point, tangent: Tangent) -> Tangent {
        tangent
    }

    fn distance(&self, a: &Point, b: &Point) -> f64 {
        let [a, b] = [a, b].map(|point| logarithm(point).0.map(|value| value));
        (a - &b).norm()
    }

    fn export_tangent(&self, point: &Point, tangent: &Tangent) -> Blocks {
        logarithm(point).0.derivative(tangent, exp_slope).symmetrized()
    }

    fn import_tangent(&self, point: &Point, exported: Blocks) -> Tangent {
        self.project(
            point,
            logarithm(point).0.derivative(&exported, |a, b| exp_slope(a, b).recip()),
        )
    }

    fn variant(&self, variant: Variant) -> Option<Arc<dyn Manifold>> {
        (variant == Variant::Exp).then(|| Arc::new(Self { affine: self.affine.clone() }) as _)
    }

    forward! { affine;
        fn geometry() -> Geometry;
        fn shape() -> Shape;
        fn nearest(ambient: Blocks) -> Point;
        fn random(rng: &mut Rng) -> Point;
        fn project(point: &Point, ambient: Blocks) -> Tangent;
        fn infeasibility(point: &Point) -> f64;
        fn export(point: &Point) -> Blocks;
        fn import(exported: Blocks) -> Point;
        fn pull_back(point: &Point, euclidean: Blocks) -> Blocks;
        fn export_gradient(point: &Point, euclidean: Blocks) -> Blocks;
    }
}
