//! A warm-up of the step size, which every stochastic method is offered.

use super::{Optimizer, Oracle, Parameter, Settings, Stop};
use crate::manifold::{Manifold, Point};

pub(super) const NAMES: [&str; 1] = ["warmup"];

pub(super) fn parameter() -> Parameter {
    Parameter::share("warmup", 0.0, 0.0..=0.5).optional()
}

/// Scales the step size by a factor that rises evenly to 1 over the first `share` of the budget.
struct WarmedUp {
    inner: Box<dyn Optimizer>,
    share: f64,
}

/// `inner` with the warm-up that the settings ask for.
pub(super) fn around(inner: Box<dyn Optimizer>, settings: &Settings) -> Box<dyn Optimizer> {
    match settings.get("warmup") {
        Some(share) if share > 0.0 => Box::new(WarmedUp { inner, share }),
        _ => inner,
    }
}

impl Optimizer for WarmedUp {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let after_this_step = oracle.progress() + oracle.horizon().recip();
        self.inner.step(oracle, point, rate * (after_this_step / self.share).min(1.0))
    }

    fn solution(&self, manifold: &dyn Manifold, point: &Point) -> Point {
        self.inner.solution(manifold, point)
    }
}
