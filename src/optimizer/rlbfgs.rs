//! Riemannian limited-memory BFGS.

use super::line_search::{self, Evaluated, search};
use super::quasi_newton::CurvaturePairs;
use super::{Family, Method, Optimizer, Oracle, Parameter, StepSize, Stop};
use crate::manifold::Point;

/// The usual Wolfe constant for quasi-Newton steps, which seldom need a second trial.
const CURVATURE: f64 = 0.9;

/// M ← R(−tH∇f), with t from a line search, and H built from the last 10 steps by default, each
/// transported to the current point. Huang, Gallivan and Absil, "A Broyden class of quasi-Newton
/// methods for Riemannian optimization" (2015).
struct Rlbfgs {
    pairs: CurvaturePairs,
    current: Option<Evaluated>,
}

pub fn method() -> Method {
    Method::new("rlbfgs", "limited-memory BFGS with a line search", |settings, _| {
        Box::new(Rlbfgs { pairs: CurvaturePairs::new(settings["memory"] as usize), current: None })
    })
    .family(Family::FullGradient)
    .step_size(StepSize::Initial)
    .parameter(Parameter::count("memory", 10, 2..=30))
    .needs(line_search::min_budget)
}

impl Optimizer for Rlbfgs {
    fn step(&mut self, oracle: &mut Oracle, point: &mut Point, rate: f64) -> Result<(), Stop> {
        let old = Evaluated::resume(&mut self.current, oracle, point)?;
        let direction = self.pairs.apply(old.gradient.clone());
        let guess = if self.pairs.is_empty() { rate } else { 1.0 };
        let step = match search(oracle, point, (&old, &direction), guess, CURVATURE) {
            Err(Stop::LineSearchFailed) if !self.pairs.is_empty() => {
                self.pairs.clear();
                search(oracle, point, (&old, &old.gradient), rate, CURVATURE)?
            }
            other => other?,
        };
        let transport = |tangent| oracle.manifold().transport_along(&step.previous, point, tangent);
        let change = step.end.gradient.clone() - &transport(old.gradient);
        self.pairs.update(step.direction * -step.rate, change, transport);
        self.current = Some(step.end);
        Ok(())
    }
}
