//! Riemannian gradient descent with Nesterov's acceleration.

use super::{Family, Method, MinBudget, Optimizer, Oracle, Stop};
use crate::manifold::{Point, Tangent};

/// Y = R_M(βv); M ← R_Y(−α∇f(Y)); v ← T(βv − α∇f(Y)), with β = k/(k + 3) after k steps. It starts
/// again at k = 0 when v points uphill, as in O'Donoghue and Candès, "Adaptive restart for
/// accelerated gradient schemes" (2015).
struct Rnag {
    age: f64,
    velocity: Tangent,
}

pub fn method() -> Method {
    let summary = "full gradients with Nesterov's acceleration and restarts";
    Method::on_manifold("rnag", summary, |_, manifold, _| {
        Box::new(Rnag { age: 0.0, velocity: Tangent::zeros(manifold.tangent_shape()) })
    })
    .family(Family::FullGradient)
    .needs(|_, _| MinBudget { epochs: 2.0, steps: 2 })
}

impl Optimizer for Rnag {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let manifold = oracle.manifold();
        let momentum = self.velocity.clone() * (self.age / (self.age + 3.0));
        let mut ahead = manifold.retract(point, 1.0, &momentum);
        let (_, gradient) = oracle.full_gradient(&ahead)?;
        let velocity = manifold.transport_along(point, &ahead, momentum).plus(-rate, &gradient);
        self.age = if velocity.dot(&gradient) > 0.0 { 0.0 } else { self.age + 1.0 };
        let previous = oracle.descend(&mut ahead, rate, &gradient);
        *point = ahead;
        self.velocity = manifold.transport_along(&previous, point, velocity);
        Ok(())
    }
}
