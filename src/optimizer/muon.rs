//! Muon on matrices with orthonormal columns.

use super::{Method, Optimizer, Oracle, Parameter, Stop};
use crate::linalg::{inverse_sqrt, product, symmetric_product};
use crate::manifold::{Geometry, Point, Tangent};

/// v ← g + μTv; M ← R(−α·proj(polar(v))), with μ = 0.95 by default. After Jordan et al., "Muon: an
/// optimizer for hidden layers in neural networks" (2024), with the exact polar factor.
struct Muon {
    momentum: f64,
    velocity: Tangent,
}

pub fn method() -> Method {
    Method::new("muon", "the polar factor of the momentum as the direction", |settings, start| {
        Box::new(Muon { momentum: settings["momentum"], velocity: Tangent::zeros(start.shape()) })
    })
    .parameter(Parameter::decay("momentum", 0.95, 0.0..=0.99))
    .unless(|task| {
        let applies = matches!(task.manifold().geometry(), Geometry::Stiefel | Geometry::Grassmann);
        (!applies).then_some("it is defined on Stiefel and Grassmann only")
    })
}

/// The polar factor, in which a singular value at rounding level stays near zero.
fn orthogonalized(velocity: &Tangent) -> Tangent {
    const RIDGE: f64 = 1e-13;
    let unit = velocity.clone() * (velocity.norm() + f64::MIN_POSITIVE).recip();
    let gram = symmetric_product(unit.t(), &unit).plus_diagonal(RIDGE);
    product(&unit, &inverse_sqrt(&gram, RIDGE.sqrt()))
}

impl Optimizer for Muon {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let manifold = oracle.manifold();
        let velocity = oracle.gradient(point)?.plus(self.momentum, &self.velocity);
        let direction = manifold.project(point, orthogonalized(&velocity));
        let previous = oracle.descend(point, rate, &direction);
        self.velocity = manifold.transport(&previous, point, velocity);
        Ok(())
    }
}
