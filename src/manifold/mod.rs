//! The [`Manifold`] trait, with a file for each geometry.
//!
//! A manifold decides how its points are stored, and stores tangents in orthonormal coordinates.
//! So on every manifold [`Blocks::dot`] is the Riemannian inner product of two tangents, and
//! [`Blocks::norm`] is the Riemannian norm. `export` and `import` convert to and from the form that
//! textbooks use.

mod ball;
mod bures_wasserstein;
mod euclidean;
mod fixed_rank;
mod generalized_stiefel;
mod grassmann;
mod log_euclidean;
mod parts;
mod product;
mod retraction;
mod rotations;
mod simplex;
mod spd;
mod spheres;
mod stiefel;
mod variant;

pub use ball::Ball;
pub use euclidean::Euclidean;
pub use fixed_rank::FixedRank;
pub use generalized_stiefel::GeneralizedStiefel;
pub use grassmann::Grassmann;
pub use parts::{Part, join, joined_shape, map_parts, split};
pub use product::Product;
pub(crate) use retraction::forward;
pub use rotations::Rotations;
pub use simplex::Simplex;
pub use spd::Spd;
pub use spheres::Spheres;
pub use stiefel::Stiefel;
pub(crate) use stiefel::tangent_part;
pub use variant::Variant;

use std::sync::Arc;

use crate::linalg::{Blocks, Precision, Real, Rng, Shape};

/// A point of several blocks, as its manifold stores it.
pub type Point = Blocks;

/// A tangent vector in orthonormal coordinates, of [`Manifold::tangent_shape`].
pub type Tangent = Blocks;

/// Which geometry a manifold has, for the few methods that are defined on only some.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Geometry {
    /// [`Grassmann`].
    Grassmann,
    /// [`Stiefel`].
    Stiefel,
    /// [`GeneralizedStiefel`].
    GeneralizedStiefel,
    /// [`Rotations`].
    Rotations,
    /// [`Spheres::oblique`].
    Oblique,
    /// [`Spheres::complex`].
    ComplexSphere,
    /// [`Spheres::complex_circles`].
    ComplexCircle,
    /// [`FixedRank`].
    FixedRank,
    /// [`Simplex`].
    Simplex,
    /// [`Spd`].
    Spd,
    /// [`Ball`].
    Ball,
    /// [`Euclidean`].
    Euclidean,
    /// [`Product`].
    Product,
    /// A geometry from another crate.
    Other,
}

impl Geometry {
    /// Whether each stored block has orthonormal columns and the embedded metric, as on Stiefel.
    pub fn is_stiefel(self) -> bool {
        matches!(
            self,
            Self::Stiefel
                | Self::GeneralizedStiefel
                | Self::Rotations
                | Self::Oblique
                | Self::ComplexSphere
                | Self::ComplexCircle
        )
    }
}

/// A Riemannian manifold, or a product of copies of one. Each call works on all blocks.
pub trait Manifold: Send + Sync {
    /// Which geometry this is.
    fn geometry(&self) -> Geometry;

    /// The shape of stored points.
    fn shape(&self) -> Shape;

    /// The shape of tangents.
    fn tangent_shape(&self) -> Shape {
        self.shape()
    }

    /// The arrays that make up an [exported](Self::export) point.
    fn parts(&self) -> Vec<Part> {
        vec![Part::new("", self.shape(), self.geometry())]
    }

    /// The arrays that make up a tangent, for methods that scale rows, columns or blocks.
    fn tangent_parts(&self) -> Vec<Part> {
        vec![Part::new("", self.tangent_shape(), self.geometry())]
    }

    /// The nearest point to any blocks of the right shape.
    fn nearest(&self, ambient: Blocks) -> Point;

    /// Whether [`Self::nearest`] can be called. If not, iterates are never averaged.
    fn has_nearest(&self) -> bool {
        true
    }

    /// A random point.
    fn random(&self, rng: &mut Rng) -> Point {
        self.nearest(Blocks::gaussian(self.shape(), rng))
    }

    /// The orthogonal projection onto the tangent space, of any blocks shaped like a tangent.
    fn project(&self, point: &Point, ambient: Blocks) -> Tangent;

    /// The Riemannian gradient, from the Euclidean gradient G with respect to the stored point M.
    fn gradient(&self, point: &Point, euclidean: Blocks) -> Tangent {
        self.project(point, euclidean)
    }

