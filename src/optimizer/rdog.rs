//! Riemannian distance over gradients.

use super::{Method, Optimizer, Oracle, Parameter, StepSize, Stop};
use crate::manifold::Point;

/// M ← R(−αg), with α = r̄/√Σ‖g‖² and r̄ the larger of ε and the farthest that the iterates have been
/// from the start; ε = 0.001 by default. This is the variant without a curvature term. Dodd,
/// Sharrock and Nemeth, "Learning-rate-free stochastic optimization over Riemannian manifolds" (2024).
struct Rdog {
    start: Point,
    reach: f64,
    squares: f64,
}

pub fn method() -> Method {
    Method::new("rdog", "distance over gradients, with no step size", |settings, start| {
        Box::new(Rdog { start: start.clone(), reach: settings["epsilon"], squares: 0.0 })
    })
    .step_size(StepSize::Automatic)
    .parameter(Parameter::positive("epsilon", 1e-3, 1e-6..=100.0))
}

impl Optimizer for Rdog {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, _rate: f64) -> Result<(), Stop> {
        let gradient = oracle.gradient(point)?;
        self.squares += gradient.dot(&gradient);
        self.reach = self.reach.max(oracle.manifold().distance(&self.start, point));
        let rate = if self.squares == 0.0 { 0.0 } else { self.reach / self.squares.sqrt() };
        oracle.descend(point, rate, &gradient);
        Ok(())
    }
}
