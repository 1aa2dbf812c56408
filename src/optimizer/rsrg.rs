//! Riemannian stochastic recursive gradient.

use super::method::needs_batches;
use super::{Method, Optimizer, Oracle, Parameter, Settings, Stop};
use crate::manifold::{Point, Tangent};

/// Every m steps v is the full gradient v₀; otherwise v ← g(M) − T(g(M_prev) − v); M ← R(−αv).
/// RSRG+ also restarts once ‖v‖ < γ‖v₀‖. By default m is half an epoch of batches and γ is 0.05.
/// Kasai, Sato and Mishra, "Riemannian stochastic recursive gradient algorithm" (2018).
///
/// When the budget no longer covers a full gradient, the recursion goes on.
struct Rsrg {
    period: u64,
    gamma: f64,
    age: u64,
    /// γ‖v₀‖.
    threshold: f64,
    /// The previous point and v there.
    previous: Option<(Point, Tangent)>,
}

fn start(settings: &Settings, _: &Point) -> Box<dyn Optimizer> {
    let (period, gamma) = (settings["m"] as u64, settings.get("gamma").unwrap_or(0.0));
    Box::new(Rsrg { period, gamma, age: 0, threshold: 0.0, previous: None })
}

pub fn method() -> Method {
    Method::new("rsrg", "variance-reduced by a recursive gradient", start)
        .parameter(Parameter::steps("m", 0.5, 5.0))
        .unless(needs_batches)
}

pub fn with_restarts() -> Method {
    let mut method = method().parameter(Parameter::positive("gamma", 0.05, 0.005..=0.9));
    (method.name, method.summary) =
        ("rsrg+".into(), "RSRG that restarts once its estimate is small");
    method
}

impl Optimizer for Rsrg {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let goes_on = |estimate: &Tangent| {
            let due =
                self.age >= self.period || (self.gamma > 0.0 && estimate.norm() < self.threshold);
            !due || !oracle.affords_full_gradient()
        };
        let estimate = match &self.previous {
            Some((previous, estimate)) if goes_on(estimate) => {
                let [here, there] = oracle.gradients([point, previous])?;
                self.age += 1;
                here - &oracle.manifold().transport(previous, point, there - estimate)
            }
            _ => {
                let (_, full) = oracle.full_gradient(point)?;
                (self.age, self.threshold) = (1, self.gamma * full.norm());
                full
            }
        };
        self.previous = Some((oracle.descend(point, rate, &estimate), estimate));
        Ok(())
    }
}
