//! Muon on matrices with orthonormal columns.

use super::{Family, Method, Optimizer, Oracle, Parameter, Stop};
use crate::linalg::{inverse_sqrt, product, symmetric_product};
use crate::manifold::{Geometry, Part, Point, Tangent, map_parts};

/// v ← g + μTv; M ← R(−α·proj(polar(v))), with μ = 0.95 by default. Nesterov's step takes the polar
/// factor of g + μv instead. After Jordan et al., "Muon: an optimizer for hidden layers in neural
/// networks" (2024), with the exact polar factor of each part of the tangent.
struct Muon {
    momentum: f64,
    is_nesterov: bool,
    velocity: Tangent,
    parts: Vec<Part>,
}

pub fn method() -> Method {
    let summary = "the polar factor of the momentum as the direction";
    Method::on_manifold("muon", summary, |settings, manifold, _| {
        Box::new(Muon {
            momentum: settings["momentum"],
            is_nesterov: settings.is("step", "nesterov"),
            velocity: Tangent::zeros(manifold.tangent_shape()),
            parts: manifold.tangent_parts(),
        })
    })
    .family(Family::Orthogonal)
    .parameter(Parameter::decay("momentum", 0.95, 0.5..=0.99))
    .parameter(Parameter::choice("step", &["plain", "nesterov"]))
    .unless(|task| {
        let applies =
            |part: &Part| part.geometry.is_stiefel() || part.geometry == Geometry::Grassmann;
        let applies = task.manifold().tangent_parts().iter().any(applies);
        (!applies).then_some("it is defined on Stiefel and Grassmann only")
    })
}

/// The polar factor, in which a singular value at rounding level stays near zero.
pub(super) fn orthogonalized(velocity: &Tangent) -> Tangent {
    const RIDGE: f64 = 1e-13;
    let unit = velocity.clone() * (velocity.norm() + f64::MIN_POSITIVE).recip();
    let gram = symmetric_product(unit.t(), &unit).plus_diagonal(RIDGE);
    product(&unit, &inverse_sqrt(&gram, RIDGE.sqrt()))
}

impl Optimizer for Muon {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let (manifold, gradient) = (oracle.manifold(), oracle.gradient(point)?);
        let velocity = gradient.clone().plus(self.momentum, &self.velocity);
        let ahead = if self.is_nesterov {
            gradient.plus(self.momentum, &velocity)
        } else {
            velocity.clone()
        };
        let direction = map_parts(&self.parts, ahead, |_, part| orthogonalized(&part));
        let previous = oracle.descend(point, rate, &manifold.project(point, direction));
        self.velocity = manifold.transport_along(&previous, point, velocity);
        Ok(())
    }
}
