//! Riemannian distance over gradients, plain and weighted.

use super::{Family, Method, Optimizer, Oracle, Parameter, StepSize, Stop};
use crate::manifold::Point;

/// M ← R(−αg), where r̄ is the larger of ε and the farthest that the iterates have been from the
/// start, and ε = 0.001 by default. RDoG has α = r̄/√Σ‖g‖², and RDoWG has α = r̄²/√Σr̄²‖g‖². These are
/// the variants without a curvature term, and by default they score an average of the iterates.
/// Dodd, Sharrock and Nemeth, "Learning-rate-free stochastic optimization over Riemannian
/// manifolds" (2024).
struct Rdog {
    is_weighted: bool,
    start: Point,
    max_distance: f64,
    squares: f64,
}

fn variant(name: &str, summary: &str, is_weighted: bool) -> Method {
    Method::new(name, summary, move |settings, start| {
        let max_distance = settings["epsilon"];
        Box::new(Rdog { is_weighted, start: start.clone(), max_distance, squares: 0.0 })
    })
    .family(Family::ParameterFree)
    .step_size(StepSize::Automatic)
    .parameter(Parameter::positive("epsilon", 1e-3, 1e-6..=100.0))
    .averaged_by_default()
}

pub fn method() -> Method {
    variant("rdog", "distance over gradients, with no step size", false)
}

pub fn weighted() -> Method {
    variant("rdowg", "the same, with each gradient weighted by the distance so far", true)
}

impl Optimizer for Rdog {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, warm_up: f64) -> Result<(), Stop> {
        let gradient = oracle.gradient(point)?;
        self.max_distance = self.max_distance.max(oracle.manifold().distance(&self.start, point));
        let weight = if self.is_weighted { self.max_distance } else { 1.0 };
        self.squares += weight * weight * gradient.dot(&gradient);
        let rate = weight * self.max_distance / self.squares.max(f64::MIN_POSITIVE).sqrt();
        oracle.descend(point, warm_up * rate, &gradient);
        Ok(())
    }
}
