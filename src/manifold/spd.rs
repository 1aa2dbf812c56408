//! Symmetric positive definite matrices.

use std::sync::Arc;

use super::bures_wasserstein::BuresWasserstein;
use super::log_euclidean::LogEuclidean;
use super::retraction::Retraction;
use super::{Differentiable, Geometry, Manifold, Point, Psi, Tangent, Variant};
use crate::linalg::{
    Blocks, Eigen, Function, Precision, Real, Rng, Shape, Spectra, exp, exp_adjoint, in_precision,
    inverse, polar, product, symmetric_product,
};

/// A product of SPD manifolds with the affine-invariant metric and the exponential map.
///
/// A point M is stored as a factor L with LLᵀ = M, and a tangent P as the whitened L⁻¹PL⁻ᵀ. The
/// factor starts as M^½ and each step carries it along, so whitened coordinates are parallel along
/// the path of the iterates and transport along it costs nothing. The Euclidean gradient with
/// respect to L is 2GL, where G is that with respect to M.
///
/// Blocks of different sizes are padded to the largest, points with I and tangents with 0.
#[derive(Debug, Clone)]
pub struct Spd {
    sides: Vec<usize>,
    side: usize,
}

impl Spd {
    /// `count` matrices of one side.
    pub fn new(count: usize, side: usize) -> Self {
        Self::with_sides(vec![side; count])
    }

    /// A matrix of each side.
    pub fn with_sides(sides: Vec<usize>) -> Self {
        Self { side: sides.iter().copied().max().unwrap_or(0), sides }
    }

    /// The stored form of positive definite matrices.
    pub fn point(matrices: &Blocks) -> Point {
        Eigen::of(matrices).map(f64::sqrt)
    }

    /// The Euclidean gradient 2L⁻ᵀg of a task that finds its Riemannian gradient g directly.
    pub fn euclidean(point: &Point, gradient: &Tangent) -> Blocks {
        product(inverse(point).t(), gradient) * 2.0
    }

    fn tangent(&self, ambient: Blocks) -> Tangent {
        let mut tangent = ambient.symmetrized();
        for (block, &used) in tangent.blocks_mut().zip(&self.sides).filter(|b| *b.1 < self.side) {
            for (i, row) in block.chunks_exact_mut(self.side).enumerate() {
                row[if i < used { used } else { 0 }..].fill(0.0);
            }
        }
        tangent
    }
}

impl Manifold for Spd {
    fn geometry(&self) -> Geometry {
        Geometry::Spd
    }

    fn shape(&self) -> Shape {
        Shape::new(self.sides.len(), self.side, self.side)
    }

    /// Any invertible matrix is a factor.
    fn nearest(&self, ambient: Blocks) -> Point {
        ambient
    }

    fn random(&self, rng: &mut Rng) -> Point {
        let tangent = self.tangent(Blocks::gaussian(self.shape(), rng));
        exp(0.5 / (self.side as f64).sqrt(), &tangent)
    }

    fn project(&self, _point: &Point, ambient: Blocks) -> Tangent {
        self.tangent(ambient)
    }

    fn gradient(&self, point: &Point, euclidean: Blocks) -> Tangent {
        self.tangent(product(point.t(), &euclidean)) * 0.5
    }

    /// L exp(S/2), which is a factor of L exp(S) Lᵀ.
    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        in_precision!(Precision::working_for(point.shape()), T => {
            // A step fits single precision even if its two factors do not.
            let half_step = tangent.map(move |entry| T::of(0.5 * scale * entry));
            product(&*point.view(), &exp(1.0, &half_step)).converted()
        })
    }

    /// Parallel along the geodesic, which ends at the factor KQᵀ of KKᵀ, for Q = polar(L⁻¹K).
    fn transport(&self, from: &Point, to: &Point, tangent: Tangent) -> Tangent {
        let rotation = polar(&product(&inverse(from), to));
        self.tangent(product(rotation.t(), &product(&tangent, &rotation)))
    }

    fn transport_along(&self, _from: &Point, _to: &Point, tangent: Tangent) -> Tangent {
        tangent
    }

    fn velocity(&self, point: &Point, tangent: &Tangent) -> Blocks {
        product(point, tangent) * 0.5
    }

    /// Whitened coordinates are parallel, so this is the plain derivative of the gradient.
    fn hessian(
        &self,
        point: &Point,
        euclidean: &Blocks,
        along: &Tangent,
        change: Blocks,
    ) -> Tangent {
        let turn = product(along, &product(point.t(), euclidean));
        self.tangent(product(point.t(), &change).plus(0.5, &turn)) * 0.5
    }

    fn distance(&self, a: &Point, b: &Point) -> f64 {
        let whitener = inverse(a).transposed();
        let relative =
            Spectra::new(self.side, self.sides.len(), |k| (whitener.block(k), b.block(k)));
        relative.traces(Function::Logarithm).iter().sum::<f64>().sqrt()
    }

    /// 0 while every LLᵀ is definite in floating point, and 1 for each block that is singular there.
    fn infeasibility(&self, point: &Point) -> f64 {
        let eigenvalues = Eigen::of(&self.export(point)).values;
        let is_definite = |values: &[f64]| values[0] > f64::EPSILON * values[self.side - 1];
        eigenvalues.chunks_exact(self.side).filter(|values| !is_definite(values)).count() as f64
    }

    fn export(&self, point: &Point) -> Blocks {
        symmetric_product(point, point.t()).symmetrized()
    }

    fn import(&self, exported: Blocks) -> Point {
        Self::point(&exported)
    }

    fn export_tangent(&self, point: &Point, tangent: &Tangent) -> Blocks {
        product(point, &product(tangent, point.t())).symmetrized()
    }

    fn import_tangent(&self, point: &Point, exported: Blocks) -> Tangent {
        let whitener = inverse(point);
        self.tangent(product(&whitener, &product(&exported, whitener.t())))
    }

    fn pull_back(&self, point: &Point, euclidean: Blocks) -> Blocks {
        product(&euclidean.symmetrized(), point) * 2.0
    }

    fn variant(&self, variant: Variant) -> Option<Arc<dyn Manifold>> {
        let affine: Arc<dyn Manifold> = Arc::new(self.clone());
        match variant {
            Variant::AffineInvariant | Variant::Exp => Some(affine),
            Variant::BuresWasserstein => Some(Arc::new(BuresWasserstein { affine })),
            Variant::LogEuclidean => Some(Arc::new(LogEuclidean { affine })),
            Variant::SecondOrder => Some(Retraction::SecondOrder.on(self.clone())),
            _ => None,
        }
    }

    fn export_gradient(&self, point: &Point, euclidean: Blocks) -> Blocks {
        product(&euclidean, &inverse(point)).symmetrized() * 0.5
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Spd {
    fn psi(&self) -> Psi {
        Psi::Congruence
    }

    fn nearest_adjoint(&self, _ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        cotangent.clone()
    }

    fn gradient_adjoint(
        &self,
        point: &Point,
        euclidean: &Blocks,
        cotangent: &Blocks,
    ) -> [Blocks; 2] {
        let inner = self.tangent(cotangent.clone()) * 0.5;
        [product(euclidean, &inner), product(point, &inner)]
    }

    fn retract_adjoint(&self, point: &Point, step: &Tangent, cotangent: &Blocks) -> [Blocks; 2] {
        let through_exp = product(point.t(), cotangent).symmetrized();
        let half_step = step.clone() * 0.5;
        [product(cotangent, &exp(0.5, step)), exp_adjoint(&half_step, &through_exp) * 0.5]
    }
}
