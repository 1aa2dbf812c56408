//! Riemannian stochastic gradient descent with momentum.

use super::{Family, Method, Optimizer, Oracle, Parameter, Stop};
use crate::manifold::{Point, Tangent};

/// v ← g + μTv; M ← R(−αv), with μ = 0.9 by default. Roy, Mhammedi and Harandi, "Geometry aware
/// constrained optimization techniques for deep learning" (2018).
struct Rsgdm {
    momentum: f64,
    velocity: Tangent,
}

pub fn method() -> Method {
    Method::on_manifold("rsgdm", "with momentum", |settings, manifold, _| {
        let velocity = Tangent::zeros(manifold.tangent_shape());
        Box::new(Rsgdm { momentum: settings["momentum"], velocity })
    })
    .family(Family::Sgd)
    .parameter(Parameter::momentum("momentum", 0.9, 0.5..=0.99))
}

impl Optimizer for Rsgdm {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let velocity = oracle.gradient(point)?.plus(self.momentum, &self.velocity);
        let previous = oracle.descend(point, rate, &velocity);
        self.velocity = oracle.manifold().transport_along(&previous, point, velocity);
        Ok(())
    }
}