    /// The retraction of `scale · tangent`.
    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        self.nearest(moved(point, scale, tangent))
    }

    /// Moves a tangent at one point to the tangent space at any other. The result depends on the
    /// two points alone.
    fn transport(&self, _from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        self.project(to, tangent)
    }

    /// Carries a tangent along the steps of [`Self::retract`] that join two points, forwards or
    /// backwards. It is never slower than [`Self::transport`], and is wrong for unrelated points.
    /// Along one step the two agree, except under [`Variant::SecondOrder`].
    fn transport_along(&self, from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        self.transport(from, to, tangent)
    }

    /// How fast the stored point changes along a tangent. The default is a central difference.
    fn velocity(&self, point: &Point, tangent: &Tangent) -> Blocks {
        derivative(tangent, |t| self.retract(point, t, tangent))
    }

    /// The Riemannian Hessian's product with `along`, from the Euclidean gradient and from its
    /// `change` along [`Self::velocity`]. The default is a central difference of [`Self::gradient`].
    fn hessian(
        &self,
        point: &Point,
        euclidean: &Blocks,
        along: &Tangent,
        change: Blocks,
    ) -> Tangent {
        derivative(along, |t| {
            let beside = self.retract(point, t, along);
            let gradient = self.gradient(&beside, euclidean.clone().plus(t, &change));
            self.transport(&beside, point, gradient)
        })
    }

    /// The geodesic distance, or the chordal one where that has no cheap formula.
    fn distance(&self, a: &Point, b: &Point) -> f64 {
        (a.clone() - b).norm()
    }

    /// How far stored blocks are from the manifold.
    fn infeasibility(&self, point: &Point) -> f64 {
        (self.nearest(point.clone()) - point).norm()
    }

    /// The point as textbooks write it.
    fn export(&self, point: &Point) -> Blocks {
        point.clone()
    }

    /// The stored form of an exported point.
    fn import(&self, exported: Blocks) -> Point {
        exported
    }

    /// The tangent as textbooks write it.
    fn export_tangent(&self, _point: &Point, tangent: &Tangent) -> Blocks {
        tangent.clone()
    }

    /// The stored form of an exported tangent.
    fn import_tangent(&self, _point: &Point, exported: Blocks) -> Tangent {
        exported
    }

    /// The Euclidean gradient with respect to the stored point, from that with respect to the
    /// exported one.
    fn pull_back(&self, _point: &Point, euclidean: Blocks) -> Blocks {
        euclidean
    }

    /// The inverse of [`Self::pull_back`].
    fn export_gradient(&self, _point: &Point, euclidean: Blocks) -> Blocks {
        euclidean
    }

    /// This manifold with another metric or retraction, if it offers that one. It stores points alike.
    fn variant(&self, _variant: Variant) -> Option<Arc<dyn Manifold>> {
        None
    }

    /// What the learned optimizer needs. Without it, that optimizer is skipped.
    fn differentiable(&self) -> Option<&dyn Differentiable> {
        None
    }
}

/// The multiplications in a product of each block of a point by a square matrix of its shorter side.
/// Projections and retractions take a few of those.
pub(crate) fn square_product_operations(manifold: &dyn Manifold) -> f64 {
    let of_part =
        |Part { shape, .. }: &Part| shape.size() as f64 * shape.rows.min(shape.cols) as f64;
    manifold.parts().iter().map(of_part).sum()
}

/// M + `scale`·P, in any precision.
fn moved<T: Real>(point: &Point, scale: f64, tangent: &Tangent) -> Blocks<T> {
    point.zip(tangent, move |m, p| T::of(scale.mul_add(p, m)))
}

/// The derivative at 0 of a curve whose parameter scales `tangent`.
fn derivative(tangent: &Tangent, curve: impl Fn(f64) -> Blocks) -> Blocks {
    /// At this length of the probe, truncation and rounding both leave about ten digits.
    const PROBE: f64 = 1e-5;
    let length = tangent.norm();
    let step = if length > 0.0 { PROBE / length } else { 1.0 };
    Precision::F64.apply(|| (curve(step) - &curve(-step)) * (0.5 / step))
}

/// The Riemannian Hessian at a point, from the Euclidean gradient there and the product of the
/// Euclidean Hessian with any direction. Both are with respect to the stored point.
pub fn riemannian_hessian<'a>(
    manifold: &'a dyn Manifold,
    point: &'a Point,
    euclidean: Blocks,
    euclidean_product: impl Fn(&Blocks) -> Blocks + 'a,
) -> Box<dyn Fn(&Tangent) -> Tangent + 'a> {
    Box::new(move |tangent| {
        let change = euclidean_product(&manifold.velocity(point, tangent));
        manifold.hessian(point, &euclidean, tangent, change)
    })
}

/// How a weight matrix W acts on a tangent X and keeps its structure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Psi {
    /// W X.
    Left,
    /// W X Wᵀ, which keeps symmetry.
    Congruence,
}

/// A manifold's Ψ and the adjoints of its operations. Each adjoint takes the operation's
/// arguments and the cotangent of its result.
pub trait Differentiable: Manifold {
    /// The transformation for this manifold's tangents.
    fn psi(&self) -> Psi {
        Psi::Left
    }

    /// The cotangent of the argument of [`Manifold::nearest`].
    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks;

    /// The cotangent of the point in [`Manifold::project`], which is self-adjoint in the rest.
    fn project_adjoint(&self, point: &Point, _ambient: &Blocks, _cotangent: &Blocks) -> Blocks {
        Blocks::zeros(point.shape())
    }

    /// The cotangents of the point and of the Euclidean gradient in [`Manifold::gradient`].
    fn gradient_adjoint(
        &self,
        point: &Point,
        euclidean: &Blocks,
        cotangent: &Blocks,
    ) -> [Blocks; 2] {
        [self.project_adjoint(point, euclidean, cotangent), self.project(point, cotangent.clone())]
    }

    /// The cotangents of the point and of the tangent in [`Manifold::retract`] with a scale of 1.
    fn retract_adjoint(&self, point: &Point, step: &Tangent, cotangent: &Blocks) -> [Blocks; 2] {
        let ambient = self.nearest_adjoint(&(point.clone() + step), cotangent);
        [ambient.clone(), ambient]
    }
}
