//! The retractions that can replace a manifold's own.

use std::sync::Arc;

use super::{Differentiable, Geometry, Manifold, Part, Point, Psi, Tangent};
use crate::linalg::{
    Blocks, Eigen, Rng, Shape, cholesky, inverse, inverse_sqrt, product, symmetric_product,
};

/// A way to step along a tangent.
#[derive(Debug, Clone, Copy)]
pub(super) enum Retraction {
    /// The Q of M + P = QR, where R has a positive diagonal.
    Qr,
    /// (I − W/2)⁻¹(I + W/2)M for the skew W of least norm with WM = P (Wen and Yin, 2013).
    Cayley,
    /// M + P + ½PM⁻¹P on SPD, whose factor is L(I + S + ½S²)^½.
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

fn q_factor(tall: &Blocks) -> Blocks {
    /// The Gram matrix squares the condition number, and orthogonality is lost in proportion.
    const MAX_GRAM_CONDITION: f64 = 1e3;
    let gram = symmetric_product(tall.t(), tall);
    let mut q = product(tall, inverse(&cholesky(&gram)).t());
    // After a step along a tangent, the least eigenvalue of the Gram matrix is at least 1.
    let (squares, cols) = (tall.block_dots(tall), tall.shape().cols);
    for k in (0..squares.len()).filter(|&k| squares[k] - cols as f64 > MAX_GRAM_CONDITION) {
        let householder = tall.mat(k).qr();
        let (basis, r) = (householder.compute_thin_Q(), householder.thin_R());
        for (at, entry) in q.block_mut(k).iter_mut().enumerate() {
            let (i, j) = (at / cols, at % cols);
            *entry = basis[(i, j)] * r[(j, j)].signum();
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

/// (I + S + ½S²)^½, whose eigenvalues are never below √½.
fn second_order_root(step: &Tangent) -> Blocks {
    let polynomial = (symmetric_product(step, step) * 0.5 + step).plus_diagonal(1.0);
    symmetric_product(&polynomial, &inverse_sqrt(&polynomial, 0.5))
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
        let step = tangent.clone() * scale;
        match self.retraction {
            Retraction::Qr => q_factor(&(step + point)),
            // The transform alone would let rounding errors add up.
            Retraction::Cayley => self.nearest(Cayley::new(point, &step).end(point)),
            Retraction::SecondOrder => product(point, &second_order_root(&step)),
        }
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
        fn gradient_given(point: &Point, euclidean: Blocks, inner: Blocks) -> Tangent;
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
                let root = |s: f64| (1.0 + s + 0.5 * s * s).sqrt();
                let slope = |a, b| (1.0 + 0.5 * (a + b)) / (root(a) + root(b));
                let of_root = product(point.t(), cotangent).symmetrized();
                let of_step = Eigen::of(step).derivative(&of_root, slope);
                [product(cotangent, &second_order_root(step)), of_step]
            }
        }
    }
}
