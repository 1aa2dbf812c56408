//! The retractions that can replace a manifold's own.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use super::{Differentiable, Geometry, Manifold, Part, Point, Psi, Tangent, moved};
use crate::linalg::{
    Blocks, Precision, Real, Rng, Shape, cholesky, cholesky_adjoint, in_precision, inverse,
    inverse_transposed, product, symmetric_product, times_cholesky, upper_product,
};

/// A way to step along a tangent.
#[derive(Debug, Clone, Copy)]
pub(super) enum Retraction {
    /// The Q of M + P = QR, where R has a positive diagonal.
    Qr,
    /// (I − W/2)⁻¹(I + W/2)M for the skew W of least norm with WM = P (Wen and Yin, 2013).
    Cayley,
    /// M + P + ½PM⁻¹P on SPD, whose factor is L times the Cholesky factor of I + S + ½S². Whitened
    /// tangents keep their lengths and angles along such a step, but are not quite parallel.
    SecondOrder,
}

/// A manifold with another retraction, and all else as it was.
pub(super) struct Retracting {
    base: Arc<dyn Manifold>,
    retraction: Retraction,
}

impl Retraction {
    pub(super) fn on(self, base: impl Manifold + 'static) -> Arc<dyn Manifold> {
        Arc::new(Retracting { base: Arc::new(base), retraction: self })
    }
}

fn q_factor<T: Real>(tall: &Blocks<T>) -> Blocks<T> {
    /// The Gram matrix squares the condition number, and orthogonality is lost in proportion.
    const MAX_GRAM_CONDITION: f64 = 1e3;
    let gram = symmetric_product(tall.t(), tall);
    let mut q = product(tall, &inverse_transposed(&cholesky(&gram)));
    // After a step along a tangent, the least eigenvalue of the Gram matrix is at least 1.
    let Shape { count, cols, .. } = tall.shape();
    let excess = |k| gram.block(k).iter().step_by(cols + 1).map(|&square| square.into() - 1.0);
    for k in (0..count).filter(|&k| excess(k).sum::<f64>() > MAX_GRAM_CONDITION) {
        let householder = tall.mat(k).qr();
        let (basis, r) = (householder.compute_thin_Q(), householder.thin_R());
        for (at, entry) in q.block_mut(k).iter_mut().enumerate() {
            let (i, j) = (at / cols, at % cols);
            *entry = basis[(i, j)] * T::ONE.signed_like(r[(j, j)]);
        }
    }
    q
}

/// The Cayley transform as (2M + K)D − M, which needs no matrix larger than M.
struct Cayley {
    /// A = MᵀP.
    turn: Blocks,
    /// K = P − MA.
    normal: Blocks,
    /// D = (I + KᵀK/4 − A/2)⁻¹.
    damping: Blocks,
}

impl Cayley {
    fn new(point: &Point, step: &Tangent) -> Self {
        let turn = product(point.t(), step);
        let normal = step.clone() - &product(point, &turn);
        let square = product(normal.t(), &normal) * 0.25;
        Self { damping: inverse(&square.plus(-0.5, &turn).plus_diagonal(1.0)), turn, normal }
    }

    fn end(&self, point: &Point) -> Blocks {
        product(&self.normal.clone().plus(2.0, point), &self.damping) - point
    }
}

/// The upper triangle of I + S + ½S², whose eigenvalues are never below ½. That is (I + B²)/2 for
/// B = I + S.
fn second_order_polynomial<T: Real>(scale: f64, tangent: &Tangent) -> Blocks<T> {
    let b =
        tangent.map(move |entry| T::of(FRAC_1_SQRT_2 * scale * entry)).plus_diagonal(FRAC_1_SQRT_2);
    upper_product(None, (&b).into(), (&b).into()).plus_diagonal(0.5)
}

/// Implements methods by calling those of `$base`.
macro_rules! forward {
    ($base:ident; $(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> $result {
            self.$base.$name($($argument),*)
        }
    )*};
}
pub(crate) use forward;

impl Manifold for Retracting {
    fn retract(&self, point: &Point, scale: f64, tangent: &Tangent) -> Point {
        in_precision!(Precision::working_for(point.shape()), T => match self.retraction {
            Retraction::Qr => q_factor(&moved::<T>(point, scale, tangent)).converted(),
            // The transform alone would let rounding errors add up.
            Retraction::Cayley => {
                self.nearest(Cayley::new(point, &(tangent.clone() * scale)).end(point))
            }
            Retraction::SecondOrder => {
                let polynomial = second_order_polynomial::<T>(scale, tangent);
                times_cholesky(&point.view(), polynomial).converted()
            }
        })
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        self.base.differentiable().and(Some(self))
    }

    forward! { base;
        fn geometry() -> Geometry;
        fn shape() -> Shape;
        fn parts() -> Vec<Part>;
        fn has_nearest() -> bool;
        fn nearest(ambient: Blocks) -> Point;
        fn random(rng: &mut Rng) -> Point;
        fn project(point: &Point, ambient: Blocks) -> Tangent;
        fn gradient(point: &Point, euclidean: Blocks) -> Tangent;
        fn transport(from: &Point, to: &Point, tangent: Tangent) -> Tangent;
        fn transport_along(from: &Point, to: &Point, tangent: Tangent) -> Tangent;
        fn velocity(point: &Point, tangent: &Tangent) -> Blocks;
        fn hessian(point: &Point, euclidean: &Blocks, along: &Tangent, change: Blocks) -> Tangent;
        fn distance(a: &Point, b: &Point) -> f64;
        fn infeasibility(point: &Point) -> f64;
        fn export(point: &Point) -> Blocks;
        fn import(exported: Blocks) -> Point;
        fn export_tangent(point: &Point, tangent: &Tangent) -> Blocks;
        fn import_tangent(point: &Point, exported: Blocks) -> Tangent;
        fn pull_back(point: &Point, euclidean: Blocks) -> Blocks;
        fn export_gradient(point: &Point, euclidean: Blocks) -> Blocks;
    }
}

impl Retracting {
    fn adjoints(&self) -> &dyn Differentiable {
        self.base.differentiable().expect("it has adjoints only if its base does")
    }

    fn cayley_adjoint(&self, point: &Point, step: &Tangent, cotangent: &Blocks) -> [Blocks; 2] {
        let map = Cayley::new(point, step);
        let Cayley { turn, normal, damping } = &map;
        let of_end = self.nearest_adjoint(&map.end(point), cotangent);
        let of_sum = product(&of_end, damping.t());
        let sum = normal.clone().plus(2.0, point);
        let of_inverted = product(damping.t(), &product(sum.t(), &of_sum)) * -1.0;
        let of_normal = product(normal, &of_inverted.clone().symmetrized()) * 0.5 + &of_sum;
        let of_turn = of_inverted * -0.5 - &product(point.t(), &of_normal);
        let of_point = product(step, of_turn.t()) - &product(&of_normal, turn.t()) - &of_end;
        [of_point.plus(2.0, &of_sum), product(point, &of_turn) + &of_normal]
    }
}

impl Differentiable for Retracting {
    fn psi(&self) -> Psi {
        self.adjoints().psi()
    }

    fn nearest_adjoint(&self, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        self.adjoints().nearest_adjoint(ambient, cotangent)
    }

    fn project_adjoint(&self, point: &Point, ambient: &Blocks, cotangent: &Blocks) -> Blocks {
        self.adjoints().project_adjoint(point, ambient, cotangent)
    }

    fn gradient_adjoint(
        &self,
        point: &Point,
        euclidean: &Blocks,
        cotangent: &Blocks,
    ) -> [Blocks; 2] {
        self.adjoints().gradient_adjoint(point, euclidean, cotangent)
    }

    fn retract_adjoint(&self, point: &Point, step: &Tangent, cotangent: &Blocks) -> [Blocks; 2] {
        match self.retraction {
            Retraction::Qr => {
                let sum = point.clone() + step;
                let q = q_factor(&sum);
                let inner = cotangent.clone() - &product(&q, &product(q.t(), cotangent).mirrored());
                let of_sum = product(&inner, inverse(&product(q.t(), &sum)).t());
                [of_sum.clone(), of_sum]
            }
            Retraction::Cayley => self.cayley_adjoint(point, step, cotangent),
            Retraction::SecondOrder => {
                let factor = cholesky(&second_order_polynomial(1.0, step));
                let of_polynomial = cholesky_adjoint(&factor, &product(point.t(), cotangent));
                let of_step = product(step, &of_polynomial).symmetrized() + &of_polynomial;
                [product(cotangent, factor.t()), of_step]
            }
        }
    }
}
